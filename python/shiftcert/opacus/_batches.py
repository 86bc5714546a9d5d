"""Stands in for a loader's batch sampler, to know which batch each step took."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from opacus.utils.uniform_sampler import (
    DistributedUniformWithReplacementSampler,
    UniformWithReplacementSampler,
)
from torch.utils import data

from shiftcert.opacus._assumptions import BATCHES, SAMPLER, Standings, weaken

POISSON = (UniformWithReplacementSampler, DistributedUniformWithReplacementSampler)

_MOST_IDLE_PASSES = 16
_BLIND_SAMPLERS = (
    data.SequentialSampler,
    data.RandomSampler,
    data.DistributedSampler,
)


class Batches:
    """The subclasses also derive from what they replace, as Opacus looks at a sampler's type."""

    def __init__(self, original: Any) -> None:  # noqa: ANN401
        self.original = original

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name == "original":
            raise AttributeError(name)
        return getattr(self.original, name)

    def __len__(self) -> int:
        return len(self.original)


class PoissonBatches(Batches, UniformWithReplacementSampler):  # type: ignore[misc]
    """Draws the batches itself.

    Opacus's samplers share a generator with everything else, round the rate to 24 bits and, on
    several ranks, leave out empty batches. Here each batch has a stream of its own, and each row
    belongs to one rank, so the ranks' batches together are those of one process.

    Every pass over the loader starts at the first batch that no step has taken, so looking at a
    batch cannot keep it out of training.
    """

    def __init__(self, original: Any, rows: int, seed: int, rank: int, ranks: int) -> None:  # noqa: ANN401
        super().__init__(original)
        self.rate = float(original.sample_rate)
        self._seed = seed
        self.next_number = 0
        self._rows = rows
        self._rank = rank
        self._ranks = ranks
        self._sizes: dict[int, int] = {}  # Of the batches that were drawn and not yet taken.
        self._idle_passes = 0

    def resume(self, seed: int, next_number: int) -> None:
        self._seed, self.next_number, self._sizes = seed, next_number, {}

    def _batch(self, number: int) -> list[int]:
        random = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(0, number)))
        size = random.binomial(self._rows, self.rate)
        batch = np.sort(random.choice(self._rows, size, replace=False))
        return list(batch[batch % self._ranks == self._rank].tolist())

    def __iter__(self) -> Iterator[list[int]]:
        self._idle_passes += 1
        if self._idle_passes > _MOST_IDLE_PASSES:  # Or a loop that waits for another would hang.
            self._sizes.pop(self.next_number, None)
            self.next_number += 1
        for number in range(self.next_number, self.next_number + len(self)):
            batch = self._batch(number)
            if number >= self.next_number:
                self._sizes[number] = len(batch)
            yield batch

    def take(self, rows: int, findings: Standings) -> list[int]:
        if self._idle_passes > _MOST_IDLE_PASSES:
            weaken(findings, {BATCHES: "declared"})
        if self._sizes.pop(self.next_number, None) != rows:
            findings[BATCHES] = "refuted"
        self._idle_passes = 0
        self.next_number += 1
        return []  # The charge does not depend on them.


class GivenBatches(Batches, data.BatchSampler):
    """Passes on the loader's own batches."""

    def __init__(self, original: Any) -> None:  # noqa: ANN401
        super().__init__(original)
        self._overlap: Standings = {}
        # The batches that the newest pass over the loader drew, and that no step has taken yet.
        self._waiting: deque[list[int]] = deque()

    def __iter__(self) -> Iterator[list[int]]:
        waiting: deque[list[int]] = deque()
        for batch in self.original:
            if waiting is not self._waiting and (waiting or self._waiting):
                # Two passes hold batches, so a step could take either. If this one comes back with
                # its last batch untaken, that step was charged to the other.
                weaken(self._overlap, {BATCHES: "refuted" if waiting else "declared"})
            waiting.append([int(row) for row in batch])
            self._waiting = waiting
            yield list(waiting[-1])

    def take(self, rows: int, findings: Standings) -> list[int]:
        """A step may accumulate several batches."""
        taken: list[int] = []
        while self._waiting and len(taken) < rows:
            taken += self._waiting.popleft()
        if len(taken) != rows:
            findings[BATCHES] = "refuted"
        elif self._waiting:
            # With batches of one size, one that was fetched early looks like one that was skipped.
            weaken(findings, {BATCHES: "declared"})
        weaken(findings, self._overlap)
        if type(self.original) is not data.BatchSampler or (
            type(self.original.sampler) not in _BLIND_SAMPLERS
        ):
            findings[SAMPLER] = "declared"
        return taken
