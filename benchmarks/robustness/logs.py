"""Synthetic prediction logs whose rows and labels are known without asking shiftcert."""

import random
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.results import program

HEADER = "id,window,score,region,label\n"


@dataclass(frozen=True)
class Row:
    id: str
    window: str
    score: float
    region: str
    wrong: bool

    @property
    def label(self) -> int:
        return int((self.score >= 0.5) != self.wrong)


def rows_of(window: str, count: int, risk: float = 0.15) -> list[Row]:
    draw = random.Random(window)
    return [
        Row(
            f"{window}-{i}",
            window,
            round(draw.random(), 6),
            draw.choice(["north", "south"]),
            draw.random() < risk,
        )
        for i in range(count)
    ]


def lines_of(rows: Iterable[Row], labelled: bool = False) -> str:
    return "".join(
        f"{row.id},{row.window},{row.score},{row.region},{row.label if labelled else ''}\n"
        for row in rows
    )


def write_log(path: Path, windows: int, window_rows: int, labelled: bool) -> None:
    """Each window holds the same rows under ids of its own, which is quick to write."""
    block = lines_of(rows_of("@", window_rows), labelled)
    with path.open("w") as file:
        file.write(HEADER)
        for window in range(windows):
            file.write(block.replace("@", str(window)))


def monitor_flags(folder: Path, reference_rows: int, audit_rate: float) -> list[str]:
    """Writes a reference and an audit plan. The last two words name the plan."""
    reference, plan = folder / "reference.csv", folder / "plan"
    reference.write_text(HEADER + lines_of(rows_of("reference", reference_rows), labelled=True))
    rate = ["--rate", str(audit_rate), "--seed", "1"]
    subprocess.run([program("shiftcert"), "audit", "--plan", plan, *rate], check=True)
    return ["--reference", str(reference), "--audit", str(plan)]


def require(holds: bool, promise: str) -> None:
    if not holds:
        raise AssertionError(f"broken: {promise}")
