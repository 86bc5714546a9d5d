"""Summarises a sharded log on Dask. Only the summaries travel, never the rows."""

from collections.abc import Iterable
from typing import Any, Protocol, Unpack

from dask.delayed import delayed

from shiftcert._arrays import Table, column_names
from shiftcert._monitor import Monitor, open_summary
from shiftcert._options import MonitorOptions

__all__ = ["summarise_log"]

_FAN_IN = 16


class _Partitioned(Protocol):
    def to_delayed(self) -> Any: ...  # noqa: ANN401


class _Opaque:
    """Keeps Dask from searching a dictionary of columns or options for tasks."""

    def __init__(self, reference: Table | None, options: MonitorOptions) -> None:
        self.reference = reference
        self.options = options


def _summarise(setup: _Opaque, shard: Table, number: int) -> Monitor:
    try:
        return open_summary(setup.reference, shard, setup.options)
    except (TypeError, ValueError) as error:
        raise type(error)(f"shard {number}: {error}") from error


def summarise_log(
    reference: Table | None,
    shards: _Partitioned | Iterable[Any],
    **options: Unpack[MonitorOptions],
) -> Monitor:
    """What `shiftcert.summarise_log` gives for all the shards together.

    `shards` is a Dask data frame, or a list of delayed values or futures that each give a table.
    No row may be in two of them. Windows must go by name or by time. The work runs on Dask's
    current scheduler, which is the client's if there is one.
    """
    if hasattr(shards, "to_delayed"):
        parts = list(shards.to_delayed())
    elif column_names(shards) is None:
        parts = list(shards)
    else:
        raise TypeError("shards must be a Dask data frame or a list; got a single table")
    if not parts:
        raise ValueError("shards must not be empty")
    if len({getattr(part, "key", id(part)) for part in parts}) < len(parts):
        raise ValueError("shards lists one shard twice, so its rows would count twice")
    if "windows" in options and options["windows"].rows > 0:
        raise ValueError("windows by rows depend on the rows' order; shards need names or times")
    Monitor(reference, **options)  # A fault in these should show here, and only once.

    setup = delayed(_Opaque(reference, options), traverse=False)
    summaries = [delayed(_summarise)(setup, part, at) for at, part in enumerate(parts)]
    while len(summaries) > 1:
        summaries = [
            delayed(Monitor.merge)(summaries[first : first + _FAN_IN])
            for first in range(0, len(summaries), _FAN_IN)
        ]
    monitor: Monitor = summaries[0].compute()
    monitor.close_windows()
    return monitor
