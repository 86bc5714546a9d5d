"""Readings as the metric families of prometheus_client."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from shiftcert import _native

if TYPE_CHECKING:
    from prometheus_client import Metric


def families(readings: Iterable["_native.Reading"]) -> list["Metric"]:
    from prometheus_client import Metric  # Only those who export metrics need it.

    found: dict[str, Metric] = {}
    for name, meaning, labels, value in readings:
        if name not in found:
            kind = "counter" if name.endswith("_total") else "gauge"
            found[name] = Metric(name.removesuffix("_total"), meaning, kind)
        found[name].add_sample(name, labels, value)
    return list(found.values())
