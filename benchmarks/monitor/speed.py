"""Rows per second beside NannyML's CBPE and pandas, and peak memory, on a synthetic log."""

import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.monitor.backtests import run_json
from benchmarks.results import program

ROWS = 2_000_000
WINDOW_ROWS = 20_000
REFERENCE_ROWS = 50_000


def synthetic_log(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    score = random.beta(0.5, 0.5, rows).round(6)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "window": np.arange(rows) // WINDOW_ROWS,
            "score": score,
            "prediction": (score >= 0.5).astype(int),
            "label": (random.random(rows) < score).astype(int),
        }
    )


def best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def cbpe_seconds(reference: pd.DataFrame, deploy: pd.DataFrame, windows: int) -> float:
    os.environ["NML_DISABLE_USAGE_LOGGING"] = os.environ["NML_DISABLE_USER_ANALYTICS"] = "1"
    import nannyml  # Only once its telemetry is off.

    warnings.filterwarnings("ignore", "The resulting number of chunks")
    estimator = nannyml.CBPE(
        y_pred_proba="score",
        y_pred="prediction",
        y_true="label",
        metrics=["accuracy"],
        problem_type="classification_binary",
        chunk_size=ROWS // windows,
    ).fit(reference)
    outputs = deploy[["score", "prediction"]]
    return best_seconds(lambda: estimator.estimate(outputs))


def peak_megabytes(command: list[str]) -> float:
    """Watches the process's own high-water mark: the one that wait() gives counts its parent."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.001)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1024


def speed_figures() -> dict[str, float]:
    reference = synthetic_log(REFERENCE_ROWS, seed=0)
    deploy = synthetic_log(ROWS, seed=1).drop(columns="label")
    with tempfile.TemporaryDirectory() as folder:
        reference_csv, large, small = (f"{folder}/{name}.csv" for name in ["ref", "large", "small"])
        reference.to_csv(reference_csv, index=False)
        deploy.to_csv(large, index=False)
        deploy[: ROWS // 10].to_csv(small, index=False)
        certify = [program("shiftcert"), "certify", "--reference", reference_csv, "--deploy"]

        ours = run_json(program("bench_monitor"), "speed", reference_csv, large)
        cbpe = {windows: cbpe_seconds(reference, deploy, windows) for windows in [10, 100]}
        from_file = best_seconds(
            lambda: subprocess.run([*certify, large], check=True, stdout=subprocess.DEVNULL)
        )
        pandas = best_seconds(lambda: pd.read_csv(large))
        small_peak, large_peak = (peak_megabytes([*certify, path]) for path in [small, large])

    print(f"\n| {ROWS:,} rows in 100 windows | Million rows per second |\n|---|---|")
    for title, seconds in {
        "NannyML CBPE, 10 windows": cbpe[10],
        "`ObserveColumns`, 10 windows": ours["columns_10"],
        "NannyML CBPE": cbpe[100],
        "`ObserveColumns`": ours["columns_100"],
        "One batch of rows": ours["batch"],
        "One batch of rows, 5% audit": ours["batch_audited"],
        "Row by row, 5% audit, one thread": ours["one_thread"],
        "Row by row, 5% audit, two threads": ours["two_threads"],
        "From CSV, `pandas.read_csv` alone": pandas,
        "From CSV, `shiftcert certify`": from_file,
    }.items():
        print(f"| {title} | {ROWS / seconds / 1e6:.1f} |")
    print(
        f"\nPeak memory: {small_peak:.0f} MB for {ROWS // 10:,} rows, {large_peak:.0f} MB for all"
    )
    return {
        "speedup_vs_cbpe": min(cbpe[n] / ours[f"columns_{n}"] for n in cbpe),
        "speedup_vs_pandas_read": pandas / from_file,
        "memory_ratio_at_ten_times_the_rows": large_peak / small_peak,
    }
