"""The floor's own smooth functions, which bend round walls."""

from __future__ import annotations

import numpy as np
import torch

from matal_core.space.grid import Grid


def nearness(distances: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """A Gaussian of the distances, cut off before it reaches the denormal numbers that slow a CPU."""
    exponent = np.square(distances / width) / 2
    return np.where(exponent < 12, np.exp(-exponent.clip(max=12)), 0).astype(np.float32)


class Eigenbasis:
    """The eigenvectors of the cells' graph Laplacian. Each lies on one level."""

    def __init__(self, grid: Grid, device: torch.device) -> None:
        links = nearness(grid.walking, 0.8 * grid.pitch) * (grid.level[:, None] == grid.level)
        degree = np.sqrt(links.sum(1))
        links /= degree[:, None] * degree
        links /= (links * np.square(grid.walking / grid.size)).sum(1).mean() / 4
        laplacian = torch.from_numpy(np.diag(links.sum(1)) - links)
        values, vectors = torch.zeros(len(grid)), torch.zeros_like(laplacian)
        for level in np.unique(grid.level):
            own = torch.from_numpy(np.flatnonzero(grid.level == level))
            values[own], vectors[own[:, None], own] = torch.linalg.eigh(laplacian[own[:, None], own])
        values, order = values.sort(stable=True)
        self._values, self._vectors = values.clamp(min=0).to(device), vectors[:, order].to(device)
        self._levels = len(grid.raster.sheet.floors)

    def matern(self, length: float, most: int) -> torch.Tensor:
        """(cells, at most `most` a level) whose random sums are a Matérn 3/2 field of unit variance.

        Eigenvalue λ has the power (3 / length² + λ)^(-5/2), with `length` a share of the floor's size.
        """
        power = (3 / length**2 + self._values[: most * self._levels]) ** -2.5
        return self._vectors[:, : len(power)] * (power * len(self._vectors) / power.sum()).sqrt()
