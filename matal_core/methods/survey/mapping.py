"""From a lidar's scans to one rigid map, and the poses at which it fits the plan."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from matal_core.methods.survey.odometry import moves, points_of
from matal_core.methods.survey.patches import PART, Patch, peaks, plan_rewards
from matal_core.methods.survey.stretches import APART, Stretch, grown, stretches_of
from matal_core.plan.grid import Grid
from matal_core.plan.raster import Raster
from matal_core.points import as_xy
from matal_core.sensors.front_end import spread_rows
from matal_core.sensors.lidar import FIELDS_OF_VIEW
from matal_core.sequences import shifted
from matal_core.tracking.canvas import Canvas
from matal_core.tracking.sight import Sight, canvas_of

LEAST_MAPPED = 0.7  # of the scans
LEAST_MOVE = 0.1  # of the floor's size, within one stretch
SEEDS, GROWN = 16, 3  # stretches that are tried on the plan alone, and the surest of them that start a map
POSES = 100  # for each sense of rotation
SETTLED = 6
CONVENTION = 0.02  # the cost of clockwise beams, so that counter-clockwise ones win a tie


@dataclass(frozen=True, eq=False)
class Survey:
    """A map, and poses that lay it on the plan. Points are (..., 2) metres, as a cache can hold them.

    Attributes:
        view: The share of a turn that a scan covers.
        path, ends: Each scan's origin and what its beams hit, with the beams counter-clockwise. NaN for a
            scan that found no place.
        poses: (poses, 2, 3) affine maps onto the plan, the best first; mirrored for clockwise beams.
        by_part: (poses, parts) each pose's score in each part of the map.
    """

    view: float
    path: np.ndarray
    ends: np.ndarray
    poses: np.ndarray
    by_part: np.ndarray

    @property
    def mapped(self) -> np.ndarray:
        return np.isfinite(self.path[:, 0])

    def on_plan(self, points: np.ndarray, pose: int | slice = slice(None)) -> np.ndarray:
        return points @ self.poses[pose, :, :2].swapaxes(-1, -2) + self.poses[pose, None, :, 2]

    def on_map(self, positions: np.ndarray) -> np.ndarray:
        """The inverse of the first pose."""
        return (positions - self.poses[0, :, 2]) @ self.poses[0, :, :2]

    def keeping(self, poses: list[int]) -> Survey:
        return replace(self, poses=self.poses[poses], by_part=self.by_part[poses])

    def sight(self, pose: int, raster: Raster) -> Sight:
        canvas = canvas_of(raster)
        path, ends = (
            self.on_plan(part[self.mapped], pose) @ [1, 1j] - canvas.corner for part in (self.path, self.ends)
        )
        return Sight(canvas.counts(path, ends), bool(np.linalg.det(self.poses[pose, :, :2]) < 0))


def survey_of(ranges: np.ndarray, seq: np.ndarray, grid: Grid) -> Survey | None:
    """The survey of (scans, beams) metres; None if too few of them join, or they moved or saw too little."""
    canvas, view = Canvas.over(grid.raster, 1.4, 16_000), _field_of_view(ranges, seq)
    points, rewards = points_of(ranges, view), plan_rewards(canvas.depth(grid.raster) / canvas.pitch)
    stretches = stretches_of(points, seq, canvas, grid.size)
    if sum(len(stretch.scans) for stretch in stretches) < LEAST_MAPPED * len(points) or all(
        np.abs(stretch.origins).max() < LEAST_MOVE * grid.size / 2 for stretch in stretches
    ):
        return None
    path, ends = _best_map(stretches, points, rewards, grid.size)
    mapped = np.isfinite(path)
    if mapped.mean() < LEAST_MAPPED:
        return None
    patch = Patch.seen(canvas, path[mapped], ends[mapped])
    if patch.extent < 4 * PART:
        return None
    poses, by_part = map(
        np.concatenate, zip(*(_poses(patch, rewards, grid.size, sense) for sense in (1, -1)), strict=True)
    )
    survey = Survey(view, as_xy(path), as_xy(ends), poses, by_part)
    return survey.keeping(np.argsort(-by_part.mean(1), kind="stable").tolist())


def _field_of_view(ranges: np.ndarray, seq: np.ndarray) -> float:
    """Under a wrong one walls look bent, and change their shape as the sensor moves."""
    early = spread_rows(len(ranges), 256)
    pairs = ranges[early], ranges[shifted(seq, 3)[early]]
    return max(FIELDS_OF_VIEW, key=lambda view: moves(*(points_of(part, view) for part in pairs))[2].mean())


def _best_map(
    stretches: list[Stretch], points: np.ndarray, rewards: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each scan's origin and ends round the middle of the path, from the seed whose map fits best."""
    canvas = stretches[0].patch.canvas
    senses = {1: (stretches, points), -1: ([stretch.mirrored() for stretch in stretches], points.conj())}
    seeds = []
    for number in spread_rows(len(stretches), SEEDS).tolist():
        for sense, (turned, _) in senses.items():
            patch = turned[number].patch
            turn, shift, score = peaks(patch.scores(rewards), canvas, APART * size, 2)
            seeds.append(((score[0] - score[1]) * patch.extent, number, sense, (turn[0], shift[0])))
    paths: list[np.ndarray] = []
    maps = []
    for _, number, sense, pose in sorted(seeds, key=lambda seed: -seed[0])[:GROWN]:
        turned, beams = senses[sense]
        scans, start = turned[number].scans, pose[0] * turned[number].origins + pose[1]
        if any(np.abs(path[scans] - start).mean() < APART * size for path in paths):
            continue
        turns, path = grown(turned, beams, rewards, number, pose, size)
        paths.append(path)
        mapped, middle = np.isfinite(path), np.nanmean(path)
        path, ends = path - middle, turns[:, None] * beams + (path - middle)[:, None]
        patch = Patch.seen(canvas, path[mapped], ends[mapped])
        merit = max(each.scores(rewards).max() for each in (patch, patch.mirrored())) + mapped.mean()
        maps.append((merit, (path, ends) if sense > 0 else (path.conj(), ends.conj())))
    return max(maps, key=lambda found: found[0])[1]


def _poses(patch: Patch, rewards: np.ndarray, size: float, sense: int) -> tuple[np.ndarray, np.ndarray]:
    """A survey's `poses` and `by_part`, for one sense of rotation."""
    parts, patch = patch.parts(), patch if sense > 0 else patch.mirrored()
    turn, shift, _ = peaks(patch.scores(rewards), patch.canvas, APART * size, POSES)
    for pose in range(SETTLED):
        turn[pose], shift[pose] = patch.settled(rewards, turn[pose], shift[pose])
    by_part = sum(
        earned @ part for earned, part in zip(patch.earnings(rewards, turn, shift), parts, strict=True)
    )
    columns = as_xy(np.c_[turn, 1j * sense * turn, shift + patch.canvas.corner])
    return columns.swapaxes(1, 2), by_part * parts[0].shape[1] - CONVENTION * (sense < 0)
