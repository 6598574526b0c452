"""Signal strengths and ranges from fixed transmitters."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from matal_core.sensors.channels import hold_length, latest
from matal_core.sensors.sensor import Sensor

TYPICAL_FRAMES = 64


@dataclass(frozen=True, eq=False)
class Radio(Sensor):
    """Readings as levels that grow with nearness, and are 0 at the edge of hearing.

    A silent transmitter is either out of reach or out of order, and real ones drop out for minutes. Taken
    as far away, an outage would look like a new place. So a silent channel takes its level in the most
    similar typical frames: 0 if it is mostly silent there too.

    Attributes:
        typical: (frames, channels) levels.
        unheard: The share of missing readings. Where it is high, which transmitters are heard says more
            than how loudly, so frames are scaled towards one loudness.
    """

    typical: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    unheard: float = 0.0
    by_channel: ClassVar[bool] = True

    def levels(self, readings: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def learning(self, pairs: np.ndarray) -> Self:
        """This sensor with its window and typical frames, which come from k-means over what was heard."""
        levels = self.levels(latest(pairs))
        heard, loud = np.isfinite(levels).astype(np.float32), np.nan_to_num(levels)
        typical = loud[np.linspace(0, len(loud) - 1, min(TYPICAL_FRAMES, 1 + len(loud) // 20)).astype(int)]
        for _ in range(5):
            member = _likeness(levels, typical).T
            count = member @ heard
            typical = (
                member
                @ loud
                / (count + 1e-6)
                * (4 * count / (member.sum(1, keepdims=True) + 1e-6) - 1).clip(0, 1)
            )
        window = hold_length(pairs, self.levels(pairs[:, 0]) >= np.nanmedian(levels))
        unheard = float(np.isnan(pairs[..., heard.any(0)]).mean())
        return replace(self, window=window, typical=typical.astype(np.float32), unheard=unheard)

    def describe(self, windows: np.ndarray) -> np.ndarray:
        levels = self.levels(latest(windows))
        silent = np.isnan(levels)
        levels = np.where(silent, _likeness(levels, self.typical) @ self.typical, levels)
        levels /= (np.linalg.norm(levels, axis=1, keepdims=True) + 1e-6) ** self.unheard**2
        return np.where(silent.all(1, keepdims=True), np.nan, levels)


def _likeness(levels: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """(frames, typical frames) weights that sum to 1, from the channels that were heard."""
    loud = np.nan_to_num(levels)
    gaps = (
        np.square(loud).sum(1, keepdims=True)
        - 2 * loud @ typical.T
        + np.isfinite(levels) @ np.square(typical).T
    )
    weight = ((gaps.min(1, keepdims=True).clip(0) + 1e-3) / (gaps.clip(0) + 1e-3)).clip(0.01, 1) ** 6
    return weight / weight.sum(1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Rssi(Radio):
    """Signal strengths in decibels, held between the weakest and a little above the strongest heard."""

    weakest: float = -100.0
    strongest: float = 0.0

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        weakest, middle, strongest = np.nanquantile(pairs, [0.003, 0.5, 0.999]).tolist()
        return cls(weakest=weakest, strongest=2 * strongest - middle).learning(pairs)

    def levels(self, readings: np.ndarray) -> np.ndarray:
        return readings.clip(self.weakest, self.strongest) - np.float32(self.weakest)


@dataclass(frozen=True, eq=False)
class Ranges(Radio):
    """Distances to fixed anchors. Their errors grow with the distance, which a logarithm evens out."""

    farthest: float = 1.0

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        return cls(farthest=max(float(np.nanquantile(pairs, 0.99)), 1e-6)).learning(pairs)

    def levels(self, readings: np.ndarray) -> np.ndarray:
        return -np.log((readings / np.float32(self.farthest)).clip(0, 1) * 0.9 + 0.1)
