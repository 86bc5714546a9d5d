"""Samples for the estimators: their columns as views, and their options."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from shiftcert import _native
from shiftcert._arrays import (
    Array,
    Table,
    as_array,
    column_names,
    holds_numbers,
    is_missing,
    numbers,
    one_per_row,
)

Sample: TypeAlias = ArrayLike | Table
Method: TypeAlias = Literal[
    "auto",
    "cells",
    "knn",
    "gaussian",
    "classifier",
    "rank-knn",
    "gaussian-copula",
    "student-copula",
    "mixture",
]


class EstimateOptions(TypedDict, total=False):
    method: Method
    neighbours: int
    resamples: int
    by_column: bool
    seed: int
    threads: int
    categorical: Sequence[Hashable]


def native_options(options: EstimateOptions) -> _native.EstimateOptions:
    if unknown := options.keys() - EstimateOptions.__annotations__.keys():
        raise TypeError(f"no estimator has an option called {sorted(unknown)[0]!r}")
    return _native.estimate_options(
        options.get("method", "auto"),
        options.get("neighbours", 5),
        options.get("resamples", 0),
        options.get("by_column", False),
        options.get("seed", 0),
        options.get("threads", 0),
    )


@dataclass
class Column:
    values: Array
    categorical: bool


def columns_of(sample: Any, name: str) -> dict[Hashable, Column]:  # noqa: ANN401
    """By name for a table, and by position for an array."""
    if (names := column_names(sample)) is not None:
        if len(set(names)) < len(names):
            raise ValueError(f"{name} must not have two columns of one name")
        parts = {column: sample[column] for column in names}
    else:
        array = as_array(sample)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} must have one row per line; got the shape {array.shape}")
        parts = dict(enumerate(array.T)) if array.ndim == 2 else {0: sample}
    columns = {}
    for column, part in parts.items():
        values = one_per_row(as_array(part), f"column {column!r} of {name}")
        if values.dtype.kind in "mMc":
            raise TypeError(f"column {column!r} of {name} must hold real numbers or categories")
        declared = str(getattr(part, "dtype", "")) == "category"
        columns[column] = Column(values, declared or not holds_numbers(values))
    return columns


def mark_categories(samples: Sequence[dict[Hashable, Column]], options: EstimateOptions) -> None:
    for name in options.get("categorical", ()):
        found = [sample[name] for sample in samples if name in sample]
        if not found:
            raise ValueError(f"categorical must name columns of the samples; got {name!r}")
        for column in found:
            column.categorical = True


def _floats(values: Array, codes: dict[Hashable, int] | None) -> Array:
    if codes is not None:
        coded = [
            math.nan if is_missing(value) else codes.setdefault(value, len(codes))
            for value in values.tolist()
        ]
        return np.array(coded, dtype=np.float64)
    array = numbers(values, "a sample")
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def views(*samples: Sequence[Column]) -> list[tuple[list[Array], list[int]]]:
    """For samples of the same columns, in which a category then has the same code."""
    codes: list[dict[Hashable, int] | None] = [
        {} if any(column.categorical for column in twins) else None
        for twins in zip(*samples, strict=True)
    ]
    categorical = [at for at, known in enumerate(codes) if known is not None]
    return [
        ([_floats(c.values, known) for c, known in zip(sample, codes, strict=True)], categorical)
        for sample in samples
    ]


def two_samples(
    p: Sample, q: Sample, options: EstimateOptions
) -> tuple[list[Hashable], "_native.Sample", "_native.Sample"]:
    """The columns' names, and both samples with their columns in that order."""
    first, second = columns_of(p, "the first sample"), columns_of(q, "the second sample")
    if first.keys() != second.keys():
        odd = sorted(map(repr, first.keys() ^ second.keys()))
        raise ValueError(f"the samples must have the same columns; only one has {', '.join(odd)}")
    mark_categories([first, second], options)
    a, b = views(list(first.values()), [second[name] for name in first])
    return list(first), a, b
