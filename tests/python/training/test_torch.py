import json

import pytest
import torch
from prometheus_client import CollectorRegistry
from scipy import special
from support import run_example
from toy import network, rows

from shiftcert.torch import ObservedRun

ERRORS = torch.arange(100) < 10


def trained(observed):
    model = network(torch.nn.Dropout())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    run = ObservedRun(model, optimizer, loss_range=(0, 1)) if observed else None
    for _ in range(3):
        optimizer.zero_grad()
        model(rows().tensors[0]).square().mean().backward()
        optimizer.step()
        if run:
            run.certify_holdout(ERRORS, delta=0.01, rows=range(100))
    return model, run, torch.rand(1)


def test_training_and_the_random_stream_stay_bit_identical():
    (plain, _, next_plain), (model, run, next_observed) = trained(False), trained(True)
    assert all(map(torch.equal, plain.parameters(), model.parameters()))
    assert next_plain == next_observed and run.steps == 3


def test_spent_delta_survives_a_checkpoint():
    model, run, _ = trained(True)
    resumed = ObservedRun(model, torch.optim.Adam(model.parameters()), loss_range=(0, 1))
    resumed.load_state_dict(run.state_dict())
    with pytest.raises(ValueError, match=r"only 0\.02 of 0\.05 remains"):
        resumed.certify_holdout(ERRORS, delta=0.03)
    risk = resumed.certify_holdout(ERRORS, delta=0.02)
    assert risk.bound == pytest.approx(special.betaincinv(11, 90, 0.98))
    assert json.loads(risk.to_json())["step"] == 3


def test_a_row_that_is_given_twice_counts_once():
    _, run, _ = trained(True)
    losses = torch.full((100,), 0.25, dtype=torch.bfloat16, requires_grad=True)
    risk = run.certify_holdout(losses, delta=0.01, rows=torch.arange(100) % 60)
    assert (risk.inputs["rows"].value, risk.inputs["loss_sum"].value) == (60, 15)


def test_metrics_are_trivial_until_there_is_a_certificate():
    model = network()
    run = ObservedRun(model, torch.optim.SGD(model.parameters()), loss_range=(0, 1))
    registry = CollectorRegistry()
    registry.register(run)
    labels = {"basis": "holdout", "population": "training"}
    labels |= {"grade": "certified", "scope": "high_probability"}
    assert registry.get_sample_value("shiftcert_risk_upper_bound", labels) == 1
    risk = run.certify_holdout(ERRORS, delta=0.05)
    assert registry.get_sample_value("shiftcert_risk_upper_bound", labels) == risk.bound
    assert registry.get_sample_value("shiftcert_training_steps_total") == 0


def test_the_example_spends_its_whole_budget(tmp_path, monkeypatch):
    example = run_example("torch_loop.py", tmp_path, monkeypatch)
    assert example["risk"].bound < 0.05 and example["run"].ledger.spent == pytest.approx(0.05)
