import copy
import hashlib
import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from support import command

import shiftcert as sc

ERRORS = np.arange(1000) < 100


def kl_inverse(p, budget):
    def excess(q):
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - budget

    return optimize.brentq(excess, p, 1 - 1e-12, xtol=1e-14)


def test_errors_get_the_exact_binomial_bound():
    risk = sc.certify_holdout(ERRORS, delta=0.01, candidates=2)
    assert risk.bound == pytest.approx(special.betaincinv(101, 900, 0.995), rel=1e-9)
    assert (risk.grade, risk.route, risk.scope) == ("certified", "holdout", "high_probability")
    assert (risk.target, risk.population, risk.subject) == ("risk", "training", "weights")
    assert (risk.delta, risk.loss_range, risk.vacuous) == (0.01, (0, 1), False)
    assert sum(risk.terms.values()) == pytest.approx(risk.bound)
    assert risk.inputs["errors"].value == 100
    assert ("The model never saw the held-out rows.", "assumed") in risk.assumptions
    assert "with probability 99%" in str(risk)


@pytest.mark.parametrize("kind", ["<f8", ">f8", "f4", "f2", "i1", "u8", object])
def test_other_losses_get_chernoffs_bound_whatever_their_type(kind):
    losses = (np.arange(40_000) % 4).astype(kind)[::-2]  # 3 and 1 in turn, in several blocks.
    risk = sc.certify_holdout(losses, loss_range=(0, 8))
    assert risk.bound == pytest.approx(8 * kl_inverse(0.25, math.log(20) / 20_000), rel=1e-9)


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([0.0, 1.0], {}, "loss_range"),
        (pd.array([True, None]), {}, "without gaps"),
        (ERRORS, {"loss_range": (0, 2)}, "errors have the range"),
        (np.r_[np.zeros(9000), 1.5], {"loss_range": (0, 1)}, "9000"),
        (np.ma.array([0.1, 0.2], mask=[0, 1]), {"loss_range": (0, 1)}, "nan"),
        (np.zeros((3, 3), bool), {}, "one value per row"),
        (np.zeros(0, bool), {}, "rows"),
        (ERRORS, {"delta": math.nan}, r"delta must lie in \(0, 1\); got nan"),
    ],
)
def test_bad_input_names_its_cause(losses, options, message):
    with pytest.raises(ValueError, match=message):
        sc.certify_holdout(losses, **options)


def test_a_ledger_pays_for_each_look_once_even_among_threads():
    ledger = sc.DeltaLedger(0.05)

    def look(_):
        try:
            return sc.certify_holdout(ERRORS, delta=0.001, ledger=ledger).delta
        except ValueError:
            return 0

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(look, range(200))) == pytest.approx(0.05)
    assert ledger.remaining == pytest.approx(0)
    for clone in (copy.copy, copy.deepcopy, pickle.dumps):
        with pytest.raises(TypeError, match="spend its budget again"):
            clone(ledger)


def test_the_grade_is_that_of_the_weakest_input():
    risk = sc.certify_holdout(ERRORS)
    declared = sc.carry_across_shift(risk, sc.KlTrainDeploy.declared(0.02, "a guess"))
    assert (declared.grade, declared.population) == ("conditional", "deployment")
    assert declared.bound == pytest.approx(kl_inverse(risk.bound, 0.02), rel=1e-9)
    assert sc.carry_across_shift(risk, sc.KlTrainDeploy.estimated(0.02, "kNN")).grade == "estimate"
    infinite = sc.carry_across_shift(risk, sc.KlTrainDeploy.declared(math.inf, "anything"))
    assert infinite.vacuous and infinite.inputs["kl_train_deploy"].value == math.inf

    stated = sc.RowInformation.declared(0.02, "a paper", rows=10)
    gap = sc.certify_expected_gap(stated, loss_range=(0, 1))
    assert gap.grade == "conditional" and gap.bound == pytest.approx(0.1, rel=0.01)
    guessed = sc.RowInformation.estimated([0.01, 0.03, 0.03], "KSG")
    assert guessed.value == [(1, 0.01), (2, 0.03)]
    assert sc.certify_expected_gap(guessed, loss_range=(0, 1)).grade == "estimate"


