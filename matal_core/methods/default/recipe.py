"""The default method, stage by stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from matal_core.embedding.layouts import CONSENSUS, PASSAGE, Layout
from matal_core.embedding.steps import Steps
from matal_core.methods.default import exact
from matal_core.methods.default.floor import Floor, ampleness, distinct, step_length
from matal_core.methods.default.matching import EXACT, LOCAL, WHOLE, Manner, Matches
from matal_core.methods.default.materials import Materials
from matal_core.methods.default.polishing import VARIANT, finalists, settle, with_twins
from matal_core.methods.default.refinement import Field, Placements, Refiner
from matal_core.methods.default.search import RIVAL, Pool, Refine, choose_field, evolve
from matal_core.methods.default.straightening import straighten
from matal_core.methods.problem import Anchor
from matal_core.methods.survey.mapping import Survey
from matal_core.plan import Symmetry
from matal_core.progress import OnProgress, Progress, within

MANNERS = (WHOLE, LOCAL)
PINNED_STARTS = 4


@dataclass(frozen=True)
class Solution:
    """The method's result.

    Attributes:
        rivals: The polished placements of `steps` on `floor`, the best first.
        pool: All that the search kept, of the steps `searched`.
        layout: The consensus layout, of the steps `laid_out`.
        suspects: The numbers of the pins that were set aside.
        symmetries: The plan's turns and mirror images that were tried.
        twins: Those of them that nothing known can tell from the best placement.
        direct: Whether the frames were compared with the plan's walls outright.
        charted: Whether the placements follow a chart from dead reckoning.
        survey: The map of a lidar's scans, with a pose for each rival. There is then no layout.
    """

    rivals: Placements
    steps: Steps
    floor: Floor
    pool: Pool
    searched: Steps
    layout: Layout | None
    laid_out: Steps
    suspects: list[int]
    symmetries: list[Symmetry]
    twins: list[Symmetry]
    direct: bool
    charted: bool = False
    survey: Survey | None = None


def solve(given: Materials, progress: OnProgress) -> Solution:
    """Lay a recording on a plan.

    The search runs without pins first and is cached. A refit after a new pin repeats only the rest, and
    gives the same result as a first fit with that pin.
    """
    progress(Progress("Learning the layout", 0))
    pool = given.plan_cache.get("search", lambda: search(given, within(progress, 0.1, 0.75)))
    anchors, suspects, size = given.problem.anchors, [], given.coarse.grid.size
    searched = given.coarse_steps(anchors) if pool.field else given.laid_out
    if anchors:
        pool = obey_pins(given, pool, searched, within(progress, 0.75, 0.85))
        suspects = given.pinning(anchors, searched, given.coarse).suspects(pool.placements.positions[0])
    if pool.field:
        trusted = [anchor for number, anchor in enumerate(anchors) if number not in suspects]
        steps = given.fine_steps(trusted)
        refiner = given.refiner(steps, given.fine, pool.step * steps.seconds / searched.seconds, trusted)
        chosen = finalists(pool, size, given.effort.finalists)
        chosen = replace(chosen, positions=searched.carry(chosen.positions, steps))
        rivals = polish(
            chosen, refiner, pool.field.sharper(), given.effort.straightening, within(progress, 0.85, 1)
        )
    else:
        steps, found = searched, pool.placements
        rivals = found[distinct(found.positions, found.scores, RIVAL * size, given.effort.finalists)]
        rivals = replace(rivals, positions=_by_matching(given, fine=True)(rivals.positions).positions)
    twins = given.twins
    return Solution(
        rivals=with_twins(rivals, twins),
        steps=steps,
        floor=given.fine,
        pool=replace(pool, placements=with_twins(pool.placements, twins)),
        searched=searched,
        layout=given.layouts[CONSENSUS],
        laid_out=given.laid_out,
        suspects=suspects,
        symmetries=given.symmetries,
        twins=twins,
        direct=given.scans is not None,
        charted=pool.field is not None and given.chart is not None,
    )


def search(given: Materials, progress: OnProgress) -> Pool:
    """Match every layout to the plan, then refine and evolve the matches."""
    steps, effort, rng = given.coarse_steps(), given.effort, given.rng(1)
    found: dict[Manner, list[Matches]] = {manner: [] for manner in MANNERS}
    for number, layout in enumerate(given.layouts):
        for manner in MANNERS:
            matches = given.matcher(layout, manner).search(effort.starts, effort.kept, rng)
            found[manner].append(
                replace(matches, positions=given.laid_out.carry(matches.positions[:, layout.owner], steps))
            )
        distortion = min(float(matches.distortion.min()) for matches in found[WHOLE])
        progress(Progress("Matching the plan", 0.25 * number / len(given.layouts), distortion))
        if number == PASSAGE and exact.suits(given.laid_out, float(found[WHOLE][-1].distortion.min())):
            return search_exactly(given, rng, within(progress, 0.1, 1))
    votes = np.array([matches.positions[0] for matches in found[WHOLE]])
    candidates = np.concatenate(
        [matches.positions for pair in zip(*found.values(), strict=True) for matches in pair]
    )
    step = given.known_step(steps) or float(np.quantile(step_length(votes, steps), 0.25))
    if given.scans is not None:
        votes = given.refiner(steps, given.coarse, step).follow_clues()
        candidates, step = (
            np.r_[votes, candidates],
            given.known_step(steps) or float(step_length(votes[0], steps)),
        )
    refiner = given.refiner(steps, given.coarse, step)
    if chart := refiner.clues.chart:
        candidates = np.r_[candidates, chart.laid_over(votes)]
    field = choose_field(refiner, votes, step)
    placements = evolve(
        candidates,
        _by_field(refiner, field),
        given,
        effort.patience,
        effort.brood,
        rng,
        within(progress, 0.4, 1),
    )
    return Pool(placements, field, step, votes, distortion)


def search_exactly(given: Materials, rng: np.random.Generator, progress: OnProgress) -> Pool:
    """As `search`, by the layout by passage alone."""
    effort, layout = given.effort, given.layouts[PASSAGE]
    matches = given.matcher(layout, EXACT).search(5 * effort.starts, 4 * effort.kept, rng)
    candidates = matches.positions[:, layout.owner]
    placements = evolve(
        candidates, _by_matching(given), given, 2 * effort.patience, effort.brood, rng, progress
    )
    return Pool(placements, None, 0.0, candidates[:1], float(matches.distortion.min()))


def obey_pins(given: Materials, pool: Pool, steps: Steps, progress: OnProgress) -> Pool:
    """Match again with the pins as a cost, and let those matches compete with the pool's best."""
    anchors, rng, earlier = given.problem.anchors, given.rng(2), pool.placements.positions
    apart = VARIANT * given.coarse.grid.size
    earlier = earlier[distinct(earlier, pool.placements.scores, apart, 5)]
    if pool.field:
        ways = [(layout, manner) for layout in given.layouts for manner in MANNERS]
        refine = _by_field(given.refiner(steps, given.coarse, pool.step, anchors), pool.field)
        earlier = given.coarse_steps().carry(earlier, steps)
    else:
        ways, refine = [(given.layouts[PASSAGE], EXACT)] * 3, _by_matching(given, anchors)
    found = [
        given.matcher(layout, manner, anchors).search(PINNED_STARTS, 1, rng).positions[0, layout.owner]
        for layout, manner in ways
    ]
    votes = given.laid_out.carry(np.array(found), steps)
    candidates = np.r_[earlier, votes]
    candidates = candidates[distinct(candidates, np.zeros(len(candidates)), apart, len(candidates))]
    placements = evolve(
        candidates, refine, given, 0, given.effort.brood // 3, rng, progress, "Fitting the pins"
    )
    return replace(pool, placements=placements, votes=votes[::2])


