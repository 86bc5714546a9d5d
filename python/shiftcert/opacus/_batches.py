"""Stands in for a loader's batch sampler, to know which batch each step took."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from opacus.utils.uniform_sampler import (
    DistributedUniformWithReplacementSampler,
    UniformWithReplacementSampler,
)
from torch.utils import data

from shiftcert.opacus._assumptions import BATCHES, SAMPLER, Standings, weaken

POISSON = (UniformWithReplacementSampler, DistributedUniformWithReplacementSampler)

_BLIND_SAMPLERS = (
    data.SequentialSampler,
    data.RandomSampler,
    data.DistributedSampler,
)


class Draw(NamedTuple):
    number: int
    rows: list[int]


class Batches:
    """The subclasses also derive from what they replace, as Opacus looks at a sampler's type."""

    def __init__(self, original: Any) -> None:  # noqa: ANN401
        self.original = original
        self._overlap: Standings = {}
        self.next_number = 0
        # The batches that the newest pass over the loader drew, and that no step has taken yet.
        self._waiting: deque[Draw] = deque()

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name == "original":
            raise AttributeError(name)
        return getattr(self.original, name)

    def __len__(self) -> int:
        return len(self.original)

    def _draw(self) -> Iterator[list[int]]:
        raise NotImplementedError

    def _holds_batches(self) -> bool:
        return bool(self._waiting)

    def __iter__(self) -> Iterator[list[int]]:
        waiting: deque[Draw] = deque()
        for rows in self._draw():
            if waiting is not self._waiting and (waiting or self._holds_batches()):
                # Two passes hold batches, so a step could take either. If this one comes back with
                # its last batch untaken, that step was charged to the other.
                weaken(self._overlap, {BATCHES: "refuted" if waiting else "declared"})
            waiting.append(Draw(self.next_number, rows))
            self.next_number += 1
            self._waiting = waiting
            yield list(rows)


class PoissonBatches(Batches, UniformWithReplacementSampler):  # type: ignore[misc]
    """Draws the batches itself.

    Opacus's samplers share a generator with everything else, round the rate to 24 bits and, on
    several ranks, leave out empty batches. Here each batch has a stream of its own, and each row
    belongs to one rank, so the ranks' batches together are those of one process.
    """

    def __init__(self, original: Any, rows: int, seed: int, rank: int, ranks: int) -> None:  # noqa: ANN401
        super().__init__(original)
        self.rate = float(original.sample_rate)
        self.seed = seed
        self._rows = rows
        self._rank = rank
        self._ranks = ranks

    def _draw(self) -> Iterator[list[int]]:
        for _ in range(len(self)):
            stream = np.random.SeedSequence(self.seed, spawn_key=(0, self.next_number))
            random = np.random.default_rng(stream)
            size = random.binomial(self._rows, self.rate)
            batch = np.sort(random.choice(self._rows, size, replace=False))
            yield batch[batch % self._ranks == self._rank].tolist()

    def resume(self, seed: int, next_number: int) -> None:
        self.seed, self.next_number = seed, next_number
        self._waiting.clear()  # The run that is resumed has trained on these.

    def _holds_batches(self) -> bool:
        # A whole pass without a step is an evaluation. Part of one may have been passed over for
        # what it held.
        return bool(self._waiting) and not (len(self._waiting) == len(self) > 1 or self.rate == 1)

    def take(self, rows: int, findings: Standings) -> Draw:
        weaken(findings, self._overlap)
        if self._waiting and len(self._waiting[0].rows) == rows:
            return self._waiting.popleft()
        findings[BATCHES] = "refuted"
        self._waiting.clear()
        return Draw(self.next_number, [])


class GivenBatches(Batches, data.BatchSampler):
    """Passes on the loader's own batches."""

    def _draw(self) -> Iterator[list[int]]:
        for batch in self.original:
            yield [int(row) for row in batch]

    def take(self, rows: int, findings: Standings) -> Draw:
        """A step may accumulate several batches."""
        taken: list[int] = []
        while self._waiting and len(taken) < rows:
            taken += self._waiting.popleft().rows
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
        return Draw(0, taken)
