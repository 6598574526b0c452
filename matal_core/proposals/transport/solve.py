"""The solver by transport, stage by stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from matal_core.embedding.layouts import CONSENSUS
from matal_core.embedding.steps import Steps
from matal_core.inference.em import Refiner
from matal_core.inference.hypotheses import RIVAL, Hypotheses
from matal_core.inference.pin_factor import PinFactor
from matal_core.inference.problem import PinRegion, Problem, without
from matal_core.inference.result import FitResult
from matal_core.progress import OnProgress, Progress, within
from matal_core.proposals.transport.checks import check
from matal_core.proposals.transport.discretisation import Discretisation
from matal_core.proposals.transport.polishing import finalists, finish, polish
from matal_core.proposals.transport.rivals import Solution, placements_of
from matal_core.proposals.transport.search import Pool, by_matching, obey_pins, search

CONFIRMED = 0.12  # of the floor's size: a pin that is missed by less calls for no new search


def solve(problem: Problem, progress: OnProgress) -> FitResult:
    """Lay a recording on a plan by the likeness of its readings.

    All that needs no pins runs first and is cached. A refit after a new pin repeats only the rest, and
    gives the same result as a first fit with that pin.
    """
    progress(Progress("Learning the layout", 0))
    given = Discretisation(problem)
    pool = problem.cache.get(
        "search", lambda: search(given, within(progress, 0.1, 0.75)), given.coarse.device
    )
    solve_from = _polished if pool.accounts else _matched_finely
    solution = solve_from(given, pool, within(progress, 0.75, 1))
    placements, plausibility = placements_of(solution)
    findings, scores = check(solution)
    steps, rows = solution.steps, placements[0].rows
    owner = given.laid_out.most_like(steps, np.arange(len(steps)))[steps.holding(rows)]
    picture = given.layouts[CONSENSUS].picture(owner, problem.primary.seq[rows])
    return FitResult(placements, plausibility, findings, scores, solution.suspects, embedding=picture)


def _polished(given: Discretisation, pool: Pool, progress: OnProgress) -> Solution:
    """The pool's best on the fine cells, under the pins."""
    pins, searched = given.problem.pins, given.coarse_steps()
    suspects: list[int] = []
    rivals = _confirmed(given, pool, within(progress, 0, 0.3))
    if rivals:
        costs = given.pin_factor(pins, searched, given.coarse).cost(pool.hypotheses.positions)
        pool = replace(pool, hypotheses=pool.hypotheses.charged(costs))
    else:
        searched = given.coarse_steps(pins)
        pool, suspects = _pinned(given, pool, searched, within(progress, 0.3, 0.6))
    refiner = _sharp(given, pool, without(pins, suspects))
    if rivals:
        rivals = replace(rivals, positions=given.laid_out.spread(rivals.positions, refiner.steps))
    else:
        rivals = _shortlist(given, pool, searched, refiner, within(progress, 0.6, 0.8))
    rivals, distortion = finish(rivals, refiner, given, within(progress, 0.8, 1))
    blur = refiner.blur(rivals.positions[0]).cpu().numpy()
    return Solution(given, rivals, refiner.steps, pool, searched, suspects, blur, distortion)


def _confirmed(given: Discretisation, pool: Pool, progress: OnProgress) -> Hypotheses | None:
    """The finalists of the search without pins, ranked anew, if the first of them keeps every pin."""
    pins, searched, size = given.problem.pins, given.coarse_steps(), given.fine.size

    def worst_misses(found: Hypotheses, factor: PinFactor) -> torch.Tensor:
        return F.pad(factor.misses(found.positions), (0, 1)).amax(1) / size

    if worst_misses(pool.hypotheses, given.pin_factor(pins, searched, given.coarse)).min() > RIVAL:
        return None
    rivals = given.problem.cache.get(
        "finalists",
        lambda: _shortlist(given, pool, searched, _sharp(given, pool, ()), progress),
        given.fine.device,
    )
    factor = given.pin_factor(pins, given.laid_out, given.fine)
    rivals = rivals.charged(factor.cost(rivals.positions))
    return rivals if worst_misses(rivals, factor)[0] < CONFIRMED else None


def _sharp(given: Discretisation, pool: Pool, pins: Sequence[PinRegion]) -> Refiner:
    steps = given.fine_steps(pins)
    step = pool.step * steps.seconds / given.coarse_steps().seconds
    return given.refiner(steps, given.fine, step, pool.accounts or [], pins, sharp=True)


def _shortlist(
    given: Discretisation, pool: Pool, searched: Steps, refiner: Refiner, progress: OnProgress
) -> Hypotheses:
    chosen = finalists(pool, given.coarse.size, given.effort.finalists)
    chosen = replace(chosen, positions=searched.carry(chosen.positions, refiner.steps))
    return polish(chosen, refiner, given.effort.straightening, progress)


def _matched_finely(given: Discretisation, pool: Pool, progress: OnProgress) -> Solution:
    """As `_polished`, for a search by matching alone."""
    steps = given.laid_out
    pool, suspects = _pinned(given, pool, steps, progress) if given.problem.pins else (pool, [])
    rivals = pool.hypotheses[pool.hypotheses.distinct(RIVAL * given.coarse.size, given.effort.finalists)]
    rivals = replace(rivals, positions=by_matching(given, fine=True)(rivals.positions).positions)
    return Solution(given, rivals, steps, pool, steps, suspects, np.zeros(len(steps)), pool.distortion)


def _pinned(given: Discretisation, pool: Pool, steps: Steps, progress: OnProgress) -> tuple[Pool, list[int]]:
    """A new search under the pins, and the numbers of those that even its best placement breaks."""
    pool = obey_pins(given, pool, steps, progress)
    factor = given.pin_factor(given.problem.pins, steps, given.coarse)
    return pool, factor.suspects(pool.hypotheses.positions[0])
