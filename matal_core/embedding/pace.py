"""How fast a recording moves, judged by its features alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import binary_opening, maximum_filter1d

from matal_core.embedding.slow import slow_directions
from matal_core.sequences import bounds, pairs

NOTICEABLE = 0.1  # a move's squared length, as a share of that between two random places
CLEAR_OF_NOISE = 6.0
RESTING_RATE = 0.005


@dataclass(frozen=True)
class Pace:
    """A recording's own clock.

    Attributes:
        stride: The rows that a noticeable move takes. Speeds differ twentyfold between a robot and a
            walker, so no window is fixed in seconds.
        rate: For each row, 1 on the move and nearly 0 at rest.
    """

    stride: float
    rate: np.ndarray


def measure_pace(values: np.ndarray, seq: np.ndarray) -> Pace:
    features = torch.from_numpy(values)
    slow = (features @ slow_directions(features, seq, 4)).numpy().astype(float)
    one, two = (np.square(slow[a] - slow[b]).sum(1).mean() for a, b in (pairs(seq, 1), pairs(seq, 2)))
    # Noise adds the same at both lags, while a steady move adds four times as much at the second.
    noise = max(0.0, (4 * one - two) / 6) + 1e-12
    apart = 2 * max(slow.var(0).sum() - noise, 1e-9)
    totals = np.r_[np.zeros((1, slow.shape[1])), slow.cumsum(0)]
    first, end = bounds(seq)

    def change(span: int) -> tuple[np.ndarray, float]:
        """Each row's squared move between the spans before and after it, and its value on the move."""
        middle = (first + end) // 2
        at = np.clip(np.arange(len(seq)), np.minimum(first + span, middle), np.maximum(end - span, middle))
        before, after = np.minimum(span, at - first).clip(1), np.minimum(span, end - at)
        move = (totals[at + after] - totals[at]) / after[:, None]
        move -= (totals[at] - totals[np.maximum(at - before, first)]) / before[:, None]
        squared = np.where(at > first, np.square(move).sum(1) - noise * (1 / before + 1 / after), 0).clip(0)
        squared *= (2 * span / (before + after)) ** 2
        ordered = np.sort(squared)
        walked = np.cumsum(np.sqrt(ordered))
        return squared, ordered[np.searchsorted(walked, walked[-1] / 2)] + 1e-12

    spans, reached = [0], [0.0]
    for span in np.unique(np.geomspace(1, 3000, 25).round().astype(int)):
        typical = change(span)[1]
        spans.append(span)
        share = min(typical / apart / NOTICEABLE, typical * span / (2 * noise) / CLEAR_OF_NOISE)
        reached.append(max(reached[-1], share))
        if share > 1 or 8 * span > len(seq):
            break
    stride = float(np.interp(1, reached, spans))
    span = max(4, round(2 * stride))
    squared, typical = change(span)
    threshold = np.clip(10 * noise / span, 0.005 * typical, 0.08 * typical)
    still = maximum_filter1d(squared, span) < 1.5 * threshold
    if still.all():  # with no move to set the rests against, squeezing would leave no steps
        return Pace(stride, np.ones(len(seq)))
    # A brief calm is as likely a corridor that looks the same throughout.
    return Pace(stride, np.where(binary_opening(still, np.ones(max(span, 12))), RESTING_RATE, 1))
