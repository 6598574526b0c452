"""What signal strengths and ranges from fixed transmitters have in common."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import torch

from matal_core.inference.feature_map import FeatureMapFamily
from matal_core.inference.observation import Explanation
from matal_core.inference.readings import Readings
from matal_core.sensors.channels import hold_length, latest
from matal_core.sensors.path_loss import PathLoss
from matal_core.sensors.sensor import Sensor
from matal_core.sequences import spread_rows
from matal_core.space.state_space import StateSpace

TYPICAL_FRAMES = 64
TRANSITION = 1.7  # a radio's laws hold its places so loosely that a tight motion model would shrink them
LAW_BONUS = 0.5  # a law tells placements apart better than a free map, even if it fits a little worse
HEARD_AGAIN = 0.3  # the share of revisits that must hear a weak channel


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

    def explanations(self, readings: Readings, space: StateSpace) -> list[Explanation]:
        law = FeatureMapFamily(partial(PathLoss, self))
        return [Explanation((law,), TRANSITION, LAW_BONUS), Explanation((FeatureMapFamily(),), TRANSITION)]


def _likeness(levels: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """(frames, typical frames) weights that sum to 1, from the channels that were heard."""
    loud = np.nan_to_num(levels)
    gaps = (
        np.square(loud).sum(1, keepdims=True)
        - 2 * loud @ typical.T
        + np.isfinite(levels) @ np.square(typical).T
    )
    return nearest_weights(gaps)


def nearest_weights(gaps: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 along each row of squared distances, nearly all on the least few."""
    weight = ((gaps.min(1, keepdims=True).clip(0) + 1e-3) / (gaps.clip(0) + 1e-3)).clip(0.01, 1) ** 6
    return weight / weight.sum(1, keepdims=True)


def heard_again(levels: np.ndarray) -> np.ndarray:
    """(channels,) False for those that revisits fail to hear, for (n, 2, channels) pairs in time order."""
    rows = spread_rows(len(levels), 1500)
    before, after = levels[rows, 0], levels[rows, 1]
    gaps = torch.cdist(torch.from_numpy(before), torch.from_numpy(before)).numpy()
    gaps[np.abs(rows[:, None] - rows) <= len(levels) / 10] = np.inf
    # A frame at another time that is about as alike as the next one was taken at the same place.
    revisited = gaps.min(1) < 1.5 * np.median(np.linalg.norm(after - before, axis=1))
    here = (before > 0) & revisited[:, None]
    again = (here & (after[gaps.argmin(1)] > 0)).sum(0)
    return (again >= HEARD_AGAIN * here.sum(0)) | (revisited.mean() < 0.5)
