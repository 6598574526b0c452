"""Many rough layouts of the prototypes, refined in one batch, of which Φ takes the best."""

from __future__ import annotations

import numpy as np
import torch

from matal_core.devices import with_shrinking_batch
from matal_core.embedding.layouts import Layout
from matal_core.methods.ot_isomap.matching import Matching
from matal_core.transport.gromov import GromovProblem, landmark_starts, solve_gromov

TURNS = 12
EPSILONS = np.geomspace(0.03, 0.003, 24)
MARGINAL_WEIGHT = 0.02


def best_start(matching: Matching, count: int, rng: np.random.Generator) -> torch.Tensor:
    """The (k, m) transport plan with the lowest loss of `count` starts."""
    ours, theirs = matching.distances.cpu().numpy(), matching.walking.cpu().numpy()
    supply = matching.source.cpu().numpy().astype(float)
    turned = _turned(matching, ours, theirs)
    # The branches of a maze or a corridor can lie in any order in a flat layout, which no turn puts right.
    marks, cells = landmark_starts(ours, theirs, supply / supply.sum(), np.ones(count - len(turned)), rng)
    marked = torch.cdist(matching.tensor(ours[marks]).mT, matching.tensor(theirs[cells]).mT).square() / 3
    costs = torch.cat([turned, marked])

    def search(batch: int) -> tuple[torch.Tensor, float]:
        return min((_refined(matching, part) for part in costs.split(batch)), key=lambda best: best[1])

    return with_shrinking_batch(search, count)[0]


def _turned(matching: Matching, ours: np.ndarray, theirs: np.ndarray) -> torch.Tensor:
    """The costs of laying the prototypes' Isomap layout on the plan's, at each turn and mirrored."""
    layout, floor = (Layout(np.arange(len(side)), side).flattened() @ [1, 1j] for side in (ours, theirs))
    turns = np.exp(2j * np.pi / TURNS * np.arange(TURNS))[:, None]
    return matching.tensor(np.abs(np.r_[turns * layout, turns * layout.conj()][..., None] - floor) ** 2)


def _refined(matching: Matching, costs: torch.Tensor) -> tuple[torch.Tensor, float]:
    demand, firmness = (
        matching.target.expand(len(costs), -1),
        costs.new_full((len(costs),), matching.firmness),
    )
    problem = GromovProblem(
        *matching.compared, matching.source, demand, firmness, bias=matching.pin_cost[None], scale=1.0
    )
    result = solve_gromov(problem, costs, EPSILONS)
    losses = (
        result.distortion
        + (result.coupling * matching.pin_cost).sum((1, 2))
        + MARGINAL_WEIGHT * result.divergence
    )
    return result.coupling[losses.argmin()].clone(), losses.min().item()
