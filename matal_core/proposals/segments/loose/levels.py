"""Where every level has pins, short walks are first sorted by level, and each level is then placed alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from matal_core.effort import EFFORTS
from matal_core.inference.evidence import Odometry, Poses, Trail
from matal_core.inference.problem import PinRegion, Problem
from matal_core.inference.result import FitResult
from matal_core.progress import OnProgress, within
from matal_core.proposals.segments.loose.likeness import Likeness
from matal_core.proposals.segments.loose.links import Links
from matal_core.proposals.segments.loose.pieces import Pieces
from matal_core.proposals.segments.loose.pins import pinned_poses
from matal_core.space.state_space import StateSpace

LONGEST = 0.1  # of the whole way; a longer walk may well take the stairs
CLOSEST = 8  # the power of the likeness that ties two walks: signals pass ceilings, but not all of them
IN_TURN = 0.5  # the tie between two walks of which one follows the other
FADING = 0.003  # of a pin's say, at each tie
SURE = 0.5  # of the say; a walk with less may be on another level


def levels_of(problem: Problem, pieces: Pieces, likeness: Likeness, links: Links) -> np.ndarray | None:
    """(segments, levels) shares of the pins' say, spread from walk to walk. None if that will not do."""
    sheet, segment = problem.space.sheet, pieces.segment
    pinned = np.zeros((segment.max() + 1, len(sheet.floors)))
    for _, poses, region in pinned_poses(problem):
        if not np.ptp(level := sheet.level_at(region.data)):
            pinned[segment[pieces.piece[poses]], level[0]] = 1
    short = np.bincount(segment, pieces.length).max() < LONGEST * pieces.length.sum()
    if len(sheet.floors) == 1 or not (short and pinned.any(0).all() and pinned.sum(1).max() == 1):
        return None
    neighbours = likeness.neighbours
    ties = neighbours.in_other(segment) ** CLOSEST
    ties /= ties.sum(1, keepdims=True) + 0.02
    ties[neighbours.lag == 1] += IN_TURN * (links.kind > 0)
    walks = np.repeat(segment, ties.shape[1]), segment[neighbours.piece].ravel()
    ties = sparse.coo_array((ties.ravel().astype(float), walks), (len(pinned),) * 2).toarray()
    ties = ties + ties.T + 1e-6
    say = np.linalg.solve(np.diag((1 + FADING) * ties.sum(1) + 1e3 * pinned.sum(1)) - ties, 1e3 * pinned)
    return say / say.sum(1, keepdims=True)


def level_by_level(
    problem: Problem, say: np.ndarray, solve: Callable[[Problem, OnProgress], FitResult], progress: OnProgress
) -> FitResult:
    """A rival differs from the best placement on one level."""
    odometry, sheet, count = problem.odometry, problem.space.sheet, say.shape[1]
    assert odometry is not None
    whole = FitResult([], np.ones(1), [], {}, final=True)
    options, plausibility, unsure = [], [], say.max(1)[odometry.segment] < SURE
    for level in range(count):
        walks = say.argmax(1) == level
        own, pins = _on_level(problem, level, _only(odometry, walks))
        result = solve(own, within(progress, level / count, (level + 1) / count))
        least = problem.space.size * unsure[walks[odometry.segment]]
        shift = sheet.shifts[level] - own.space.sheet.shifts[0]
        options.append(
            [replace(p, position=p.position + shift, radius=p.radius.clip(least)) for p in result.placements]
        )
        plausibility += [(level, number, value) for number, value in enumerate(result.plausibility) if number]
        name = sheet.plan.levels[level].name
        whole.findings.extend(replace(each, reason=f'On "{name}": {each.reason}') for each in result.findings)
        whole.scores.update({f"{key} on {name}": value for key, value in result.scores.items()})
        whole.suspect_pins.extend(pins[number] for number in result.suspect_pins)
    for changed, number, _ in [(0, 0, 1), *plausibility]:
        parts = [own[number * (level == changed)] for level, own in enumerate(options)]
        rows = np.concatenate([part.rows for part in parts])
        whole.placements.append(Poses.joined(parts, rows)[np.argsort(rows)])
    return replace(whole, plausibility=np.array([1, *(value for *_, value in plausibility)]))


def _on_level(problem: Problem, level: int, odometry: Odometry) -> tuple[Problem, list[int]]:
    """The problem on a plan of that level alone, and the numbers of the pins that it keeps."""
    space = problem.space
    plan = space.plan.on_level(space.plan.levels[level].name)
    own = StateSpace.of(plan, EFFORTS[problem.settings.effort].cells, space.device)
    shift = own.sheet.shifts[0] - space.sheet.shifts[level]
    regions = (pin.region[space.sheet.level_at(pin.region) == level] + shift for pin in problem.pins)
    pins = {n: PinRegion(problem.pins[n].rows, region) for n, region in enumerate(regions) if len(region)}
    return replace(problem, odometry=odometry, pins=tuple(pins.values()), space=own), list(pins)


def _only(odometry: Odometry, segments: np.ndarray) -> Odometry:
    """The segments that are marked True."""
    names, trail = (
        ("rows", "segment", "position", "heading", "noise", "turn_noise", "compass_noise"),
        odometry.trail,
    )
    arrays = {name: array for name in names if (array := getattr(odometry, name)) is not None}
    kept = {name: array[segments[odometry.segment]] for name, array in arrays.items()}
    trail = trail and Trail(
        *(array[segments[trail.segment]] for array in (trail.t, trail.segment, trail.position))
    )
    return replace(odometry, trail=trail, **kept)
