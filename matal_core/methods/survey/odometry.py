"""The move from one scan to another. Points are complex numbers, and a pose maps z to `turn * z + shift`."""

from __future__ import annotations

import numpy as np

from matal_core.sensors.front_end import spread_rows

POINTS = 96
BEARINGS = 120
TURNS = 3  # first guesses at each pair's turn, beside none at all
TURN_COST = 0.06  # a radian, as a share of the points that fit
REMEMBERED = 6  # earlier scans of its stretch that a scan is laid on
BLOCK = 64  # pairs at a time, which fit a CPU's cache
# Shares of the median range: how far a point may lie from its partner, round by round.
ROUGH = (0.4, 0.25, 0.15, 0.1)
FINE = (0.1, 0.07, 0.05, 0.04, 0.04, 0.04)
ON_SURFACE = 0.06


def points_of(ranges: np.ndarray, view: float) -> np.ndarray:
    """(scans, POINTS) spread evenly over what each scan hit; 0 for a scan that hit nothing.

    `view` is the share of a turn that the (scans, beams) `ranges` cover.
    """
    # Many drivers report their longest range for a beam that did not return.
    beams, ranges = ranges.shape[1], np.where(ranges < np.nan_to_num(ranges).max(), ranges, np.nan)
    points = np.nan_to_num(ranges) * np.exp(2j * np.pi * view * np.arange(beams) / beams)
    # A beam that differs much from both neighbours grazed an edge, or was filled in by the driver.
    change = np.abs(np.diff(np.log(ranges), axis=1, prepend=np.nan, append=np.nan))
    grazing = np.fmin(change[:, 1:], change[:, :-1]) > 0.02 + 3 * 2 * np.pi * view / beams
    weight = np.nan_to_num(ranges.clip(max=2 * _median_range(points))) * np.where(grazing, 1e-3, 1)
    along = weight.cumsum(1)
    picked = [np.searchsorted(row, (np.arange(POINTS) + 0.5) / POINTS * row[-1]) for row in along]
    return np.take_along_axis(points, np.array(picked), 1).astype(np.complex64)


def moves(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The turn and the shift that lay each scan `after` on its scan `before`, and the share that then fits.

    Point-to-line ICP starts from several turns, of which the best goes on.
    """
    scale, parts = _median_range(before), []
    for at in range(0, len(before), BLOCK):
        target, source = before[at : at + BLOCK] / scale, after[at : at + BLOCK] / scale
        normals, turn = _normals(target), _likely_turns(target, source)
        turn, shift, fit = _descend(target, normals, source[:, 1::3], turn, np.zeros_like(turn), ROUGH)
        # A bare room looks the same after a half or a quarter turn, so the least turn wins a near tie.
        best = np.arange(len(turn))[:, None], (fit - TURN_COST * np.abs(np.angle(turn))).argmax(1)[:, None]
        parts.append(_descend(target, normals, source, turn[best], shift[best], FINE))
    turn, shift, fit = (np.concatenate(part)[:, 0] for part in zip(*parts, strict=True))
    return turn, shift * scale, fit * (before.any(1) & after.any(1))


def chained(
    points: np.ndarray, turn: np.ndarray, shift: np.ndarray, stretches: list[np.ndarray]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each stretch's turns and shifts from its first scan, given the `moves` between consecutive scans.

    Moves alone drift, above all in turns, so each scan is then laid on several earlier ones together.
    """
    scale, lengths = _median_range(points), np.array([len(stretch) for stretch in stretches])
    points, normals = points / scale, _normals(points / scale)
    scan = np.array([stretch[0] for stretch in stretches])[:, None] + np.arange(lengths.max())
    turns, shifts = np.ones(scan.shape, np.complex64), np.zeros(scan.shape, np.complex64)
    for time in range(1, lengths.max()):
        lanes = np.flatnonzero(lengths > time)[:, None]
        last, earlier = (lanes, time - 1), (lanes, spread_rows(time, REMEMBERED))
        target = turns[earlier][..., None] * points[scan[earlier]] + shifts[earlier][..., None]
        facing = turns[earlier][..., None] * normals[scan[earlier]]
        turns[lanes, time], shifts[lanes, time], _ = _descend(
            target.reshape(len(lanes), -1),
            facing.reshape(len(lanes), -1),
            points[scan[lanes[:, 0], time], ::2],
            turns[last] * turn[scan[last]],
            shifts[last] + turns[last] * shift[scan[last]] / scale,
            FINE[:4],
        )
    return [(turns[lane, :length], scale * shifts[lane, :length]) for lane, length in enumerate(lengths)]


def _median_range(points: np.ndarray) -> np.float32:
    return np.float32(np.median(np.abs(points[points != 0])) if points.any() else 1)


def _normals(points: np.ndarray) -> np.ndarray:
    offsets = np.stack([np.roll(points, lag, 1) - points for lag in (-2, -1, 1, 2)])
    # Squaring makes the two ways along a line agree.
    along = (offsets**2 / (np.abs(offsets) ** 2 + 0.15**2) ** 2).sum(0)
    return 1j * np.exp(0.5j * np.angle(along))


def _likely_turns(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(pairs, 1 + TURNS) no turn, and those under which the ranges correlate best."""
    bearings = np.arange(BEARINGS) * 2 * np.pi / BEARINGS
    a, b = (
        np.fft.rfft(
            [np.interp(bearings, np.angle(scan), np.abs(scan) ** 0.5, period=2 * np.pi) for scan in scans]
        )
        for scans in (before, after)
    )
    alike = np.fft.irfft(a * b.conj())
    peaks = np.where((alike >= np.roll(alike, 1, 1)) & (alike >= np.roll(alike, -1, 1)), alike, -np.inf)
    angles = np.c_[np.zeros(len(a)), bearings[np.argsort(-peaks)[:, :TURNS]]]
    return np.exp(1j * angles).astype(np.complex64)


def _descend(
    target: np.ndarray,
    normals: np.ndarray,
    source: np.ndarray,
    turn: np.ndarray,
    shift: np.ndarray,
    widths: tuple[float, ...],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Newton steps from (pairs, starts) poses."""
    lifted = np.stack([-2 * target.real, -2 * target.imag, np.abs(target) ** 2], 1)[:, None]
    pair = np.arange(len(target))[:, None, None]
    for width in widths:
        turned = turn[..., None] * source[:, None]
        moved = turned + shift[..., None]
        nearest = (np.stack([moved.real, moved.imag, np.ones_like(moved.real)], -1) @ lifted).argmin(-1)
        normal = normals[pair, nearest]
        gap = (moved - target[pair, nearest]) * normal.conj()
        squared = gap.real**2 + 0.1 * gap.imag**2
        slopes = np.stack([normal.real, normal.imag, -(turned * normal.conj()).imag], -2)
        weighted = slopes / (1 + squared / width**2)[..., None, :] ** 2
        curvature = weighted @ slopes.swapaxes(-1, -2) + 0.2 * np.eye(3, dtype=np.float32)
        x, y, angle = np.moveaxis(np.linalg.solve(curvature, weighted @ -gap.real[..., None])[..., 0], -1, 0)
        turn, shift = turn * np.exp(1j * angle), shift + x + 1j * y
    return turn, shift, (1 / (1 + squared / ON_SURFACE**2)).mean(-1)
