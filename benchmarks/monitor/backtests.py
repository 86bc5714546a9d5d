"""Coverage and slack of each line, with the defaults, on logs with real shift."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.results import program

LOGS = ["census", "adult", "bank", "bike", "heart"]


@dataclass
class Score:
    windows: int
    covered: float
    slack: float  # Summed over the windows.

    def __str__(self) -> str:
        return f"{100 * self.covered / self.windows:.1f} / {100 * self.slack / self.windows:.1f}"


def run_json(*command: str | Path) -> dict[str, Any]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    result: dict[str, Any] = json.loads(output)
    return result


def backtest(log: Path, labels: str, *flags: str) -> Score:
    files = ["--reference", str(log / "reference.csv.gz"), "--deploy", str(log / "deploy.csv.gz")]
    result = run_json(program("shiftcert"), "backtest", *files, "--labels", labels, *flags)
    windows = len(result["windows"])
    return Score(windows, result["coverage"] * windows, result["mean_slack"] * windows)


def audit_sums(logs: Path, mode: str, seeds: int) -> dict[str, dict[str, float]]:
    return {
        name: run_json(
            program("bench_monitor"),
            mode,
            logs / name / "reference.csv.gz",
            logs / name / "deploy.csv.gz",
            str(seeds),
        )
        for name in LOGS
    }


def withdrawn_share(title: str, audits: dict[str, dict[str, float]]) -> float:
    print(f"\n| {title} | {' | '.join(LOGS)} |\n|{'---|' * (len(LOGS) + 1)}")
    for key, row in {
        "far_too_low": "Windows where `transferred` is over 10 points too low",
        "withdrawn": "Of those, withdrawn",
        "refuted": "Of those, withdrawn for good",
        "needless": "Windows withdrawn before any bound was too low",
        "alarms": "Share of seeds with a harm alarm",
    }.items():
        print(f"| {row} | {' | '.join(f'{audit[key]:.2f}' for audit in audits.values())} |")
    far_too_low = sum(audit["far_too_low"] for audit in audits.values())
    return sum(audit["withdrawn"] for audit in audits.values()) / max(1, far_too_low)


def backtest_figures(logs: Path, seeds: int) -> dict[str, float]:
    audits = audit_sums(logs, "audits", seeds)
    transferred = [backtest(logs / name, "none") for name in LOGS]
    lines = {
        "audited": [
            Score(score.windows, audit["covered"], audit["slack"])
            for score, audit in zip(transferred, audits.values(), strict=True)
        ],
        "forecast": [backtest(logs / name, "late") for name in LOGS],
        "transferred": transferred,
    }

    figures: dict[str, float] = {}
    print("Percent of windows covered / mean slack in points\n")
    print(f"| Line | {' | '.join(LOGS)} | All |\n|{'---|' * (len(LOGS) + 2)}")
    for line, scores in lines.items():
        total = Score(
            sum(s.windows for s in scores),
            sum(s.covered for s in scores),
            sum(s.slack for s in scores),
        )
        print(f"| `{line}` | {' | '.join(map(str, scores))} | {total} |")
        figures[f"{line}_coverage"] = total.covered / total.windows
        figures[f"{line}_mean_slack"] = total.slack / total.windows

    print(f"\nWith 5% audited and a limit of 0.25, means over {seeds} seeds")
    figures["withdrawn_share"] = withdrawn_share("As they are", audits)
    figures["withdrawn_share_with_flipped_labels"] = withdrawn_share(
        "With flipped labels", audit_sums(logs, "decay", seeds)
    )
    figures["census_alarm_share"] = audits["census"]["alarms"]

    if (logs / "bike_count").exists():
        print("\nbike_count, absolute error clipped at 200: percent covered / slack in rentals\n")
        for labels in ["audit:0.05", "late", "none"]:
            flags = ["--loss", "absolute", "--loss-ceiling", "200"]
            score = backtest(logs / "bike_count", labels, *flags)
            score.slack /= 100
            print(f"--labels {labels}: {score}")
    return figures
