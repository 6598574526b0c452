"""A tall building, one level at a time. Pins on every level say which rows belong to which."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu

from matal_core.effort import EFFORTS
from matal_core.embedding.steps import take_steps
from matal_core.evaluation.rivalry import Rivalry, anywhere
from matal_core.inference.evidence import Poses
from matal_core.inference.problem import PinRegion, Problem
from matal_core.inference.result import Finding, FitResult
from matal_core.progress import OnProgress, Progress, within
from matal_core.proposals.transport.discretisation import FULL_LEVELS
from matal_core.proposals.transport.solve import solve
from matal_core.sequences import pairs, starts
from matal_core.space.state_space import StateSpace

STEPS_A_LEVEL, NEIGHBOURS = 800, 8
FEWEST_ROWS = 60  # on each level


def solve_by_level(problem: Problem, progress: OnProgress) -> FitResult | None:
    """None if one search can take the whole building, or if some level has no pin or was hardly walked."""
    sheet = problem.space.sheet
    pinned = np.array([sheet.level_at(pin.region[0]) for pin in problem.pins], int)
    if len(sheet.floors) <= FULL_LEVELS or problem.odometry or len(set(pinned)) < len(sheet.floors):
        return None
    progress(Progress("Telling the levels apart", 0))
    level = _levels_of_rows(problem, pinned)
    if np.bincount(level[problem.primary.measured], minlength=len(sheet.floors)).min() < FEWEST_ROWS:
        return None
    parts, findings, scores, suspects = [], [], [], []
    for number, name in enumerate(each.name for each in sheet.plan.levels):
        rows, pins = np.flatnonzero(level == number), np.flatnonzero(pinned == number)
        own = _on_level(problem, name, rows, [problem.pins[pin] for pin in pins])
        result = solve(own, within(progress, number / len(sheet.floors), (number + 1) / len(sheet.floors)))
        poses, doubts = _judged(result, own.space)
        position = sheet.from_plan(own.space.sheet.to_plan(poses.position), number)
        parts.append(replace(poses, rows=rows[poses.rows], position=position))
        # The radii already say which level is in doubt, so the others need not be widened.
        findings += [Finding("ambiguous", f'On "{name}": {d.reason}', d.next_step, True) for d in doubts[:1]]
        scores.append(result.scores)
        suspects += pins[result.suspect_pins].tolist()
    rows = np.concatenate([part.rows for part in parts])
    typical = {key: float(np.median([each[key] for each in scores])) for key in scores[0]}
    return FitResult([Poses.joined(parts, rows)[np.argsort(rows)]], np.ones(1), findings, typical, suspects)


def _levels_of_rows(problem: Problem, pinned: np.ndarray) -> np.ndarray:
    """The level of the pin that a random walk over like and consecutive steps most likely meets first."""
    steps, count = take_steps(list(problem.readings.values())), pinned.max() + 1
    steps = steps.merged(np.arange(len(steps)) // (size := 1 + len(steps) // (STEPS_A_LEVEL * count)), size)
    values, shape = torch.from_numpy(steps.values), (len(steps),) * 2
    near = [torch.cdist(part, values).topk(NEIGHBOURS, largest=False)[1] for part in values.split(1024)]
    links = np.c_[
        np.array(pairs(steps.seq, 1)), [np.arange(len(steps)).repeat(NEIGHBOURS), torch.cat(near).ravel()]
    ]
    graph = sparse.csr_array((np.ones(links.shape[1]), links), shape)
    step = (np.searchsorted(steps.first, np.arange(len(problem.primary)), side="right") - 1).clip(0)
    votes = np.zeros((len(steps), count))
    for pin, level in zip(problem.pins, pinned, strict=True):
        np.add.at(votes[:, level], step[pin.rows], 1 / len(pin.rows))
    votes /= votes.sum(0)
    system = laplacian(graph + graph.T) + sparse.diags_array(100 * votes.sum(1) + 1e-9)
    return splu(sparse.csc_array(system)).solve(votes).argmax(1)[step]


def _on_level(problem: Problem, name: str | None, rows: np.ndarray, pins: list[PinRegion]) -> Problem:
    whole, effort = problem.space, EFFORTS[problem.settings.effort]
    space = StateSpace.of(whole.plan.on_level(name), effort.cells, whole.device)
    seq = np.cumsum(starts(problem.primary.seq[rows]) | starts(rows - np.arange(len(rows))))
    regions = {id(pin.region): space.sheet.from_plan(whole.sheet.to_plan(pin.region)) for pin in pins}
    return replace(
        problem,
        readings={stream: replace(each[rows], seq=seq) for stream, each in problem.readings.items()},
        pins=tuple(
            PinRegion(np.flatnonzero(np.isin(rows, pin.rows)), regions[id(pin.region)]) for pin in pins
        ),
        space=space,
        cache=problem.cache.under(name, rows[starts(seq)].tolist(), np.bincount(seq).tolist()),
        heights=None,
    )


def _judged(result: FitResult, space: StateSpace) -> tuple[Poses, list[Finding]]:
    """A level's best placement, with a radius that covers its doubts, and those."""
    best, rivalry = result.placements[0], Rivalry(result, space)
    radius = np.hypot(best.radius, rivalry.disagreement)
    if any(not finding.rivalry for finding in result.findings):
        radius = np.maximum(radius, anywhere(best, space))
    rivalled = [Finding("ambiguous", rivalry.in_words())] if rivalry.rivals else []
    return replace(best, radius=radius), result.findings + rivalled
