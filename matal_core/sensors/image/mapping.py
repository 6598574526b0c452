"""A video as odometry: its loops closed, its walls as surfaces, and its views kept for the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matal_core.inference.evidence import LoopClosures, Odometry, Surfaces
from matal_core.inference.factors import Between
from matal_core.inference.pose_graph import HEADING, SCALE, PoseGraph, X, between, places
from matal_core.inference.readings import Readings
from matal_core.points import as_xy
from matal_core.progress import OnProgress, within
from matal_core.sensors.image import chain
from matal_core.sensors.image.lens import Lens
from matal_core.sensors.image.loops import solved
from matal_core.sensors.image.views import Album
from matal_core.sensors.image.walk import Walk
from matal_core.sequences import spread_rows, starts

FOLLOWED = 0.5  # with a smaller share of key frames that follow each other, the pictures are stills
EYE_HEIGHT = 1.45  # metres: between a phone at the chest and a camera on the head
SCALE_NOISE, STEPPED_SCALE_NOISE = 0.35, 0.15  # of the log scale, by that height or by measured steps
DRIFT_LEFT = 0.5  # the share of the graph's own error that the plan's walls leave
WALL_BAND = -0.6, 0.9  # metres above the camera: over most furniture, and under the ceiling
WALL_POINTS = 12  # for each view, since its points share their errors
WALL_VIEWS = 700  # with more, the walls gain no new pixels, and stray points do


@dataclass(frozen=True, eq=False)
class Scene:
    """An album, with each view's pose in the odometry and the log length of its unit there."""

    lens: Lens
    album: Album
    viewpoints: np.ndarray
    units: np.ndarray


def odometry_of(readings: Readings, earlier: Odometry | None, progress: OnProgress) -> Odometry | None:
    """Segments in roughly metres; None if the pictures do not follow each other."""
    walk = Walk.of(readings, readings.seq, Lens(), within(progress, 0, 0.85))
    if walk.followed.mean() < FOLLOWED or not any(np.isfinite(view.depths).any() for view in walk.views):
        return None
    album = Album.of(walk.views)
    closures = walk.revisits(album, within(progress, 0.85, 1))
    stepped = earlier if earlier is not None and earlier.metric else None
    pace = chain.PACE if stepped is None else _pace(walk, stepped, readings.t)
    poses, origin, graph = solved(len(walk), [walk.moves, closures], walk.units(pace))
    if stepped is None:
        poses[:, :2] *= (scale := _scale_by_height(walk, poses))
        poses[:, SCALE] += np.log(scale)
    noise, turn_noise = np.ones((2, len(walk)))
    noise[walk.moves.nodes[:, 1]], turn_noise[walk.moves.nodes[:, 1]] = _noises(walk.moves, poses)
    return Odometry(
        rows=walk.rows,
        segment=np.cumsum(starts(origin)) - 1,
        position=poses[:, :2],
        heading=poses[:, HEADING],
        noise=noise,
        turn_noise=turn_noise,
        streams=[*(stepped.streams if stepped else ()), readings.name],
        metric=False,
        scale_noise=STEPPED_SCALE_NOISE if stepped else SCALE_NOISE,
        spread=DRIFT_LEFT * _spread(graph, poses, origin),
        closures=_loop_closures(closures, poses),
        surfaces=_walls(walk, poses),
        scenes={readings.name: Scene(walk.lens, album, walk.viewpoints, poses[walk.viewpoints, SCALE])},
    )


def _pace(walk: Walk, stepped: Odometry, t: np.ndarray) -> np.ndarray:
    """(moves,) metres a second by other odometry, over a second or two since steps come in lumps."""
    lengths = np.linalg.norm(np.diff(stepped.position, axis=0, prepend=0), axis=1) * ~starts(stepped.segment)
    first, second = walk.moves.nodes.T
    ends = walk.rows[np.c_[np.maximum(first - 3, 0), np.minimum(second + 3, len(walk) - 1)]]
    walked, seconds = np.diff(np.interp(ends, stepped.rows, lengths.cumsum()))[:, 0], np.diff(t[ends])[:, 0]
    return np.divide(walked, seconds, out=np.zeros_like(walked), where=seconds > 0)


def _scale_by_height(walk: Walk, poses: np.ndarray) -> float:
    """The factor that puts the floor at a walker's feet. It is the lowest thing that many views show."""
    heights = [
        view.points()[np.isfinite(view.depths), 2] * np.exp(unit)
        for view, unit in zip(walk.views, poses[walk.viewpoints, SCALE], strict=True)
    ]
    floor = np.quantile([np.quantile(own, 0.03) for own in heights if len(own)], 0.1)
    return float(EYE_HEIGHT / np.clip(-floor, EYE_HEIGHT / 4, EYE_HEIGHT * 4))


def _spread(graph: PoseGraph, poses: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(nodes,) the standard deviation of a coordinate, once each connected part is laid down as a whole."""
    drawn, spread = places(graph.deviations(poses, 32, np.random.default_rng(0))).T, np.zeros(len(poses))
    for part in np.unique(origin):
        own = origin == part
        similar = np.c_[places(poses[own]), np.ones(own.sum())]
        left = drawn[own] - similar @ np.linalg.lstsq(similar, drawn[own])[0]
        spread[own] = np.sqrt(np.mean(np.abs(left) ** 2, 1) / 2)
    return spread


def _noises(factor: Between, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each link's move and turn, in the poses' units. One that the others overruled is the noisier."""
    noise = 1 / factor.root[:, [X, HEADING], [X, HEADING]] / np.sqrt(factor.linearize(poses).trust)[:, None]
    return noise[:, 0] * np.exp(poses[factor.nodes[:, 0], SCALE]), noise[:, 1]


def _loop_closures(closures: Between, poses: np.ndarray) -> LoopClosures:
    closures = closures[closures.linearize(poses).trust > 0.3]
    first, second = closures.nodes.T
    relative = between(poses[first], poses[second])
    offset = as_xy(places(relative) * np.exp(poses[first, SCALE]))
    return LoopClosures(first, second, offset, relative[:, HEADING], *_noises(closures, poses))


def _walls(walk: Walk, poses: np.ndarray) -> Surfaces:
    offsets, views = [], spread_rows(len(walk.views), WALL_VIEWS)
    for view in views:
        points = walk.views[view].points() * np.exp(poses[walk.viewpoints[view], SCALE])
        points = points[(points[:, 2] > WALL_BAND[0]) & (points[:, 2] < WALL_BAND[1]), :2]
        offsets.append(points[spread_rows(len(points), WALL_POINTS)])
    return Surfaces(
        walk.viewpoints[views].repeat([len(points) for points in offsets]), np.concatenate(offsets)
    )
