"""Scoring placements by how well they keep a layout's short distances.

A map that is fitted to a placement fits it still better once like readings have gathered in one cell.
Here steps that lie too near cost as much as those that lie too far, so nothing gathers or shrinks.
"""

from __future__ import annotations

import numpy as np
import torch

from matal_core.embedding.layouts import Layout
from matal_core.space.state_space import StateSpace

# The lengths of the kernel of nearness, as shares of the walk's size: for the search, and for polishing.
HORIZONS = {False: (0.12, 0.4), True: (0.1, 0.3)}
SCALES = np.geomspace(0.3, 1.5, 48)  # the walk's size over the floor's
INERTIA = 1 / 3  # steps repel each other, so they overshoot if all move at once
BINS = 96
WEIGHT = 40.0  # the log-likelihood of a step that keeps all its distances, over one that keeps none
LEAKAGE = 190.0  # the cost of a unit of faint overlap that lies the mean distance away


class Congruence:
    """An estimator whose loss is Gromov and Wasserstein's, between the two kernels of nearness.

    Args:
        leakage: (k, k) how much more two prototypes have in common than their distance explains.
        known: (steps, cells) log-likelihoods that hold under any placement.
    """

    def __init__(
        self,
        layout: Layout,
        leakage: np.ndarray,
        known: np.ndarray,
        weights: torch.Tensor,
        space: StateSpace,
        sharp: bool,
    ) -> None:
        unit = space.grid.area @ space.grid.walking @ space.grid.area
        grid, share = space.grid, np.bincount(layout.owner) / len(layout.owner)
        self._owner, self._weights = space.indices(layout.owner), weights / weights.sum()
        self._horizons = np.array(HORIZONS[sharp]) * grid.size / unit
        self._source = space.tensor(self._nearness(layout.distances / (share @ layout.distances @ share)))
        self._mass = self._source.square() @ space.tensor(share)
        self._leakage, self._points = space.tensor(leakage), space.tensor(grid.stacked)
        self._known = space.tensor(known)
        # The floor's distances go into bins, so that each scale's kernel is a short table.
        root = np.sqrt(grid.walking / unit)
        self._bins = space.indices((root * ((BINS - 1) / root.max())).round()).flatten()
        self._tables = space.tensor(self._nearness(np.linspace(0, root.max(), BINS) ** 2 / SCALES[:, None]))

    def expect(self, posterior: torch.Tensor, looseness: float) -> tuple[torch.Tensor, torch.Tensor]:
        count, _, cells = posterior.shape
        coupling = posterior.new_zeros(count, len(self._source), cells)
        coupling.index_add_(1, self._owner, posterior * self._weights[:, None])
        pulled, met = self._source @ coupling, coupling.sum(1, keepdim=True)
        asked, placed = (
            posterior.new_zeros(count, BINS).index_add_(1, self._bins, pairs.flatten(1))
            for pairs in (coupling.mT @ pulled, met.mT @ met)
        )
        scale = (2 * asked @ self._tables.T - placed @ self._tables.square().T).argmax(1)
        target = self._tables[scale].index_select(1, self._bins).view(count, cells, cells)
        kept = (2 * pulled @ target - met @ target.square()) / self._mass[:, None]
        return (WEIGHT * (kept - 1)).index_select(1, self._owner).add_(self._known), self._price(coupling)

    def _price(self, coupling: torch.Tensor) -> torch.Tensor:
        """What leaks through walls should lie near in a straight line. That tells like corridors apart."""
        share = coupling.sum(2)
        centres = coupling @ self._points / share[..., None].clamp(min=1e-12)
        apart = torch.cdist(centres, centres) * share[..., None] * share[:, None]
        return LEAKAGE * (apart * self._leakage).sum((1, 2)) / (apart.sum((1, 2)) + 1e-9)

    def _nearness(self, distances: np.ndarray) -> np.ndarray:
        return np.mean([np.exp(-(distances / horizon).clip(max=20)) for horizon in self._horizons], 0)
