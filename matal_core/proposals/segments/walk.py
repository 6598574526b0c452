"""The odometry with its loops closed, in one sense, ready to be laid on the plan."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matal_core.inference.evidence import Odometry
from matal_core.inference.key_frames import KeyFrames, spaced
from matal_core.inference.motion import poses_in
from matal_core.inference.pose_graph import SCALE, Factor, PoseGraph, moved, places
from matal_core.inference.problem import Problem
from matal_core.proposals.segments.marks import Marks, landmark_marks, path_marks, pin_marks, surface_marks
from matal_core.proposals.segments.rewards import Rewards
from matal_core.sequences import spread_rows, starts

KEY_FRAMES = 800  # at even distances, beside those that closures bring
MOST_CLOSURES = 1500  # within the segments; each fills in the graph's matrix
FILLED = 0.6  # a walk of unknown scale is first taken to spread so much as widely as the floor
UNKNOWN_SCALE = 0.6  # and the log of that scale to have this standard deviation
EXACT_SCALE = 0.01  # and that of a walk in metres, since wheels wear and plans are measured
STRAIN = 0.25  # the weight of the odometry's cost in a score: its errors are far from independent


class Walk:
    """Wholes, each in a frame of its own and about in metres, and the marks that they carry.

    Attributes:
        poses, whole: (keys, 4) and (keys,), as `KeyFrames.joined` gives them.
        t, seq: (keys,).
        north: The turn from a compass's frame to the plan's, if both are known.
        scale_noise: The standard deviation of each whole's log scale.
        pinned: One for each pin, and then for each landmark.
        surfaces: The surfaces, if any, and then the clear space, if known.
    """

    def __init__(self, problem: Problem, odometry: Odometry, rewards: Rewards, mirrored: bool) -> None:
        self.rewards, self.mirrored, space = rewards, mirrored, problem.space
        t, seq = problem.primary.t[odometry.rows], problem.primary.seq[odometry.rows]
        joins = ~starts(odometry.segment) & ~starts(seq)
        step = np.abs(np.diff(places(poses_in(odometry)), prepend=0)) * joins
        wanted = spaced(KEY_FRAMES * step / (step.sum() + 1e-9), odometry.segment)
        self.keys = keys = KeyFrames(_thinned(odometry), wanted)
        self.t, self.seq = t[keys.frames], seq[keys.frames]
        self.poses, self.whole = keys.joined()
        north, self.metric = space.plan.north, odometry.metric
        self.north = -np.radians(north) if odometry.compass and north is not None else None
        self.scale_noise = max(odometry.scale_noise, EXACT_SCALE)
        if np.isinf(odometry.scale_noise):
            self.scale_noise = EXACT_SCALE if self.metric else UNKNOWN_SCALE
            if not self.metric:
                self._guess_scale(space.sheet.to_plan(space.grid.points) @ [1, 1j])
        self.path = path_marks(keys, self.poses, self.whole, joins, rewards)
        self.surfaces = surface_marks(keys, self.poses, self.whole, rewards, problem.rng(0))
        self.beams = len(self.surfaces) > 1
        self.pinned = pin_marks(keys, problem.pins, rewards) + landmark_marks(keys, rewards)
        self.motion: list[Factor] = [keys.moves, keys.closures]
        self._relaxed = PoseGraph(self.motion, keys.free).cost(self.poses)

    @property
    def marks(self) -> list[Marks]:
        return [self.path, *self.surfaces, *self.pinned]

    def earned(self, marks: Marks, poses: np.ndarray) -> np.ndarray:
        """(keys,) what the marks of each key frame earn at (keys, 4) poses on the plan."""
        grown = np.exp((poses - self.poses)[:, SCALE] * (marks.region is None and not self.metric))
        return grown * np.bincount(marks.key, marks.weights * marks.reward(marks.placed(poses)), len(poses))

    def worth(self, marks: Marks) -> np.ndarray:
        """(keys,) the independent observations that the marks of each key frame amount to."""
        return np.bincount(marks.key, marks.weights, len(self.poses))

    def score(self, poses: np.ndarray) -> float:
        """A placement's log-likelihood: what its marks earn, less how far it bends and scales the walk."""
        strain = PoseGraph(self.motion, self.keys.free).cost(poses) - self._relaxed
        grown = np.bincount(self.whole, (poses - self.poses)[:, SCALE]) / np.bincount(self.whole)
        earned = sum(self.earned(marks, poses).sum() for marks in self.marks)
        return float(earned - STRAIN * max(strain, 0) - self.scale_cost(grown).sum())

    def scale_cost(self, log_scale: np.ndarray) -> np.ndarray:
        return np.square(log_scale / self.scale_noise) / 2

    def _guess_scale(self, floor: np.ndarray) -> None:
        for whole in np.unique(self.whole):
            own = self.whole == whole
            spread = np.std(places(self.poses[own])) + 1e-9
            self.poses[own] = moved(self.poses[own], FILLED * np.sqrt(own.mean()) * np.std(floor) / spread, 0)


def _thinned(odometry: Odometry) -> Odometry:
    """A sensor with so many closures has closed its loops, and a share of them keeps those from opening."""
    if (closures := odometry.closures) is None:
        return odometry
    kept = odometry.segment[closures.first] != odometry.segment[closures.second]
    within = np.flatnonzero(~kept)
    kept[within[spread_rows(len(within), MOST_CLOSURES)]] = True
    return replace(odometry, closures=closures[kept])
