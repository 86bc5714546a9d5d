"""A hook for ordinary PyTorch training."""

import torch
import torch.distributed

from shiftcert._run import TrainingRun

__all__ = ["ObservedRun"]


class ObservedRun(TrainingRun):
    """Counts an optimizer's steps, and earns metrics and the hold-out certificate.

    It leaves weights, gradients and random streams untouched. `loss_range` is that of the loss to
    certify, which need not be the one that trains, and `delta` is for all of the run's certificates
    together. With a process `group`, such as `torch.distributed.group.WORLD`, its ranks pool their
    held-out rows.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        *,
        loss_range: tuple[float, float],
        delta: float = 0.05,
        group: torch.distributed.ProcessGroup | None = None,
    ) -> None:
        stepping = getattr(optimizer, "original_optimizer", optimizer)  # Inside Opacus's wrapper.
        super().__init__(model, stepping, loss_range, delta, group)
        stepping.register_step_post_hook(self._count_step)

    def _count_step(self, *_: object) -> None:
        self._steps += 1
