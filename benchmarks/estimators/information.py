"""Accuracy of the default mutual-information estimate on the tasks of benchmark-mi."""

from pathlib import Path
from statistics import fmean

from benchmarks.estimators import mi_tasks, ours
from benchmarks.estimators.ours import close, marked, print_row


def run(folder: Path, seed: int) -> dict[str, float]:
    print("| Task | Truth | shiftcert | Method | KSG | CCA |\n|---|---|---|---|---|---|")
    truths: list[float] = []
    values: dict[str, list[float]] = {"": [], "ksg_": [], "cca_": []}
    for path, task in mi_tasks.load(folder, seed).items():
        result = ours.estimate(path, task.columns, task.x_columns, ours.INFORMATION)
        truths.append(task.truth)
        cells = []
        for column, value in zip(values.values(), (result.value, task.ksg, task.cca), strict=True):
            column.append(value)
            cells.append(marked(value, task.truth))
        print_row(task.name, f"{task.truth:.3f}", cells[0], result.method, *cells[1:])
    figures = {}
    for prefix, column in values.items():
        pairs = list(zip(column, truths, strict=True))
        figures[f"{prefix}mi_mean_absolute_error"] = fmean(abs(a - b) for a, b in pairs)
        figures[f"{prefix}mi_tasks_within_tolerance"] = sum(close(a, b) for a, b in pairs)
    return figures
