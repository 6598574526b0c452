"""Where a placement may be off, and which pins would settle it, from the others that fit nearly as well."""

from __future__ import annotations

import numpy as np

from matal_core.methods.default.floor import ampleness
from matal_core.methods.default.recipe import Solution
from matal_core.methods.default.search import LOST
from matal_core.methods.problem import Anchor
from matal_core.sensors.front_end import spread_rows

LEAST_DOUBT = 0.07  # of the floor's size: what even an undisputed placement is off by
CHARTED = 0.75  # of that, where dead reckoning holds the walk's shape
MISFIT_DOUBT = 0.13  # of the floor's size, for a lidar's map of which nothing lies on a wall
DISPUTE = 0.8  # times the root-mean-square distance to the other placements
SUGGESTIONS = 12


def plausibility(certainty: np.ndarray) -> np.ndarray:
    """A weight for a placement that trails the best by so many standard errors.

    It falls more slowly than a Gaussian's tail, since a real recording's errors are not independent.
    """
    return np.exp(-(certainty.clip(0, 20) ** 2) / 4)


def doubts(solution: Solution, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(cells,) in metres: how far the map may be off if it is right as a whole, and more if it may not be.

    `positions` are those that will be reported: the solution's best, or the paper's method's.
    """
    grid, pool, best = solution.floor.grid, solution.pool.placements, solution.rivals.positions[0]
    apart = np.linalg.norm(pool.positions - pool.positions[0], axis=-1)
    weight, variant = plausibility(pool.lead()[1]), apart.mean(1) < LOST * grid.size
    near = DISPUTE**2 * np.average(apart[variant] ** 2, 0, weight[variant])
    # The distance that nine tenths of the weight lie within.
    order = np.argsort(apart, 0)
    within = (np.cumsum(weight[order], 0) < 0.9 * weight.sum()).sum(0)
    far = np.take_along_axis(apart, order, 0)[within, np.arange(apart.shape[1])] ** 2
    blur = solution.floor.blur(0.12 * grid.size)
    searched = np.nan_to_num(solution.steps.carry(positions, solution.searched))

    def by_cell(squares: np.ndarray, at: np.ndarray) -> np.ndarray:
        near_cell = blur[grid.cell_at(at)] + 1e-7
        return squares @ near_cell / near_cell.sum(0)

    # A short walk leaves more stretch unseen, and a nearly exact match leaves little.
    stretch = ampleness(best, solution.steps, grid.size) ** -0.75 if solution.pool.field else 0.35
    stretch *= CHARTED if solution.charted else 1
    least = (LEAST_DOUBT * grid.size * stretch) ** 2
    if solution.survey:
        # The fewer of a map's surfaces lie on walls, the less the plan holds it in place.
        least = (MISFIT_DOUBT * grid.size * np.clip(solution.pool.distortion, 0.18, 1)) ** 2
    own = least + by_cell(near, searched) + 1.5 * by_cell(np.square(positions - best).sum(1), positions)
    return np.sqrt(own), np.sqrt(by_cell((far - near).clip(0), searched))


def worth_pinning(solution: Solution, anchors: tuple[Anchor, ...]) -> np.ndarray:
    """Rows of the features whose pins would settle most, best first.

    Each is where the plausible placements differ most, among the pairs of them that the earlier ones would
    not tell apart. Once none is left, they go to the places farthest from any pin.
    """
    grid, pool, steps = solution.floor.grid, solution.pool.placements, solution.searched
    tried = spread_rows(len(steps), 600)
    positions, weight = pool.positions[:, tried], plausibility(pool.lead()[1])
    told_apart = (np.linalg.norm(positions[:, None] - positions, axis=-1) / (2 * LOST * grid.size)).clip(
        max=1
    ) ** 2
    open_pairs = np.outer(weight, weight) / weight.sum() ** 2
    cells = grid.cell_at(positions[0])
    # A lone step far from the rest is more likely misplaced than telling.
    company = np.minimum((grid.walking[np.ix_(cells, cells)] < 0.15 * grid.size).mean(1) / 0.03, 1)
    pinned = grid.cell_at(
        np.array([anchor.region[0] for anchor in anchors if len(anchor.region) == 1]).reshape(-1, 2)
    )
    room = grid.walking[np.ix_(pinned, cells)].min(0) if len(pinned) else grid.walking[:, cells].mean(0)
    chosen: list[int] = []
    for _ in range(min(SUGGESTIONS, len(tried))):
        merit = company * np.minimum(room / grid.size, 1.5) * (0.1 + np.tensordot(open_pairs, told_apart, 2))
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        open_pairs = open_pairs * (1 - told_apart[..., chosen[-1]])
        room = np.minimum(room, grid.walking[cells[chosen[-1]], cells])
    return steps.middle[tried[chosen]]
