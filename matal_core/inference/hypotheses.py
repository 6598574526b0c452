"""Rival ways to lay the same steps on the floor, which stay on the device."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from matal_core.embedding.steps import Steps
from matal_core.sequences import pairs

# Mean distances between two placements, as shares of the floor's size.
SAME = 0.04
VARIANT = 0.08  # they differ in a room
RIVAL = 0.2  # they differ as a whole
LOST = 0.3  # about as far off as always guessing the centre


@dataclass(frozen=True)
class Hypotheses:
    """Placements and their scores.

    Attributes:
        positions: (n, steps, 2).
        by_chunk: (n, chunks) the score of each chunk of the walk: its log-likelihood a step, less the
            placement's penalties.
    """

    positions: torch.Tensor
    by_chunk: torch.Tensor

    @property
    def scores(self) -> np.ndarray:
        return self.by_chunk.mean(1).cpu().numpy()

    def lead(self) -> np.ndarray:
        """(2, n) the first one's lead in score over each, and that lead in standard errors."""
        lead = (self.by_chunk[0] - self.by_chunk).cpu().numpy()
        return np.array([lead.mean(1), lead.mean(1) / (lead.std(1) + 1e-3) * np.sqrt(lead.shape[1] - 1)])

    def charged(self, costs: torch.Tensor) -> Hypotheses:
        """With (n,) costs taken from the scores, and the best first."""
        charged = Hypotheses(self.positions, self.by_chunk - costs[:, None])
        return charged[np.argsort(-charged.scores, kind="stable")]

    def distinct(self, apart: float, most: int) -> list[int]:
        return distinct(self.positions, self.scores, apart, most)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: list[int] | np.ndarray) -> Hypotheses:
        rows = torch.tensor(chosen, dtype=torch.long, device=self.positions.device)
        return Hypotheses(self.positions[rows], self.by_chunk[rows])

    def __add__(self, other: Hypotheses) -> Hypotheses:
        return Hypotheses(
            torch.cat([self.positions, other.positions]), torch.cat([self.by_chunk, other.by_chunk])
        )


def separation(a: torch.Tensor, b: torch.Tensor) -> np.ndarray:
    """The mean distance between the same steps of two (..., steps, 2) placements."""
    stride = 1 + a.shape[-2] // 400
    a, b = (torch.view_as_complex(each[..., ::stride, :].contiguous()) for each in (a, b))
    return (a - b).abs().nanmean(-1).cpu().numpy()


def distinct(positions: torch.Tensor, scores: np.ndarray, apart: float, most: int) -> list[int]:
    """The best placements that lie at least `apart` from every better one that is kept, best first."""
    kept: list[int] = []
    left = np.argsort(-scores, kind="stable")
    while len(left) and len(kept) < most:
        kept.append(int(left[0]))
        left = left[1:][separation(positions, positions[kept[-1]])[left[1:]] > apart]
    return kept


def step_length(positions: torch.Tensor, steps: Steps, quantile: float = 0.6) -> torch.Tensor:
    """The typical length of a step on the move, for (..., steps, 2) positions."""
    lag = int(np.clip(round(steps.stride), 2, 6))
    rows = pairs(steps.seq, lag)
    if len(rows[0]) < 10:
        lag, rows = 1, pairs(steps.seq, 1)
    early, late = torch.tensor(np.pad(rows, ((0, 0), (0, not len(rows[0])))), device=positions.device)
    lengths = (positions[..., late, :] - positions[..., early, :]).norm(dim=-1)
    return lengths.nan_to_num().quantile(quantile, -1) / lag + 1e-9
