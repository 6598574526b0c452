"""A problem as steps and cells, at the resolutions of the search and of the result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from matal_core.effort import EFFORTS
from matal_core.embedding.layouts import Layout, make_layouts
from matal_core.embedding.steps import Steps, take_steps
from matal_core.inference.em import Factors, Refiner
from matal_core.inference.odometry_factor import OdometryFactor
from matal_core.inference.pin_factor import PinFactor
from matal_core.inference.problem import PinRegion, Problem
from matal_core.proposals.transport.matching import Matcher, MatchSettings
from matal_core.space.state_space import StateSpace
from matal_core.space.symmetries import Image, images_of

COARSE_CELLS = 150
MIDWAY_CELLS = 220
FULL_LEVELS = 3
AMPLE_WALK = 60  # in sizes of the floor


class Discretisation:
    """The costly parts are made on first use, and cached.

    Attributes:
        laid_out: The steps that the layouts describe.
        explanations: For each stream, the rival accounts of its readings.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.effort = problem, EFFORTS[problem.settings.effort]
        self._all_steps = problem.cache.get("steps", lambda: take_steps(list(problem.readings.values())))
        self.laid_out = self.fine_steps()
        self.coarse, self.fine = self._with_cells(COARSE_CELLS), problem.space
        self.explanations = [
            problem.fronts[name].sensor.explanations(readings, self.fine)
            for name, readings in problem.readings.items()
        ]

    def fine_steps(self, pins: Sequence[PinRegion] = ()) -> Steps:
        return self._all_steps.sampled(self.effort.fine_steps, _middle_rows(pins))

    def coarse_steps(self, pins: Sequence[PinRegion] = ()) -> Steps:
        most = self.effort.coarse_steps
        return self._all_steps.coarser(most).sampled(most, _middle_rows(pins), self.laid_out)

    def known_step(self, steps: Steps) -> float | None:
        """The length of a step in metres, if the user gave a speed."""
        speed = self.problem.settings.speed
        return speed and speed * steps.seconds

    def pin_factor(self, pins: Sequence[PinRegion], steps: Steps, space: StateSpace) -> PinFactor:
        return PinFactor(pins, steps, space, self._all_steps)

    def matcher(
        self, layout: Layout, settings: MatchSettings, pins: Sequence[PinRegion] = (), fine: bool = False
    ) -> Matcher:
        space = self._midway if settings.midway else self.coarse
        space = StateSpace(self.fine.grid.centred(), self.fine.device) if fine else space
        factor = self.pin_factor(pins, self.laid_out, space) if pins else None
        return Matcher(layout, space, settings, self.known_step(self.laid_out), factor)

    def refiner(
        self,
        steps: Steps,
        space: StateSpace,
        step: float,
        accounts: Sequence[int],
        pins: Sequence[PinRegion] = (),
        sharp: bool = False,
    ) -> Refiner:
        """`accounts` picks one of each stream's `explanations`."""
        problem = self.problem
        odometry = OdometryFactor(problem.odometry, steps, space) if problem.odometry else None
        factors = Factors(PinFactor(pins, steps, space), odometry, problem.settings.speed, problem.heights)
        chosen = [rivals[account] for rivals, account in zip(self.explanations, accounts, strict=True)]
        streams = list(zip(problem.readings.values(), chosen, strict=True))
        return Refiner(steps, space, streams, factors, step, sharp)

    @cached_property
    def layouts(self) -> list[Layout]:
        def make() -> list[Layout]:
            if own := self.explanations[0][0].layouts:
                return own(self.laid_out.of(self.problem.primary), self.problem.rng(0))
            return make_layouts(self.laid_out, self.problem.rng(0), self.effort.all_layouts)

        return self.problem.cache.get("layouts", make)

    @cached_property
    def images(self) -> list[Image]:
        return self.problem.cache.get("images", lambda: images_of(self.coarse))

    @cached_property
    def twins(self) -> list[Image]:
        """The images that nothing known can tell from a placement."""
        problem = self.problem
        anchored = any(
            problem.space.plan.anchors.keys() & (each.channels or ()) for each in problem.readings.values()
        )
        return [] if problem.pins or anchored else [image for image in self.images if image.exact]

    def _with_cells(self, cells: int) -> StateSpace:
        """Matching takes the square of the cells, so many levels get fewer each."""
        space = self.problem.space
        return space.with_cells(round(cells * min(1, (FULL_LEVELS / len(space.sheet.floors)) ** 0.5)))

    @cached_property
    def _midway(self) -> StateSpace:
        return StateSpace(self._with_cells(MIDWAY_CELLS).grid.centred(), self.fine.device)


def ampleness(step: float, steps: Steps, space: StateSpace) -> float:
    """From 1 for a walk that is long enough to show how its placement is stretched, down to 1/4."""
    return float(np.clip(step * len(steps) / space.size / len(space.sheet.floors) / AMPLE_WALK, 0.25, 1))


def _middle_rows(pins: Sequence[PinRegion]) -> list[int]:
    return [int(pin.rows[len(pin.rows) // 2]) for pin in pins if len(pin.rows)]
