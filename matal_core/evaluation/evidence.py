"""What can be measured about a fit with no ground truth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.distance import cdist

from matal_core.embedding.slow import slow_directions
from matal_core.embedding.steps import Steps
from matal_core.methods.default.floor import separation, step_length
from matal_core.methods.default.pinning import BROKEN, Pinning
from matal_core.methods.default.recipe import Solution
from matal_core.methods.default.search import LOST, RIVAL
from matal_core.methods.problem import Problem
from matal_core.plan.grid import Grid
from matal_core.sensors.front_end import spread_rows
from matal_core.sequences import pairs

NO_RIVAL = 99.0


@dataclass(frozen=True)
class Evidence:
    """The measurements behind a verdict. Lengths are shares of the floor's size.

    Attributes:
        continuity: How well the slowest features persist, on stretches that did not choose them.
        walked: The length of the walk.
        revisited: The share of it that lies where it also passes at another time.
        reached: The share of the floor that can be walked to.
        lead, certainty: The least lead in score over a rival placement, and that in standard errors.
        votes: The share of the layouts whose own best match agrees with the placement.
        distortion: How badly even the best match of a layout keeps its distances. For a lidar's map, the
            share of its surfaces that lie on no wall, plus its cost for passing through walls.
        leaps: The share of the steps that are too long to have been walked.
        through_walls: The share that pass through a wall, if they follow dead reckoning; otherwise 0.
        pinned_places: How many places well apart have a pin that the placement keeps.
        broken_pins: The share of the pins that it breaks, those set aside not counted.
        second_opinion: How far the paper's method lies from the default one; 0 for the latter.
    """

    continuity: float
    walked: float
    revisited: float
    reached: float
    lead: float
    certainty: float
    votes: float
    distortion: float
    leaps: float
    through_walls: float
    pinned_places: float
    broken_pins: float
    second_opinion: float


def measure(solution: Solution, problem: Problem, positions: np.ndarray) -> Evidence:
    """`positions` are those that will be reported: the solution's best, or the paper's method's."""
    grid, steps, pool, best = solution.floor.grid, solution.steps, solution.pool, solution.rivals.positions[0]
    step, searched = float(step_length(best, steps)), steps.carry(best, solution.searched)
    apart = separation(pool.placements.positions, searched) / grid.size
    own = np.flatnonzero(apart <= max(RIVAL, apart.min()))[0]
    # Polishing judges the closest rivals; the search has seen many more.
    leads = np.hstack(
        [solution.rivals.lead()[:, 1:], pool.placements[[own, *np.flatnonzero(apart > LOST)]].lead()[:, 1:]]
    )
    lead, certainty = leads.min(1, initial=NO_RIVAL).tolist()
    moves = best[np.array(pairs(steps.seq, 1))]
    early, late = grid.cell_at(moves)
    anchors = [anchor for number, anchor in enumerate(problem.anchors) if number not in solution.suspects]
    pinning = Pinning(anchors, steps, grid)
    broken = pinning.misses(best[None])[0] > BROKEN * grid.size
    return Evidence(
        continuity=_continuity(steps),
        walked=step * len(steps) / grid.size,
        revisited=_revisited(best / grid.size, steps.seq, step / grid.size),
        reached=grid.raster.reached,
        lead=lead,
        certainty=certainty,
        votes=float(np.mean(separation(pool.votes, searched) < RIVAL * grid.size)),
        distortion=pool.distortion,
        leaps=float(np.mean(grid.walking[early, late] > 3 * step + 2 * grid.pitch)),
        through_walls=float(1 - grid.raster.in_sight(*moves).mean()) if solution.charted else 0.0,
        pinned_places=_places(grid.cell_at(best[pinning.step[~broken[pinning.pin]]]), grid),
        broken_pins=float(broken.sum() / max(1, len(broken))),
        second_opinion=float(separation(positions, best) / grid.size),
    )


def _continuity(steps: Steps) -> float:
    stretch = np.arange(len(steps)) // 16
    values, seq, choosing = torch.from_numpy(steps.values), steps.seq * len(steps) + stretch, stretch % 2 == 0
    early, late = pairs(seq[~choosing], 2)
    if min(len(early), len(pairs(seq[choosing], 2)[0])) < 8:
        return 0.0
    slow = (values[~choosing] @ slow_directions(values[choosing], seq[choosing], 2)).numpy()
    return float(1 - (np.square(slow[early] - slow[late]).mean() + 1e-9) / (2 * slow.var(0).mean() + 1e-9))


def _revisited(positions: np.ndarray, seq: np.ndarray, step: float) -> float:
    rows = spread_rows(len(positions), 1200)
    another_time = (np.abs(rows[:, None] - rows) * step > 0.7) | (seq[rows, None] != seq[rows])
    return float(((cdist(positions[rows], positions[rows]) < 0.1) & another_time).any(1).mean())


def _places(cells: np.ndarray, grid: Grid) -> int:
    places: list[int] = []
    for cell in np.unique(cells).tolist():
        if (grid.walking[cell, places] > LOST * grid.size).all():
            places.append(cell)
    return len(places)