def test_no_bare_number_or_wrong_kind_reaches_a_certificate():
    risk = sc.certify_holdout(ERRORS)
    sample = np.random.default_rng(0).normal(size=100)
    estimate = sc.estimators.divergence(sample, sample + 1, method="gaussian")
    for shift in (0.01, estimate, sc.Renyi2TrainDeploy.declared(0.01, "a guess")):
        with pytest.raises(TypeError, match="must be a KlTrainDeploy"):
            sc.carry_across_shift(risk, shift)
    for forge in (
        lambda: sc.carry_across_shift(0.1, sc.KlTrainDeploy.declared(0, "none")),
        lambda: sc.certify_expected_gap(0.01, loss_range=(0, 1)),
        lambda: sc.KlTrainDeploy.declared(estimate, "really an estimate"),
        lambda: float(estimate),
        lambda: float(risk),
        lambda: pickle.dumps(risk),
        sc.Certificate,
        sc.RowInformation,
    ):
        with pytest.raises(TypeError):
            forge()
    with pytest.raises(AttributeError):
        risk.grade = "certified"


@pytest.mark.parametrize("kind", [sc.KlTrainDeploy, sc.Renyi2TrainDeploy])
def test_a_shift_from_counts_is_declared_and_keeps_its_direction(kind):
    p, q = np.array([0.5, 0.5]), np.array([0.95, 0.05])
    truth = special.rel_entr(p, q).sum() if kind is sc.KlTrainDeploy else math.log(sum(p * p / q))
    counts = {"train": (p * 1e6).astype(int), "deploy": (q * 1e6).astype(int)}
    ledger = sc.DeltaLedger(0.05)
    with pytest.raises(ValueError, match="residual"):
        kind.from_counts(**counts, view="the label", residual=-1, ledger=ledger)
    assert ledger.spent == 0
    shift = kind.from_counts(**counts, view="the label", residual=0.1, delta=0.01, ledger=ledger)
    assert truth + 0.1 < shift.value < truth + 0.12
    assert (shift.evidence, shift.delta, ledger.spent) == ("declared", 0.01, 0.01)


def test_counts_in_different_orders_are_refused():
    train, deploy = (pd.Series(list(text)).value_counts() for text in ("aaab", "abbb"))
    with pytest.raises(ValueError, match="same order"):
        sc.KlTrainDeploy.from_counts(train=train, deploy=deploy, view="the label", residual=0)


def test_selection_picks_the_least_loss():
    best, excess = sc.certify_selection([np.arange(1000) < count for count in (90, 70, 80)])
    assert (best, excess.target, excess.grade) == (1, "excess_risk", "certified")
    with pytest.raises(TypeError, match="a list"):
        sc.certify_selection(np.zeros((1000, 3), bool))


def test_the_command_line_verifies_and_reports_what_python_wrote(tmp_path):
    data, model, path = tmp_path / "rows.csv", tmp_path / "model.pt", tmp_path / "all.jsonl"
    data.write_text("rows")
    model.write_text("weights")
    risk = sc.certify_holdout(ERRORS)
    shift = sc.KlTrainDeploy.from_counts(train=[90, 10], deploy=[80, 20], view="y", residual=0)
    information = sc.RowInformation.declared(np.linspace(0, 0.1, 1000), "a paper")
    records = [
        risk,
        sc.carry_across_shift(risk, shift),
        sc.certify_holdout(ERRORS * 0.5, loss_range=(-1, 1)),
        sc.certify_expected_gap(information, loss_range=(0, 1), shift=shift),
        sc.certify_selection([ERRORS, ~ERRORS], shift=sc.Renyi2TrainDeploy.declared(0, "none"))[1],
    ]
    sc.write_certificates(path, records, data=data, model=[model])
    verdict = json.loads(command("verify", path, "--data", data, "--model", model, "--json"))
    assert (verdict["verified"], verdict["certificates"]) == (True, 5)
    assert "<html" in command("report", path)
    assert json.loads(risk.to_json(model=model))["files"] == [
        {"role": "model", "name": "model.pt", "sha256": hashlib.sha256(b"weights").hexdigest()}
    ]
    model.write_text("other weights")
    command("verify", path, "--model", model, status=1)
    with pytest.raises(FileNotFoundError):
        risk.to_json(data=tmp_path / "absent")
    with pytest.raises(OSError, match="absent"):
        sc.write_certificates(tmp_path / "absent" / "all.jsonl", records)
