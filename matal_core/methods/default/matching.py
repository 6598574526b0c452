"""First placements: each layout's distances matched to the plan's walking distances."""

from __future__ import annotations

import numpy as np
import torch

from matal_core.devices import with_shrinking_batch
from matal_core.embedding.layouts import Layout
from matal_core.methods.default.floor import Floor, distinct
from matal_core.methods.default.pinning import Pinning
from matal_core.tracking.markov import median_position
from matal_core.transport.gromov import GromovProblem, landmark_starts, solve_gromov

EPSILONS = np.geomspace(0.03, 0.002, 16)
# Pairs of one of the floor's priors and how firmly it is met. Walks differ too much for any one pair.
HABITS = np.array([(2, 0.85), (0, 0.97), (1, 0.5), (2, 0.6), (1, 0.9), (2, 0.25)])
MOST_LANDMARKS = 32


def match(
    layout: Layout,
    floor: Floor,
    starts: int,
    kept: int,
    rng: np.random.Generator,
    step_length: float | None = None,
    pinning: Pinning | None = None,
) -> np.ndarray:
    """(at most `kept`, steps, 2) the best distinct placements from `starts` matchings."""
    grid, supply = floor.grid, layout.weights
    source_size = float(supply @ layout.distances @ supply) + 1e-6
    source, target = layout.distances / source_size, grid.walking / grid.size
    scale = step_length and step_length * source_size / grid.size
    habits = HABITS[np.arange(starts) % len(HABITS)]
    scales = np.full(starts, scale) if scale else rng.uniform(0.7, 1.05, starts)
    ours, theirs = landmark_starts(source, target, supply, scales, rng)
    # With four pins or more, most starts leave one out, so that a wrong pin cannot spoil them all.
    pins = len(pinning.anchors) if pinning else 0
    left_out = rng.integers(-1, pins, starts) if pins >= 4 else np.full(starts, -1)

    def solve(part: slice) -> tuple[torch.Tensor, torch.Tensor]:
        start = torch.cdist(
            floor.tensor(scales[part, None, None] * source[ours[part]]).mT,
            floor.tensor(target[theirs[part]]).mT,
        )
        start, bias = start.square() / 3, None
        if pinning:
            bias = _pin_costs(layout, source, pinning, floor, scales[part], left_out[part])
            start = start * (pins < 3) + 2 * bias
        demand, firmness = floor.priors[habits[part, 0].astype(int)], habits[part, 1]
        problem = GromovProblem(*map(floor.tensor, (source, target, supply, demand, firmness)), bias, scale)
        result = solve_gromov(problem, start, EPSILONS)
        loss = result.distortion + 0.03 * result.divergence
        if bias is not None:
            loss += (bias * result.coupling).sum((1, 2))
        return median_position(
            result.coupling / problem.supply[:, None], floor.tensor(grid.points), grid.pitch
        ), loss

    def in_batches(batch: int) -> list[np.ndarray]:
        parts = [solve(slice(at, at + batch)) for at in range(0, starts, batch)]
        return [torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True)]

    positions, loss = with_shrinking_batch(in_batches, starts)
    return positions[distinct(positions, -loss, 0.1 * grid.size, kept)][:, layout.owner]


def _pin_costs(
    layout: Layout,
    source: np.ndarray,
    pinning: Pinning,
    floor: Floor,
    scales: np.ndarray,
    left_out: np.ndarray,
) -> torch.Tensor:
    """(starts, prototypes, cells) how badly each pairing disagrees with the distances to the pins."""
    entries = np.argsort(-pinning.share, kind="stable")[: 8 * MOST_LANDMARKS]
    entries = entries[:: 1 + len(entries) // MOST_LANDMARKS]
    ours = floor.tensor(scales[:, None, None] * source[layout.owner[pinning.step[entries]]])
    theirs = floor.tensor(pinning.distance[pinning.region[entries]] / floor.grid.size)
    is_point = floor.tensor(np.array([len(pinning.regions[r]) == 1 for r in pinning.region[entries]]))[
        :, None
    ]
    used = floor.tensor(pinning.pin[entries] != left_out[:, None])[..., None] * min(1, 5 / len(entries))
    # A point fixes the distances to it, and the near ones best. A zone only draws in what lies near.
    weight = used * (0.05 * is_point + (-(ours / 0.25).square().clamp(max=20)).exp())
    ours = ours * is_point
    return (weight * ours**2).sum(1)[..., None] - 2 * (weight * ours).mT @ theirs + weight.mT @ theirs**2