def polish(
    chosen: Placements, refiner: Refiner, field: Field, rounds: int, progress: OnProgress
) -> Placements:
    """The rivals among the finalists, the best first and polished twice."""

    def straightened(positions: np.ndarray, progress: OnProgress) -> tuple[np.ndarray, np.ndarray]:
        # Scans are matched to the walls themselves, which leaves no stretch to remove.
        if refiner.clues.direct is not None:
            return positions, np.zeros(len(positions))
        return straighten(positions, refiner.steps, refiner.floor, refiner.clues, rounds, progress)

    progress(Progress("Polishing", 0))
    positions, chart = refiner.refine(chosen.positions, field, 2).positions, refiner.clues.chart
    if chart:
        # A chart is truer in its detail than any map, so it stands in for the best's last variant, unrefined.
        positions[-1:] = chart.laid_over(positions[:1])
    positions, unsteadiness = straightened(positions, within(progress, 0, 0.7))
    size = refiner.floor.grid.size
    rivals = settle(
        replace(chosen, positions=positions), unsteadiness, size, ampleness(positions[0], refiner.steps, size)
    )
    best = rivals.positions[:1] if chart else refiner.refine(rivals.positions[:1], field, 2).positions
    rivals.positions[:1] = straightened(best, within(progress, 0.7, 1))[0]
    return rivals


def _by_field(refiner: Refiner, field: Field) -> Refine:
    return partial(refiner.refine, field=field, rounds=5, loosened=1.5)


def _by_matching(given: Materials, anchors: Sequence[Anchor] = (), fine: bool = False) -> Refine:
    matcher, steps = given.matcher(given.layouts[PASSAGE], EXACT, fine=fine), given.laid_out
    return partial(
        exact.rematch, matcher=matcher, steps=steps, pinning=given.pinning(anchors, steps, matcher.floor)
    )
