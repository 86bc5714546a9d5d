"""Speed of the neighbour estimators beside scikit-learn, SciPy and Faiss, on the same rows."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_regression

from benchmarks.estimators import ours
from benchmarks.estimators.ours import Array, print_row

NEIGHBOURS = 5
TREE_ROWS = {2: 500_000, 4: 200_000, 8: 50_000}


def kl_from_distances(to_p: Array, to_q: Array, columns: int) -> float:
    """shiftcert's estimator for samples of equal size, from each row's sorted distances."""
    p_first = to_p[:, -1] <= to_q[:, -1]
    inner, outer = np.where(p_first[:, None], to_p, to_q), np.where(p_first[:, None], to_q, to_p)
    inside = (outer < inner[:, -1:]).sum(axis=1)
    terms = digamma(NEIGHBOURS) - digamma(np.arange(1, NEIGHBOURS + 2))[inside]
    inner, outer = inner[inside == 0], outer[inside == 0]
    local = np.minimum((NEIGHBOURS - 2) / np.log(inner[:, -1:] / inner).sum(axis=1), 4 * columns)
    terms[inside == 0] += local * np.log(outer[:, 0] / inner[:, -1])
    return float(np.where(p_first, terms, -terms).mean() + math.log(len(to_p) / (len(to_p) - 1)))


def scipy_kl(p: Array, q: Array) -> float:
    to_p = cKDTree(p).query(p, NEIGHBOURS + 1, workers=ours.THREADS)[0][:, 1:]
    return kl_from_distances(
        to_p, cKDTree(q).query(p, NEIGHBOURS, workers=ours.THREADS)[0], p.shape[1]
    )


def faiss_kl(p: Array, q: Array) -> float:
    to_p = faiss.knn(p, p, NEIGHBOURS + 1)[0][:, 1:]
    return kl_from_distances(np.sqrt(to_p), np.sqrt(faiss.knn(p, q, NEIGHBOURS)[0]), p.shape[1])


def sklearn_mi(rows: Array) -> float:
    return float(
        mutual_info_regression(rows[:, :1], rows[:, 1], random_state=0, n_jobs=ours.THREADS)[0]
    )


def timed(peer: Callable[[], float]) -> ours.Result:
    start = time.perf_counter()
    value = peer()
    return ours.Result(value, time.perf_counter() - start, "")


def fastest(attempt: Callable[[], ours.Result], runs: int = 2) -> ours.Result:
    return min((attempt() for _ in range(runs)), key=lambda result: result.seconds)


def race(name: str, our_run: Callable[[], ours.Result], peer: Callable[[], float]) -> float:
    mine, theirs = fastest(our_run), fastest(partial(timed, peer))
    if abs(mine.value - theirs.value) > 0.02:
        raise SystemExit(f"{name}: the estimates differ, {mine.value} and {theirs.value}")
    ratio = theirs.seconds / mine.seconds
    times = (f"{mine.seconds:.2f}", f"{theirs.seconds:.2f}", f"{ratio:.1f}×")
    print_row(name, *times, f"{mine.value:.4f}", f"{theirs.value:.4f}")
    return ratio


def run(folder: Path, seed: int) -> dict[str, float]:
    faiss.omp_set_num_threads(ours.THREADS)
    random = np.random.default_rng(seed)
    path = folder / "timed.bin"

    def paired(count: int) -> Array:
        rows = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], count)
        rows.tofile(path)
        return rows

    def moved(count: int, columns: int) -> Array:
        samples = random.normal(size=(2, count, columns))
        samples[0] += 1 / math.sqrt(columns)
        samples.tofile(path)
        return samples

    def knn_kl(count: int, columns: int) -> Callable[[], ours.Result]:
        return partial(ours.estimate, path, columns, count, 1, "knn", NEIGHBOURS)

    ksg = partial(ours.estimate, path, 2, 1, ours.INFORMATION, "knn", 3)
    print_row("Task", "shiftcert, s", "Peer, s", "Speed-up", "Our value", "Peer's value")
    print_row(*["---"] * 6)
    figures = {
        "speedup_vs_sklearn": race(
            "KSG, 1,000,000 rows; scikit-learn", ksg, partial(sklearn_mi, paired(10**6))
        )
    }
    figures["speedup_vs_ckdtree"] = min(
        race(
            f"kNN KL, {columns} columns, 2 × {count:,} rows; cKDTree",
            knn_kl(count, columns),
            partial(scipy_kl, *moved(count, columns)),
        )
        for columns, count in TREE_ROWS.items()
    )
    figures["speedup_vs_faiss"] = race(
        "kNN KL, 128 columns, 2 × 20,000 rows; Faiss",
        knn_kl(20_000, 128),
        partial(faiss_kl, *moved(20_000, 128).astype(np.float32)),
    )

    seconds: dict[str, list[float]] = {"ksg": [], "knn_kl": []}
    for count in (10**5, 10**6):
        paired(count)
        seconds["ksg"].append(fastest(ksg, 3).seconds)
        moved(count, 2)
        seconds["knn_kl"].append(fastest(knn_kl(count, 2), 3).seconds)
    for name, (small, large) in seconds.items():
        figures[f"{name}_time_for_ten_times_the_rows"] = large / small
    return figures
