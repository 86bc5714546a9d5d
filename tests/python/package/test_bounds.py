"""The C++ tests check the formulas. These check that each argument reaches its place."""

import json
import math

import pytest
from scipy import integrate, special
from support import command

from shiftcert import bounds


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def test_confidence_bounds_solve_their_equations():
    assert bounds.kl_inverse_lower(0.3, 0.05) < 0.3 < bounds.kl_inverse_upper(0.3, 0.05)
    assert bounds.chernoff_kl_lower(0.3, 50, 0.1) < 0.3 < bounds.chernoff_kl_upper(0.3, 50, 0.1)
    for value, budget in [
        (bounds.kl_inverse_upper(0.3, 0.05), 0.05),
        (bounds.kl_inverse_lower(0.3, 0.05), 0.05),
        (bounds.chernoff_kl_upper(0.3, 50, 0.1), math.log(10) / 50),
        (bounds.chernoff_kl_lower(0.3, 50, 0.1), math.log(10) / 50),
        (bounds.occam(train_risk=0.3, code_nats=7, rows=100, delta=0.1), (7 + math.log(10)) / 100),
        (
            bounds.pac_bayes_kl(train_risk=0.3, kl_posterior_prior=7, rows=100, delta=0.1),
            (7 + math.log(200)) / 100,
        ),
        (bounds.worst_risk(losses=[0, 1], probabilities=[0.7, 0.3], ceiling=1, gamma=0.05), 0.05),
    ]:
        assert kl(0.3, value) == pytest.approx(budget, rel=1e-6)
    assert bounds.clopper_pearson_upper(3, 50, 0.1) == pytest.approx(special.betaincinv(4, 47, 0.9))
    assert bounds.clopper_pearson_lower(3, 50, 0.1) == pytest.approx(special.betaincinv(3, 48, 0.1))


def test_theorems_match_their_closed_forms():
    gap = bounds.corollary1_gap(sigma2=2, gamma=0.1, information=30, rows=200)
    assert gap == pytest.approx(1)
    assert bounds.theorem5_gap(sigma2=2, gamma=0.1, information=[0.15, 0.9]) == pytest.approx(1.5)
    assert bounds.theorem5_unit_gap(gamma=1e-4, information=1e-4) == pytest.approx(0.01, rel=1e-3)
    setting = {"sigma2": 2, "rows": 100, "renyi2_shift": 0.1, "renyi2_information": 5}

    def radius(x):
        return math.sqrt(4 * (0.1 + x / 100))

    assert bounds.theorem8_radius(**setting, delta=0.1) == pytest.approx(
        radius(5 + 3 * math.log(10))
    )
    assert bounds.theorem9_excess(**setting, delta=0.1) == pytest.approx(
        radius(2 * math.log(20)) + radius(5 + 3 * math.log(20))
    )
    # The 90% quantile of Binomial(10, sqrt(0.02 / 2)) is 2.
    increment = bounds.theorem10_increment(
        sigma2=1, gamma=0.02, stability=0.01, rows=10, stability_delta=0.1
    )
    assert increment == pytest.approx(0.4 + 2 * 0.01)


def test_a_noisy_steps_information_is_the_mixtures_divergence():
    def integrand(x):
        ratio = 0.8 + 0.2 * math.exp(x / 2 - 1 / 8)
        return math.exp(-x * x / 2) / math.sqrt(2 * math.pi) * ratio * math.log(ratio)

    step = bounds.subsampled_gaussian_information(sampling_rate=0.2, noise_multiplier=2)
    assert step == pytest.approx(integrate.quad(integrand, -12, 12)[0])


def test_the_solver_agrees_with_the_command_line(tmp_path):
    problem = {"loss": [[0, 1, 0.5], [1, 0, 0.2]], "mu_test": [0.2, 0.5, 0.3]}
    problem["mu_train"] = [0.4, 0.4, 0.2]
    (tmp_path / "p.json").write_text(json.dumps(problem | {"r": 0.1}))
    printed = command("bound", "rate-distortion", "--problem", tmp_path / "p.json", "--json")
    value = bounds.rate_distortion(**problem, budget=0.1)
    assert value == pytest.approx(json.loads(printed)["value"])


def test_plans_reach_their_targets():
    assert bounds.largest_shift_for_risk(risk=0.1, limit=0.2) == pytest.approx(kl(0.1, 0.2))
    assert bounds.largest_shift_for_risk(risk=0.3, limit=0.2) is None
    rows = bounds.holdout_rows_for_risk(mean_loss=0.1, gamma=0, target=0.12, delta=0.05)
    assert rows == math.ceil(math.log(20) / kl(0.1, 0.12))
    labels = bounds.labels_needed(expected_risk=0, margin=0.01)
    assert labels == math.ceil(math.log(0.05) / math.log(0.99))
    noise = bounds.noise_multiplier_for(gap=0.02, loss_range=(0, 2), sampling_rate=1, steps=4)
    assert noise == pytest.approx(100, rel=1e-3)


def test_a_fault_names_its_argument():
    with pytest.raises(ValueError, match=r"budget.*got -1"):
        bounds.kl_inverse_upper(0.5, -1)
    with pytest.raises(ValueError, match="rows="):
        bounds.theorem10_increment(sigma2=1, gamma=0.1, stability=0.01, stability_delta=0.1)
