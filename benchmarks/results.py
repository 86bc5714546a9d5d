"""Where a benchmark suite finds its programs and leaves its figures."""

import json
import os
from pathlib import Path


def program(name: str) -> str:
    return str(Path(os.environ["SHIFTCERT_BUILD"], "bin", name))


def write_figures(suite: str, figures: dict[str, float]) -> None:
    path = Path(os.environ["SHIFTCERT_BUILD"], "bench", f"{suite}.json")
    path.write_text(json.dumps(figures, indent=2, allow_nan=False) + "\n")
    print(f"\nFigures written to {path}")
