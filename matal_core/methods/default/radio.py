"""What radio adds: readings that follow the straight line from fixed transmitters."""

from __future__ import annotations

import numpy as np
import torch

from matal_core.methods.default.floor import Floor
from matal_core.sensors.front_end import FrontEnd
from matal_core.sensors.radio import Radio

HEIGHT = 0.13  # of the floor's size: how near a transmitter's signal stops growing


class PathLoss:
    """Each channel falls with the log of the distance from its own unknown spot, and with the walls between.

    All channels share the two slopes. Walking distances cannot tell a building from one that is bent the
    other way at a door, or a room from the next. This can.
    """

    def __init__(self, floor: Floor, to_channels: np.ndarray) -> None:
        distances, walls = floor.lines_from_spots
        loudness = -(distances.square() + (HEIGHT * floor.grid.size) ** 2).log()
        # Each further wall takes less, as the signal finds ways round.
        self._terms = torch.stack([loudness, -walls.sqrt()])
        self._products = self._terms[:, None] * self._terms
        self._ridge = floor.tensor(1e-4 * np.eye(2)[..., None])
        self._to_channels, self._to_features = map(floor.tensor, (to_channels, np.linalg.pinv(to_channels)))

    @staticmethod
    def channels_of(front: FrontEnd) -> np.ndarray | None:
        """The matrix from features to radio channels that grow with nearness, if features keep them all."""
        if not isinstance(front.sensor, Radio) or front.basis.shape[0] != front.basis.shape[1]:
            return None
        return np.linalg.pinv(front.basis)

    def means(self, counts: torch.Tensor, totals: torch.Tensor) -> torch.Tensor:
        """(batch, cells, d) the best law's features, from each cell's count and sum of features.

        The axes are b for the batch, i and j for the terms, s for spots, c for cells and d for channels.
        """
        share = counts / counts.sum(1, keepdim=True)
        channels = totals @ self._to_channels / counts.sum(1)[:, None, None]
        level, mean = channels.sum(1, keepdim=True), torch.einsum("bc,isc->bis", share, self._terms)
        variance = torch.einsum("bc,ijsc->bijs", share, self._products) - mean[:, :, None] * mean[:, None]
        variance += self._ridge
        covariance = torch.einsum("isc,bcd->bisd", self._terms, channels) - mean[..., None] * level[:, None]
        gain = covariance[:, 0] * covariance[:, 0].abs() / variance[:, 0, 0, :, None]
        for _ in range(3):
            spot = gain.max(1, keepdim=True).indices
            explained = covariance.take_along_dim(spot[:, None], 2).sum((2, 3))
            spread = variance.take_along_dim(spot[:, None], 3).sum(3)
            slopes = torch.linalg.solve_ex(spread, explained)[0].clamp(min=0)
            gain = 2 * torch.einsum("bi,bisd->bsd", slopes, covariance)
            gain -= torch.einsum("bi,bj,bijs->bs", slopes, slopes, variance)[..., None]
        terms = self._terms[:, spot[:, 0]].transpose(0, 1) - mean.take_along_dim(spot, 2)[..., None]
        return (torch.einsum("bi,bidc->bcd", slopes, terms) + level) @ self._to_features
