"""Many rough layouts of the prototypes, refined in one batch, of which Φ takes the best."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
import torch

from matal_core.devices import replayed, with_shrinking_batch
from matal_core.methods.ot_isomap.matching import Matching
from matal_core.progress import OnProgress, Progress
from matal_core.transport.sinkhorn import sinkhorn

TURNS = 12
EPSILONS = np.geomspace(0.03, 0.003, 24)
ITERATIONS = 6
MARGINAL_WEIGHT = 0.02
TRIPLES_TRIED = 500


def best_start(matching: Matching, count: int, progress: OnProgress) -> torch.Tensor:
    """The (k, m) transport plan with the lowest loss, of `count` starts."""
    cost = torch.cat([_turned(matching), _from_landmarks(matching, count - 2 * TURNS)]) + matching.pin_cost

    def search(batch: int) -> torch.Tensor:
        found = [_refined(matching, part, progress) for part in cost.split(batch)]
        return min(found, key=lambda best: best[0])[1]

    return with_shrinking_batch(search, count)


def _turned(matching: Matching) -> torch.Tensor:
    """The costs of laying the prototypes' Isomap layout on the plan's, at each turn and mirrored."""
    ours = _classical_layout(matching.distances, matching.source)
    theirs = _classical_layout(matching.walking, matching.target)
    turns = torch.exp(2j * math.pi / TURNS * torch.arange(TURNS, device=matching.device))
    layouts = torch.cat([turns[:, None] * ours, turns[:, None] * ours.conj()])
    return (layouts[..., None] - theirs).abs().square()


def _classical_layout(distances: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Weighted classical scaling, as complex numbers."""
    squares = distances.square()
    mean = squares @ weights
    gram = (mean + mean[:, None] - weights @ mean - squares) / 2
    root = weights.sqrt()
    values, axes = torch.linalg.eigh(root[:, None] * gram * root)
    layout = gram @ (root[:, None] * axes[:, -2:]) / values[-2:].clamp(min=1e-6).sqrt()
    return torch.complex(layout[:, -1], layout[:, 0])


def _from_landmarks(matching: Matching, count: int) -> torch.Tensor:
    """The costs of keeping the distances to three far-apart prototypes, put in three cells as far apart.

    The branches of a maze or a corridor can lie in any order in a flat layout, which no turn puts right.
    """
    ours, theirs = matching.distances, matching.walking
    marks = torch.multinomial(matching.source, count, replacement=True)[:, None]
    for _ in range(3):
        marks = torch.cat([marks, torch.multinomial(ours[marks].amin(1) ** 6 + 1e-12, 1)], 1)
    marks = marks[:, 1:]
    cells = torch.multinomial(matching.target**0.3, count * TRIPLES_TRIED * 3, True).view(count, -1, 3)
    sides = theirs[cells, cells.roll(1, -1)] - ours[marks, marks.roll(1, -1)][:, None]
    remoteness = (theirs @ matching.target)[cells] - (ours @ matching.source)[marks][:, None]
    best = (2 * sides.square() + 3 * remoteness.square()).sum(-1).argmin(1)
    return torch.cdist(ours[marks].mT, theirs[cells[torch.arange(count), best]].mT).square() / 3


def _refined(matching: Matching, cost: torch.Tensor, progress: OnProgress) -> tuple[float, torch.Tensor]:
    cost, potential, epsilon = cost.clone(), torch.zeros_like(cost[:, 0]), cost.new_zeros(())
    solve = partial(sinkhorn, cost, matching.source, matching.target, epsilon, ITERATIONS)

    def step() -> tuple[torch.Tensor, torch.Tensor]:
        plan, latest = solve(firmness=matching.firmness, potential=potential)
        potential.copy_(latest)
        torch.add(matching.distortion(plan), matching.pin_cost, out=cost)
        filled = plan.sum(1)
        departure = torch.xlogy(filled, filled / matching.target).sum(1)
        return (cost * plan).sum((1, 2)) + MARGINAL_WEIGHT * departure, plan

    run = replayed(step, matching.device)
    for done, value in enumerate(EPSILONS, 1):
        epsilon.fill_(value)
        losses, plans = run()
        if done % 8 == 0:
            loss, plan = losses.min().item(), plans[losses.argmin()].clone()
            points = matching.metres(matching.positions(plan))
            progress(Progress("Trying turns and mirror images", done / len(EPSILONS), loss, points))
    return loss, plan
