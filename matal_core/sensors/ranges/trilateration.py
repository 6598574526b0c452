"""Anchors and stretches of odometry, found from each other with no first guess. Points are complex."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

from matal_core.inference.pose_graph import poses_of
from matal_core.sequences import spread_rows

BEARINGS = 12  # starts, round the circle of one range
TURNS = np.exp(2j * np.pi * np.arange(24) / 24)
SEEDS, JUDGES, ROUNDS = 8, 24, 2  # stretches that start a layout, those that judge it, and how often it grows
FEWEST = 5  # ranges that can place a point


class Stretches(NamedTuple):
    """(stretches, m) ranges, NaN where a stretch has fewer, with their anchors and where they were taken.

    Each stretch is short enough for its odometry to hold, and lies round the origin of its own frame.
    """

    ranges: np.ndarray
    anchor: np.ndarray
    points: np.ndarray

    def at(self, index: np.ndarray | slice) -> Stretches:
        return Stretches(*(part[index] for part in self))


def trilaterated(centres: np.ndarray, ranges: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The (...) points at (..., m) ranges from their centres, and the (..., m) robust costs there.

    A range or a centre may be NaN; its cost then is too, and so is a point with too few.
    """
    known = np.isfinite(centres + ranges)
    centres, ranges = np.where(known, centres, 0).astype("c8"), np.where(known, ranges, 0).astype("f4")
    first = known.argmax(-1)[..., None]
    circle = np.exp(2j * np.pi * np.arange(BEARINGS) / BEARINGS).astype("c8")
    starts = np.take_along_axis(centres, first, -1) + np.take_along_axis(ranges, first, -1) * circle
    misses = np.abs(np.abs(starts[..., None] - centres[..., None, :]) - ranges[..., None, :])
    point = np.take_along_axis(starts, (misses * known[..., None, :]).sum(-1).argmin(-1)[..., None], -1)
    for width in noise * np.array([8, 4, 2, 1, 1], "f4"):
        distance = np.abs(point - centres)
        outward, miss = (point - centres) / (distance + 1e-9), distance - ranges
        weight = known / (1 + np.square(miss / width))
        # A Gauss-Newton step: its 2 by 2 system is total * step + skew * conj(step) = -2 * pull.
        total, skew, pull = (
            np.sum(weight * each, -1, keepdims=True) for each in (1.02, outward**2, miss * outward)
        )
        point = point - 2 * (total * pull - skew * pull.conj()) / (total**2 - np.abs(skew) ** 2 + 1e-12)
    costs = np.log1p(np.square((np.abs(point - centres) - ranges) / noise))
    return np.where(known.sum(-1) >= FEWEST, point[..., 0], np.nan), np.where(known, costs, np.nan)


def registered(stretches: Stretches, anchors: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The (stretches, 4) poses that best keep the ranges to the known anchors, and each range's cost.

    The pose is NaN for a stretch that heard fewer than two of them.
    """
    heard = np.where(np.isfinite(stretches.ranges), anchors[stretches.anchor], np.nan)
    centres = heard[:, None] - TURNS[:, None] * stretches.points[:, None]
    shifts, costs = trilaterated(centres, np.broadcast_to(stretches.ranges[:, None], centres.shape), noise)
    rows, best = np.arange(len(heard)), np.nansum(costs, -1).argmin(1)
    several = np.fmax.reduce(heard.real, 1) > np.fmin.reduce(heard.real, 1)
    return poses_of(np.where(several, shifts[rows, best], np.nan), TURNS[best]), costs[rows, best]


def anchors_from(
    points: np.ndarray, ranges: np.ndarray, anchor: np.ndarray, count: int, noise: float
) -> np.ndarray:
    """(count,) positions from flat arrays of ranges, the points where they were taken, and their anchors."""
    known = np.isfinite(points + ranges)
    table = np.full((2, count, 400), np.nan, complex)
    for number in range(count):
        own = np.flatnonzero(known & (anchor == number))
        own = own[spread_rows(len(own), table.shape[2])]
        table[:, number, : len(own)] = points[own], ranges[own]
    return trilaterated(table[0], table[1].real, noise)[0]


def scaled_layout(ranges: np.ndarray) -> np.ndarray:
    """(anchors,) a rough layout by classical scaling, from (n, anchors) ranges alone; NaN if it finds none.

    Two anchors' distance lies between the largest difference and the least sum of their ranges.
    """
    table = pd.DataFrame(ranges[:: 1 + len(ranges) // 2000])
    apart = np.array(
        [
            (table.sub(own, axis=0).abs().quantile(0.98) + table.add(own, axis=0).quantile(0.02)) / 2
            for _, own in table.items()
        ]
    )
    apart = shortest_path(np.nan_to_num(apart).clip(0))
    linked, layout = (
        np.isfinite(apart[np.isfinite(apart).sum(1).argmax()]),
        np.full(len(apart), np.nan, complex),
    )
    if linked.sum() >= 3:
        centring = np.eye(linked.sum()) - 1 / linked.sum()
        strength, axes = np.linalg.eigh(centring @ apart[linked][:, linked] ** 2 @ centring / -2)
        layout[linked] = axes[:, -2:] * np.sqrt(strength[-2:].clip(0)) @ [1, 1j]
    return layout


def layout_of(stretches: Stretches, scaled: np.ndarray, given: np.ndarray, noise: float) -> np.ndarray:
    """The anchors that explain most stretches; NaN for any that cannot be placed.

    One stretch that curves places the anchors that it hears, those place other stretches, and so on. A
    straight one cannot tell left from right, so several are tried. So is the `scaled` layout, in
    both senses. Three `given` anchors take the place of all those.
    """
    count, judges = len(given), stretches.at(slice(None, None, 1 + len(stretches.ranges) // JUDGES))
    points = np.where(np.isfinite(stretches.ranges), stretches.points, 0)
    width = np.sum(np.abs(points) ** 2, 1) - np.abs(np.sum(points**2, 1))
    seeds = [stretches.at(number) for number in np.argsort(-width)[:SEEDS]]
    layouts = [anchors_from(seed.points, seed.ranges, seed.anchor, count, noise) for seed in seeds]
    layouts += [scaled, scaled.conj()]
    if np.isfinite(given).sum() >= 3:
        layouts = [given]
    layouts = [_grown(judges, anchors, noise, ROUNDS) for anchors in layouts]
    costs = [np.nan_to_num(registered(judges, anchors, noise)[1], nan=2).sum() for anchors in layouts]
    anchors = layouts[int(np.argmin(costs))]
    while True:
        before, anchors = np.isfinite(anchors).sum(), _grown(stretches, anchors, noise, 1)
        if np.isfinite(anchors).sum() <= before:
            return anchors


def _grown(stretches: Stretches, anchors: np.ndarray, noise: float, rounds: int) -> np.ndarray:
    for _ in range(rounds):
        poses = registered(stretches, anchors, noise)[0]
        points = np.exp(1j * poses[:, 2:3]) * stretches.points + (poses[:, :2] @ [1, 1j])[:, None]
        found = anchors_from(
            points.ravel(), stretches.ranges.ravel(), stretches.anchor.ravel(), len(anchors), noise
        )
        anchors = np.where(np.isfinite(found), found, anchors)
    return anchors
