"""The search on coarse cells: match every layout to the plan, then refine and evolve the matches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from matal_core.embedding.layouts import PASSAGE, Layout
from matal_core.embedding.steps import Steps
from matal_core.inference.em import Refiner
from matal_core.inference.hypotheses import RIVAL, VARIANT, Hypotheses, distinct, separation, step_length
from matal_core.inference.problem import PinRegion
from matal_core.parallel import in_parallel
from matal_core.progress import OnProgress, Progress, within
from matal_core.proposals.transport import exact
from matal_core.proposals.transport.discretisation import Discretisation
from matal_core.proposals.transport.evolution import Refine, evolve
from matal_core.proposals.transport.matching import EXACT, LOCAL, PINNED, WHOLE, Matches, MatchSettings

STARTS, PINNED_STARTS = 6, 4  # at first; then as many again, until the layouts agree


@dataclass(frozen=True)
class Pool:
    """What a search found.

    Attributes:
        accounts: Which of each stream's explanations scored the hypotheses; None if matching alone did.
        step: The length of a step in metres.
        votes: (layouts, steps, 2) each layout's own best match.
        distortion: The least of any match, if matching alone scored them.
    """

    hypotheses: Hypotheses
    accounts: list[int] | None
    step: float
    votes: torch.Tensor
    distortion: float = 0.0


def search(given: Discretisation, progress: OnProgress) -> Pool:
    steps, effort, rng = given.coarse_steps(), given.effort, given.problem.rng(1)
    ways = [(layout, settings) for layout in given.layouts for settings in (WHOLE, LOCAL)]
    progress(Progress("Matching the plan", 0))
    found = _matched(given, ways, (), min(STARTS, effort.starts), effort.kept, rng)
    tried = STARTS
    while (
        not (agreed := _agreement(found[::2], given.coarse.size) >= effort.agreement)
        and tried < effort.starts
    ):
        more = _matched(given, ways, (), min(tried, effort.starts - tried), effort.kept, rng)
        joined = map(Matches.joined, zip(found, more, strict=True))
        found, tried = [matches.best(given.coarse.size, effort.kept) for matches in joined], 2 * tried
    if exact.suits(given.laid_out, float(found[2 * PASSAGE].distortion.min())):
        return _search_exactly(given, rng, within(progress, 0.2, 1))
    votes = given.laid_out.spread(torch.stack([matches.positions[0] for matches in found[::2]]), steps)
    candidates = given.laid_out.carry(torch.cat([matches.positions for matches in found]), steps)
    step = given.known_step(steps) or float(step_length(votes, steps).quantile(0.25))
    accounts = _best_accounts(given, steps, step, votes)
    refiner = given.refiner(steps, given.coarse, step, accounts)
    candidates = candidates[distinct(candidates, np.zeros(len(candidates)), VARIANT * given.coarse.size, 99)]
    if odometry := refiner.factors.odometry:
        candidates = torch.cat([candidates, odometry.laid_over(votes)])
    hypotheses = evolve(
        candidates,
        _by_models(refiner),
        given,
        effort.patience,
        effort.offspring,
        rng,
        within(progress, 0.4, 1),
        agreed=agreed,
    )
    return Pool(hypotheses, accounts, step, votes)


def obey_pins(given: Discretisation, pool: Pool, steps: Steps, progress: OnProgress) -> Pool:
    """Match again with the pins as a cost, and let those matches compete with the pool's best."""
    pins, rng, apart = given.problem.pins, given.problem.rng(2), VARIANT * given.coarse.size
    earlier = pool.hypotheses[pool.hypotheses.distinct(apart, 5)].positions
    if pool.accounts:
        ways = [(layout, settings) for layout in given.layouts for settings in (WHOLE, PINNED)]
        refiner = given.refiner(steps, given.coarse, pool.step, pool.accounts, pins)
        refine, earlier = _by_models(refiner), given.coarse_steps().carry(earlier, steps)
    else:
        ways, refine = [(given.layouts[PASSAGE], EXACT)] * 3, by_matching(given, pins)
    found = _matched(given, ways, pins, PINNED_STARTS, 1, rng)
    votes = given.laid_out.spread(torch.cat([matches.positions for matches in found]), steps)
    candidates = torch.cat([earlier, votes])
    candidates = candidates[distinct(candidates, np.zeros(len(candidates)), apart, len(candidates))]
    if pool.accounts and refiner.factors.pins.is_point.sum() > 2:
        # Many pins train a map by themselves.
        candidates = torch.cat([candidates, refiner.refine(refiner.factors.pins.alone()[None], 3).positions])
    hypotheses = evolve(
        candidates, refine, given, 0, given.effort.offspring // 3, rng, progress, "Fitting the pins"
    )
    return replace(pool, hypotheses=hypotheses, votes=votes[::2])


def by_matching(given: Discretisation, pins: Sequence[PinRegion] = (), fine: bool = False) -> Refine:
    matcher, steps = given.matcher(given.layouts[PASSAGE], EXACT, fine=fine), given.laid_out
    return partial(
        exact.rematch, matcher=matcher, steps=steps, pins=given.pin_factor(pins, steps, matcher.space)
    )


def _agreement(found: list[Matches], size: float) -> float:
    """The largest share of the layouts whose best matches lie alike."""
    firsts = torch.stack([matches.positions[0] for matches in found])
    return float((separation(firsts[:, None], firsts) < RIVAL * size).mean(1).max())


def _by_models(refiner: Refiner) -> Refine:
    return partial(refiner.refine, rounds=5, loosened=1.5)


def _matched(
    given: Discretisation,
    ways: list[tuple[Layout, MatchSettings]],
    pins: Sequence[PinRegion],
    starts: int,
    kept: int,
    rng: np.random.Generator,
) -> list[Matches]:
    """The best matches of each layout, with a position for each of the steps that are laid out."""
    tasks = zip([given.matcher(*way, pins) for way in ways], rng.spawn(len(ways)), strict=True)
    found = in_parallel(lambda task: task[0].search(starts, kept, task[1]), tasks)
    return [
        matches._replace(positions=matches.positions[:, given.coarse.indices(layout.owner)])
        for matches, (layout, _) in zip(found, ways, strict=True)
    ]


def _search_exactly(given: Discretisation, rng: np.random.Generator, progress: OnProgress) -> Pool:
    """As `search`, by the layout by passage alone."""
    effort = given.effort
    (found,) = _matched(
        given, [(given.layouts[PASSAGE], EXACT)], (), 5 * max(effort.starts, 16), 4 * effort.kept, rng
    )
    hypotheses = evolve(
        found.positions, by_matching(given), given, 2 * effort.patience, effort.offspring, rng, progress
    )
    return Pool(hypotheses, None, 0.0, found.positions[:1], float(found.distortion.min()))


def _best_accounts(given: Discretisation, steps: Steps, step: float, candidates: torch.Tensor) -> list[int]:
    """For each stream in turn, the explanation under which some candidate scores best."""
    accounts = [0] * len(given.explanations)
    for stream, rivals in enumerate(given.explanations):
        scores = []
        for accounts[stream], rival in enumerate(rivals if rivals[1:] else ()):
            # A law leaves its map little freedom, so that one may be sharp.
            refiner = given.refiner(steps, given.coarse, step, accounts, sharp=rival.bonus > 0)
            scores.append(refiner.refine(candidates, 3).scores.max() + rival.bonus)
        accounts[stream] = int(np.argmax(scores or [0]))
    return accounts
