import math

import numpy as np
import pandas as pd
import pytest

import shiftcert as sc
from shiftcert import estimators


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def test_information_of_correlated_normals():
    x = normal(0, 2000)
    estimate = estimators.mutual_information(x, x + normal(1, 2000), method="knn", resamples=4)
    assert estimate.value == pytest.approx(math.log(2) / 2, abs=0.04)
    assert estimate.method == "knn" and estimate.interval[0] < estimate.value < estimate.interval[1]


def test_divergence_keeps_its_direction():
    narrow, wide = normal(0, 20_000), 2 * normal(1, 20_000)
    forward = math.log(2) + 1 / 8 - 1 / 2
    assert estimators.divergence(narrow, wide, method="gaussian").value == pytest.approx(
        forward, abs=0.02
    )
    shift = sc.KlTrainDeploy.from_samples(train=narrow, deploy=wide, method="gaussian")
    assert shift.evidence == "estimated" and shift.value == pytest.approx(forward, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "truth"), [(2, math.log(25 / 16)), ("chi_squared", 9 / 16), ("total_variation", 0.3)]
)
def test_categories_get_the_same_codes_in_both_samples(kind, truth):
    p = pd.DataFrame({"colour": ["red", "blue"] * 2500})
    q = pd.DataFrame({"colour": pd.Categorical(["blue"] * 1000 + ["red"] * 4000)})
    assert estimators.divergence(p, q, kind).value == pytest.approx(truth, abs=0.01)
    if kind == 2:
        shift = sc.Renyi2TrainDeploy.from_samples(train=p, deploy=q)
        assert shift.value == pytest.approx(truth, abs=0.01)


def test_the_layout_of_a_sample_does_not_matter():
    p, q = normal(0, 500, 3).astype("f4").astype("f8"), normal(1, 500, 3) + [0, 1, 0]
    expected = estimators.divergence(p, q, method="knn").value
    for same in (
        np.asfortranarray(p),
        p.astype("f4"),
        p.astype(">f8"),
        p[::-1].copy()[::-1],
        np.repeat(p, 2, axis=1)[:, ::2],
        p.tolist(),
        pd.DataFrame(p),
        {0: p[:, 0].astype("f4"), 1: pd.array(p[:, 1], dtype="Float64"), 2: p[:, 2].copy()},
    ):
        assert estimators.divergence(same, q, method="knn").value == expected


def test_columns_are_matched_by_name():
    p = pd.DataFrame(normal(0, 2000, 2), columns=["a", "b"])
    q = pd.DataFrame(normal(1, 2000, 2) + [1, 0], columns=["b", "a"])
    parts = estimators.divergence(p, q, method="gaussian", by_column=True).columns
    assert {part.column: part.alone for part in parts} == pytest.approx(
        {"a": 0, "b": 0.5}, abs=0.08
    )
    with pytest.raises(ValueError, match="only one has 'b'"):
        estimators.divergence(p, q[["a"]])


def test_bad_input_names_its_cause():
    x = normal(0, 50)
    for call, error, message in [
        (lambda: estimators.mutual_information(x, x[:40]), ValueError, "rows"),
        (lambda: estimators.mutual_information({"a": x, "b": x[:9]}, x), ValueError, "same length"),
        (lambda: estimators.divergence(x, x, method="magic"), ValueError, "magic"),
        (lambda: estimators.divergence(x, x, "hellinger"), ValueError, "hellinger"),
        (lambda: estimators.divergence(x, x, neighbors=3), TypeError, "neighbors"),
        (lambda: estimators.divergence(x, x, categorical=["y"]), ValueError, "'y'"),
        (lambda: estimators.divergence(x * 1j, x), TypeError, "real numbers"),
        (lambda: estimators.divergence(normal(0, 9, 2, 2), x), ValueError, "shape"),
    ]:
        with pytest.raises(error, match=message):
            call()
