"""Watches what Opacus adds to the sum that it will noise."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from shiftcert.opacus._assumptions import (
    DROPPED,
    GHOST_NORMS,
    MECHANISM,
    ROUNDING,
    ROWS_APART,
    SCHEDULE,
    Standings,
    weaken,
)
from shiftcert.opacus._conditions import GHOST, Opacus, clip_norm


@dataclass
class Sum:
    """One step's, over all of its passes."""

    rows: int = 0
    clip_norm: float = 0
    settings: list[object] | None = None
    findings: Standings = field(default_factory=dict)


def _passes(parameter: Opacus) -> list[torch.Tensor]:
    sample = getattr(parameter, "grad_sample", None)
    return [] if sample is None else sample if isinstance(sample, list) else [sample]


def _all_finite(tensors: list[torch.Tensor]) -> bool:
    return bool(torch.stack([tensor.isfinite().all() for tensor in tensors]).all())


class Clipping:
    def __init__(self, model: Opacus, optimizer: Opacus) -> None:
        self._model = model
        self._optimizer = optimizer
        self._sum = Sum()
        self._ghost_norms: object = None
        if isinstance(optimizer, GHOST):
            accumulate = optimizer.accumulate
            optimizer.accumulate = lambda: self._accumulate_ghost(accumulate)
        else:
            clip = optimizer.clip_and_accumulate
            optimizer.clip_and_accumulate = lambda: self._clip(clip)

    def take(self) -> Sum:
        finished, self._sum = self._sum, Sum()
        return finished

    def note(self, findings: Standings) -> None:
        weaken(self._sum.findings, findings)

    def vouch(self, rows: int) -> None:
        """Marks the newest gradients as those of one loss per row."""
        for parameter in self._optimizer.params:
            for newest in _passes(parameter)[-1:]:
                vars(newest)["shiftcert_rows"] = rows

    def _count(self, rows: int) -> None:
        optimizer = self._optimizer
        rates = [float(group.get("lr") or 0) for group in optimizer.param_groups]
        settings: list[object] = [optimizer.noise_multiplier, optimizer.max_grad_norm, *rates]
        # A scheduler that steps with each pass follows the sizes of the batches.
        if self._sum.settings not in (None, settings):
            self.note({SCHEDULE: "declared"})
        self._sum.settings = settings
        self._sum.rows += rows
        self._sum.clip_norm = max(self._sum.clip_norm, clip_norm(self._model, self._optimizer))

    def _clip(self, clip: Callable[[], None]) -> None:
        parameters = self._optimizer.params
        earlier = [p.summed_grad for p in parameters]
        try:
            self._clip_afresh(clip)
            if not _all_finite([p.summed_grad for p in parameters]):
                self._drop_rows_that_are_not_finite()
                self._clip_afresh(clip)
        except BaseException:
            for parameter, total in zip(parameters, earlier, strict=True):
                parameter.summed_grad = total
            raise
        for parameter, total in zip(parameters, earlier, strict=True):
            if total is not None:
                parameter.summed_grad = total.add_(parameter.summed_grad)

        # An embedding answers an empty batch with one row of zeros.
        lengths = {sum(map(len, _passes(p))) for p in parameters}
        self._count(min(lengths))
        if len(lengths) > 1 and lengths != {0, 1}:
            self.note({MECHANISM: "refuted"})
        for parameter in parameters:
            for sample in _passes(parameter):
                if min(lengths) > 0 and vars(sample).get("shiftcert_rows") != len(sample):
                    self.note({ROWS_APART: "declared"})
                if min(sample.element_size(), parameter.element_size()) < 4:
                    self.note({ROUNDING: "declared"})

    def _clip_afresh(self, clip: Callable[[], None]) -> None:
        for parameter in self._optimizer.params:
            parameter.summed_grad = None
        clip()

    def _drop_rows_that_are_not_finite(self) -> None:
        """Clipping leaves a NaN as it is, so one such row would move every weight without limit."""
        samples = self._optimizer.grad_samples
        bad = torch.stack([~s.reshape(len(s), -1).isfinite().all(1) for s in samples]).any(0)
        for parameter in self._optimizer.params:
            passes = _passes(parameter)
            for sample, rows in zip(passes, torch.split(bad, list(map(len, passes))), strict=True):
                sample[rows] = 0
                vars(sample).pop("_processed", None)
        self.note({DROPPED: "checked"})

    def _accumulate_ghost(self, accumulate: Callable[[], None]) -> None:
        """Here the loss's backward pass clips, and the optimizer adds whatever it finds."""
        accumulate()
        self.note({GHOST_NORMS: "declared", ROWS_APART: "declared"})
        norms = self._model._per_sample_gradient_norms
        clipped = norms is not None and norms is not self._ghost_norms
        self._ghost_norms = norms
        self._count(len(norms) if clipped else 0)
        if not clipped or not _all_finite([p.summed_grad for p in self._optimizer.params]):
            self.note({MECHANISM: "refuted"})
