"""What a solver is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from matal_core.cache import Cache
from matal_core.inference.evidence import Odometry
from matal_core.inference.readings import Readings
from matal_core.settings import Settings
from matal_core.space.state_space import StateSpace

if TYPE_CHECKING:
    from matal_core.sensors.front_end import FrontEnd


@dataclass(frozen=True, eq=False)
class PinRegion:
    """A pin, checked against the recording and the plan.

    Attributes:
        rows: The rows of the readings that it covers.
        region: (n, 2) on the sheet: the one position of a point pin, or the raster's points in a pin's
            zone or on its level.
    """

    rows: np.ndarray
    region: np.ndarray


def without(pins: Sequence[PinRegion], suspects: Sequence[int]) -> tuple[PinRegion, ...]:
    return tuple(pin for number, pin in enumerate(pins) if number not in suspects)


@dataclass(frozen=True, eq=False)
class Problem:
    """A recording, without its true positions, to be laid on a plan.

    Attributes:
        readings, fronts: By stream, the primary one first. Each front end has its `sensor`.
        odometry: All that the streams say about motion, if anything.
        space: At the resolution of the result.
        cache: Keyed on the recording, the plan and the settings, but not on the pins.
        heights: (rows,) from a barometer, if there is one and the plan has several levels.
    """

    readings: Mapping[str, Readings]
    fronts: Mapping[str, FrontEnd]
    odometry: Odometry | None
    pins: tuple[PinRegion, ...]
    space: StateSpace
    settings: Settings
    cache: Cache
    heights: np.ndarray | None = None

    @property
    def primary(self) -> Readings:
        return next(iter(self.readings.values()))

    def rng(self, stage: int) -> np.random.Generator:
        """Each stage has its own generator, so that skipping a cached one changes nothing after it."""
        return np.random.default_rng([self.settings.seed, stage])
