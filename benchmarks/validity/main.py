"""Tries to break every guarantee: the long form of tests/validity, and Fashion-MNIST besides."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.results import program, write_figures
from benchmarks.validity import tables
from benchmarks.validity.tables import Verdict

PROGRAMS = (
    "validity_plain",
    "validity_networks",
    "validity_logs",
    "validity_opacus",
    "bench_validity",
)


def json_lines(name: str, *arguments: str) -> list[dict[str, Any]]:
    result = subprocess.run([program(name), *arguments], check=False, stdout=subprocess.PIPE)
    if result.returncode not in (0, 1):  # 1 is a complaint, which the lines carry.
        sys.exit(f"{name} stopped with status {result.returncode}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def scenarios() -> dict[tuple[str, str], list[str]]:
    """The routes of each scenario, by program and name."""
    routes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in PROGRAMS:
        if not Path(program(name)).exists():
            print(f"Left out, as it was not built: {name}", file=sys.stderr)
            continue
        for line in json_lines(name, "--list"):
            routes[name, line["scenario"]].append(line["route"])
            if sum(map(len, routes.values())) > line["most_judgements"]:
                sys.exit("there are more judgements than the level allows; raise kMostJudgements")
    return routes


def collect(chosen: set[str], keep: Path | None) -> list[Verdict]:
    known = scenarios()
    names = {route for routes in known.values() for route in routes}
    if not chosen <= names:
        sys.exit(f"no route is called {min(chosen - names)!r}; choose from {sorted(names)}")
    kept: dict[str, list[Verdict]] = json.loads(keep.read_text()) if keep and keep.exists() else {}
    for (name, scenario), routes in known.items():
        if chosen.intersection(routes) if chosen else scenario not in kept:
            print(scenario, file=sys.stderr, flush=True)
            kept[scenario] = json_lines(name, "--long", scenario)
            if keep:
                keep.write_text(json.dumps(kept))
    return [verdict for _, scenario in known for verdict in kept.get(scenario, [])]


def figures_of(verdicts: list[Verdict]) -> dict[str, float]:
    routes = tables.by_route(verdicts)
    planted = [fault for verdict in verdicts for fault in verdict["planted"].values()]
    figures: dict[str, float] = {
        "routes": len(routes),
        "routes_over_delta": len({v["route"] for v in verdicts if v["over_delta"]}),
        "planted_faults_missed": sum(f["required"] and not f["caught"] for f in planted),
        "planted_faults_required": sum(f["required"] for f in planted),
        "routes_whose_halved_slack_held": len(tables.halving_unseen(verdicts)),
        "scenarios": len({v["scenario"] for v in verdicts}),
        "judgements": len(verdicts),
    }
    for route, own in routes.items():
        for count in ("trials", "violations", "vacuous", "refused"):
            figures[f"{route}_{count}"] = sum(verdict[count] for verdict in own)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench validity", description=__doc__)
    parser.add_argument("routes", nargs="*", help="run only the scenarios that aim at these")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FILE",
        help="store results here, and reuse them for all but the routes that are named",
    )
    arguments = parser.parse_args()
    verdicts = collect(set(arguments.routes), arguments.keep)
    print(tables.scenario_table(verdicts), tables.route_table(verdicts), sep="\n\n")
    print("", tables.fault_table(verdicts), sep="\n")
    print(
        "\nA halved slack held everywhere for:", ", ".join(tables.halving_unseen(verdicts)) or "-"
    )
    write_figures("validity", figures_of(verdicts))
    complaints = [
        f"{v['route']} in {v['scenario']!r}: {c}" for v in verdicts for c in v["complaints"]
    ]
    if complaints:
        sys.exit("\n".join(complaints))


if __name__ == "__main__":
    main()
