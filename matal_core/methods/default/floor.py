"""The floor at one resolution, and measures of placements on it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from scipy.spatial.distance import cdist

from matal_core.embedding.steps import Steps
from matal_core.methods.occupancy import with_zone_shares
from matal_core.plan import Plan, Symmetry
from matal_core.plan.crossings import walls_between
from matal_core.plan.grid import Grid
from matal_core.sequences import pairs
from matal_core.tracking.emission import Waves
from matal_core.tracking.markov import median_position, nearness

AMPLE_WALK = 60  # in sizes of the floor
SPOTS_A_SIDE = 20


class Floor:
    """A plan's cells, and what the method expects of a walk on them.

    Attributes:
        priors: (3, cells) the time spent in each cell by an even sweep, a mix, and errands.
        prior: The mix.
        stated: Whether the user has said anything about the zones' shares of time.
    """

    def __init__(self, plan: Plan, grid: Grid, device: torch.device) -> None:
        self.plan, self.grid, self.device = plan, grid, device
        errands = np.array([[0.0], [0.5], [0.85]])
        self.priors = with_zone_shares((1 - errands) * grid.roomy + errands * grid.traffic, grid, plan)
        self.prior = self.priors[1]
        self.stated = any(zone.share is not None or not zone.visited for zone in plan.zones)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    def positions_of(self, beliefs: torch.Tensor) -> np.ndarray:
        """(..., 2) in metres, for (..., cells) beliefs."""
        grid = self.grid
        return median_position(beliefs, self.tensor(grid.offsets), grid.pitch).cpu().numpy() + grid.origin

    def indistinguishable(self, symmetry: Symmetry) -> bool:
        """Whether a turn or mirror image keeps every walking distance and share of time."""
        cell = self.grid.cell_at(symmetry.apply(self.grid.points))
        change = np.abs(self.grid.walking[np.ix_(cell, cell)] - self.grid.walking).mean() / self.grid.pitch
        return bool(
            symmetry.overlap > 0.95 and change < 0.6 and np.abs(self.prior[cell] - self.prior).sum() < 0.4
        )

    def blur(self, width: float) -> np.ndarray:
        """(cells, cells) spreads each cell's share over those within about `width` metres' walk."""
        near = nearness(self.grid.walking, width)
        return near / near.sum(1, keepdims=True)

    def likeliest_prior(self, positions: np.ndarray) -> np.ndarray:
        """The one of `priors` that is most like the time spent at (steps, 2) positions."""
        blur = self.blur(0.12 * self.grid.size)
        return self.priors[(np.log(self.priors @ blur) @ blur[self.grid.cell_at(positions)].sum(0)).argmax()]

    @cached_property
    def waves(self) -> Waves:
        return Waves(self.grid, self.device)

    @cached_property
    def lines_from_spots(self) -> tuple[torch.Tensor, torch.Tensor]:
        """(spots, cells) the straight distances and the walls from a lattice of spots over the floor."""
        grid = self.grid
        sides = np.linspace(grid.points.min(0) - grid.pitch, grid.points.max(0) + grid.pitch, SPOTS_A_SIDE)
        spots = np.stack(np.meshgrid(*sides.T), -1).reshape(-1, 2)
        return self.tensor(cdist(spots, grid.points)), self.tensor(
            walls_between(grid.raster, spots, grid.points)
        )

    @cached_property
    def unvisited(self) -> np.ndarray:
        """True for the cells in zones that were never entered."""
        return np.array([not zone.visited for zone in self.plan.zones] + [False])[
            self.plan.zone_at(self.grid.points)
        ]


def step_length(positions: np.ndarray, steps: Steps, quantile: float = 0.6) -> np.ndarray:
    """The typical length of a step on the move, for (..., steps, 2) positions."""
    lag = int(np.clip(round(steps.stride), 2, 6))
    early, late = pairs(steps.seq, lag)
    if len(early) < 10:
        lag, (early, late) = 1, pairs(steps.seq, 1)
    lengths = np.linalg.norm(positions[..., late, :] - positions[..., early, :], axis=-1)
    return np.quantile(np.nan_to_num(lengths), quantile, axis=-1) / lag + 1e-9


def ampleness(positions: np.ndarray, steps: Steps, size: float) -> float:
    """From 1 for a walk that is long enough to show how its placement is stretched, down to 1/4."""
    return float(np.clip(step_length(positions, steps) * len(steps) / size / AMPLE_WALK, 0.25, 1))


def separation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The mean distance between the same steps of two (..., steps, 2) placements."""
    stride = 1 + a.shape[-2] // 400
    return np.nanmean(np.linalg.norm(a[..., ::stride, :] - b[..., ::stride, :], axis=-1), -1)


def distinct(placements: np.ndarray, scores: np.ndarray, apart: float, most: int) -> list[int]:
    """The best placements that lie at least `apart` from every better one that is kept, best first."""
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if len(kept) < most and (separation(placements[kept], placements[index]) > apart).all():
            kept.append(index)
    return kept
