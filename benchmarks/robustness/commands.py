"""The commands that read logs, states and certificates, run under a limit on their memory."""

import csv
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.results import program
from benchmarks.robustness.logs import monitor_flags, rows_of, write_log


def capped(megabytes: int) -> tuple[str, ...]:
    """A prefix for a command. The limit counts all private writable memory, touched or not."""
    return ("sh", "-c", f'ulimit -d {megabytes << 10}; exec "$@"', "sh")


def megabytes_of(process: int, field: str) -> float:
    """A figure from the status of a child, or 0 if it has ended."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


@dataclass
class Outcome:
    status: int
    error: str
    peak_megabytes: float


class Commands:
    """Each command in turn reads what those before it wrote."""

    def __init__(self, folder: Path, windows: int, window_rows: int, reference_rows: int) -> None:
        self.folder = folder
        self._window_rows = window_rows
        self.flags = monitor_flags(folder, reference_rows, audit_rate=0.05)
        self.log, labelled = folder / "log.csv", folder / "labelled.csv"
        write_log(self.log, windows, window_rows, labelled=False)
        write_log(labelled, windows, window_rows, labelled=True)
        reference, plan = self.flags[:2], self.flags[-1]
        self.state, self.page = folder / "saved.state", folder / "report.html"
        audited = self.output("certify --audit")
        late = ["--labels", folder / "labels.csv", "--save-state", self.state]
        self.arguments: dict[str, list[object]] = {
            "certify": [*reference, "--deploy", self.log],
            "backtest": [*reference, "--deploy", labelled, "--labels", "late"],
            "audit": ["--plan", plan, "--deploy", self.log],
            "certify --audit": [*self.flags, "--deploy", self.log, *late],
            "merge": [self.state],
            "verify": [audited],
            "report": [audited, "--output", self.page],
        }

    def output(self, name: str) -> Path:
        return self.folder / f"{name}.out"

    def run(self, name: str, megabytes: int | None, output: Path | None = None) -> Outcome:
        if name == "certify --audit":
            self._fill_in_sheet()
        command = [program("shiftcert"), name.split()[0], *map(str, self.arguments[name])]
        error = self.folder / "error"
        with (output or self.output(name)).open("w") as out, error.open("w") as err:
            launcher = capped(megabytes) if megabytes else ()
            process = subprocess.Popen([*launcher, *command], stdout=out, stderr=err)
        peak = 0.0
        while process.poll() is None:  # The peak that wait() gives would count this process too.
            peak = max(peak, megabytes_of(process.pid, "VmHWM"))
            time.sleep(0.005)
        return Outcome(process.returncode, error.read_text(), peak)

    def _fill_in_sheet(self) -> None:
        labels = self.folder / "labels.csv"
        if labels.exists():
            return
        truth = [row.label for row in rows_of("@", self._window_rows)]
        with self.output("audit").open() as sheet, labels.open("w") as file:
            file.write("id,label\n")
            for row in csv.DictReader(sheet):
                file.write(f"{row['id']},{truth[int(row['id'].split('-')[1])]}\n")
