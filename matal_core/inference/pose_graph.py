"""A robust, sparse pose graph in the plane.

A pose is a row (x, y, heading, log scale). As complex numbers it maps a point z of its own frame to
`place + spin * z`, with `spin = exp(log scale + i heading)`. A factor compares some poses with a
measurement, and the graph minimises the sum of every factor's robust cost by Gauss-Newton steps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

X, Y, HEADING, SCALE = range(4)
RIGID = np.array([True, True, True, False])
# Holds what no factor measures, such as where the whole graph lies, and bends nothing that one does.
DAMPING = 1e-6
SETTLED = 1e-3  # a smaller relative gain in cost ends the descent


class Linearized(NamedTuple):
    """n measurements of d numbers, each on k poses, in units of their standard deviations.

    Attributes:
        nodes: (n, k) the poses.
        residual: (n, d) h(poses) - z.
        jacobian: (n, d, k, 4) its slopes.
        width: Where the Cauchy loss w²/2 log(1 + r²/w²) leaves the square; for all, or (n,).
        weight: How many independent measurements each one is worth; for all, or (n,).
    """

    nodes: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray
    width: float | np.ndarray = 3.0
    weight: float | np.ndarray = 1.0

    @property
    def costs(self) -> np.ndarray:
        return self.weight * self.width**2 / 2 * np.log1p(self._excess)

    @property
    def trust(self) -> np.ndarray:
        """(n,) from 0 to 1: the share of its weight that the robust loss leaves to each measurement."""
        return 1 / (1 + self._excess)

    @property
    def _excess(self) -> np.ndarray:
        return np.square(self.residual).sum(1) / self.width**2


class Factor(Protocol):
    def linearize(self, poses: np.ndarray) -> Linearized: ...


@dataclass(frozen=True, eq=False)
class PoseGraph:
    """Factors, and which numbers of the poses they may change: a mask of shape (4,) or (nodes, 4)."""

    factors: Sequence[Factor]
    free: np.ndarray

    def cost(self, poses: np.ndarray) -> float:
        return _total([factor.linearize(poses) for factor in self.factors])

    def optimize(self, poses: np.ndarray, steps: int = 20) -> np.ndarray:
        """The nearest minimum, by iteratively reweighted least squares. No step raises the cost."""
        parts = [factor.linearize(poses) for factor in self.factors]
        free, cost = np.broadcast_to(self.free, poses.shape), _total(parts)
        for _ in range(steps):
            jacobian, residual = _stacked(parts, free)
            change = np.zeros(poses.shape)
            change[free] = -factorized(jacobian).solve(jacobian.T @ residual)
            for share in (1, 1 / 3, 1 / 10, 1 / 50):
                tried = poses + share * change
                parts = [factor.linearize(tried) for factor in self.factors]
                if _total(parts) <= cost:
                    break
            else:
                break
            poses, before, cost = tried, cost, _total(parts)
            if before - cost < SETTLED * share * cost:
                break
        return poses

    def deviations(self, poses: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, nodes, 4) draws from the Gaussian posterior round a minimum, less that minimum."""
        free = np.broadcast_to(self.free, poses.shape)
        jacobian, _ = _stacked([factor.linearize(poses) for factor in self.factors], free)
        drawn = np.zeros((count, *poses.shape))
        noise = rng.standard_normal((jacobian.shape[0], count))
        drawn[:, free] = factorized(jacobian).solve(jacobian.T @ noise).T
        return drawn


def places(poses: np.ndarray) -> np.ndarray:
    return poses[..., X] + 1j * poses[..., Y]


def spins(poses: np.ndarray) -> np.ndarray:
    return np.exp(poses[..., SCALE] + 1j * poses[..., HEADING])


def poses_of(place: np.ndarray, spin: np.ndarray) -> np.ndarray:
    return np.stack([place.real, place.imag, np.angle(spin), np.log(np.abs(spin))], -1)


def moved(poses: np.ndarray, spin: np.ndarray | complex, shift: np.ndarray | complex) -> np.ndarray:
    """The poses after the map z -> spin * z + shift."""
    return poses_of(spin * places(poses) + shift, spin * spins(poses))


def composed(first: np.ndarray, relative: np.ndarray) -> np.ndarray:
    """Where a pose lies that is `relative` in the frame of `first`."""
    return moved(relative, spins(first), places(first))


def between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`second` in the frame of `first`."""
    return moved(second, 1 / spins(first), -places(first) / spins(first))


def inverted(poses: np.ndarray) -> np.ndarray:
    return between(poses, np.zeros(4))


def chained(moves: np.ndarray) -> np.ndarray:
    """(n + 1, 4) poses from the origin on, each of which lies at its move from the one before."""
    spin = np.r_[1, np.exp(np.cumsum(moves[:, SCALE] + 1j * moves[:, HEADING]))]
    return poses_of(np.r_[0, np.cumsum(spin[:-1] * places(moves))], spin)


def wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _total(parts: list[Linearized]) -> float:
    return float(sum(part.costs.sum() for part in parts))


def _stacked(parts: list[Linearized], free: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The reweighted Jacobian in the free numbers, and the reweighted residuals."""
    blocks, residuals = [], []
    for part in parts:
        root = np.sqrt(part.weight * part.trust)
        count, size, poses, _ = part.jacobian.shape
        columns = np.broadcast_to(4 * part.nodes[:, None, :, None] + np.arange(4), part.jacobian.shape)
        values = root[:, None, None, None] * part.jacobian
        starts = 4 * poses * np.arange(count * size + 1)
        blocks.append(sparse.csr_array((values.ravel(), columns.ravel(), starts), (count * size, free.size)))
        residuals.append((root[:, None] * part.residual).ravel())
    return sparse.vstack(blocks, "csr")[:, np.flatnonzero(free)], np.concatenate(residuals)


def factorized(jacobian: sparse.csr_array) -> SuperLU:
    """Solves the normal equations."""
    normal = jacobian.T @ jacobian + DAMPING * sparse.eye_array(jacobian.shape[1])
    # The matrix is symmetric and positive, so it needs no pivoting, which would fill it in.
    return splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
