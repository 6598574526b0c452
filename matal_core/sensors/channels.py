"""Sensors whose frame is a row of named channels: radio, spikes and plain vectors."""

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
class Rssi(Sensor):
    """Signal strengths. A transmitter that stays unheard is as weak as the weakest that is heard.

    Attributes:
        unheard: The share of missing readings. Where it is high, which transmitters are heard says more
            than how loudly, so frames are scaled towards one loudness.
    """

    weakest: float = -100.0
    strongest: float = 0.0
    unheard: float = 0.0
    by_channel: ClassVar[bool] = True

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        weakest, typical, strongest = np.nanquantile(pairs, [0.003, 0.5, 0.999])
        window = hold_length(pairs, pairs[:, 0] >= typical)
        return cls(
            window,
            weakest=float(weakest),
            strongest=float(2 * strongest - typical),
            unheard=float(np.isnan(pairs[..., np.isfinite(pairs).any((0, 1))]).mean()),
        )

    def describe(self, windows: np.ndarray) -> np.ndarray:
        heard = latest(windows)
        strength = np.fmax(heard, self.weakest).clip(max=self.strongest) - self.weakest
        strength /= (np.linalg.norm(strength, axis=1, keepdims=True) + 1e-6) ** self.unheard**2
        return np.where(np.isnan(heard).all(1, keepdims=True), np.nan, strength)


@dataclass(frozen=True)
class Ranges(Sensor):
    """Distances to fixed anchors. An anchor that stays silent is as far as it is ever heard from.

    Errors grow with the distance, which a logarithm evens out.
    """

    farthest: Sequence[float] = ()
    by_channel: ClassVar[bool] = True

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        (farthest,) = quantiles(pairs, [0.98])
        return cls(hold_length(pairs, np.isfinite(pairs[:, 0])), farthest=farthest.tolist())

    def describe(self, windows: np.ndarray) -> np.ndarray:
        heard = latest(windows)
        distance = np.log(np.fmin(heard, self.farthest).clip(min=0) + 0.1 * max(*self.farthest, 1e-6))
        return np.where(np.isnan(heard).all(1, keepdims=True), np.nan, distance)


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
