"""A floor divided into cells, with the walking distance between every two."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from matal_core.plan.raster import Raster


class Grid:
    """Cells of about equal size, none of which reaches through a wall.

    Attributes:
        points: (cells, 2) centres in metres.
        area: (cells,) shares of the floor.
        pitch: The width of a cell.
        owner: The cell of each point of the raster.
    """

    def __init__(self, raster: Raster, centres: np.ndarray) -> None:
        self.raster = raster
        self._seeds = raster.nearest(centres)
        self.points = raster.points[self._seeds]
        self._reach, self.owner = _nearest_seed(raster, self._seeds)
        self.area = np.bincount(self.owner, minlength=len(centres)) / len(self.owner)
        self.pitch = raster.pitch * math.sqrt(len(self.owner) / len(centres))

    @classmethod
    def over(cls, raster: Raster, cells: int) -> Grid:
        """A grid of at most `cells` cells."""
        pitch = raster.pitch * math.sqrt(len(raster.points) / cells)
        tile = ((raster.points - raster.points.min(0)) // pitch) @ [1, 2**24]
        a, b = raster.graph.nonzero()
        same = tile[a] == tile[b]
        pieces = sparse.csr_array((np.ones(same.sum()), (a[same], b[same])), shape=raster.graph.shape)
        piece = connected_components(pieces, directed=False)[1]
        seeds = _middles(raster.points, piece)[
            np.sort(np.argsort(-np.bincount(piece), kind="stable")[:cells])
        ]
        for _ in range(4):
            seeds = _middles(raster.points, _nearest_seed(raster, seeds)[1])
        return cls(raster, raster.points[seeds])

    def __len__(self) -> int:
        return len(self.points)

    def cell_at(self, xy: np.ndarray) -> np.ndarray:
        return self.owner[self.raster.nearest(xy)]

    def distance_from(self, region: np.ndarray) -> np.ndarray:
        """(cells,) about the walking distance from the nearest of some (n, 2) positions."""
        walking = self.walking[np.unique(self.cell_at(region))].min(0)
        return np.maximum(cKDTree(region).query(self.points)[0], walking - self.pitch)

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Each cell's mean of a value at every point of the raster."""
        return np.bincount(self.owner, values, len(self)) / np.bincount(self.owner, minlength=len(self)).clip(
            1
        )

    @cached_property
    def walking(self) -> np.ndarray:
        """(cells, cells) distances through the doors."""
        mesh = self.raster.graph.tocoo()
        border = self.owner[mesh.row] != self.owner[mesh.col]
        a, b = mesh.row[border], mesh.col[border]
        links = np.full((len(self), len(self)), np.inf)
        np.minimum.at(
            links, (self.owner[a], self.owner[b]), self._reach[a] + mesh.data[border] + self._reach[b]
        )
        # Straight links past the nearest neighbours keep distances from zigzagging.
        near = cKDTree(self.points).query_pairs(2.4 * self.pitch, output_type="ndarray")
        a, b = near[self.raster.in_sight(*self.points[near.T])].T
        links[a, b] = links[b, a] = self.straight[a, b]
        return dijkstra(sparse.csr_array(np.where(np.isfinite(links), links, 0))).astype(np.float32)

    @cached_property
    def straight(self) -> np.ndarray:
        """(cells, cells) distances through the walls."""
        return cdist(self.points, self.points).astype(np.float32)

    @cached_property
    def size(self) -> float:
        """The mean walking distance between two places."""
        return float(self.area @ self.walking @ self.area)

    @cached_property
    def roomy(self) -> np.ndarray:
        """Shares of the floor, less the strip along the walls that walkers keep out of."""
        clearance = self.raster.clearance
        weight = self.area * self.mean_of(np.clip(clearance / (0.6 * clearance.mean()), 0, 1) ** 2)
        return weight / weight.sum()

    @cached_property
    def traffic(self) -> np.ndarray:
        """Shares of the time of someone who walks from one random place to the next."""
        a, b = np.random.default_rng(0).choice(len(self), (2, 3000), p=self.roomy)
        length = self.walking[a, b]
        detour = self.walking[a] + self.walking[b] - length[:, None]
        passes = np.exp(-detour / (0.03 * self.size)) * self.roomy
        weight = (length * np.exp(-length / self.size) / passes.sum(1)) @ passes
        return weight / weight.sum()


def _nearest_seed(raster: Raster, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The walking distance from each point to its nearest seed, and that seed's number."""
    distance, _, source = dijkstra(raster.graph, indices=seeds, min_only=True, return_predecessors=True)
    number = np.zeros(len(raster.points), int)
    number[seeds] = np.arange(len(seeds))
    return distance, number[source]


def _middles(points: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The index of the point nearest to each group's centroid."""
    count = np.bincount(group)
    centroid = np.stack([np.bincount(group, axis) for axis in points.T], 1) / count[:, None]
    order = np.lexsort((np.hypot(*(points - centroid[group]).T), group))
    return order[np.cumsum(count) - count]
