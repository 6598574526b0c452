"""From features to positions, radii and zones, in the three ways to label."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch

from matal_core.plan import Plan
from matal_core.plan.grid import Grid
from matal_core.progress import OnProgress, Progress, ignore
from matal_core.sensors.front_end import Features
from matal_core.sensors.lidar import RAYS
from matal_core.sequences import starts
from matal_core.tracking.locator import Locator
from matal_core.tracking.markov import (
    Motion,
    as_likelihood,
    filter_forward,
    median_position,
    nearness,
    smooth,
)
from matal_core.tracking.novelty import Familiarity
from matal_core.tracking.sight import Views
from matal_core.tracking.walls import onto_floor

BLOCK = 8192  # rows at a time, so that nothing is ever frames x cells
SPREAD = 1.3  # times a belief's root-mean-square radius


class Tracker:
    """Labels features. An estimate is a row of x, y, radius, zone number and zone confidence."""

    def __init__(
        self, locator: Locator, familiarity: Familiarity, grid: Grid, plan: Plan, interval: float
    ) -> None:
        """`interval` is the usual time between rows."""
        self.locator, self.familiarity, self.grid, self.plan = locator, familiarity, grid, plan
        self.motion = Motion.on(grid, locator.prior, 1.3 * float(locator.distance_in(np.array(interval))))
        self._points = torch.from_numpy(grid.offsets)
        self._views = locator.sight and Views(grid, locator.sight)
        self._overlap = int(np.clip(12 * locator.persistence / interval, 24, 400))

    def track(
        self,
        features: Features,
        mode: str,
        allowed: dict[int, torch.Tensor] | None = None,
        progress: OnProgress = ignore,
    ) -> np.ndarray:
        """(rows, 5) estimates. `allowed` gives a log-likelihood over the cells for some rows."""
        seconds = np.where(starts(features.seq), np.inf, np.diff(features.t, prepend=features.t[0]).clip(0))
        estimates, belief = np.empty((len(seconds), 5)), None
        for rows in _blocks(len(seconds)):
            progress(Progress("Labelling", rows.start / len(seconds)))
            if mode == "smooth":
                beliefs = self._smoothed(features, seconds, rows, allowed or {})
            else:
                likelihood = self.likelihood(features.values[rows], features.measured[rows])
                beliefs = (
                    self.filtered(likelihood, seconds[rows], belief)
                    if mode == "live"
                    else self._alone(likelihood)
                )
                belief = beliefs[-1]
            estimates[rows] = self.estimate(beliefs, features.values[rows], features.measured[rows])
        return estimates

    def likelihood(self, values: np.ndarray, measured: np.ndarray) -> torch.Tensor:
        views = self._views
        fit = views.log_likelihood(values[:, -RAYS:]) if views else self.locator.log_likelihood(values)
        return as_likelihood(fit.mul_(torch.from_numpy(measured)[:, None]))[0]

    def filtered(
        self, likelihood: torch.Tensor, seconds: np.ndarray, before: torch.Tensor | None
    ) -> torch.Tensor:
        chances = self.motion.chances(self.locator.distance_in(seconds))
        return filter_forward(likelihood[:, None], chances[:, None], self.motion, before)[0][:, 0]

    def _alone(self, likelihood: torch.Tensor) -> torch.Tensor:
        # With no neighbour to repeat its errors, a frame's evidence counts in full.
        beliefs = (
            likelihood.clamp(min=1e-30 ** min(1, self.locator.weight)).pow_(1 / self.locator.weight)
            * self.motion.prior
        )
        return beliefs / beliefs.sum(1, keepdim=True)

    def _smoothed(
        self, features: Features, seconds: np.ndarray, rows: slice, allowed: dict[int, torch.Tensor]
    ) -> torch.Tensor:
        """Overlapping lanes run side by side, and each gives its middle."""
        margin, length = self._overlap, min(8 * self._overlap, rows.stop - rows.start)
        low, high = max(0, rows.start - margin), min(len(seconds), rows.stop + margin)
        likelihood = self.likelihood(features.values[low:high], features.measured[low:high])
        for row in allowed.keys() & range(low, high):
            likelihood[row - low] = as_likelihood(likelihood[row - low].log() + allowed[row])[0]
        slots = np.arange(rows.start, rows.stop, length) + np.arange(-margin, length + margin)[:, None]
        inside = slots.clip(low, high - 1)
        distance = self.locator.distance_in(np.where(slots == inside, seconds[inside], np.inf))
        beliefs = smooth(likelihood[inside - low], self.motion.chances(distance), self.motion)[0]
        return beliefs[margin:-margin].transpose(0, 1).flatten(0, 1)[: rows.stop - rows.start]

    def estimate(self, beliefs: torch.Tensor, values: np.ndarray, measured: np.ndarray) -> np.ndarray:
        relative = median_position(beliefs, self._points, self.grid.pitch)
        x, y, squared, doubt, *zones = (beliefs @ self._moments).numpy().astype(float).T
        positions = onto_floor(relative.numpy() + self.grid.origin, self.grid.raster)
        here = positions - self.grid.origin
        spread = (squared - 2 * (here[:, 0] * x + here[:, 1] * y) + np.square(here).sum(1)).clip(0)
        strange = self.familiarity.strange(values) & measured
        radius = np.maximum(np.sqrt(SPREAD**2 * spread + doubt), strange * 1.2 * self.grid.size)
        zone = np.where(strange, -1, self.plan.zone_at(positions))
        confidence = np.array([*zones, np.full(len(zone), np.nan)])[zone, np.arange(len(zone))]
        return np.c_[positions, radius, zone, confidence.clip(0, 1)]

    @cached_property
    def _moments(self) -> torch.Tensor:
        """(cells, 4 + zones) x, y, squared norm, squared doubt, and the chance of being in each zone."""
        grid, doubt = self.grid, self.locator.doubt
        zone = self.plan.zone_at(grid.raster.points)
        inside = (
            np.array([grid.mean_of(zone == number) for number in range(len(self.plan.zones))])
            .reshape(-1, len(grid))
            .T
        )
        blur = nearness(grid.walking, doubt[:, None] / 2.2 + 1e-6) * self.locator.prior
        points = self._points.numpy()
        table = np.c_[points, np.square(points).sum(1), doubt**2, blur @ inside / blur.sum(1, keepdims=True)]
        return torch.tensor(table, dtype=torch.float32)


def _blocks(count: int) -> Iterator[slice]:
    return (slice(at, min(at + BLOCK, count)) for at in range(0, count, BLOCK))
