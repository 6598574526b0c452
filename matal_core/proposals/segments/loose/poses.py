"""From beliefs about pieces to a pose and a radius for every row."""

from __future__ import annotations

import numpy as np
import torch
from scipy.linalg import solveh_banded

from matal_core.evaluation.rivalry import MOST_PLACEMENTS, distances
from matal_core.inference.evidence import Poses
from matal_core.inference.hypotheses import RIVAL
from matal_core.inference.problem import Problem
from matal_core.points import as_xy
from matal_core.proposals.segments.loose.joint import Solution
from matal_core.proposals.segments.loose.pins import pinned_poses
from matal_core.proposals.segments.loose.search import MOVED, rivals_of
from matal_core.space.paths import onto_floor
from matal_core.space.state_space import StateSpace

TEMPERATURE = 20.0  # of the score, which is surer than its approximations warrant
NEGLIGIBLE = 0.01  # plausibility
LEAST_DENSITY = 0.12  # along a piece that is on the plan, where an average floor has 1
SOFTNESS = 0.6  # the power of the log-weights, since mean field takes the other walks' places as certain
RESOLUTION = 1.0  # cells of radius that remain when the candidate is right
CONFIRMING = 0.15  # of the other starts, and at least one, must put a piece within its radius
BENDING = 1.8  # times the odometry's noise over a piece, which is taken as rigid
PIECE_NOISE, PIN_NOISE = 1.0, 0.15  # cells; how firmly a whole piece and a pin hold the smoothed path
MOVE_NOISE = 1.5  # times the odometry's own


def placements_of(problem: Problem, solutions: list[Solution]) -> tuple[list[Poses], np.ndarray]:
    """Those that differ as a whole, and their plausibility. Lesser differences widen each one's radius."""
    space, groups = problem.space, list[list[Solution]]()
    for solution in solutions:
        near = (
            g for g in groups if _distances(g[0].middles, solution.middles, space).mean() < RIVAL * space.size
        )
        if (group := next(near, None)) is None:
            groups.append(group := [])
        group.append(solution)
    plausibility = np.array([_plausibility(group[0], solutions[0]) for group in groups])[:MOST_PLACEMENTS]
    kept = groups[: max(2, int(np.sum(plausibility > NEGLIGIBLE)))]
    return [_poses(problem, group, rivals_of(solutions)) for group in kept], plausibility[: len(kept)]


def _plausibility(solution: Solution, best: Solution) -> float:
    return float(np.exp(min(0, solution.score - best.score) / TEMPERATURE))


def _poses(problem: Problem, group: list[Solution], rivals: list[Solution]) -> Poses:
    """The median of the first solution, smoothed along the odometry."""
    odometry, space, chosen = problem.odometry, problem.space, group[0]
    assert odometry is not None
    pieces, candidates = chosen.joint.pieces, chosen.joint.candidates
    beliefs = torch.zeros_like(chosen.beliefs)
    for other in group:
        if (weight := _plausibility(other, chosen)) > NEGLIGIBLE:
            beliefs = torch.maximum(beliefs, weight * other.joint.beliefs(SOFTNESS * other.log_weight))
    chances = (beliefs / beliefs.sum(1, keepdim=True)).numpy()
    middle, gain = _medians(candidates.middle, candidates.gain, chosen.beliefs.numpy(), space)
    position = middle[pieces.piece] + gain[pieces.piece] * pieces.offset
    position = _smoothed(problem, position, gain[pieces.piece], pieces.piece)
    spread = _radius(_distances(candidates.middle, middle[:, None], space), chances)
    # A place that hardly any other start has found may be one of many that none has.
    unconfirmed = np.quantile(
        [_distances(other.middles, middle, space) for other in rivals], CONFIRMING, 0, method="lower"
    )
    bending = BENDING**2 * np.bincount(pieces.piece, odometry.noise**2, len(pieces))
    radius = np.sqrt(np.maximum(spread, unconfirmed) ** 2 + (RESOLUTION * space.pitch) ** 2 + bending)
    radius = np.where(_away(chosen), np.inf, radius)[pieces.piece]
    heading = np.angle(gain[pieces.piece] * np.exp(1j * odometry.heading))
    return Poses(odometry.rows, onto_floor(as_xy(position), space.raster), heading, radius)


def _away(solution: Solution) -> np.ndarray:
    """(pieces,) True for those that lie off the floor, or whose walk shares no reading with any other."""
    joint, segment = solution.joint, solution.joint.pieces.segment
    off_floor = (solution.beliefs.numpy() * joint.candidates.floor_fit).sum(1) < np.log(LEAST_DENSITY)
    shares = joint.likeness.neighbours.in_other(segment).max(1) > 0
    alone = np.bincount(segment, shares)[segment] == 0
    heard = np.isin(segment, segment[joint.likeness.piece])
    return off_floor | (alone & heard & (shares.mean() > 0.75))


def _distances(a: np.ndarray, b: np.ndarray, space: StateSpace) -> np.ndarray:
    return distances(as_xy(a), as_xy(b), space)


def _medians(
    middles: np.ndarray, gains: np.ndarray, chances: np.ndarray, space: StateSpace
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's geometric median on its likeliest level, by Weiszfeld's iteration, and the gain there."""
    on_level = space.grid.level == np.arange(len(space.sheet.floors))[:, None]
    weights = chances = chances * on_level[(chances @ on_level.T).argmax(1)]
    for _ in range(8):
        weights = weights / weights.sum(1, keepdims=True)
        median, gain = (weights * middles).sum(1), (weights * gains).sum(1)
        weights = chances / np.abs(middles - median[:, None]).clip(space.pitch)
    return median, gain


def _radius(apart: np.ndarray, chances: np.ndarray) -> np.ndarray:
    order = apart.argsort(1)
    within = (np.take_along_axis(chances, order, 1).cumsum(1) < 0.9).sum(1, keepdims=True)
    return np.take_along_axis(apart, np.take_along_axis(order, within, 1), 1)[:, 0]


def _smoothed(problem: Problem, position: np.ndarray, gain: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """The least-squares path between the pieces' places, the odometry's moves and the near pins."""
    odometry, pitch = problem.odometry, problem.space.pitch
    assert odometry is not None
    hold, pull = 1 / np.bincount(piece)[piece] / (PIECE_NOISE * pitch) ** 2, np.zeros(len(piece), complex)
    for _, poses, region in pinned_poses(problem):
        miss = complex(*region.data[0]) - position[poses]
        firmness = (region.n == 1) * (np.abs(miss) < 2 * MOVED * pitch) / (PIN_NOISE * pitch) ** 2
        hold[poses] += firmness
        pull[poses] += firmness * miss
    slip = np.diff(position) - gain[1:] * np.diff(odometry.position @ [1, 1j])
    joined = (np.diff(odometry.segment) == 0) & (np.abs(slip) < 2 * MOVED * pitch)
    spring = np.r_[0, joined / (MOVE_NOISE * odometry.noise[1:]) ** 2, 0]
    pull += np.diff(spring * np.r_[0, slip, 0])
    return position + solveh_banded(np.array([-spring[:-1], hold + spring[:-1] + spring[1:]]), pull)
