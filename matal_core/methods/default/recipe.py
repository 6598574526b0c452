"""The default method, stage by stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matal_core.cache import Cache
from matal_core.embedding.layouts import Layout, make_layouts
from matal_core.embedding.steps import Steps, take_steps
from matal_core.methods.default.effort import EFFORTS
from matal_core.methods.default.floor import Floor, distinct, step_length
from matal_core.methods.default.matching import match
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.radio import PathLoss
from matal_core.methods.default.refinement import Clues, Field, Placements, Refiner
from matal_core.methods.default.scans import scan_likelihood
from matal_core.methods.default.search import RIVAL, Pool, choose_field, evolve, report, thinned
from matal_core.methods.default.straightening import straighten
from matal_core.methods.problem import Anchor, Problem
from matal_core.plan import plan_symmetries
from matal_core.plan.grid import Grid
from matal_core.progress import OnProgress, Progress, within
from matal_core.sensors.front_end import FrontEnd, as_readings
from matal_core.sensors.lidar import Lidar

COARSE_CELLS = 150
NO_ROWS = np.empty(0, int)


@dataclass(frozen=True)
class Solution:
    """The method's result.

    Attributes:
        steps, positions: The polished steps, and (rivals, steps, 2) their positions, the best first.
        floor: The fine floor that they lie on.
        rivals: The same placements as the search scored them.
        pool: All that the search kept, the best first, on the steps `searched`.
        layout: The consensus layout, of the steps `laid_out`.
        suspects: The numbers of the pins that were set aside.
        misses: How far the best placement lies from each pin, in metres.
    """

    steps: Steps
    positions: np.ndarray
    floor: Floor
    rivals: Placements
    pool: Placements
    searched: Steps
    layout: Layout
    laid_out: Steps
    suspects: list[int]
    misses: np.ndarray
    notes: dict


class DefaultMethod:
    """Lays a recording on a plan.

    The search runs without pins first and is cached, so a refit after a new pin repeats only the rest,
    and gives the same result as a first fit with that pin.
    """

    def __init__(self, problem: Problem, front: FrontEnd, cache: Cache) -> None:
        self.problem, self.front, self.effort = problem, front, EFFORTS[problem.settings.effort]
        self.cache = cache.under(problem.settings.effort, problem.settings.seed)
        self.plan_cache = self.cache.under(
            problem.plan.to_geojson(), problem.settings.speed, problem.device.type
        )
        self.all_steps = cache.get("steps", lambda: take_steps(problem.features))
        self.laid_out = self.all_steps.sampled(self.effort.fine_steps, NO_ROWS)
        self.coarse, self.fine = (
            Floor(problem.plan, Grid.over(problem.raster, cells), problem.device)
            for cells in (COARSE_CELLS, self.effort.cells)
        )
        self.notes = {}

    def solve(self, progress: OnProgress) -> Solution:
        progress(Progress("Learning the layout", 0))
        layouts = self.cache.get(
            "layouts", lambda: make_layouts(self.laid_out, self._rng(0), self.effort.all_layouts)
        )
        pool = self.plan_cache.get("search", lambda: self._search(layouts, within(progress, 0.1, 0.7)))
        steps, anchors = self._coarse_steps(()), self.problem.anchors
        placements, suspects, misses = pool.placements, [], np.zeros(0)
        self.notes["free"] = placements, steps
        if anchors:
            progress(report(placements, 0.7, "Fitting the pins"))
            placements, steps = self._obey_pins(pool, layouts)
            misses = Pinning(anchors, steps, self.coarse.grid).misses(placements.positions[:1])[0]
            suspects = _suspects(misses, self.coarse.grid.size)
        progress(report(placements, 0.8, "Polishing"))
        rivals = placements[
            distinct(
                placements.positions, placements.scores, RIVAL * self.coarse.grid.size, self.effort.finalists
            )
        ]
        trusted = [anchor for number, anchor in enumerate(anchors) if number not in suspects]
        fine_steps, positions = self._polish(rivals.positions, steps, pool, trusted)
        self.notes["field"] = pool.field
        return Solution(
            fine_steps,
            positions,
            self.fine,
            rivals,
            placements,
            steps,
            layouts[0],
            self.laid_out,
            suspects,
            misses,
            self.notes,
        )

    def _search(self, layouts: list[Layout], progress: OnProgress) -> Pool:
        steps, effort, rng = self._coarse_steps(()), self.effort, self._rng(1)
        found = []
        for done, layout in enumerate(layouts):
            progress(Progress("Matching the plan", 0.25 * done / len(layouts)))
            placed = match(
                layout, self.coarse, effort.starts, effort.kept, rng, self._known_step(self.laid_out)
            )
            found.append(self.laid_out.carry(placed, steps))
        leaders, candidates = np.array([placed[0] for placed in found]), np.concatenate(found)
        step = self._known_step(steps) or float(np.quantile(step_length(leaders, steps), 0.25))
        refiner = self._refiner(steps, self.coarse, (), step)
        if refiner.clues.direct is not None:
            leaders = refiner.follow_clues()
            candidates = np.r_[leaders, candidates]
            step = self._known_step(steps) or float(step_length(leaders[0], steps))
            refiner = self._refiner(steps, self.coarse, (), step)
        field = choose_field(refiner, leaders)
        placements = self._evolve(
            candidates, refiner, field, effort.generations, rng, within(progress, 0.4, 1)
        )
        return Pool(placements, field, step)

    def _obey_pins(self, pool: Pool, layouts: list[Layout]) -> tuple[Placements, Steps]:
        anchors, rng = self.problem.anchors, self._rng(2)
        steps = self._coarse_steps(anchors)
        pinning = Pinning(anchors, self.all_steps, self.coarse.grid)
        # A pinned step that the layouts left out stands in the place of the one most like it.
        pinned, entry = np.unique(pinning.step, return_inverse=True)
        pinning.step = self.laid_out.most_like(self.all_steps, pinned)[entry]
        found = [
            self.laid_out.carry(
                match(layout, self.coarse, 8, 1, rng, self._known_step(self.laid_out), pinning), steps
            )
            for layout in layouts
        ]
        earlier = pool.placements[
            distinct(pool.placements.positions, pool.placements.scores, RIVAL * self.coarse.grid.size / 2, 6)
        ]
        candidates = np.concatenate([self._coarse_steps(()).carry(earlier.positions, steps), *found])
        refiner = self._refiner(steps, self.coarse, anchors, pool.step)
        return self._evolve(candidates, refiner, pool.field, 1, rng, lambda _: None), steps

    def _evolve(
        self,
        candidates: np.ndarray,
        refiner: Refiner,
        field: Field,
        generations: int,
        rng: np.random.Generator,
        progress: OnProgress,
    ) -> Placements:
        def refine(positions: np.ndarray) -> Placements:
            return refiner.refine(positions, field, 5, loosened=1.8)

        first = thinned(refine(candidates), self.coarse.grid.size)
        self.notes["first"] = first
        return evolve(first, refine, refiner, self._symmetries, generations, self.effort, rng, progress)

    def _polish(
        self, positions: np.ndarray, searched: Steps, pool: Pool, anchors: Sequence[Anchor]
    ) -> tuple[Steps, np.ndarray]:
        steps = self.all_steps.sampled(self.effort.fine_steps, _rows_of(anchors))
        refiner = self._refiner(steps, self.fine, anchors, pool.step * steps.seconds / searched.seconds)
        positions = refiner.refine(searched.carry(positions, steps), pool.field, 3).positions
        self.notes["fine"] = positions
        if refiner.clues.direct is None:
            speed = self.problem.settings.speed
            positions, self.notes["loss"] = straighten(
                positions, steps, self.fine, refiner.clues.pinning, speed, self.effort.straightening
            )
        return steps, positions

    def _coarse_steps(self, anchors: Sequence[Anchor]) -> Steps:
        return self.all_steps.coarser(self.effort.coarse_steps).sampled(
            self.effort.coarse_steps, _rows_of(anchors)
        )

    def _known_step(self, steps: Steps) -> float | None:
        speed = self.problem.settings.speed
        return speed and speed * steps.seconds

    def _refiner(self, steps: Steps, floor: Floor, anchors: Sequence[Anchor], step: float) -> Refiner:
        pinning = Pinning(anchors, steps, floor.grid)
        clues = Clues(
            pinning, PathLoss.channels_of(self.front), self._direct(steps, floor), self.problem.settings.speed
        )
        return Refiner(steps, floor, clues, step)

    def _direct(self, steps: Steps, floor: Floor) -> np.ndarray | None:
        """What a lidar's scans say outright about the steps, for each of the floor's cells."""
        if self._scans is None:
            return None
        scanned = self.laid_out.holding(steps.middle)
        fine = np.where(scanned[:, None] >= 0, self._scans[scanned], 0)
        if floor is self.fine:
            return fine
        cell = floor.grid.cell_at(self.fine.grid.points)
        coarse = np.tile(fine.min(1), (len(floor.grid), 1))
        np.maximum.at(coarse, cell, fine.T)
        return coarse.T

    @cached_property
    def _scans(self) -> np.ndarray | None:
        if not isinstance(self.front.sensor, Lidar):
            return None
        rows = self.problem.features.rows[self.laid_out.middle]
        return self.plan_cache.get(
            "scans", lambda: scan_likelihood(as_readings(self.problem.recording.x[rows]), self.fine)
        )

    @cached_property
    def _symmetries(self) -> list:
        return plan_symmetries(self.problem.plan, 0.6)[:7]

    def _rng(self, stage: int) -> np.random.Generator:
        """Each stage has its own generator, so that skipping a cached one changes nothing after it."""
        return np.random.default_rng([self.problem.settings.seed, stage])


def _rows_of(anchors: Sequence[Anchor]) -> np.ndarray:
    return np.array([anchor.rows[len(anchor.rows) // 2] for anchor in anchors], int)


def _suspects(misses: np.ndarray, size: float) -> list[int]:
    """The pins that the rest contradict. They must be few: if many are missed, the fit is what is wrong."""
    missed = np.flatnonzero(misses > 0.35 * size)
    return missed.tolist() if len(missed) <= len(misses) / 4 else []
