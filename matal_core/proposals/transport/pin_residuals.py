"""Carrying what a placement misses at its pins over to the steps between them, by kriging."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist

from matal_core.inference.pin_factor import BROKEN, PinFactor
from matal_core.sequences import spread_rows

MOST_PINS = 1000
LENGTHS = (0.05, 0.15, 0.4)  # of the floor's size: the scales on which the map may be off
NUGGET = 0.3  # one step's own noise, beside the map's and the walk's variances of 1


class Kriged(NamedTuple):
    """(steps, 2) positions, and the (steps,) share of their error that the pins leave."""

    positions: torch.Tensor
    remaining: np.ndarray


def kriged(positions: torch.Tensor, pins: PinFactor) -> Kriged:
    """The positions moved towards the point pins.

    The residual is a sum of a field over the floor and a drift along the walk.
    """
    space, steps, targets = pins.space, pins.steps, pins.alone().cpu().numpy()
    path = positions.cpu().numpy().astype(float)
    pinned = np.flatnonzero(np.linalg.norm(targets - path, axis=1) < 2 * BROKEN * space.size)
    pinned = pinned[spread_rows(len(pinned), MOST_PINS)]
    apart, residual = cdist(path, path[pinned]) / space.size, targets[pinned] - path[pinned]
    lag = np.abs(np.arange(len(path))[:, None] - pinned) / (3 * max(steps.stride, 1))
    drift = np.exp(-lag) * (steps.seq[:, None] == steps.seq[pinned])
    kernel = drift + np.mean([np.exp(-np.square(apart / length) / 2) for length in LENGTHS], 0)
    gain = kernel @ np.linalg.inv(kernel[pinned] + NUGGET * np.eye(len(pinned)))
    return Kriged(space.tensor(path + gain @ residual), np.sqrt((1 - (gain * kernel).sum(1) / 2).clip(0)))
