"""Planar laser scans."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from matal_core.sensors.sensor import Sensor

RAYS = 72  # in a full turn
FIELDS_OF_VIEW = (1, 3 / 4, 2 / 3, 1 / 2)  # of a turn
HOP = 0.1  # seconds; scans that come faster add little but work
UNITS = (1, 0.01, 0.001)  # metres, centimetres, millimetres


def as_rays(ranges: np.ndarray, view: float) -> np.ndarray:
    """(scans, RAYS) of the (scans, beams) ranges that cover the share `view` of a turn; NaN beyond it."""
    covered = round(view * RAYS)
    rays = np.full((len(ranges), RAYS), np.nan, np.float32)
    rays[:, :covered] = ranges[:, np.arange(covered) * ranges.shape[1] // covered]
    return rays


@dataclass(frozen=True)
class Lidar(Sensor):
    """The spread of a scan's ranges and the sizes of its harmonics, which a turn leaves unchanged.

    Attributes:
        view, unit: The share of a turn that a scan covers, and the metres in its unit. Once a fit has
            found them, the scan's `RAYS` follow its description.
    """

    view: float = 0.0
    unit: float = 1.0
    expects: ClassVar[str] = "a row of ranges in the order of their angles"

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        return cls(hop=HOP if interval < 0.75 * HOP else 0.0)

    def describe(self, windows: np.ndarray) -> np.ndarray:
        ranges = np.where(windows[:, -1] > 0, windows[:, -1], np.nan)
        depth = np.log(pd.DataFrame(ranges.T).ffill().bfill().to_numpy().T + 0.1)
        levels = np.linspace(0, depth.shape[1] - 1, 32).round().astype(int)
        harmonics = np.abs(np.fft.rfft(depth, norm="forward"))[:, 1:17]
        rays = [as_rays(self.unit * ranges, self.view)] if self.view else []
        return np.hstack([np.sort(depth)[:, levels], 6 * harmonics, *rays])
