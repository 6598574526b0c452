"""Keeping estimates on the floor, and paths out of the walls."""

from __future__ import annotations

import numpy as np
import shapely

from matal_core.plan.raster import Raster
from matal_core.sequences import starts


def onto_floor(positions: np.ndarray, raster: Raster) -> np.ndarray:
    """The positions, with those off the reachable floor, or grazing a wall, moved to its nearest point."""
    nearest = raster.nearest(positions)
    safe = np.hypot(*(positions - raster.points[nearest]).T) < raster.clearance[nearest] - raster.pitch / 4
    return np.where(safe[:, None], positions, raster.points[nearest])


def blocked(positions: np.ndarray, seq: np.ndarray, raster: Raster) -> np.ndarray:
    """True where the step to a position from the one before passes through a wall."""
    nearest = raster.nearest(positions)
    room = raster.clearance[nearest] - np.hypot(*(positions - raster.points[nearest]).T) - raster.pitch / 4
    length = np.hypot(*np.diff(positions, axis=0, prepend=positions[:1]).T)
    doubtful = np.flatnonzero(~starts(seq) & (length > room.clip(0)))
    crossing = np.zeros(len(positions), bool)
    crossing[doubtful] = ~raster.in_sight(positions[doubtful - 1], positions[doubtful])
    return crossing


def through_doors(positions: np.ndarray, seq: np.ndarray, raster: Raster) -> np.ndarray:
    """A path that follows the positions as closely as it can with no step through a wall.

    Where the next position is out of sight, the path goes as far towards it as it can see, and catches
    up in the frames that follow.
    """
    path, fresh, done = positions.copy(), np.r_[starts(seq), True], 0
    for row in np.flatnonzero(blocked(positions, seq, raster)).tolist():
        if row < done:
            continue
        while not fresh[row] and not shapely.covers(
            raster.floor, shapely.linestrings(path[row - 1 : row + 1])
        ):
            route = raster.route(*raster.nearest(path[row - 1 : row + 1]))
            seen = np.flatnonzero(raster.in_sight(path[row - 1], route))
            path[row] = route[seen[-1]] if len(seen) else path[row - 1]
            row += 1
        done = row + 1
    return path
