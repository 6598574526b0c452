"""A lidar's scans, compared with the plan's walls one at a time where odometry cannot join them."""

from __future__ import annotations

import numpy as np

from matal_core.methods.default.floor import Floor
from matal_core.plan.grid import Grid
from matal_core.sensors.front_end import spread_rows
from matal_core.sensors.lidar import FIELDS_OF_VIEW, as_rays
from matal_core.tracking.sight import Views


def scan_likelihood(ranges: np.ndarray, floor: Floor) -> np.ndarray:
    """(scans, cells) the log-likelihood of each scan from each cell, at its best headings.

    The field of view and the sense of rotation are those that fit best.
    """
    views = Views(floor.grid, device=floor.device)

    def likelihood(ranges: np.ndarray, view: float, sense: int) -> np.ndarray:
        return views.log_likelihood(as_rays(ranges[:, ::sense], view)).cpu().numpy()

    sample = ranges[spread_rows(len(ranges), 32)]
    # Counter-clockwise is the convention, so it wins a near tie, as on a mirror-symmetric plan.
    merit = {
        (view, sense): likelihood(sample, view, sense).max(1).mean() * (1 + 0.02 * sense)
        for view in FIELDS_OF_VIEW
        for sense in (1, -1)
    }
    return likelihood(ranges, *max(merit, key=merit.__getitem__))


def pooled(likelihood: np.ndarray, fine: Grid, coarse: Grid) -> np.ndarray:
    """(scans, coarse cells) the best log-likelihood within each cell of another grid."""
    best = np.tile(likelihood.min(1), (len(coarse), 1))
    np.maximum.at(best, coarse.cell_at(fine.points), likelihood.T)
    return best.T
