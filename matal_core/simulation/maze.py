"""The paper's maze: an agent that sees a small patch of a 24 by 24 pixel maze round itself."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view

from matal_core.plan import Plan
from matal_core.plan.features import collection, feature
from matal_core.recording import Recording
from matal_core.simulation.world import World

CELLS, PATCH = 12, 6


def simulate_maze(seed: int = 0, paths: int = 100, *, test_paths: int | None = None) -> World:
    """Solved paths between random points of the outer wall, a pixel a second. Positions are in pixels."""
    from mazelib import Maze
    from mazelib.generate.Prims import Prims
    from mazelib.solve.ShortestPath import ShortestPath

    with _global_generators_kept():
        maze = Maze(seed)
        maze.generator, maze.solver = Prims(CELLS, CELLS), ShortestPath()
        maze.generate()
        routes = []
        for _ in range(paths + (test_paths or paths)):
            maze.generate_entrances()
            maze.solve()
            routes.append(np.array(maze.solutions[0]))
    walls = maze.grid[: 2 * CELLS, : 2 * CELLS]
    return World(_plan(walls), _observe(walls, routes[:paths]), _observe(walls, routes[paths:]))


@contextmanager
def _global_generators_kept() -> Iterator[None]:
    """mazelib seeds and draws from the generators that the whole process shares."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _centres(pixels: np.ndarray) -> np.ndarray:
    """The positions, y up, of (row, column) pixels."""
    return np.column_stack([pixels[:, 1] + 0.5, 2 * CELLS - pixels[:, 0] - 0.5])


def _plan(walls: np.ndarray) -> Plan:
    centres = _centres(np.argwhere(walls == 0))
    floor = shapely.union_all(shapely.box(*(centres - 0.5).T, *(centres + 0.5).T)).simplify(0)
    return Plan.from_geojson(collection([feature(floor, "walkable")]))


def _observe(walls: np.ndarray, routes: list[np.ndarray]) -> Recording:
    pixels = np.concatenate(routes)
    patches = sliding_window_view(np.pad(walls, PATCH // 2, constant_values=1), (PATCH, PATCH))
    return Recording(
        x=patches[pixels[:, 0], pixels[:, 1]].astype(np.float32),
        t=np.arange(len(pixels), dtype=float),
        seq=np.repeat(np.arange(len(routes)), [len(route) for route in routes]),
        truth=_centres(pixels),
        sensor="image",
    )
