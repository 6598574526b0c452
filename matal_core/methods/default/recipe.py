"""The default method, stage by stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from matal_core.cache import Cache
from matal_core.embedding.layouts import Layout, make_layouts
from matal_core.embedding.steps import Steps, take_steps
from matal_core.methods.default import exact
from matal_core.methods.default.effort import EFFORTS
from matal_core.methods.default.floor import Floor, distinct, step_length
from matal_core.methods.default.matching import EXACT, LOCAL, WHOLE, Manner, Matcher
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.polishing import VARIANT, finalists, settle, with_twins
from matal_core.methods.default.radio import PathLoss
from matal_core.methods.default.refinement import Clues, Placements, Refiner
from matal_core.methods.default.scans import pooled, scan_likelihood
from matal_core.methods.default.search import RIVAL, Pool, choose_field, evolve, report
from matal_core.methods.default.straightening import straighten
from matal_core.methods.problem import Anchor, Problem
from matal_core.plan import Symmetry, plan_symmetries
from matal_core.plan.grid import Grid
from matal_core.progress import OnProgress, Progress, ignore, within
from matal_core.sensors.front_end import FrontEnd, as_readings
from matal_core.sensors.lidar import Lidar

COARSE_CELLS = 150
EXACT_CELLS = 220
LEAST_SYMMETRY = 0.6  # the share of the floor that a turn or mirror image must keep, to be tried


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
    """

    rivals: Placements
    steps: Steps
    floor: Floor
    pool: Pool
    searched: Steps
    layout: Layout
    laid_out: Steps
    suspects: list[int]
    symmetries: list[Symmetry]
    twins: list[Symmetry]
    direct: bool


