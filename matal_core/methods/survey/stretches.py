"""Stretches of scans that odometry joins, each laid on the plan and on those before it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from matal_core.methods.survey.odometry import chained, moves
from matal_core.methods.survey.patches import TURNS, Patch, map_rewards, peaks
from matal_core.sequences import starts
from matal_core.tracking.canvas import Canvas

LEAST_FIT = 0.5  # two scans of different places share about 0.35
STRETCH = 1.5  # sizes of the floor walked, within which odometry hardly drifts
MOST_SCANS = 50
FEWEST_SCANS = 5
APART = 0.2  # of the floor's size: nearer poses are one and the same
SURE = 0.15  # a lead in score over every other pose
LINK = 0.5  # the reward for going on from where the stretch before ended


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive scans, with their turns and origins in the frame of the patch that they saw."""

    scans: np.ndarray
    turns: np.ndarray
    origins: np.ndarray
    patch: Patch

    def mirrored(self) -> Stretch:
        return Stretch(self.scans, self.turns.conj(), self.origins.conj(), self.patch.mirrored())


def stretches_of(points: np.ndarray, seq: np.ndarray, canvas: Canvas, size: float) -> list[Stretch]:
    """Where odometry holds from one stretch to the next, they share a scan."""
    turn, shift, fit = moves(points[:-1], points[1:])
    broken = starts(seq) | np.r_[True, fit < LEAST_FIT]
    worn = np.r_[0, np.maximum(np.abs(shift) / (STRETCH * size), 1 / MOST_SCANS).cumsum()]
    parts = []
    for run in np.split(np.arange(len(points)), np.flatnonzero(broken)[1:]):
        marks = np.linspace(worn[run[0]], worn[run[-1]], 1 + max(1, round(np.ptp(worn[run]))))
        cuts = np.searchsorted(worn, marks - 1e-9)
        parts += [np.arange(a, b + 1) for a, b in pairwise(cuts) if b + 1 - a >= FEWEST_SCANS]
    found = []
    for scans, (turns, origins) in zip(
        parts, chained(points, turn, shift, parts) if parts else [], strict=True
    ):
        origins = origins - origins.mean()
        patch = Patch.seen(canvas, origins, turns[:, None] * points[scans] + origins[:, None])
        found.append(Stretch(scans, turns, origins, patch))
    return found


def grown(
    stretches: list[Stretch],
    points: np.ndarray,
    rewards: np.ndarray,
    seed: int,
    pose: tuple[complex, complex],
    size: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each scan's turn and origin once the stretch `seed` has a pose; NaN where no pose leads clearly.

    The stretches are taken outwards in time. Those left open get a second try on the fuller map.
    """
    canvas = stretches[0].patch.canvas
    turns, origins = np.full((2, len(points)), np.nan, np.complex64)
    counts, order = (
        np.zeros((2, *canvas.shape), np.float32),
        np.argsort(np.abs(np.arange(len(stretches)) - seed)),
    )
    waiting = set(order.tolist())
    for number in np.tile(order, 2).tolist():
        if number not in waiting:
            continue
        stretch, known = stretches[number], rewards + map_rewards(counts)
        if number != seed:
            scores = stretch.patch.scores(known) + _links(stretch, turns, origins, size)
            turn, shift, score = peaks(scores, canvas, APART * size, 2)
            if score[0] - score[1] < SURE:
                continue
            pose = turn[0], shift[0]
        turn, shift = stretch.patch.settled(known, *pose)
        scans = stretch.scans
        turns[scans], origins[scans] = turn * stretch.turns, turn * stretch.origins + shift
        counts += canvas.counts(origins[scans], turns[scans, None] * points[scans] + origins[scans, None])
        waiting.remove(number)
    return turns, origins


def _links(stretch: Stretch, turns: np.ndarray, origins: np.ndarray, size: float) -> np.ndarray | float:
    """A reward at each pose, for keeping an end of the stretch where its neighbour has put that scan."""
    total: np.ndarray | float = 0.0
    for end in (0, -1):
        if np.isfinite(origin := origins[stretch.scans[end]]):
            turn = turns[stretch.scans[end]] / stretch.turns[end]
            off = np.abs(stretch.patch.canvas.points + turn * stretch.origins[end] - origin) / (APART * size)
            total += LINK * np.multiply.outer(
                np.exp(-np.square(np.angle(TURNS / turn) / 0.3)), np.exp(-(off**2))
            )
    return total
