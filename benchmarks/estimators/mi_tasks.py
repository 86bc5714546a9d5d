"""The 40 tasks of benchmark-mi, with its KSG and CCA estimates, made once and then cached."""

import json
import subprocess
import sys
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

PACKAGE = "benchmark-mi==0.1.3"
ROWS = 10_000


@dataclass
class Task:
    name: str
    truth: float
    x_columns: int
    columns: int
    ksg: float
    cca: float


def provide_package(folder: Path) -> None:
    """Installs it without its pins, which are for older Pythons."""
    target = folder / "package"
    if not (target / "bmi").is_dir():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run(
            [*install, "--ignore-requires-python", "--target", target, PACKAGE], check=True
        )
    sys.path.insert(0, str(target))


def make_missing(folder: Path, seed: int) -> None:
    provide_package(folder)
    import bmi

    warnings.simplefilter("ignore")
    for index, task in enumerate(bmi.BENCHMARK_TASKS.values()):
        stem = folder / f"mi-{seed}-{index:02}"
        if stem.with_suffix(".json").exists():
            continue
        print(f"Running the peers on {task.name}", file=sys.stderr)
        x, y = (np.asarray(part, dtype=np.float64) for part in task.sample(ROWS, seed=seed))
        np.hstack([x, y]).tofile(stem.with_suffix(".bin"))
        ksg = bmi.estimators.KSGEnsembleFirstEstimator(chunk_size=100).estimate(x, y)
        cca = bmi.estimators.CCAMutualInformationEstimator().estimate(x, y)
        columns = task.dim_x + task.dim_y
        record = Task(
            task.name, float(task.mutual_information), task.dim_x, columns, float(ksg), float(cca)
        )
        stem.with_suffix(".json").write_text(json.dumps(asdict(record)))


def load(folder: Path, seed: int) -> dict[Path, Task]:
    """Each task, by the file that holds its rows."""
    if not (folder / f"mi-{seed}-39.json").exists():
        make_missing(folder, seed)
    return {
        path.with_suffix(".bin"): Task(**json.loads(path.read_text()))
        for path in sorted(folder.glob(f"mi-{seed}-*.json"))
    }
