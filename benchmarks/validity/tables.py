"""The harness's verdicts as Markdown tables."""

from collections import defaultdict
from typing import Any

# One route in one scenario, as a harness program prints it.
Verdict = dict[str, Any]


def by_route(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    routes: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        routes[verdict["route"]].append(verdict)
    return dict(sorted(routes.items()))


def _caught(verdict: Verdict, fault: str) -> bool:
    return bool(verdict["planted"].get(fault, {}).get("caught"))


def halving_unseen(verdicts: list[Verdict]) -> list[str]:
    routes = by_route(verdicts).items()
    return [route for route, own in routes if not any(_caught(v, "halved_slack") for v in own)]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _delta(verdict: Verdict) -> str:
    return "mean" if verdict["in_expectation"] else f"{verdict['delta']:.3g}"


def _informative(verdict: Verdict) -> int:
    return int(verdict["trials"] - verdict["vacuous"] - verdict["refused"])


def _outcome(verdict: Verdict) -> str:
    if verdict["in_expectation"]:
        return f"mean gap {verdict['slack_needed']:.0%} of the bound"
    return f"{verdict['violations']:,} of {verdict['trials']:,} at δ = {_delta(verdict)}"


def _closeness(verdict: Verdict) -> tuple[float, float]:
    """How near a scenario came to breaking its guarantee."""
    if verdict["in_expectation"]:
        return verdict["slack_needed"], 0
    rate = verdict["violations"] / verdict["trials"]
    return rate / max(verdict["delta"], 1e-12), verdict["slack_needed"]


def _measures(own: list[Verdict]) -> list[str]:
    """Vacuous and refused trials, mean slack, and the most slack that was needed."""
    cells = [f"{sum(v[count] for v in own):,}" for count in ("vacuous", "refused")]
    slack = sum(v["mean_slack"] * _informative(v) for v in own)
    if slack == 0:  # An alarm has no bound.
        return [*cells, "-", "-"]
    needed = max(v["slack_needed"] for v in own)
    return [*cells, f"{slack / sum(map(_informative, own)):.3f}", f"{needed:.0%}"]


MEASURES = ["Vacuous", "Refused", "Mean slack", "Slack needed"]


def scenario_table(verdicts: list[Verdict]) -> str:
    rows = [
        [route, v["scenario"], _outcome(v), f"{v['p_value']:.2g}", *_measures([v])]
        for route, own in by_route(verdicts).items()
        for v in own
    ]
    return _table(["Route", "Scenario", "Violations", "p", *MEASURES], rows)


def route_table(verdicts: list[Verdict]) -> str:
    rows = []
    for route, own in by_route(verdicts).items():
        worst = max(own, key=_closeness)
        deltas = ", ".join(sorted(set(map(_delta, own)), reverse=True))
        counts = [f"{sum(v[count] for v in own):,}" for count in ("trials", "violations")]
        closest = f"{worst['scenario']} ({_outcome(worst)})"
        rows.append([f"`{route}`", deltas, str(len(own)), *counts, closest, *_measures(own)])
    header = ["Route", "Stated δ", "Scenarios", "Trials", "Violations", "Worst scenario"]
    return _table([*header, *MEASURES], rows)


def fault_table(verdicts: list[Verdict]) -> str:
    rows = []
    for fault in sorted({fault for verdict in verdicts for fault in verdict["planted"]}):
        required = [v for v in verdicts if v["planted"].get(fault, {}).get("required")]
        missed = sum(not _caught(v, fault) for v in required)
        routes = sorted({f"`{v['route']}`" for v in verdicts if _caught(v, fault)})
        rows.append([fault, str(len(required)), str(missed), ", ".join(routes)])
    return _table(["Fault", "Must be caught in", "Missed", "Caught on"], rows)
