"""Accuracy of the default KL and Renyi-2 estimates against closed forms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.random import Generator
from sklearn.neighbors import NearestNeighbors

from benchmarks.estimators import ours
from benchmarks.estimators.ours import Array, close, marked, print_row

ROWS = 10_000
DIMENSIONS = (1, 2, 4, 16, 64)


@dataclass
class Pair:
    p: Array
    q: Array
    kl: float
    renyi2: float


def moved_normal(random: Generator, size: int) -> Pair:
    """The mean moves by one deviation; a random linear map then mixes the columns."""
    p, q = random.normal(size=(2, ROWS, size))
    mixing = np.eye(size) + random.normal(size=(size, size)) / (2 * math.sqrt(size))
    return Pair((p + 1 / math.sqrt(size)) @ mixing, q @ mixing, 0.5, 1.0)


def wider_normal(random: Generator, size: int) -> Pair:
    ratio = math.exp(-1.2 / math.sqrt(size))  # Of the variances.
    p, q = random.normal(size=(2, ROWS, size))
    kl = size * (ratio - 1 - math.log(ratio)) / 2
    return Pair(p * math.sqrt(ratio), q, kl, -size * math.log(ratio * (2 - ratio)) / 2)


def log_normal(random: Generator, size: int) -> Pair:
    pair = moved_normal(random, size)
    return Pair(np.exp(pair.p), np.exp(pair.q), pair.kl, pair.renyi2)


def exponential(random: Generator, size: int) -> Pair:
    rate = math.exp(1 / math.sqrt(size))
    p, q = random.exponential(size=(2, ROWS, size))
    kl = size * (math.log(rate) + 1 / rate - 1)
    return Pair(p / rate, q, kl, size * math.log(rate**2 / (2 * rate - 1)))


def reweighted_clusters(random: Generator, size: int) -> Pair:
    """Four clusters too far apart to overlap, so only their weights count."""
    weights = np.array([0.55, 0.05, 0.35, 0.05])
    centres = np.outer(np.arange(4) * 12, np.ones(size)) / math.sqrt(size)
    p, q = random.normal(size=(2, ROWS, size))
    p += centres[random.choice(4, ROWS, p=weights)]
    q += centres[random.choice(4, ROWS)]
    return Pair(p, q, float(weights @ np.log(4 * weights)), math.log(4 * weights @ weights))


FAMILIES: dict[str, Callable[[Generator, int], Pair]] = {
    "moved normal": moved_normal,
    "wider normal": wider_normal,
    "log-normal": log_normal,
    "exponential": exponential,
    "clusters": reweighted_clusters,
}


def textbook_knn_kl(p: Array, q: Array) -> float:
    """The ratio of distances to the fifth neighbours."""
    within = NearestNeighbors(n_neighbors=6).fit(p).kneighbors(p)[0][:, 5]
    across = NearestNeighbors(n_neighbors=5).fit(q).kneighbors(p)[0][:, 4]
    return float(p.shape[1] * np.log(across / within).mean() + math.log(len(q) / (len(p) - 1)))


def run(folder: Path, seed: int) -> dict[str, float]:
    print(
        "| Laws | Columns | KL | shiftcert | Textbook kNN | Rényi-2 | shiftcert | Method for KL |"
    )
    print("|---|---|---|---|---|---|---|---|")
    random = np.random.default_rng(seed)
    path = folder / "pair.bin"
    scores: dict[str, list[tuple[float, float]]] = {"kl": [], "textbook_kl": [], "renyi2": []}
    for name, family in FAMILIES.items():
        for size in DIMENSIONS:
            pair = family(random, size)
            np.vstack([pair.p, pair.q]).tofile(path)
            kl, renyi2 = (ours.estimate(path, size, ROWS, order) for order in (1, 2))
            scores["kl"].append((kl.value, pair.kl))
            scores["textbook_kl"].append((textbook_knn_kl(pair.p, pair.q), pair.kl))
            scores["renyi2"].append((renyi2.value, pair.renyi2))
            cells = [marked(*rows[-1]) for rows in scores.values()]
            print_row(
                name, size, f"{pair.kl:.3f}", *cells[:2], f"{pair.renyi2:.3f}", cells[2], kl.method
            )
    figures = {}
    for name, rows in scores.items():
        figures[f"{name}_mean_absolute_error"] = fmean(abs(a - b) for a, b in rows)
        figures[f"{name}_cases_within_tolerance"] = sum(close(a, b) for a, b in rows)
    return figures
