"""Sensors that cast rays: a panoramic camera, a forward camera and a lidar."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matal_core.simulation.blocks import in_blocks
from matal_core.simulation.site import Site
from matal_core.simulation.walk import Walk

EYE_HEIGHT, CEILING_HEIGHT = 1.2, 2.5
LIDAR_RANGE = 8.0


def panorama(site: Site, walk: Walk, side: int, rng: np.random.Generator) -> np.ndarray:
    """(n, side, 4 * side, 3) the full turn from the walker's heading, as wide as four square views."""
    return _render(site, walk, -np.arange(4 * side) * np.pi / (2 * side), side, rng)


def image(site: Site, walk: Walk, side: int, rng: np.random.Generator) -> np.ndarray:
    """(n, side, side, 3) the quarter turn ahead of the walker."""
    return _render(site, walk, np.linspace(np.pi / 4, -np.pi / 4, side), side, rng)


def lidar(site: Site, walk: Walk, beams: int, rng: np.random.Generator) -> np.ndarray:
    """(n, beams) metres over a full turn from the heading; NaN out of range and for lost returns."""
    bearings = np.arange(beams) * 2 * np.pi / beams

    def scan(rows: slice) -> np.ndarray:
        reach = site.cast(walk.xy[rows], walk.heading[rows, None] + bearings)
        reach[(reach > LIDAR_RANGE) | (rng.random(reach.shape) < 0.02)] = np.nan
        return (reach + rng.normal(0, 0.02, reach.shape)).astype(np.float32)

    return in_blocks(scan, len(walk.xy))


@dataclass(frozen=True)
class _Decor:
    """Each room's paint and flooring, and a pattern of pictures and shelves that varies along the walls."""

    bounds: np.ndarray
    paint: np.ndarray
    flooring: np.ndarray
    waves: np.ndarray
    tints: np.ndarray

    @classmethod
    def choose(cls, site: Site, rng: np.random.Generator) -> _Decor:
        rooms = len(site.rooms)
        return cls(
            bounds=np.array([room.bounds for room in site.rooms.values()]),
            paint=rng.uniform(0.35, 0.85, (rooms, 3)),
            flooring=rng.uniform(0.15, 0.55, (rooms, 3)),
            waves=rng.normal(0, 1.8, (2, 12)),
            tints=rng.normal(0, 0.04, (12, 3)),
        )

    def room_at(self, xy: np.ndarray) -> np.ndarray:
        x, y = xy[..., 0], xy[..., 1]
        room = np.zeros(x.shape, int)
        for number, (west, south, east, north) in enumerate(self.bounds):
            room[(west <= x) & (x < east) & (south <= y) & (y < north)] = number
        return room

    def pattern_at(self, xy: np.ndarray) -> np.ndarray:
        return np.tanh(3 * np.sin(xy @ self.waves + np.arange(len(self.tints)))) @ self.tints


def _render(
    site: Site, walk: Walk, bearings: np.ndarray, height: int, rng: np.random.Generator
) -> np.ndarray:
    """Views with a column for each bearing, and a quarter turn from top to bottom."""
    decor = _Decor.choose(site, rng)
    slope = ((height - 1 - 2 * np.arange(height)) / height)[:, None]
    to_floor = EYE_HEIGHT / np.maximum(-slope, 1e-3)

    def view(rows: slice) -> np.ndarray:
        eye, angles = walk.xy[rows], walk.heading[rows, None] + bearings
        rays = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        reach = site.cast(eye, angles)
        on_wall = eye[:, None] + rays * (reach[..., None] - 0.01)
        level = (EYE_HEIGHT + slope * reach[:, None])[..., None]
        wall = decor.paint[decor.room_at(on_wall)][:, None]
        wall = wall + decor.pattern_at(on_wall)[:, None] * np.where(np.abs(level - 1.4) < 0.6, 1, 0.3)
        floor = decor.flooring[decor.room_at(eye[:, None, None] + rays[:, None] * to_floor[..., None])]
        # A pixel that straddles an edge mixes both sides, so that a small step makes a small change.
        pixel = 2 * reach[:, None, :, None] / height
        colour = wall + (floor - wall) * np.clip(0.5 - level / pixel, 0, 1)
        colour += (0.92 - colour) * np.clip(0.5 + (level - CEILING_HEIGHT) / pixel, 0, 1)
        colour *= rng.normal(1, 0.02, (len(eye), 1, 1, 1))
        colour += 0.01 * rng.standard_normal(colour.shape, np.float32)
        return (255 * colour.clip(0, 1)).astype(np.uint8)

    return in_blocks(view, len(walk.xy))
