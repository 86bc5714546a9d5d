"""Runs shiftcert's estimators on a file of rows, and prints their results."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.results import program

Array = NDArray[np.floating]

THREADS = 2
INFORMATION = 0.0  # In place of a Renyi order.


@dataclass
class Result:
    value: float
    seconds: float
    method: str


def estimate(
    path: Path,
    columns: int,
    split: int,
    order: float,
    method: str = "auto",
    neighbours: int = 5,
    threads: int = THREADS,
) -> Result:
    arguments = [path, columns, split, order, method, neighbours, threads]
    printed = subprocess.check_output(
        [program("bench_estimators"), *map(str, arguments)], text=True
    )
    value, seconds, chosen = printed.split()[:3]
    return Result(float(value), float(seconds), chosen)


def close(value: float, truth: float) -> bool:
    return abs(value - truth) <= max(0.05, 0.1 * truth)


def marked(value: float, truth: float) -> str:
    return f"{value:.3f}" + ("" if close(value, truth) else " ✗")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
