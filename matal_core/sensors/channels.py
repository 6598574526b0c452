"""Sensors whose frame is a row of channels, and how their gaps are bridged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from matal_core.sensors.sensor import Sensor

LONGEST_HOLD = 32


def latest(windows: np.ndarray) -> np.ndarray:
    """Each channel's last measured value in its window."""
    age = np.isfinite(windows)[:, ::-1].argmax(1)
    return np.take_along_axis(windows, windows.shape[1] - 1 - age[:, None], 1)[:, 0]


def hold_length(pairs: np.ndarray, in_reach: np.ndarray) -> int:
    """The window that bridges nearly all chance losses, judged by the channels that were `in_reach`."""
    loss = np.isnan(pairs[:, 1][in_reach]).mean() if in_reach.any() else 0.0
    return min(math.ceil(math.log(0.005) / math.log(np.clip(loss, 1e-3, 0.99))), LONGEST_HOLD)


def quantiles(pairs: np.ndarray, levels: list[float]) -> np.ndarray:
    """(levels, channels); 0 for a channel that was never measured."""
    return pd.DataFrame(pairs[:, 0]).quantile(levels).fillna(0).to_numpy()


@dataclass(frozen=True)
class Spikes(Sensor):
    """Spike counts. The square root gives quiet and busy cells about the same noise."""

    by_channel: ClassVar[bool] = True

    def describe(self, windows: np.ndarray) -> np.ndarray:
        return np.sqrt(windows[:, -1].clip(min=0))


@dataclass(frozen=True)
class Vector(Sensor):
    """Any numbers. Their units are unknown, so each channel is scaled by its own range."""

    middle: Sequence[float] = ()
    spread: Sequence[float] = ()
    axes: ClassVar[tuple[int, ...]] = (1, 2, 3)
    by_channel: ClassVar[bool] = True

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        pairs = pairs.reshape(len(pairs), 2, -1)
        low, high = quantiles(pairs, [0.01, 0.99])
        return cls(
            hold_length(pairs, np.isfinite(pairs[:, 0])),
            middle=((low + high) / 2).tolist(),
            spread=np.where(high > low, high - low, 1).tolist(),
        )

    def describe(self, windows: np.ndarray) -> np.ndarray:
        return ((latest(windows.reshape(*windows.shape[:2], -1)) - self.middle) / self.spread).clip(-2, 2)
