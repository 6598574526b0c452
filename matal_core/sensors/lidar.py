"""Planar laser scans."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from matal_core.sensors.sensor import Sensor


@dataclass(frozen=True)
class Lidar(Sensor):
    """The spread of a scan's ranges and the sizes of its harmonics, which a turn leaves unchanged."""

    expects: ClassVar[str] = "a row of ranges in the order of their angles"

    def describe(self, windows: np.ndarray) -> np.ndarray:
        ranges = pd.DataFrame(np.where(windows[:, -1] > 0, windows[:, -1], np.nan).T).ffill().bfill()
        depth = np.log(ranges.to_numpy().T + 0.1)
        levels = np.linspace(0, depth.shape[1] - 1, 32).round().astype(int)
        harmonics = np.abs(np.fft.rfft(depth, norm="forward"))[:, 1:17]
        return np.hstack([np.sort(depth)[:, levels], 6 * harmonics])
