"""Pieces that follow each other in time, as a Markov chain over their candidates."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch

from matal_core.proposals.segments.loose.neighbours import Neighbours
from matal_core.proposals.segments.loose.pieces import Pieces
from matal_core.space.grid import Grid

PAUSES = np.array([5, 10, 20, 40, 80, 160, 320])  # seconds; after more, the next walk may begin anywhere
JOINT = 0.7  # cells between the end of one piece and the start of the next in one segment
STAYED = 0.25  # the chance that a walker waits out a pause on the spot
STROLL = 0.22  # metres a second in a straight line, otherwise
ELSEWHERE = 0.02  # the least chance that the next walk is someone else's
TORN = 1e-12  # the chance that a segment jumps, as in a lift
DETOUR = 2.0  # times the straight distance, at most: the end of a piece may land on the wrong side of a wall
UNLINKED = -1


class Links:
    """What the end of each piece says about the start of the next.

    Attributes:
        kind: (pieces - 1,) 0 within a segment, else 1 + the class of the pause, or `UNLINKED`.
    """

    def __init__(self, pieces: Pieces, grid: Grid, neighbours: Neighbours) -> None:
        """The `neighbours` show whether the clock runs on from one walk to the next."""
        pause, within = pieces.times[1:, 0] - pieces.times[:-1, 1], np.diff(pieces.segment) == 0
        kind = np.where((pause > -1) & (pause < PAUSES[-1]), 1 + np.searchsorted(PAUSES, pause), UNLINKED)
        self.kind = np.where(within, 0, kind)
        brief = np.flatnonzero((self.kind > 0) & (pause < PAUSES[1]))
        unlike = neighbours.liker[brief] > 0.5
        self._elsewhere = np.clip(2 * unlike.sum() / (len(brief) + 1), ELSEWHERE, 1)
        self._grid = grid

    @cached_property
    def kernels(self) -> dict[int, torch.Tensor]:
        """For each kind, (cells, cells) symmetric chances."""
        grid, elsewhere = self._grid, self._elsewhere
        distance, anywhere = torch.from_numpy(np.minimum(grid.walking, DETOUR * grid.straight)), 1 / len(grid)

        def spread(width: float, freedom: float) -> torch.Tensor:
            near = (1 + (distance / width).square() / freedom) ** -(1 + freedom / 2)
            return near / (near.sum(0) * near.sum(1, keepdim=True)).sqrt()

        joint = JOINT * grid.pitch
        kernels, stayed = {0: spread(joint, 8) + TORN * anywhere}, STAYED * spread(max(joint, 2.5), 4)
        for used in np.unique(self.kind[self.kind > 0]).tolist():
            moved = (1 - STAYED) * spread(joint + STROLL * PAUSES[used - 1], 4)
            kernels[used] = (1 - elsewhere) * (stayed + moved) + elsewhere * anywhere
        return kernels

    def posterior(self, log_weight: torch.Tensor, ends: torch.Tensor) -> tuple[torch.Tensor, float]:
        """Each piece's chances and the log of the total weight, for (pieces, cells) candidates.

        `ends` is (pieces, 2, cells): the cells in which each candidate begins and ends.
        """
        top = log_weight.amax(1, keepdim=True)
        own, cell = (log_weight - top).clamp_(min=-50).exp_().numpy(), ends.numpy()
        chances, total, count = own.copy(), float(top.sum()), own.shape[1]

        def message(weights: np.ndarray, leaving: np.ndarray, kind: int) -> np.ndarray:
            mass = np.bincount(leaving, weights / weights.sum(), count).astype(np.float32)
            held = np.flatnonzero(mass > 1e-7)
            return mass[held] @ self.kernels[kind].numpy()[held]

        for at, kind in enumerate([UNLINKED, *self.kind]):
            chances[at] *= (
                1 / count if kind < 0 else message(chances[at - 1], cell[at - 1, 1], kind)[cell[at, 0]]
            )
        total += np.log(chances.sum(1)).sum()
        for at in np.flatnonzero(self.kind >= 0)[::-1]:
            later = message(own[at + 1], cell[at + 1, 0], self.kind[at])[cell[at, 1]]
            own[at] *= later
            chances[at] *= later
        return torch.from_numpy(chances / chances.sum(1, keepdims=True)), total
