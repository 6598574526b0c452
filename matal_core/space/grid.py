"""A floor divided into cells, with the walking distance between every two."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from matal_core.space.raster import Raster

STOREY = 3.0  # metres from one level to the next, straight up
MOST_CELLS = 5000  # on all levels together, since every two of them have a distance


class Grid:
    """Evenly spaced cells, none of which reaches through a wall.

    Attributes:
        points: (cells, 2) centres on the sheet.
        level, part: (cells,) as in the raster.
        area: (cells,) shares of the floor.
        pitch: The width of a cell.
        owner: The cell of each point of the raster.
    """

    def __init__(self, raster: Raster, centres: np.ndarray) -> None:
        self.raster = raster
        self._seeds = raster.nearest(centres)
        self.points = raster.points[self._seeds]
        self.level, self.part = raster.level[self._seeds], raster.part[self._seeds]
        self._reach, self.owner = _nearest_seed(raster, self._seeds)
        self.area = np.bincount(self.owner, minlength=len(centres)) / len(self.owner)
        self.pitch = 1.12 * float(cKDTree(self.points).query(self.points, 2)[0][:, 1].mean())

    @classmethod
    def over(cls, raster: Raster, cells: int) -> Grid:
        """A grid of about `cells` cells a level, as far apart along a narrow corridor as across a hall."""
        cells = min(cells * len(raster.sheet.floors), MOST_CELLS, len(raster.points) // 4)
        seeds = np.unique(raster.part * len(raster.sheet.floors) + raster.level, return_index=True)[1]
        while len(seeds) < cells:
            reach, owner = _nearest_seed(raster, seeds)
            farthest = _least(-reach, owner)
            split = farthest[
                np.argsort(-reach[farthest], kind="stable")[: min(1 + len(seeds) // 3, cells - len(seeds))]
            ]
            seeds = _middles(raster, np.r_[seeds, split])
        for _ in range(3):
            seeds = _middles(raster, seeds)
        # In the order of a wave from one end of the floor, so that near cells get near numbers.
        depth = _nearest_seed(raster, seeds[:1])[0][seeds]
        depth = _nearest_seed(raster, seeds[[np.nan_to_num(depth, posinf=0).argmax()]])[0][seeds]
        return cls(raster, raster.points[seeds[np.argsort(depth, kind="stable")]])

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
        """(cells, cells) distances through the doors. Parts that no way joins lie far apart."""
        mesh = self.raster.graph.tocoo()
        border = self.owner[mesh.row] != self.owner[mesh.col]
        a, b = mesh.row[border], mesh.col[border]
        links = np.full((len(self), len(self)), np.inf, np.float32)
        np.minimum.at(
            links, (self.owner[a], self.owner[b]), self._reach[a] + mesh.data[border] + self._reach[b]
        )
        # Straight links past the nearest neighbours keep distances from zigzagging.
        near = cKDTree(self.points).query_pairs(2.4 * self.pitch, output_type="ndarray")
        a, b = near[self.raster.in_sight(*self.points[near.T])].T
        links[a, b] = links[b, a] = self.straight[a, b]
        linked = np.nonzero(np.isfinite(links))
        walking = dijkstra(sparse.csr_array((links[linked], linked), links.shape)).astype(np.float32)
        joined = np.isfinite(walking)
        return np.where(joined, walking, self.straight + 2 * walking.mean(where=joined))

    @cached_property
    def midway(self) -> np.ndarray:
        """(cells, cells) distances down the middle of each passage, with corners taken squarely."""
        mesh = self.raster.graph.tocoo()
        room = self.raster.clearance / np.quantile(self.raster.clearance, 0.75)
        cost = mesh.data * (1 + 4 * (1 - np.minimum(room[mesh.row], room[mesh.col])).clip(0))
        # A diagonal costs as much as the two steps that it cuts off.
        graph = sparse.csr_array(
            (cost * mesh.data / self.raster.pitch, (mesh.row, mesh.col)), shape=mesh.shape
        )
        near = dijkstra(graph, indices=self._seeds, limit=5 * self.pitch)[:, self._seeds]
        return dijkstra(np.where(np.isfinite(near), near, 4 * self.walking + 5 * self.pitch)).astype(
            np.float32
        )

    def centred(self) -> Grid:
        """This grid with each centre moved to the middle of its passage."""
        room = self.raster.clearance.clip(max=np.quantile(self.raster.clearance, 0.85))
        return Grid(self.raster, self.raster.points[_least(self._reach - 4 * room, self.owner)])

    @cached_property
    def straight(self) -> np.ndarray:
        """(cells, cells) distances through the walls and ceilings."""
        return cdist(self.stacked, self.stacked).astype(np.float32)

    @cached_property
    def stacked(self) -> np.ndarray:
        """(cells, 3) the centres with the levels above each other."""
        shifts = self.raster.sheet.shifts
        return np.c_[self.points - shifts[self.level] + shifts[0], STOREY * self.level]

    @cached_property
    def size(self) -> float:
        """The mean walking distance between two places on one level: the unit of the methods' lengths."""
        together = (self.level[:, None] == self.level) & (self.part[:, None] == self.part)
        return float(self.area @ (self.walking * together) @ self.area / (self.area @ together @ self.area))


def _nearest_seed(raster: Raster, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The walking distance from each point to its nearest seed, and that seed's number."""
    distance, _, source = dijkstra(raster.graph, indices=seeds, min_only=True, return_predecessors=True)
    number = np.zeros(len(raster.points), int)
    number[seeds] = np.arange(len(seeds))
    if (unreached := source < 0).any():
        source[unreached] = seeds[cKDTree(raster.points[seeds]).query(raster.points[unreached])[1]]
    return distance, number[source]


def _middles(raster: Raster, seeds: np.ndarray) -> np.ndarray:
    """The point of each seed's cell that lies nearest to its centroid on the seed's level."""
    owner = _nearest_seed(raster, seeds)[1]
    on_level = raster.level == raster.level[seeds][owner]
    totals = np.stack([np.bincount(owner, axis * on_level) for axis in raster.points.T], 1)
    centroid = totals / np.bincount(owner, on_level)[:, None]
    return _least(np.hypot(*(raster.points - centroid[owner]).T), owner)


def _least(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The index of the least value in each group."""
    least = np.full(group.max() + 1, np.inf)
    np.minimum.at(least, group, values)
    found = np.flatnonzero(values == least[group])
    return found[np.unique(group[found], return_index=True)[1]]
