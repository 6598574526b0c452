"""How likely features are in each cell: a smooth map of their mean, with heavy-tailed noise."""

from __future__ import annotations

import numpy as np
import torch

from matal_core.plan.grid import Grid
from matal_core.tracking.markov import nearness

TAIL = 8.0  # Student's degrees of freedom; outliers then cost little


class Waves:
    """The floor's own smooth functions, which bend round walls: the eigenvectors of its Laplacian."""

    def __init__(self, grid: Grid, device: torch.device | str = "cpu") -> None:
        links = nearness(grid.walking, 0.8 * grid.pitch)
        degree = np.sqrt(links.sum(1))
        links /= degree[:, None] * degree
        links /= (links * np.square(grid.walking / grid.size)).sum(1).mean() / 4
        levels, shapes = torch.linalg.eigh(torch.from_numpy(np.diag(links.sum(1)) - links))
        self._wavenumbers, self._shapes = levels.clamp(min=0).to(device), shapes.to(device)

    def basis(self, length: float, most: int) -> torch.Tensor:
        """(cells, at most `most`) whose random sums are a Matérn field of unit variance.

        `length` is the field's length scale as a share of the floor's size.
        """
        power = (3 / length**2 + self._wavenumbers[:most]) ** -2.5
        return self._shapes[:, :most] * (power * len(self._shapes) / power.sum()).sqrt()


def fit_fields(
    basis: torch.Tensor, counts: torch.Tensor, totals: torch.Tensor, stiffness: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Gaussian-process regression of features on cells.

    Args:
        counts, totals: (..., cells) how many rows lie in each cell, and (..., cells, d) their sums.
        stiffness: The noise's variance over the field's.

    Returns:
        The (..., cells, d) means; each cell's variance as a multiple of the noise's; and the log of how
        much the data narrowed the prior, which is the price of the fit's freedom in each dimension.
    """
    precision = (basis.T * counts[..., None, :]) @ basis / stiffness
    root = torch.linalg.cholesky_ex(precision + torch.eye(basis.shape[1], device=basis.device))[0]
    half = torch.linalg.solve_triangular(root, basis.T, upper=False) / stiffness**0.5
    return half.mT @ (half @ totals), 1 + half.square().sum(-2), root.diagonal(0, -2, -1).log().sum(-1)


def log_likelihood(
    values: torch.Tensor, means: torch.Tensor, variance: torch.Tensor, weight: float
) -> torch.Tensor:
    """(..., rows, cells) Student's log density of whitened (..., rows, d) values, times `weight`."""
    dimensions, one = values.shape[-1], torch.ones_like
    own, theirs = values.square().sum(-1, keepdim=True), means.square().sum(-1, keepdim=True)
    scale = TAIL * variance[..., None]
    # One product gives 1 + |value − mean|² / scale.
    rows = torch.cat([values, own, one(own)], -1)
    cells = torch.cat([-2 * means, one(theirs), theirs + scale], -1) / scale
    density = (rows @ cells.mT).clamp_(min=1).log_().mul_(-weight * (TAIL + dimensions) / 2)
    return density.sub_(weight * dimensions / 2 * variance.log()[..., None, :])
