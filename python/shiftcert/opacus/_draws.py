"""Watches PyTorch's global generator for numbers that come twice."""

import hashlib

import torch
from torch.nn.modules.dropout import _DropoutNd

from shiftcert._certificate import Standing
from shiftcert.opacus._assumptions import OWN_DRAWS, Standings


def _state() -> str:
    return hashlib.sha256(torch.get_rng_state().numpy().tobytes()).hexdigest()[:16]


class GlobalDraws:
    """Dropout deals its masks by place in a batch.

    So where masks repeat, a row that joins a Poisson batch changes which other rows share one.
    """

    def __init__(self, model: torch.nn.Module) -> None:
        drops = any(isinstance(m, _DropoutNd) and m.p > 0 for m in model.modules())
        # Without such a layer, the numbers may or may not have gone to the rows.
        self._if_repeated: Standing = "refuted" if drops else "declared"
        self._states: set[str] = set()
        self._last: str | None = None
        self._start: str | None = None
        # Of this process's steps, and of the processes that it resumes.
        self._seeds: set[str] = set()
        self._earlier_starts: set[str] = set()
        self._continues = False  # The generator goes on from its state at the checkpoint.
        self._hook = model.register_forward_pre_hook(self._note_start)

    def _note_start(self, *_: object) -> None:
        if torch.is_grad_enabled():
            self._start = _state()
            self._hook.remove()

    def save(self) -> tuple[list[str], list[str], str]:
        starts = self._earlier_starts | ({self._start} if self._start else set())
        return sorted(self._seeds), sorted(starts), _state()

    def resume(self, seeds: list[str], starts: list[str], state: str) -> None:
        self._seeds, self._earlier_starts = set(seeds), set(starts)
        self._continues = state == _state()

    def of_step(self) -> Standings:
        state, seed = _state(), f"{torch.initial_seed():x}"
        if self._last is None:
            same_seed = seed in self._seeds and not self._continues
            drew = self._start not in (None, state)
            recurs = drew and (same_seed or self._start in self._earlier_starts)
        else:
            recurs = state != self._last and state in self._states
        self._seeds.add(seed)
        self._states.add(state)
        self._last = state
        return {OWN_DRAWS: self._if_repeated if recurs else "assumed"}

    def of_ranks(self, seeds: list[int]) -> Standings:
        return {} if len(set(seeds)) == len(seeds) else {OWN_DRAWS: self._if_repeated}
