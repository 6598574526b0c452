"""Cells that each fire most at one place."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from matal_core.inference.feature_map import FeatureMapFamily
from matal_core.inference.observation import Explanation
from matal_core.inference.readings import Readings
from matal_core.sensors.sensor import Sensor
from matal_core.sensors.sources import SourceFamily
from matal_core.space.state_space import StateSpace
from matal_core.stored import stored


@stored("spikes/sensor", "window hop")
@dataclass(frozen=True)
class Spikes(Sensor):
    """Spike counts. The square root gives quiet and busy cells about the same noise."""

    by_channel: ClassVar[bool] = True

    def describe(self, windows: np.ndarray) -> np.ndarray:
        return np.sqrt(windows[:, -1].clip(min=0))

    def explanations(self, readings: Readings, space: StateSpace) -> list[Explanation]:
        return [Explanation((FeatureMapFamily(), SourceFamily(floor=0.0)))]
