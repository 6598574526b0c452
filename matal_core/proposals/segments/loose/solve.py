"""The stage for loosely linked segments, step by step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from matal_core.inference.evidence import Odometry
from matal_core.inference.problem import Problem
from matal_core.inference.result import FitResult
from matal_core.progress import OnProgress, Progress, within
from matal_core.proposals.segments.loose.candidates import Candidates
from matal_core.proposals.segments.loose.checks import checked
from matal_core.proposals.segments.loose.joint import Joint, Solution
from matal_core.proposals.segments.loose.levels import level_by_level, levels_of
from matal_core.proposals.segments.loose.likeness import Likeness
from matal_core.proposals.segments.loose.links import Links
from matal_core.proposals.segments.loose.north import likely_turns
from matal_core.proposals.segments.loose.pieces import Pieces
from matal_core.proposals.segments.loose.poses import placements_of
from matal_core.proposals.segments.loose.search import BUDGETS, SWEEPS, repaired, started
from matal_core.sequences import pairs
from matal_core.space.passages import Passages
from matal_core.space.state_space import StateSpace

ROOMS, CROSSINGS = 20.0, 8  # metres of a floor's size, and how many times one walk covers that
WIDEST_CELL, MOST_CELLS = 4.8, 1200  # metres, and on each level
CALIBRATIONS = 3
LEAST_LEAN = 0.025  # in radians, or in the log of the stride
SHRINKAGE = 0.04  # the lean of a right stride, since a shorter way fits more places
OVERSHOOT = 2.0  # each piece's own prior holds back about half of its lean


def suits(odometry: Odometry, space: StateSpace) -> bool:
    """Not for a long walk round a few rooms, whose walls hold the pieces too loosely."""
    moves = np.linalg.norm(np.diff(odometry.position, axis=0), axis=1) * (np.diff(odometry.segment) == 0)
    return space.size > ROOMS or np.bincount(odometry.segment[1:], moves, 1).max() < CROSSINGS * space.size


def solve(problem: Problem, progress: OnProgress) -> FitResult:
    """For metric odometry with a compass."""
    problem = replace(problem, space=_fine_enough(problem.space))
    odometry, space, budget = problem.odometry, problem.space, BUDGETS[problem.settings.effort]
    assert odometry is not None

    progress(Progress("Comparing the walks' readings", 0))
    passages = Passages(space.grid)
    pieces = Pieces.of(odometry, problem.primary.t[odometry.rows], passages.pitch)
    likeness = Likeness.of(problem, pieces, odometry.rows)
    links = Links(pieces, space.grid, likeness.neighbours)
    if (say := levels_of(problem, pieces, likeness, links)) is not None:
        return level_by_level(problem, say, solve, progress)
    basis = passages.field_basis(likeness.length)

    def joint_for(gain: complex) -> Joint:
        return Joint(problem, pieces, likeness, links, basis, Candidates.of(pieces, passages, gain))

    progress(Progress("Trying the walks on the plan", 0.1))
    north = space.plan.north
    turns = likely_turns(pieces, passages) if north is None else [np.exp(-1j * np.radians(north))]
    solutions = started([joint_for(turn) for turn in turns], budget, problem.rng(1))
    for _ in range(CALIBRATIONS):
        if (better := _recalibrated(solutions[0], joint_for)) is None:
            break
        solutions = [better, *solutions]
    solutions = repaired(solutions, budget, problem.rng(2), within(progress, 0.5, 0.95))

    progress(Progress("Weighing the rivals", 0.95))
    placements, plausibility = placements_of(problem, solutions)
    return FitResult(placements, plausibility, *checked(problem, solutions, placements[0]), final=True)


def _fine_enough(space: StateSpace) -> StateSpace:
    """A candidate stands for all poses in a cell, so on a large floor it needs more cells."""
    cells = len(space) / len(space.sheet.floors)
    wanted = min(cells * (space.pitch / WIDEST_CELL) ** 2, MOST_CELLS)
    return space.with_cells(round(wanted)) if wanted > 1.2 * cells else space


def _recalibrated(best: Solution, joint_for: Callable[[complex], Joint]) -> Solution | None:
    """A better solution, if all pieces lean one way: another stride, or magnetic north beside true north."""
    candidates, pieces, beliefs = best.joint.candidates, best.joint.pieces, best.beliefs.numpy()
    gains, middles = ((beliefs * each).sum(1) for each in (candidates.gain, candidates.middle))
    # Within a piece the floor shows the lean, and from piece to piece the readings do too.
    a, b = pairs(pieces.segment, 2)
    chords = np.r_[pieces.length, pieces.middles[b] - pieces.middles[a]]
    placed = np.r_[gains * pieces.length, middles[b] - middles[a]] / candidates.shared_gain
    held = np.abs(placed - chords) <= 0.5 * np.abs(chords)
    lean = np.log((np.vdot(chords, placed * held) + 1) / (np.vdot(chords, chords * held) + 1)) + SHRINKAGE
    if abs(lean) < LEAST_LEAN:
        return None
    better = joint_for(candidates.shared_gain * np.exp(OVERSHOOT * lean)).settled(best.beliefs, 2 * SWEEPS)
    return better._replace(lineage=best.lineage) if better.score > best.score else None
