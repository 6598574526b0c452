"""What radio adds: readings that follow the straight-line distance from fixed transmitters."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial.distance import cdist

from matal_core.methods.default.floor import Floor
from matal_core.sensors.front_end import FrontEnd
from matal_core.sensors.radio import Radio


class PathLoss:
    """Each channel as `a + slope · log(distance)` from its own unknown spot, with one slope for all.

    Walking distances cannot tell a building from one that is bent the other way at a door. This can.
    """

    def __init__(self, floor: Floor, to_channels: np.ndarray) -> None:
        grid = floor.grid
        sides = np.linspace(grid.points.min(0) - grid.pitch, grid.points.max(0) + grid.pitch, 20)
        spots = np.stack(np.meshgrid(*sides.T), -1).reshape(-1, 2)
        self._loudness = floor.tensor(
            -np.log(cdist(spots, grid.points, "sqeuclidean") + (0.13 * grid.size) ** 2)
        )
        self._to_channels, self._to_features = (
            floor.tensor(to_channels),
            floor.tensor(np.linalg.pinv(to_channels)),
        )

    @staticmethod
    def channels_of(front: FrontEnd) -> np.ndarray | None:
        """The matrix from features to radio channels that grow with nearness, if features keep them all."""
        if not isinstance(front.sensor, Radio) or front.basis.shape[0] != front.basis.shape[1]:
            return None
        return np.linalg.pinv(front.basis)

    def means(self, counts: torch.Tensor, totals: torch.Tensor) -> torch.Tensor:
        """(batch, cells, d) the best law's features, from each cell's count and sum of features."""
        share = counts / counts.sum(1, keepdim=True)
        channels = totals @ self._to_channels / counts.sum(1)[:, None, None]
        mean = (share @ self._loudness.T)[..., None]
        variance = (share @ self._loudness.T.square())[..., None] - mean.square() + 1e-4
        covariance = self._loudness @ channels - mean * channels.sum(1, keepdim=True)
        gain = covariance * covariance.abs() / variance
        for _ in range(3):
            spot = gain.argmax(1, keepdim=True)
            explained, spread = (
                a.expand_as(gain).gather(1, spot).sum(2, keepdim=True) for a in (covariance, variance)
            )
            slope = explained / spread
            gain = 2 * slope * covariance - slope.square() * variance
        loudness = self._loudness[spot[:, 0]].mT - mean.expand_as(gain).gather(1, spot)
        return (slope * loudness + channels.sum(1, keepdim=True)) @ self._to_features
