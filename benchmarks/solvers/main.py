"""Times D_2 at a gap of 1e-6, beside the same convex program in CVXPY with Clarabel."""

import json
import statistics
import subprocess
import time
import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from benchmarks.results import program, write_figures

GAP = 1e-6
SIZES = (10, 20, 50, 100, 200)
# Each family with its budget: unrelated hypotheses, and neighbours that are nearly alike.
FAMILIES = {"random": 0.1, "distance": 0.5}


@dataclass(frozen=True)
class Problem:
    loss: list[list[float]]
    mu_test: list[float]
    mu_train: list[float]


@dataclass(frozen=True)
class PeerRun:
    seconds: float
    solver_seconds: float
    value: float
    status: str


def make_problem(family: str, size: int) -> Problem:
    random = np.random.default_rng(size)
    grid = np.linspace(0, 1, size)
    loss = random.random((size, size)) if family == "random" else abs(grid[:, None] - grid)
    test, train = random.dirichlet(np.full(size, 5.0), 2)
    return Problem(loss.tolist(), test.tolist(), train.tolist())


def run_ours(problem: Problem, budgets: list[float]) -> dict[str, float]:
    request = json.dumps({**vars(problem), "r": budgets})
    reply = subprocess.check_output([program("bench_solvers")], input=request, text=True)
    result: dict[str, float] = json.loads(reply)
    if result["gap"] > GAP * 1.001:
        raise SystemExit(f"the solver stopped at a gap of {result['gap']}")
    return result


def run_peer_once(problem: Problem, budget: float) -> PeerRun:
    loss, train = np.array(problem.loss), np.array(problem.mu_train)
    gain = (loss @ np.array(problem.mu_test))[:, None] - loss
    start = time.perf_counter()
    # The output law is a variable of its own, which keeps the cone constraints sparse, and the
    # channel is scaled to entries near 1, which helps Clarabel converge.
    size = len(loss)
    channel = cp.Variable(loss.shape)
    output = cp.Variable((size, 1))
    information = cp.sum(cp.rel_entr(channel, output @ np.ones((1, len(train)))) @ train) / size
    task = cp.Problem(
        cp.Maximize(cp.sum(cp.multiply(gain * train / size, channel))),
        [cp.sum(channel, axis=0) == size, cp.sum(output) == size, information <= budget],
    )
    try:
        task.solve(solver=cp.CLARABEL, tol_gap_abs=GAP, tol_gap_rel=GAP, tol_feas=GAP)
    except cp.SolverError:
        seconds = time.perf_counter() - start
        return PeerRun(seconds, seconds, float("nan"), "failed")
    seconds = time.perf_counter() - start
    return PeerRun(seconds, task.solver_stats.solve_time, task.value, task.status)


def run_peer(problem: Problem, budget: float) -> PeerRun:
    """The median of as many runs as fit in a second."""
    runs = [run_peer_once(problem, budget)]
    while sum(run.seconds for run in runs) < 1:
        runs.append(run_peer_once(problem, budget))
    return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]


def compare() -> dict[str, float]:
    print("| Loss | Size | Steps | Ours, ms | CVXPY, ms | Ratio | Solver only | Apart | Peer |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    ratios, solver_ratios, failures = [], [], 0
    for family, budget in FAMILIES.items():
        for size in SIZES:
            problem = make_problem(family, size)
            ours, peer = run_ours(problem, [budget]), run_peer(problem, budget)
            ratio, solver_ratio = (t / ours["seconds"] for t in (peer.seconds, peer.solver_seconds))
            difference = ours["value"] - peer.value
            print(
                f"| {family} | {size} | {ours['steps']} | {ours['seconds'] * 1e3:.3g} "
                f"| {peer.seconds * 1e3:.0f} | {ratio:.0f} | {solver_ratio:.0f} "
                f"| {difference:.0e} | {peer.status} |",
                flush=True,
            )
            if peer.status == "failed":
                failures += 1
                continue
            if peer.status == cp.OPTIMAL and abs(difference) > 1e-3:
                raise SystemExit("the two solvers disagree")
            ratios.append(ratio)
            solver_ratios.append(solver_ratio)
    return {
        "speedup_vs_cvxpy": min(ratios),
        "median_speedup_vs_cvxpy": statistics.median(ratios),
        "speedup_vs_clarabel_alone": min(solver_ratios),
        "peer_failures": failures,
    }


def main() -> None:
    warnings.filterwarnings("ignore", "Solution may be inaccurate")  # The table says so.
    figures = compare()
    figures["seconds_at_1000"] = max(
        run_ours(make_problem(family, 1000), [budget])["seconds"]
        for family, budget in FAMILIES.items()
    )
    problem = make_problem("random", 50)
    budgets = [0.02 * i for i in range(1, 51)]
    cold = sum(run_ours(problem, [budget])["steps"] for budget in budgets)
    figures["warm_start_step_ratio"] = run_ours(problem, budgets)["steps"] / cold
    print()
    for name, value in figures.items():
        print(f"{name}: {value:.3g}")
    write_figures("solvers", figures)


if __name__ == "__main__":
    main()