class DefaultMethod:
    """Lays a recording on a plan.

    The search runs without pins first and is cached. A refit after a new pin repeats only the rest, and
    gives the same result as a first fit with that pin.
    """

    def __init__(self, problem: Problem, front: FrontEnd, cache: Cache) -> None:
        settings = problem.settings
        self.problem, self.front, self.effort = problem, front, EFFORTS[settings.effort]
        self.cache = cache.under(settings.effort, settings.seed)
        self.plan_cache = self.cache.under(problem.plan.to_geojson(), settings.speed, problem.device.type)
        self.all_steps = cache.get("steps", lambda: take_steps(problem.features))
        self.laid_out = self._fine_steps(())
        self.coarse = self._floor(Grid.over(problem.raster, COARSE_CELLS))
        self.fine = self._floor(Grid.over(problem.raster, self.effort.cells))

    def solve(self, progress: OnProgress) -> Solution:
        progress(Progress("Learning the layout", 0))
        pool = self.plan_cache.get("search", lambda: self._search(within(progress, 0.1, 0.75)))
        anchors, suspects = self.problem.anchors, []
        searched = self._coarse_steps(anchors) if pool.field else self.laid_out
        if anchors:
            progress(report(pool.placements, 0.75, "Fitting the pins"))
            pool = self._obey_pins(pool, searched)
            suspects = self._pinning(anchors, searched, self.coarse).suspects(pool.placements.positions[0])
        progress(report(pool.placements, 0.85, "Polishing"))
        trusted = [anchor for number, anchor in enumerate(anchors) if number not in suspects]
        steps = self._fine_steps(trusted) if pool.field else self.laid_out
        rivals = self._polish(pool, searched, steps, trusted)
        twins = [] if anchors else list(filter(self.coarse.indistinguishable, self._symmetries))
        rivals, pool = with_twins(rivals, twins), replace(pool, placements=with_twins(pool.placements, twins))
        return Solution(
            rivals,
            steps,
            self.fine,
            pool,
            searched,
            self._layouts[0],
            self.laid_out,
            suspects,
            self._symmetries,
            twins,
            self._scans is not None,
        )

    def _search(self, progress: OnProgress) -> Pool:
        """Match every layout to the plan, then refine and evolve the matches."""
        steps, effort, rng = self._coarse_steps(()), self.effort, self._rng(1)
        found, distortions = [], []
        for done, layout in enumerate(self._layouts):
            progress(Progress("Matching the plan", 0.25 * done / len(self._layouts)))
            for manner in (WHOLE, LOCAL):
                matches = self._matcher(layout, manner).search(effort.starts, effort.kept, rng)
                found.append(self.laid_out.carry(matches.positions[:, layout.owner], steps))
                distortions.append(float(matches.distortion.min()))
            if done == 1 and exact.suits(self.laid_out, distortions[-2]):
                return self._search_exactly(rng, within(progress, 0.1, 1))
        votes, candidates = np.array([placed[0] for placed in found[::2]]), np.concatenate(found)
        step = self._known_step(steps) or float(np.quantile(step_length(votes, steps), 0.25))
        refiner = self._refiner(steps, self.coarse, (), step)
        if refiner.clues.direct is not None:
            votes = refiner.follow_clues()
            candidates = np.r_[votes, candidates]
            step = self._known_step(steps) or float(step_length(votes[0], steps))
            refiner = self._refiner(steps, self.coarse, (), step)
        field = choose_field(refiner, votes, step)
        placements = self._evolve(
            candidates,
            lambda p: refiner.refine(p, field, 5, 1.5),
            effort.generations,
            rng,
            within(progress, 0.4, 1),
        )
        return Pool(placements, field, step, votes, min(distortions[::2]))

    def _search_exactly(self, rng: np.random.Generator, progress: OnProgress) -> Pool:
        matcher = self._matcher(self._layouts[1], EXACT)
        matches = matcher.search(5 * self.effort.starts, 4 * self.effort.kept, rng)
        candidates = matches.positions[:, matcher.layout.owner]
        placements = self._evolve(
            candidates, self._rematcher(()), 1 + self.effort.generations // 4, rng, progress
        )
        return Pool(placements, None, 0.0, candidates[:1], float(matches.distortion.min()))

    def _obey_pins(self, pool: Pool, steps: Steps) -> Pool:
        """Match again with the pins as a cost, and let those matches compete with the pool's best."""
        anchors, rng, field = self.problem.anchors, self._rng(2), pool.field
        earlier = pool.placements.positions
        earlier = earlier[distinct(earlier, pool.placements.scores, VARIANT * self.coarse.grid.size, 6)]
        if field:
            refiner = self._refiner(steps, self.coarse, anchors, pool.step)
            ways = [(layout, manner) for layout in self._layouts for manner in (WHOLE, LOCAL)]
            earlier = self._coarse_steps(()).carry(earlier, steps)
            refine = lambda positions: refiner.refine(positions, field, 5, 1.5)  # noqa: E731
        else:
            ways, refine = [(self._layouts[1], EXACT)] * 3, self._rematcher(anchors)
        found = [
            self.laid_out.carry(
                self._matcher(layout, manner, anchors).search(6, 1, rng).positions[:, layout.owner], steps
            )
            for layout, manner in ways
        ]
        placements = self._evolve(
            np.concatenate([earlier, *found]), refine, 1, rng, ignore, self.effort.brood // 2
        )
        return replace(pool, placements=placements, votes=np.concatenate(found[::2]))

    def _polish(self, pool: Pool, searched: Steps, steps: Steps, anchors: Sequence[Anchor]) -> Placements:
        """The rivals on the fine floor, with the scores of the search."""
        size, most = self.coarse.grid.size, self.effort.finalists
        if not pool.field:
            return pool.placements[
                distinct(pool.placements.positions, pool.placements.scores, RIVAL * size, most)
            ]
        refiner = self._refiner(steps, self.fine, anchors, pool.step * steps.seconds / searched.seconds)
        field, speed, rounds = pool.field.sharper(), self.problem.settings.speed, self.effort.straightening

        def polished(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            positions = refiner.refine(positions, field, 2).positions
            # Scans are matched to the walls themselves, which leaves no stretch to remove.
            if refiner.clues.direct is not None:
                return positions, np.zeros(len(positions))
            return straighten(positions, steps, self.fine, refiner.clues.pinning, speed, rounds)

        chosen = finalists(pool, size, most)
        positions, unsteadiness = polished(searched.carry(chosen.positions, steps))
        rivals = settle(replace(chosen, positions=positions), unsteadiness, size)
        rivals.positions[:1] = polished(rivals.positions[:1])[0]
        return rivals

    def _evolve(
        self,
        candidates: np.ndarray,
        refine: Callable[[np.ndarray], Placements],
        generations: int,
        rng: np.random.Generator,
        progress: OnProgress,
        brood: int = 0,
    ) -> Placements:
        return evolve(
            candidates,
            refine,
            self.coarse.grid,
            self._symmetries,
            generations,
            brood or self.effort.brood,
            rng,
            progress,
        )

    def _matcher(self, layout: Layout, manner: Manner, anchors: Sequence[Anchor] = ()) -> Matcher:
        floor = self._midway if manner.midway else self.coarse
        pinning = self._pinning(anchors, self.laid_out, floor) if anchors else None
        return Matcher(layout, floor, manner, self._known_step(self.laid_out), pinning)

    def _rematcher(self, anchors: Sequence[Anchor]) -> Callable[[np.ndarray], Placements]:
        matcher, pinning = (
            self._matcher(self._layouts[1], EXACT),
            self._pinning(anchors, self.laid_out, self._midway),
        )
        return lambda positions: exact.rematch(positions, matcher, self.laid_out, pinning)

    def _refiner(self, steps: Steps, floor: Floor, anchors: Sequence[Anchor], step: float) -> Refiner:
        direct = None
        if self._scans is not None:
            scanned = self.laid_out.holding(steps.middle)
            direct = np.where(scanned[:, None] >= 0, self._scans[scanned], 0)
            direct = direct if floor is self.fine else pooled(direct, self.fine.grid, floor.grid)
        clues = Clues(
            Pinning(anchors, steps, floor.grid),
            PathLoss.channels_of(self.front),
            direct,
            self.problem.settings.speed,
        )
        return Refiner(steps, floor, clues, step)

    def _pinning(self, anchors: Sequence[Anchor], steps: Steps, floor: Floor) -> Pinning:
        return Pinning.by_likeness(anchors, self.all_steps, steps, floor.grid)

    def _floor(self, grid: Grid) -> Floor:
        return Floor(self.problem.plan, grid, self.problem.device)

    def _fine_steps(self, anchors: Sequence[Anchor]) -> Steps:
        return self.all_steps.sampled(self.effort.fine_steps, _middle_rows(anchors))

    def _coarse_steps(self, anchors: Sequence[Anchor]) -> Steps:
        most = self.effort.coarse_steps
        return self.all_steps.coarser(most).sampled(most, _middle_rows(anchors))

    def _known_step(self, steps: Steps) -> float | None:
        speed = self.problem.settings.speed
        return speed and speed * steps.seconds

    def _rng(self, stage: int) -> np.random.Generator:
        """Each stage has its own generator, so that skipping a cached one changes nothing after it."""
        return np.random.default_rng([self.problem.settings.seed, stage])

    @cached_property
    def _layouts(self) -> list[Layout]:
        return self.cache.get(
            "layouts", lambda: make_layouts(self.laid_out, self._rng(0), self.effort.all_layouts)
        )

    @cached_property
    def _midway(self) -> Floor:
        return self._floor(Grid.over(self.problem.raster, EXACT_CELLS).centred())

    @cached_property
    def _scans(self) -> np.ndarray | None:
        if not isinstance(self.front.sensor, Lidar):
            return None
        rows = self.problem.features.rows[self.laid_out.middle]
        return self.plan_cache.get(
            "scans", lambda: scan_likelihood(as_readings(self.problem.recording.x[rows]), self.fine)
        )

    @cached_property
    def _symmetries(self) -> list[Symmetry]:
        return plan_symmetries(self.problem.plan, LEAST_SYMMETRY)[:7]


def _middle_rows(anchors: Sequence[Anchor]) -> np.ndarray:
    return np.array([anchor.rows[len(anchor.rows) // 2] for anchor in anchors], int)
