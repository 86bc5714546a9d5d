"""Two real processes, joined by Gloo on loopback."""

import os
import subprocess
import sys

import pytest
import ranks
import torch
from support import run_example
from toy import step_cost


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    processes = [
        subprocess.Popen([sys.executable, ranks.__file__, str(rank), folder], env=environment)
        for rank in range(2)
    ]
    try:
        assert [process.wait(timeout=400) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("scenario", ranks.ALIKE)
def test_two_ranks_give_the_certificate_and_the_weights_of_one_process(scenario, results):
    alone = scenario()
    expected_weights = alone.pop("weights", None)
    for result in results:
        outcome = dict(result[scenario.__name__])
        torch.testing.assert_close(outcome.pop("weights", None), expected_weights)
        assert outcome == alone


def test_rank_0s_noise_is_set_against_the_largest_clip_norm(results):
    for result in results:
        assert result["unequal_settings"]["information"] == pytest.approx(
            [200, 10 * step_cost(0.1, 1)]
        )


def test_a_row_that_two_ranks_use_in_one_step_costs_four_times_as_much(results):
    for result in results:
        assert result["padded_batches"]["information"] == pytest.approx([4, 1 / 8, 1, 4 / 8])


def test_ranks_that_share_a_global_seed_are_not_certified(results):
    assert [result["one_seed"] for result in results] == [["conditional", "estimate"]] * 2


def test_no_rank_may_restart_on_a_seed_that_another_had(results):
    grades = [result["restarts_with_dropout"] for result in results]
    assert grades == [["certified", "certified", "estimate"]] * 2


def test_one_ranks_fault_reaches_both(results):
    for result in results:
        assert result["one_rank_meddles"]["grade"] == "estimate"
        assert "differ in their data set" in result["different_splits"]
        assert "differ in their weights" in result["different_weights"]
        assert "on rank 1: with several ranks, pass rows=" in result["one_rank_forgets_rows"]


def test_the_example_is_certified_alike_alone_and_on_two_ranks(results, tmp_path, monkeypatch):
    alone = run_example("opacus_loop.py", tmp_path, monkeypatch)["run"].certify()
    assert alone.grade == "certified"
    assert [result["example"].splitlines()[:3] for result in results] == [
        str(alone).splitlines()[:3]
    ] * 2
