"""Where the plan says that the time is spent."""

from __future__ import annotations

import numpy as np

from matal_core.plan import Plan
from matal_core.plan.grid import Grid

UNVISITED = 1e-4  # relative weight; above zero, so that logarithms stay finite


def with_zone_shares(weights: np.ndarray, grid: Grid, plan: Plan) -> np.ndarray:
    """(..., cells) weights of the cells, rescaled to the zones' shares of time and summing to 1.

    Floor without a stated share divides the remaining time as `weights` does.
    """
    zone = plan.zone_at(grid.points)
    # The last entry serves the cells in no zone, whose index is -1.
    stated = np.array([(z.share if z.visited else 0.0) for z in plan.zones] + [None], float)
    weights = weights / weights.sum(-1, keepdims=True)
    unstated = np.isnan(stated[zone])
    rest = max(1 - np.nansum(stated), 0) / np.maximum(weights[..., unstated].sum(-1, keepdims=True), 1e-12)
    in_zone = weights @ (zone[:, None] == zone)
    weights = weights * (np.where(unstated, rest, stated[zone] / np.maximum(in_zone, 1e-12)) + UNVISITED)
    return weights / weights.sum(-1, keepdims=True)
