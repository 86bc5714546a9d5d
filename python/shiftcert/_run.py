"""What every run on a PyTorch loop can do."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import torch
import torch.distributed
from numpy.typing import ArrayLike

from shiftcert import _native
from shiftcert._arrays import Array, integers, vector
from shiftcert._certificate import Certificate
from shiftcert._certify import certify_holdout
from shiftcert._ledger import DeltaLedger
from shiftcert._metrics import families

if TYPE_CHECKING:
    from prometheus_client import Metric

Value = TypeVar("Value")

_FORMAT = {"format": "shiftcert.torch_run", "format_version": 1}
_WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32}


def gather(value: Value, group: torch.distributed.ProcessGroup | None) -> list[Value]:
    """Each rank's value, in the order of the ranks. Every rank must call it."""
    if group is None:
        return [value]
    values = [value] * group.size()
    torch.distributed.all_gather_object(values, value, group)
    return values


def fingerprint(model: torch.nn.Module) -> list[int]:
    """The sum of the bits of each weight and buffer. It is exact, so alike on every machine."""
    sums = []
    for tensor in (*model.parameters(), *model.buffers()):
        flat = tensor.detach().to_dense().flatten().contiguous()
        sums.append(flat.view(_WORDS.get(flat.element_size(), torch.int64)).sum())
    return torch.stack([s.to(sums[0].device) for s in sums]).tolist() if sums else []


def _labels(route: str, population: str = "training") -> dict[str, str]:
    return {"basis": route, "population": population}


class TrainingRun:
    """Use a run from one thread; `collect` may be called from any."""

    _kind = "observed"

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        loss_range: tuple[float, float],
        delta: float,
        group: torch.distributed.ProcessGroup | None,
    ) -> None:
        _native.check_range(type(self).__name__, loss_range)
        self._model = model
        self._optimizer = optimizer
        self._loss_range = float(loss_range[0]), float(loss_range[1])
        self._ledger = DeltaLedger(delta)
        self._group = group
        self._steps = 0
        self._issued: dict[tuple[str, str], Certificate] = {}

    @property
    def steps(self) -> int:
        return self._steps

    @property
    def ledger(self) -> DeltaLedger:
        """Pays for all of this run's certificates."""
        return self._ledger

    def certify_holdout(
        self, losses: ArrayLike, *, delta: float, candidates: int = 1, rows: ArrayLike | None = None
    ) -> Certificate:
        """The risk of the current weights, from their loss on each of some rows they never saw.

        Booleans are errors, and get the exact binomial bound. Each call is a look, and spends
        `delta`. If the weights were picked from several `candidates` on these rows, say so.

        `rows` holds each row's index in the held-out set, so that one which a sampler repeats
        counts once. With several ranks it is required; each calls this with its own share, and all
        get the certificate of all the rows.
        """
        if self._group is not None or rows is not None:
            losses = self._all_losses(losses, rows, (delta, candidates))
        certificate = certify_holdout(
            losses,
            loss_range=self._loss_range,
            delta=delta,
            candidates=candidates,
            ledger=self._ledger,
        )
        return self._publish(certificate)

    def _all_losses(self, losses: ArrayLike, rows: ArrayLike | None, look: object) -> Array:
        # A fault travels like a result, so that no rank is left waiting.
        share: tuple[Array, Array] | str
        try:
            if rows is None:
                raise ValueError("with several ranks, pass rows=, so that no row counts twice")
            share = integers(rows, "rows"), vector(losses, "losses")
            if len(share[0]) != len(share[1]):
                raise ValueError(f"there are {len(share[0])} rows but {len(share[1])} losses")
        except (TypeError, ValueError) as error:
            share = str(error)
        agreed = {
            "weights": fingerprint(self._model),
            "delta or candidates": look,
            "loss_range": self._loss_range,
            "ledger": (self._ledger.total, self._ledger.spent),
        }
        shares = []
        everyone = gather((agreed, share), self._group)
        for rank, (theirs, their_share) in enumerate(everyone):
            if isinstance(their_share, str):
                raise ValueError(f"certify_holdout, on rank {rank}: {their_share}")
            if odd := [name for name, value in theirs.items() if value != everyone[0][0][name]]:
                raise ValueError(f"certify_holdout: ranks 0 and {rank} differ in their {odd[0]}")
            if len(their_share[0]) > 0:
                shares.append(their_share)
        if not shares:
            raise ValueError("certify_holdout: there are no rows")
        _, first = np.unique(np.concatenate([index for index, _ in shares]), return_index=True)
        return np.concatenate([values for _, values in shares])[first]

    def _publish(self, certificate: Certificate) -> Certificate:
        stamped = Certificate._of(certificate._native, self._steps)
        # Replaced whole, as another thread may be reading it.
        self._issued = self._issued | {(stamped.route, stamped.population): stamped}
        return stamped

    def collect(self) -> list["Metric"]:
        """Makes the run a collector for `prometheus_client.REGISTRY.register`."""
        issued = self._issued
        snapshot = _native.Snapshot()
        if ("holdout", "training") not in issued:
            snapshot.add_pending_holdout(self._loss_range, _labels("holdout"))
        if self._kind == "opacus" and ("theorem5", "training") not in issued:
            snapshot.add_pending_gap(self._loss_range, _labels("theorem5"))
        readings: list[_native.Reading] = [
            ("shiftcert_training_steps_total", "Optimizer steps seen.", {}, self._steps)
        ]
        for kind, certificate in issued.items():
            snapshot.add(certificate._native, _labels(*kind))
            meaning = "The training step whose weights the certificate is about."
            step = certificate._step or 0
            readings.append(("shiftcert_certificate_step", meaning, _labels(*kind), step))
        for at, group in enumerate(self._optimizer.param_groups):
            if group.get("lr") is not None:
                name, meaning = "shiftcert_training_learning_rate", "Current learning rate."
                readings.append((name, meaning, {"group": str(at)}, float(group["lr"])))
        return families(snapshot.readings() + readings)

    def _settings(self) -> dict[str, Any]:
        """What a resumed run must share with the one that was saved."""
        return _FORMAT | {
            "kind": self._kind,
            "loss_range": list(self._loss_range),
            "delta": self._ledger.total,
        }

    def state_dict(self) -> dict[str, Any]:
        """For your checkpoint. Save between steps, and again after a certificate."""
        progress = {"steps": self._steps, "spent": self._ledger.spent}
        return self._settings() | progress | {"weights": fingerprint(self._model)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Attach with the same options, load the model and the optimizer, and then call this."""
        # Going back within a run would forget spent delta and refutations.
        if self._steps > 0 or self._ledger.spent > 0:
            raise ValueError("this run has begun; load into one that is freshly attached")
        for name, value in self._settings().items():
            if state.get(name) != value:
                raise ValueError(f"the saved run's {name} is {state.get(name)!r}, not {value!r}")
        if missing := self.state_dict().keys() - state.keys():
            raise ValueError(f"the saved run lacks {sorted(missing)}")
        if state["weights"] != fingerprint(self._model):
            raise ValueError("the weights are not those saved with this run; load the model first")
        steps, spent = state["steps"], state["spent"]
        if not (isinstance(steps, int) and steps >= 0 and 0 <= spent <= self._ledger.total * 1.001):
            raise ValueError("the saved run's steps or spent delta is damaged")
        self._restore(state)
        self._steps = steps
        if spent > 0:
            self._ledger._native.spend(min(spent, self._ledger.total), "before the checkpoint")

    def _restore(self, state: Mapping[str, Any]) -> None:
        """Loads a subclass's own fields, or raises and changes nothing."""
