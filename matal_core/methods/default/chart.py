"""What a chart from dead reckoning adds: the direction and length of each stretch of the walk.

A chart is right near by, but its rooms hinge at their doors. So only its moves count in a score or a loss.
Unlike walking distances, they tell a room from its mirror image.
"""

from __future__ import annotations

import numpy as np

from matal_core.points import as_xy
from matal_core.sequences import pairs

REACH = 0.2  # the length of a move, as a share of the chart's size
WIDTH = 0.5  # in moves: a larger miss is taken as the chart's own fault


class Chart:
    """The moves between the steps `early` and `late`, as complex numbers of about unit length."""

    def __init__(self, positions: np.ndarray, seq: np.ndarray) -> None:
        """The (steps, 2) `positions` may be NaN where the chart has none."""
        self._points = points = positions @ [1, 1j]
        early, late = pairs(seq, 1)
        lag = 1.5 * REACH * np.nanstd(points) / (np.nanmedian(np.abs(points[late] - points[early])) + 1e-9)
        early, late = pairs(seq, int(np.clip(round(lag), 1, max(1, np.bincount(seq).max() // 3))))
        moves = points[late] - points[early]
        known = np.isfinite(moves)
        self.early, self.late = early[known], late[known]
        self._moves = moves[known] / (np.median(np.abs(moves[known])) + 1e-9)

    def moves_in(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, moves) moves, turned or mirrored to suit (n, steps, 2) positions, and their (n, 1) unit."""
        moves, factor = _likest(self._moves, self._walked(positions))
        return moves * np.exp(1j * np.angle(factor)), np.abs(factor) + 1e-9

    def misfit(self, positions: np.ndarray) -> np.ndarray:
        """(n,) how badly each of (n, steps, 2) placements keeps the moves."""
        moves, unit = self.moves_in(positions)
        return np.log1p(np.square(np.abs(self._walked(positions) / unit - moves) / WIDTH)).mean(1)

    def laid_over(self, positions: np.ndarray) -> np.ndarray:
        """The chart, shifted, turned, scaled and mirrored to lie on each of (n, steps, 2) placements."""
        known = np.isfinite(self._points) & np.isfinite(positions).all((0, 2))
        chart, target = self._points - self._points[known].mean(), positions[:, known] @ [1, 1j]
        middle = target.mean(1, keepdims=True)
        chart, factor = _likest(chart, target - middle, known)
        laid = middle + factor * chart
        return np.where(np.isnan(laid)[..., None], positions, as_xy(laid))

    def _walked(self, positions: np.ndarray) -> np.ndarray:
        return (positions[:, self.late] - positions[:, self.early]) @ [1, 1j]


def _likest(
    shape: np.ndarray, targets: np.ndarray, compared: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """For each target, the shape or its mirror image, and the (n, 1) factor that best turns it into that."""
    senses = np.array([shape, shape.conj()])
    factors = targets @ senses[:, compared].conj().T / np.vdot(shape[compared], shape[compared]).real
    sense = np.abs(factors).argmax(1)
    return senses[sense], np.take_along_axis(factors, sense[:, None], 1)
