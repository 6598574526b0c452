"""A floor as a fine mesh of points, which keeps every door open and every wall shut."""

from __future__ import annotations

import math

import numpy as np
import shapely
from scipy import sparse
from scipy.ndimage import distance_transform_edt
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import cKDTree
from shapely.geometry.base import BaseGeometry

from matal_core.errors import MatalError

POINTS = 8000
DOOR_PITCH = 0.4  # metres; fine enough for any door
MOST_POINTS = 600_000
MOST_BOUNDING_POINTS = 8_000_000


class Raster:
    """The largest connected part of a floor.

    Attributes:
        points: (n, 2) positions in metres.
        graph: (n, n) lengths of the links between neighbours that no wall parts.
        clearance: (n,) distances to the nearest wall.
        reached: The share of the floor that the mesh covers; the rest has no way to it.
    """

    def __init__(self, floor: BaseGeometry) -> None:
        self.floor = floor
        shapely.prepare(floor)
        low, high = np.reshape(floor.bounds, (2, 2))
        self.pitch = max(
            min(math.sqrt(floor.area / POINTS), DOOR_PITCH),
            math.sqrt(floor.area / MOST_POINTS),
            math.sqrt(np.prod(high - low) / MOST_BOUNDING_POINTS),
        )
        xs, ys = (np.arange(a + self.pitch / 2, b, self.pitch) for a, b in zip(low, high, strict=True))
        columns, rows = np.nonzero(shapely.contains_xy(floor, xs[:, None], ys))
        if len(rows) < 16:
            raise MatalError("The plan's floor is too thin to walk on. Check its outline and its scale.")
        points = np.c_[xs[columns], ys[rows]]
        outline = shapely.get_coordinates(shapely.segmentize(floor.boundary, self.pitch / 2))
        clearance = cKDTree(outline).query(points)[0]
        links = cKDTree(points).query_pairs(1.5 * self.pitch, output_type="ndarray")
        blocked = clearance[links].max(1) < 1.5 * self.pitch
        blocked[blocked] = ~self.in_sight(*points[links[blocked].T])
        a, b = links[~blocked].T
        graph = sparse.csr_array((np.hypot(*(points[a] - points[b]).T), (a, b)), shape=(len(points),) * 2)
        part = connected_components(graph, directed=False)[1]
        kept = part == np.bincount(part).argmax()
        self.points, self.clearance, self.reached = points[kept], clearance[kept], float(kept.mean())
        self.graph = (graph + graph.T)[kept][:, kept]
        self._corner = np.array([xs[0], ys[0]])
        number = np.full((len(xs), len(ys)), -1, np.int32)
        number[columns[kept], rows[kept]] = np.arange(len(self.points))
        self._nearest = number[
            *distance_transform_edt(number < 0, return_distances=False, return_indices=True)
        ]

    def nearest(self, xy: np.ndarray) -> np.ndarray:
        """The index of the point nearest to each position; off the floor, of one of the nearest few."""
        pixel = (
            ((xy - self._corner) / self.pitch).round().clip(0, np.array(self._nearest.shape) - 1).astype(int)
        )
        return self._nearest[pixel[..., 0], pixel[..., 1]]

    def in_sight(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether the straight step from each of `a` to each of `b` stays on the floor."""
        return shapely.covers(self.floor, shapely.linestrings(np.stack(np.broadcast_arrays(a, b), -2)))

    def route(self, start: int, end: int) -> np.ndarray:
        """The points of a shortest walk, ends included."""
        limit = 3 * math.dist(self.points[start], self.points[end]) + 3 * self.pitch
        while True:
            distance, toward = dijkstra(self.graph, indices=end, limit=limit, return_predecessors=True)
            if np.isfinite(distance[start]):
                break
            limit *= 4
        path = [start]
        while path[-1] != end:
            path.append(toward[path[-1]])
        return self.points[path]
