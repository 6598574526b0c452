"""All that a camera's frames show by themselves: key frames, the moves between them, and views."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from matal_core.inference.factors import Between, Prior
from matal_core.inference.pose_graph import SCALE
from matal_core.inference.readings import Readings
from matal_core.progress import OnProgress, Progress, ignore
from matal_core.sensors.image import chain, equirectangular, odometry
from matal_core.sensors.image.bundle import KeyFrame
from matal_core.sensors.image.calibration import calibrate
from matal_core.sensors.image.lens import Lens, spots_of
from matal_core.sensors.image.loops import CLOSURE_WIDTH, MOVE_WIDTH, links
from matal_core.sensors.image.pixels import local_contrast, looks_at
from matal_core.sensors.image.tracking import Tracker
from matal_core.sensors.image.views import Album, Sighting, View
from matal_core.sequences import starts

OVERLAP = 0.6  # a key frame that keeps less of the last view's corners is a new view
KNOWN_DEPTH = 0.08  # the relative error up to which a corner is a landmark
RECENT = 3  # views before one that odometry already ties to it
PASS = 20  # views; one that is older belongs to another pass
PLENTY = 2500  # loop closures
STAGE = "Following the camera"


@dataclass(frozen=True, eq=False)
class Walk:
    """Its nodes are the key frames.

    Attributes:
        rows, t, run: (nodes,) each one's row of the readings, its time, and the number of its unbroken run.
        followed: (nodes,) whether it shares corners with the one before.
        moves: Between the nodes of a run.
        viewpoints: (views,) the node of each of the `views`.
    """

    lens: Lens
    rows: np.ndarray
    t: np.ndarray
    run: np.ndarray
    followed: np.ndarray
    moves: Between
    views: list[View]
    viewpoints: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, readings: Readings, run: np.ndarray, lens: Lens, progress: OnProgress = ignore) -> Walk:
        """For rows that follow each other wherever `run` stays the same. The `lens` is a first guess."""
        cuts = [*np.flatnonzero(starts(run)), len(run)]
        all_round = equirectangular.is_equirectangular(readings.frames)
        runs = [_key_frames(readings, range(*ends), all_round, progress) for ends in pairwise(cuts)]
        lens = equirectangular.LENS if all_round else calibrate(max(runs, key=len), lens)
        keys: list[KeyFrame] = []
        level, relative, noise = [], [], []
        for unsolved in runs:
            solved: list[KeyFrame] = []
            for key in unsolved:
                odometry.add_key_frame(solved, key, lens)
                progress(Progress(STAGE, 0.7 + 0.3 * key.row / len(run)))
            keys += solved
            level += list(own := chain.levels(solved))
            relative.append(chain.moves(solved, own))
            noise.append(chain.move_noise(solved, relative[-1]))
        rows = np.array([key.row for key in keys])
        later = np.flatnonzero(~starts(run[rows]))
        viewpoints = np.flatnonzero([key.looks is not None for key in keys])
        return cls(
            lens,
            rows,
            readings.t[rows],
            np.cumsum(starts(run[rows])),
            np.isfinite([key.turn_error for key in keys]),
            links(np.c_[later - 1, later], np.concatenate(relative), np.concatenate(noise), MOVE_WIDTH),
            [_view(keys[node], level[node], lens) for node in viewpoints],
            viewpoints,
        )

    def revisits(self, album: Album, progress: OnProgress = ignore) -> Between:
        """The loop closures, from an `album` of this walk's views.

        Once there are plenty, a view is tied to one view of the early passes alone. If all passes were tied
        to each other, the pose graph would take time in the cube of the video's length.
        """
        found: list[tuple[Sighting, int]] = []
        numbers, novel = np.arange(len(self.views)), np.ones(len(self.views), bool)
        stretch = np.cumsum(~self.followed)[self.viewpoints]
        for number, view in enumerate(self.views):
            progress(Progress("Finding revisits", number / len(numbers)))
            earlier = (numbers < number - RECENT) | ((numbers < number) & (stretch != stretch[number]))
            sightings = album.sightings(view, earlier & novel, number)
            if len(found) > PLENTY and (passed := [seen for seen in sightings if seen.known < number - PASS]):
                sightings, novel[number] = [max(passed, key=lambda seen: seen.support)], False
            found += [(seen, number) for seen in sightings]
        nodes = self.viewpoints[np.array([(seen.known, number) for seen, number in found], int)]
        return links(
            nodes, [seen.pose for seen, _ in found], [seen.noise for seen, _ in found], CLOSURE_WIDTH
        )

    def units(self, pace: np.ndarray | float = chain.PACE) -> Prior:
        """What a steady pace, in metres a second for all moves or for each, says of the nodes' scales."""
        seconds, noise = np.diff(self.t[self.moves.nodes])[:, 0], 1 / self.moves.root.diagonal(0, 1, 2)
        return Prior(
            self.moves.nodes[:, 0], SCALE, *chain.units(seconds, self.moves.relative, noise, np.array(pace))
        )


def _key_frames(readings: Readings, rows: range, all_round: bool, progress: OnProgress) -> list[KeyFrame]:
    tracker, keys, viewed = Tracker(), [], np.zeros(0)
    for row in rows:
        t, last = float(readings.t[row]), row == rows[-1]
        if t < tracker.due and not last:
            continue
        progress(Progress(STAGE, 0.7 * row / len(readings)))
        frame = readings.frames[readings.members[row, -1]]
        picture = local_contrast(equirectangular.view_ahead(frame) if all_round else frame)
        if tracker.follow(picture, t) or last:
            corners, looks = tracker.mark_key(), None
            if np.isin(viewed, corners.tracks).sum() <= OVERLAP * len(viewed):
                viewed, looks = corners.tracks, looks_at(picture, corners.pixels)
            spots = spots_of(corners.pixels, picture.shape)
            keys.append(KeyFrame(row, t, corners.tracks, spots, corners.sharpness, looks))
    return keys


def _view(key: KeyFrame, level: np.ndarray, lens: Lens) -> View:
    assert key.looks is not None
    depths = np.where(
        key.depth_error < KNOWN_DEPTH * key.inverse_depth, key.typical / key.inverse_depth, np.nan
    )
    level = level if np.isfinite(depths).any() else np.full((3, 3), np.nan)
    return View(level, lens.rays(key.spots).astype(np.float32), depths.astype(np.float32), key.looks)
