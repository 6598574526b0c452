"""What can be measured about a fit with no ground truth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.distance import cdist

from matal_core.embedding.slow import slow_directions
from matal_core.methods.default.floor import separation, step_length
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.recipe import Solution
from matal_core.methods.default.refinement import Placements
from matal_core.methods.default.search import RIVAL
from matal_core.methods.problem import Problem
from matal_core.sensors.front_end import spread_rows
from matal_core.sequences import pairs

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
    size: float


def lead_over(placements: Placements) -> tuple[np.ndarray, np.ndarray]:
    lead = placements.by_lane[0] - placements.by_lane
    return lead.mean(1), lead.mean(1) / (lead.std(1) + 1e-9) * np.sqrt(lead.shape[1])


def assess(
    solution: Solution, problem: Problem, placements: np.ndarray, second_opinion: np.ndarray | None
) -> Assessment:
    grid, steps, pool = solution.floor.grid, solution.steps, solution.pool
    gap, certainty = lead_over(solution.rivals)
    support = np.exp(-(certainty.clip(0) ** 2) / 4)[: len(placements)]
    kept = max(1, int((certainty[: len(placements)] < 2.5).sum()))
    y = solution.rivals.positions[0]
    ys = steps.carry(y, solution.searched)
    sep = separation(pool.placements.positions, ys) / grid.size
    near = np.flatnonzero(sep <= max(RIVAL, sep.min()))[0]
    far = np.flatnonzero(sep > 0.3)
    g2, z2 = lead_over(pool.placements[[near, *far]])
    g3, z3 = lead_over(pool.placements[[near, *np.flatnonzero(sep > 0.2)]])
    cell = grid.cell_at(y)
    a, b = pairs(steps.seq, 1)
    step = step_length(y, steps)
    own = solution.layout.owner[solution.laid_out.most_like(steps, np.arange(len(steps)))]
    i, j = np.random.default_rng(0).integers(len(y), size=(2, 4000))
    k = spread_rows(len(y), 1000)
    walked = np.arange(len(y))[k] * step
    again = (cdist(y[k], y[k]) < 0.1 * grid.size) & (
        (np.abs(walked[:, None] - walked) > 0.7 * grid.size) | (steps.seq[k, None] != steps.seq[k])
    )
    V = torch.from_numpy(steps.values)
    half = np.arange(len(y)) // 25 % 2 == 0
    Z = (V @ slow_directions(V[half], (steps.seq * 1000 + np.arange(len(y)) // 25)[half], 2)).numpy()
    a2, b2 = pairs(steps.seq, max(2, round(steps.stride / 2)))
    ok = ~half[a2] & ~half[b2]
    w = np.exp(-(lead_over(pool.placements)[1].clip(0) ** 2) / 8)
    pinning = Pinning(problem.anchors, steps, grid)
    scores = {
        "certainty": float(certainty[1:].min(initial=99)),
        "gap": gap[1:].min(initial=9),
        "z2": z2[1:].min(initial=99),
        "g2": g2[1:].min(initial=9),
        "z3": z3[1:].min(initial=99),
        "votes": np.mean(separation(pool.votes, ys if pool.field else y) < RIVAL * grid.size),
        "dist": pool.distortion * 100,
        "unst": solution.unsteadiness,
        "uneven": solution.rivals.unevenness[0],
        "leaps": np.mean(grid.walking[cell[a], cell[b]] > 3 * step + 2 * grid.pitch) * 100,
        "corr": np.corrcoef(grid.walking[cell[i], cell[j]], solution.layout.distances[own[i], own[j]])[0, 1],
        "again": again.any(1).mean(),
        "slow": 1 - np.square(Z[a2[ok]] - Z[b2[ok]]).mean() / 2 / Z[~half].var(0).mean(),
        "walked": step * len(y) / grid.size,
        "spread": w @ sep / w.sum(),
        "miss": pinning.misses(pool.placements.positions[:0] if False else y[None]).max() / grid.size
        if pinning
        else 0,
        "size": grid.size,
    }
    return Assessment(
        {k: float(v) for k, v in scores.items()},
        placements,
        support,
        kept,
        np.full(len(grid), BASE_DOUBT * grid.size),
        np.zeros(len(grid)),
        spread_rows(len(solution.steps), 12),
        solution.suspects,
        grid.size,
    )
