"""Peak memory at the size of the monitor benchmark, and at ten times that, under a cap."""

import filecmp
import json
import tempfile
import time
from pathlib import Path

from benchmarks.robustness.commands import Commands, capped, megabytes_of
from benchmarks.robustness.logs import require
from benchmarks.robustness.server import Server, wait_until

WINDOWS = 100
WINDOW_ROWS = 20_000
REFERENCE_ROWS = 50_000
CAP_MEGABYTES = 1024


def serve_peak(commands: Commands, rows: int) -> float:
    flags = [*commands.flags, "--follow", str(commands.log)]
    with Server(commands.folder, flags, capped(CAP_MEGABYTES)) as server:

        def caught_up() -> bool:
            time.sleep(1)
            return server.rows() == rows

        wait_until(caught_up, "the server counts every row")
        return megabytes_of(server.process.pid, "VmHWM")


def peaks(scale: int) -> dict[str, float]:
    windows = scale * WINDOWS
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        commands = Commands(Path(folder), windows, WINDOW_ROWS, scale * REFERENCE_ROWS)
        for name in commands.arguments:
            outcome = commands.run(name, CAP_MEGABYTES)
            require(outcome.status == 0, f"{name} fits the cap: {outcome.error}")
            found[name] = outcome.peak_megabytes
        audited = commands.output("certify --audit")
        with audited.open() as lines:
            counts = [(w["rows"], w["missing_labels"]) for w in map(json.loads, lines)]
        require(counts == [(WINDOW_ROWS, 0)] * windows, "every row and label is counted")
        require(filecmp.cmp(audited, commands.output("merge"), False), "the state holds it all")
        found["serve --follow"] = serve_peak(commands, windows * WINDOW_ROWS)
    return found


def size_figures() -> dict[str, float]:
    return {
        f"peak_megabytes, {name}, {scale}x": round(peak)
        for scale in (1, 10)
        for name, peak in peaks(scale).items()
    }
