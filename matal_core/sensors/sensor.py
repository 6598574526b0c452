"""What a sensor kind has to provide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from matal_core.inference.evidence import Odometry, Poses
from matal_core.inference.feature_map import FeatureMapFamily
from matal_core.inference.likeness_closures import with_likeness_closures
from matal_core.inference.observation import Explanation, ObservationModel
from matal_core.inference.readings import Readings
from matal_core.progress import OnProgress
from matal_core.recording.frames import Frames
from matal_core.space.state_space import StateSpace


@dataclass(frozen=True)
class Sensor:
    """Turns raw frames into numbers that change with place and little else, and into evidence.

    Only `describe` is needed. Subclasses are `stored` dataclasses, which a model file holds.

    Attributes:
        window: How many frames, ending at the described one, `describe` sees. The window never reaches
            forward, so one front end serves all three ways to label.
        hop: Seconds between described frames; 0 describes every frame.
    """

    window: int = 1
    hop: float = 0.0

    # The numbers of axes that a frame may have, and how to say that in a message.
    axes: ClassVar[tuple[int, ...]] = (1,)
    expects: ClassVar[str] = "a row of numbers"
    # Whether each channel becomes one number of the description, so that channels can come and go.
    by_channel: ClassVar[bool] = False
    # Whether its readings hold the frames as they were recorded, and not as `describe` sees them.
    whole_frames: ClassVar[bool] = False
    components: ClassVar[int] = 64
    # Whether another receiver adds a constant to every reading, and `gain_evidence` can tell it.
    has_gain: ClassVar[bool] = False

    @classmethod
    def useful_channels(cls, pairs: np.ndarray) -> np.ndarray:
        """(channels,) True for those that say something about place, given the same as `tuned`."""
        return np.isfinite(pairs).any((0, 1))

    @classmethod
    def tuned(cls, pairs: np.ndarray, interval: float) -> Self:
        """The sensor for a recording, given (n, 2, ...) consecutive frames that lie `interval` s apart."""
        return cls()

    def reduced(self, frames: Frames, shape: Sequence[int] | None = None) -> Frames:
        """The frames as `describe` sees them; at the fitted `shape`, if given and if they can take it."""
        return frames

    def describe(self, windows: np.ndarray) -> np.ndarray:
        """(n, window, ...) raw frames to (n, features). A row of NaN says that nothing was measured."""
        raise NotImplementedError

    def gain_evidence(self, frames: np.ndarray) -> np.ndarray:
        """(n, 2) for (n, channels) frames: the gain that each suggests, times a weight; and the weight."""
        raise NotImplementedError

    def odometry(
        self, readings: Readings, earlier: Odometry | None, space: StateSpace, progress: OnProgress
    ) -> Odometry | None:
        """The motion that the readings show, together with what `earlier` streams showed; None if none.

        Any sensor can close the loops of odometry that drifts. A compass keeps it from that.
        """
        if earlier is None or earlier.compass or not (earlier.metric and earlier.rigid and earlier.drifts):
            return None
        features, measured = readings.features[earlier.rows], readings.measured[earlier.rows]
        return with_likeness_closures(earlier, features, measured, space.size)

    def fingerprints(self, readings: Readings) -> sparse.csr_array:
        """(rows, k) vectors of about unit length, whose product is 1 at one place and 0 far apart."""
        return sparse.csr_array(readings.features / readings.features.shape[1] ** 0.5)

    def notes(self, readings: Readings, odometry: Odometry | None) -> list[str]:
        """What the report should say of how the stream was used."""
        return []

    def explanations(self, readings: Readings, space: StateSpace) -> list[Explanation]:
        """Rival accounts of how the readings vary with place. The search keeps the one that fits best."""
        return [Explanation((FeatureMapFamily(),))]

    def learn(
        self, readings: Readings, poses: Poses, odometry: Odometry | None, space: StateSpace
    ) -> list[ObservationModel]:
        """The models that will locate new readings, from the poses of some of these."""
        return [
            family.learn(readings, poses, space) for family in self.explanations(readings, space)[0].families
        ]
