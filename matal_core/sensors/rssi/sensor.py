"""Signal strengths as levels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from matal_core.inference.congruence import INERTIA
from matal_core.inference.feature_map import FeatureMapFamily
from matal_core.inference.observation import Explanation
from matal_core.inference.readings import Readings
from matal_core.sensors.radio import TRANSITION, Radio, heard_again, nearest_weights
from matal_core.sensors.rssi.fingerprint_map import fingerprints_of
from matal_core.sensors.rssi.overlap import OverlapFamily
from matal_core.sensors.sources import SourceFamily
from matal_core.space.state_space import StateSpace
from matal_core.stored import stored

SHRINK = 0.2  # the channels' worth of belief that a frame has no gain
UNEXPECTED = 50.0  # dB², for a channel that is heard where it is usually silent


@stored("rssi/sensor", "window hop typical unheard weakest strongest")
@dataclass(frozen=True, eq=False)
class Rssi(Radio):
    """Signal strengths in decibels, held between the weakest and a little above the strongest heard."""

    weakest: float = -100.0
    strongest: float = 0.0
    has_gain: ClassVar[bool] = True

    @classmethod
    def useful_channels(cls, pairs: np.ndarray) -> np.ndarray:
        """Not those of passers-by, which are weak and are not heard again when the walk comes back."""
        heard = super().useful_channels(pairs)
        levels = np.nan_to_num(pairs[..., heard] - np.nanmin(pairs) + 1)
        weak = levels.max((0, 1)) < np.median(levels.max(2))
        heard[heard] = ~weak | heard_again(levels)
        return heard

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        weakest, middle, strongest = np.nanquantile(pairs, [0.003, 0.5, 0.999]).tolist()
        return cls(weakest=weakest, strongest=2 * strongest - middle).learning(pairs)

    def levels(self, readings: np.ndarray) -> np.ndarray:
        return readings.clip(self.weakest, self.strongest) - np.float32(self.weakest)

    def gain_evidence(self, frames: np.ndarray) -> np.ndarray:
        """A frame's offset from the typical frames that it is most like but for an offset.

        Where most channels go unheard, `describe` already takes the loudness out, and this fades to nothing.
        """
        levels, typical = frames.astype(float) - self.weakest, self.typical.T.astype(float)
        heard, loud, audible = np.isfinite(levels), np.nan_to_num(levels).clip(-100, 200), typical > 0
        shared, total = heard @ (audible * 1.0), loud @ audible - heard @ typical
        offset, count = total / shared.clip(1), heard.sum(1, keepdims=True)
        gaps = loud**2 @ audible - 2 * loud @ typical + heard @ typical**2 - total * offset
        weights = nearest_weights(gaps + UNEXPECTED * (count - shared) + SHRINK * offset**2)
        trust = (count[:, 0] > 2) * (1 - self.unheard)
        return np.c_[trust * (1 - self.unheard**2) * (weights * offset).sum(1), trust]

    def fingerprints(self, readings: Readings) -> sparse.csr_array:
        if not self._among_many(readings):
            return super().fingerprints(readings)
        return fingerprints_of(readings, self.weakest)

    def _among_many(self, readings: Readings) -> bool:
        """Where features cannot keep every channel, which of them are heard together says more than a law."""
        return len(readings.basis) > self.components

    def explanations(self, readings: Readings, space: StateSpace) -> list[Explanation]:
        if (overlap := OverlapFamily(self.weakest)).suits(readings, len(space.sheet.floors)):
            return [Explanation((overlap,), TRANSITION, inertia=INERTIA, layouts=overlap.layouts)]
        if self._among_many(readings):
            return [Explanation((FeatureMapFamily(), SourceFamily(self.weakest)), TRANSITION)]
        return super().explanations(readings, space)
