"""What sensors say about motion, in terms that name none of them. Angles are anticlockwise radians."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class LoopClosures:
    """Measurements between two poses of an `Odometry` that need not follow each other.

    Attributes:
        first, second: (m,) indices of the poses.
        offset: (m, 2) where the second lies, ahead and to the left of the first, in the units of the
            first's segment. Zeros with a large `noise` say only that the two are near.
        turn: (m,) the second's heading less the first's; NaN if unknown.
        noise, turn_noise: (m,) their standard deviations. Some closures may be false.
        covariance: (m, 3, 3) of the offset and the turn, if the sensor knows more than those two say.
    """

    first: np.ndarray
    second: np.ndarray
    offset: np.ndarray
    turn: np.ndarray
    noise: np.ndarray
    turn_noise: np.ndarray
    covariance: np.ndarray | None = None

    def __getitem__(self, kept: np.ndarray) -> LoopClosures:
        return replace(self, **{name: each[kept] for name, each in vars(self).items() if each is not None})


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Points that were seen on walls or furniture.

    Attributes:
        pose: (m,) the index of the pose that saw each.
        offset: (m, 2) ahead and to the left of that pose, in the units of its segment.
        beams: Whether each was measured along a clear line. Then a wall across that line, or a point
            beyond the floor, speaks against a placement.
    """

    pose: np.ndarray
    offset: np.ndarray
    beams: bool = False


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Things that the plan shows and the sensor has located, such as anchors.

    Attributes:
        pose, offset: As for `Surfaces`.
        position: (m, 2) on the sheet.
    """

    pose: np.ndarray
    offset: np.ndarray
    position: np.ndarray


@dataclass(frozen=True, eq=False)
class Trail:
    """The way that was taken between the rows, and before and after them, in each segment's own frame.

    Attributes:
        t, segment: (m,) ascending by segment, and within each by time.
        position: (m, 2).
    """

    t: np.ndarray
    segment: np.ndarray
    position: np.ndarray


@dataclass(frozen=True, eq=False)
class Odometry:
    """Nearly rigid segments of a walk, each in a frame of its own.

    Attributes:
        rows: (n,) the ascending rows of the readings that have a pose. Rows between two poses of one
            segment are interpolated, so key frames are enough.
        segment: (n,) numbers the runs of poses that share a frame.
        position, heading: (n, 2) and (n,). The heading is NaN if unknown.
        noise, turn_noise: (n,) standard deviations of the move and the turn from the pose before.
        streams: The names of the streams that it comes from.
        metric: Whether positions are metres. Otherwise each segment has a scale of its own.
        compass: Whether +y is north in every segment.
        handed: Whether left and right are known. Otherwise all segments may be mirrored together.
        rigid: Whether the lengths of the moves are measured. Otherwise only their directions count.
        scenes: By stream, what its sensor found on the way and needs again to learn its map. Each is a
            tree of dataclasses and arrays, so that it can be cached.
        covariance: (n, 3, 3) of each move and turn, in the frame of the pose before, if the sensor knows
            more than `noise` and `turn_noise` say.
        scale_noise: The standard deviation of the log of the plan's metres in a unit, if known.
        spread: (n,) if the sensor has taken the drift out itself: the standard deviation that remains in
            each coordinate of a position.
        compass_noise: (n,) with a `compass`: the standard deviation of its bias.
        trail: From a sensor that is much faster than the rows.
    """

    rows: np.ndarray
    segment: np.ndarray
    position: np.ndarray
    heading: np.ndarray
    noise: np.ndarray
    turn_noise: np.ndarray
    streams: list[str]
    metric: bool = True
    compass: bool = False
    handed: bool = True
    closures: LoopClosures | None = None
    surfaces: Surfaces | None = None
    scenes: dict[str, Any] = field(default_factory=dict)
    rigid: bool = True
    covariance: np.ndarray | None = None
    scale_noise: float = float("inf")
    spread: np.ndarray | None = None
    landmarks: Landmarks | None = None
    trail: Trail | None = None
    compass_noise: np.ndarray | None = None

    @property
    def drifts(self) -> bool:
        """Whether nothing but the plan's floor can take its drift out."""
        return self.closures is None and self.surfaces is None and self.spread is None


class Move(NamedTuple):
    """The odometry from one row to the next, with its standard deviations as in `Odometry`.

    Attributes:
        way: Complex offsets from the row before, in the segment's frame. The last one is this row's.
        first: Whether a segment begins here, so that there is no row before.
    """

    way: np.ndarray
    heading: float
    noise: float
    turn_noise: float
    scale_noise: float
    compass_noise: float | None
    first: bool


@dataclass(frozen=True, eq=False)
class Poses:
    """Where some rows of the readings lie on the sheet.

    Attributes:
        rows: (n,) ascending.
        position, heading: (n, 2) and (n,). The heading is NaN if unknown.
        radius: (n,) metres within which the true position lies nine times in ten. Infinite for a row
            that is not on this plan at all.
        mirrored: Whether the odometry's left is the plan's right.
    """

    rows: np.ndarray
    position: np.ndarray
    heading: np.ndarray
    radius: np.ndarray
    mirrored: bool = False

    def __getitem__(self, chosen: slice | np.ndarray) -> Poses:
        return Poses(
            self.rows[chosen], self.position[chosen], self.heading[chosen], self.radius[chosen], self.mirrored
        )

    @classmethod
    def joined(cls, parts: Sequence[Poses], rows: np.ndarray) -> Poses:
        position, heading, radius = map(
            np.concatenate, zip(*((p.position, p.heading, p.radius) for p in parts), strict=True)
        )
        return cls(rows, position, heading, radius, parts[0].mirrored)
