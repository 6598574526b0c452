"""A problem's steps, floors and layouts, and the matchers and refiners that are built from them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from matal_core.cache import Cache
from matal_core.embedding.compass import chart_of
from matal_core.embedding.layouts import Layout, make_layouts
from matal_core.embedding.steps import Steps, take_steps
from matal_core.methods.default.chart import Chart
from matal_core.methods.default.effort import EFFORTS
from matal_core.methods.default.floor import Floor
from matal_core.methods.default.matching import Manner, Matcher
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.radio import PathLoss
from matal_core.methods.default.refinement import Clues, Refiner
from matal_core.methods.default.scans import pooled, scan_likelihood
from matal_core.methods.default.sources import shares_of
from matal_core.methods.problem import Anchor, Problem
from matal_core.plan import Symmetry, plan_symmetries
from matal_core.plan.grid import Grid
from matal_core.sensors.front_end import FrontEnd, as_readings
from matal_core.sensors.images import Panorama
from matal_core.sensors.lidar import UNITS, Lidar
from matal_core.sensors.radio import Radio
from matal_core.tracking.sight import free_path

COARSE_CELLS = 150
MIDWAY_CELLS = 220
# The model's move, in typical steps. A radio's laws hold its places so loosely that a tight one shrinks them.
SPREAD, RADIO_SPREAD = 1.3, 1.7
LEAST_SYMMETRY = 0.6  # the share of the floor that a turn or mirror image must keep, to be tried


class Materials:
    """What the stages work on. The costly parts are made on first use, and cached.

    Attributes:
        laid_out: The steps that the layouts describe.
        coarse, fine: The floors of the search and of the result.
        plan_cache: For stages that depend on the plan too.
    """

    def __init__(self, problem: Problem, front: FrontEnd, cache: Cache) -> None:
        settings = problem.settings
        self.problem, self.effort, self._front = problem, EFFORTS[settings.effort], front
        self._cache = cache.under(settings.effort, settings.seed)
        self.plan_cache = self._cache.under(problem.plan.to_geojson(), settings.speed, problem.device.type)
        self._all_steps = cache.get("steps", lambda: take_steps(problem.features))
        self.laid_out = self.fine_steps()
        self.coarse = self._floor(Grid.over(problem.raster, COARSE_CELLS))
        self.fine = self._floor(Grid.over(problem.raster, self.effort.cells))

    def fine_steps(self, anchors: Sequence[Anchor] = ()) -> Steps:
        return self._all_steps.sampled(self.effort.fine_steps, _middle_rows(anchors))

    def coarse_steps(self, anchors: Sequence[Anchor] = ()) -> Steps:
        most = self.effort.coarse_steps
        return self._all_steps.coarser(most).sampled(most, _middle_rows(anchors), self.laid_out)

    def known_step(self, steps: Steps) -> float | None:
        """The length of a step in metres, if the user gave a speed."""
        speed = self.problem.settings.speed
        return speed and speed * steps.seconds

    def ranges(self, steps: Steps) -> np.ndarray:
        """(steps, beams) a lidar's scans in metres, NaN where a beam did not return."""
        return self._scans(steps) * (self.unit or 1)

    def rng(self, stage: int) -> np.random.Generator:
        """Each stage has its own generator, so that skipping a cached one changes nothing after it."""
        return np.random.default_rng([self.problem.settings.seed, stage])

    def pinning(self, anchors: Sequence[Anchor], steps: Steps, floor: Floor) -> Pinning:
        return Pinning.by_likeness(anchors, self._all_steps, steps, floor.grid)

    def matcher(
        self, layout: Layout, manner: Manner, anchors: Sequence[Anchor] = (), fine: bool = False
    ) -> Matcher:
        floor = (
            self._floor(self.fine.grid.centred()) if fine else self._midway if manner.midway else self.coarse
        )
        pinning = self.pinning(anchors, self.laid_out, floor) if anchors else None
        return Matcher(layout, floor, manner, self.known_step(self.laid_out), pinning)

    def refiner(self, steps: Steps, floor: Floor, step: float, anchors: Sequence[Anchor] = ()) -> Refiner:
        direct = None
        if self.scans is not None:
            scanned = self.laid_out.holding(steps.middle)
            direct = np.where(scanned[:, None] >= 0, self.scans[scanned], 0)
            direct = direct if floor is self.fine else pooled(direct, self.fine.grid, floor.grid)
        pinning, speed = Pinning(anchors, steps, floor.grid), self.problem.settings.speed
        shares = shares_of(self.problem, self._front, steps)
        chart = None if self.chart is None else Chart(self.laid_out.carry(self.chart, steps), steps.seq)
        clues = Clues(pinning, PathLoss.channels_of(self._front), shares, chart, direct, speed)
        spread = RADIO_SPREAD if isinstance(self._front.sensor, Radio) else SPREAD
        return Refiner(steps, floor, clues, spread * step)

    @cached_property
    def layouts(self) -> list[Layout]:
        return self._cache.get(
            "layouts", lambda: make_layouts(self.laid_out, self.rng(0), self.effort.all_layouts)
        )

    @cached_property
    def chart(self) -> np.ndarray | None:
        """For panoramas that show their moves, where dead reckoning puts the steps `laid_out`."""
        if not isinstance(self._front.sensor, Panorama):
            return None
        recording, features = self.problem.recording, self.problem.features
        return self._cache.get("chart", lambda: chart_of(recording, features, self.laid_out))

    @cached_property
    def scans(self) -> np.ndarray | None:
        """For a lidar, the log-likelihood of each of the steps `laid_out` in each fine cell."""
        if self.unit is None:
            return None
        return self.plan_cache.get("scans", lambda: scan_likelihood(self.ranges(self.laid_out), self.fine))

    @cached_property
    def unit(self) -> float | None:
        """For a lidar, the metres in the unit of its ranges: that which suits the floor's rooms."""
        if not isinstance(self._front.sensor, Lidar) or np.isnan(scans := self._scans(self.laid_out)).all():
            return None
        ratio = np.nanmedian(scans) / free_path(self.problem.raster)
        return min(UNITS, key=lambda unit: abs(np.log(unit * ratio)))

    @cached_property
    def twins(self) -> list[Symmetry]:
        """The symmetries that nothing known can tell apart."""
        return [] if self.problem.anchors else list(filter(self.coarse.indistinguishable, self.symmetries))

    @cached_property
    def symmetries(self) -> list[Symmetry]:
        return self.plan_cache.get(
            "symmetries", lambda: plan_symmetries(self.problem.plan, LEAST_SYMMETRY)[:7]
        )

    @cached_property
    def finest(self) -> Floor:
        """The floor of a survey, whose scans tell nearer places apart than features do."""
        return self._floor(Grid.over(self.problem.raster, 2 * self.effort.cells))

    @cached_property
    def _midway(self) -> Floor:
        return self._floor(Grid.over(self.problem.raster, MIDWAY_CELLS).centred())

    def _scans(self, steps: Steps) -> np.ndarray:
        scans = as_readings(self.problem.recording.x[self.problem.features.rows[steps.middle]])
        return np.where(scans > 0, scans, np.nan)

    def _floor(self, grid: Grid) -> Floor:
        return Floor(self.problem.plan, grid, self.problem.device)


def _middle_rows(anchors: Sequence[Anchor]) -> np.ndarray:
    return np.array([anchor.rows[len(anchor.rows) // 2] for anchor in anchors], int)
