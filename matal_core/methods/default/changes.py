"""Large changes to a placement, of the kinds that refinement alone never makes."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from matal_core.plan.grid import Grid

KINDS = [0.25, 0.35, 0.1, 0.3]


def change(positions: np.ndarray, other: np.ndarray, grid: Grid, rng: np.random.Generator) -> np.ndarray:
    """(steps, 2) positions with one part of the floor mirrored, swapped, forgotten or taken from `other`."""
    cells = grid.cell_at(positions)
    entrance, part = _part_of(grid, rng)
    inside, changed = part[cells], positions.copy()
    kind = rng.choice(["mirror", "swap", "forget", "borrow"], p=KINDS)
    if kind == "mirror":
        middle = grid.points[part].mean(0)
        # About the line through its door, which keeps the way in, or else about any line through it.
        axis = middle - grid.points[entrance] if rng.random() < 0.7 else rng.normal(size=2)
        axis /= np.linalg.norm(axis) + 1e-9
        offset = positions[inside] - middle
        changed[inside] = _snapped(middle + 2 * (offset @ axis)[:, None] * axis - offset, grid, part)
    elif kind == "swap":
        second_entrance, second = _part_of(grid, rng, near=entrance, clear_of=part)
        ends = (entrance, part), (second_entrance, second)
        for source, target in (ends, ends[::-1]):
            moved = source[1][cells]
            changed[moved] = _moved(cells[moved], source, target, grid)
    elif kind == "forget":
        changed[inside] = np.nan
    else:
        changed[part[grid.cell_at(other)] | inside] = other[part[grid.cell_at(other)] | inside]
    return changed


def _part_of(
    grid: Grid, rng: np.random.Generator, near: int | None = None, clear_of: np.ndarray | None = None
) -> tuple[int, np.ndarray]:
    """A busy cell and all that lies behind it, which is often a door and its room or wing."""
    chance = grid.traffic if near is None else grid.traffic * np.exp(-2 * grid.walking[near] / grid.size)
    entrance, viewpoint = (
        rng.choice(len(grid), 24, p=chance / chance.sum()),
        rng.choice(len(grid), 24, p=grid.traffic),
    )
    detour = grid.walking[viewpoint, entrance][:, None] + grid.walking[entrance] - grid.walking[viewpoint]
    behind = detour < 1.2 * grid.pitch
    behind &= grid.walking[viewpoint] >= grid.walking[viewpoint, entrance][:, None]
    area = behind @ grid.area
    border = ((behind @ (grid.walking < 1.5 * grid.pitch)) & ~behind).sum(1)
    merit = np.where((area > 0.04) & (area < 0.45), 1, 0.01) / (1 + border) * rng.uniform(0.3, 1, len(area))
    best = (merit if clear_of is None else merit * (1.01 - (behind & clear_of).any(1))).argmax()
    return int(entrance[best]), behind[best]


def _moved(
    cells: np.ndarray, source: tuple[int, np.ndarray], target: tuple[int, np.ndarray], grid: Grid
) -> np.ndarray:
    """Where some cells of one part lie in another: as deep behind its entrance, and as far to one side."""

    def coordinates(entrance: int, part: np.ndarray) -> np.ndarray:
        depth = grid.walking[entrance] / (grid.walking[entrance, part].max() + 1e-9)
        offset = (grid.points - grid.points[entrance]) @ [1, 1j]
        return np.c_[depth, 0.3 * (offset / (offset[part].mean() or 1)).imag.clip(-1, 1)]

    nearest = cKDTree(coordinates(*target)[target[1]]).query(coordinates(*source)[cells])[1]
    return grid.points[target[1]][nearest]


def _snapped(positions: np.ndarray, grid: Grid, part: np.ndarray) -> np.ndarray:
    return grid.points[part][cKDTree(grid.points[part]).query(positions)[1]]
