"""A floor as an image, for those who walk its passages and for signals that spread along them."""

from __future__ import annotations

import numpy as np
import torch
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from matal_core.space.grid import Grid

PIXELS_A_CELL = 2.6
PIXEL_RANGE = (0.2, 1.0)  # metres: a walker's own width, and half a narrow corridor
SHOULDER = 0.25  # metres that a walker keeps from a wall
PASSAGE = 2.7  # pixels over which the floor's width is judged
FLOOR_WEIGHT = 0.45  # of the log density, for each pixel walked; neighbouring points share their errors
OFF_FLOOR = 0.03  # the density beside the floor: plans are inexact, and people step into shops
THROUGH_WALLS = 4.0  # a metre off the floor changes a signal as much as so many metres on it
STOREY = 1.0  # correlation lengths from one level to the next
UNRELATED = 4.0  # correlation lengths, past which the kernel is under a thousandth
ROUGHNESS = 1.4  # the kernel's exponent, between an exponential's 1 and a Gaussian's 2
BROAD_SHARE, BROAD_LENGTH = 0.25, 2.3  # of the variance, and in correlation lengths: what passes all walls
KEPT_VARIANCE = 0.99
MOST_FUNCTIONS, FURTHER_FUNCTIONS = 200, 128  # on one level, and for each further one


class Passages:
    """The sheet in square pixels. Positions are complex numbers.

    Attributes:
        pitch, corner: A pixel's width, and the centre of the first.
        floor: (width, height) the share of each pixel that can be walked on.
        points: The centres of the pixels that have any floor.
        log_density: (width, height) of walkers, about 0 on an average floor. It is per metre of passage and
            not per square metre, or else every walk would fit best in the widest hall.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid, raster = grid, grid.raster
        merged = max(1, round(np.clip(grid.pitch / PIXELS_A_CELL, *PIXEL_RANGE) / raster.pitch - 0.01))
        self.pitch, margin = merged * raster.pitch, 4
        pixel = np.rint((raster.points - raster.corner) / raster.pitch).astype(int) // merged + margin
        self.corner = complex(*raster.corner + raster.pitch * (merged - 1) / 2 - margin * self.pitch)
        self.floor = np.zeros(pixel.max(0) + 1 + margin, np.float32)
        np.add.at(self.floor, tuple(pixel.T), (raster.clearance / SHOULDER).clip(max=1) / merged**2)
        self.points = self.corner + self.pitch * (np.argwhere(self.floor) @ [1, 1j])
        self._openness = gaussian_filter(self.floor, PASSAGE)
        density = self.floor / (self._openness + 0.05)
        self.log_density = np.log(gaussian_filter(density / density[self.floor > 0].mean(), 0.6) + OFF_FLOOR)

    def pixel(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the pixel that holds each position, or of the nearest."""
        scaled, (width, height) = (positions - self.corner) / self.pitch + (0.5 + 0.5j), self.floor.shape
        return scaled.real.astype(int).clip(0, width - 1), scaled.imag.astype(int).clip(0, height - 1)

    def field_basis(self, length: float) -> torch.Tensor:
        """(cells, functions) whose random sums vary as a signal of that correlation length does.

        A signal changes slowly across a hall, faster along a narrow corridor and fastest through a wall.
        Rows have unit length, and the kernel is their product.
        """
        grid = self.grid
        level, length = grid.level.astype(np.float32), float(length)
        storeys = STOREY * np.abs(level[:, None] - level)
        kernel = (1 - BROAD_SHARE) * np.exp(
            -((self.signal_distances(length) / length) ** ROUGHNESS).clip(0, 30)
        )
        broad = np.square(grid.straight / length / BROAD_LENGTH) + storeys
        kernel += BROAD_SHARE * np.exp(-broad.clip(0, 30))
        most = min(len(grid), MOST_FUNCTIONS + FURTHER_FUNCTIONS * int(grid.level.max()))
        values, vectors = leading_eigenpairs(torch.from_numpy(kernel), most)
        count = int((values.cumsum(0) < KEPT_VARIANCE * len(grid)).sum()) + 1
        return torch.nn.functional.normalize((vectors * values.sqrt())[:, :count])

    def signal_distances(self, length: float) -> np.ndarray:
        """(cells, cells) along the way that changes a signal least, in metres of an ordinary passage."""
        grid, points = self.grid, self.grid.points @ [1, 1j]
        cost = (THROUGH_WALLS - (THROUGH_WALLS - 1) * self.floor) / np.sqrt(self._openness + 0.1)
        cost /= np.median(cost[self.floor >= np.median(self.floor[self.floor > 0])])
        a, b = cKDTree(grid.points).query_pairs(3.5 * grid.pitch, output_type="ndarray").T
        along = points[a, None] + (points[b] - points[a])[:, None] * np.linspace(0.04, 0.96, 12)
        links = cost[self.pixel(along)].mean(1) * np.abs(points[a] - points[b])
        below, above = np.nonzero((grid.straight < 3 + grid.pitch) & (grid.level[:, None] + 1 == grid.level))
        ends = np.r_[a, below], np.r_[b, above]
        graph = sparse.csr_array(
            (np.r_[links, np.full(len(below), STOREY * length)], ends), grid.straight.shape
        )
        far = UNRELATED * length
        near = dijkstra(graph, directed=False, limit=far).astype(np.float32)
        return np.minimum(near, 2 * THROUGH_WALLS * grid.straight + np.float32(far))


def leading_eigenpairs(matrix: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Of a symmetric matrix, the largest first, by subspace iteration from evenly spread columns."""
    columns = np.unique(np.linspace(0, len(matrix) - 1, count + 24).astype(int))
    span = torch.linalg.qr(matrix[:, columns]).Q
    for _ in range(3):
        span = torch.linalg.qr(matrix @ span).Q
    values, vectors = torch.linalg.eigh(span.T @ matrix @ span)
    return values.flip(0)[:count].clamp(min=0), (span @ vectors).flip(1)[:, :count]
