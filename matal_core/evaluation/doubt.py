"""What can be measured about a fit with no ground truth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matal_core.methods.default.recipe import Solution
from matal_core.methods.problem import Problem
from matal_core.sensors.front_end import spread_rows

BASE_DOUBT = 0.07  # of the floor's size: what a sound placement is still off by
SUGGESTIONS = 12


@dataclass(frozen=True)
class Assessment:
    scores: dict[str, float]
    positions: np.ndarray
    support: np.ndarray
    kept: int
    doubt: np.ndarray
    disagreement: np.ndarray
    worth_pinning: np.ndarray
    suspects: list[int]
    misses: np.ndarray
    size: float


def assess(
    solution: Solution, problem: Problem, placements: np.ndarray, second_opinion: np.ndarray | None
) -> Assessment:
    grid = solution.floor.grid
    lead = solution.rivals.by_lane[0] - solution.rivals.by_lane
    certainty = lead.mean(1) / (lead.std(1) + 1e-9) * np.sqrt(lead.shape[1])
    support = np.exp(-(certainty.clip(0) ** 2) / 4)[: len(placements)]
    kept = max(1, int((certainty[: len(placements)] < 2.5).sum()))
    scores = {"certainty": float(certainty[1:].min(initial=99))}
    return Assessment(
        scores,
        placements,
        support,
        kept,
        np.full(len(grid), BASE_DOUBT * grid.size),
        np.zeros(len(grid)),
        spread_rows(len(solution.steps), 12),
        solution.suspects,
        solution.misses,
        grid.size,
    )
