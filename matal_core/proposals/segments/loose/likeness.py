"""The readings at each site as one vector, and how quickly such vectors change along a walk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import norm

from matal_core.inference.fingerprints import SAMPLE, unit_rows
from matal_core.inference.problem import Problem
from matal_core.proposals.segments.loose.neighbours import Neighbours
from matal_core.proposals.segments.loose.pieces import Pieces
from matal_core.sequences import shifted, spread_rows
from matal_core.space.passages import ROUGHNESS, leading_eigenpairs

DIMENSIONS = 48  # on each level
LAGS = 12  # sites; farther along a walk, odometry no longer gives the distance
MOST_PAIRS = 20_000  # of such sites
LENGTHS = np.geomspace(0.1, 2, 28)  # the correlation lengths that are tried, as shares of the floor's size
UNMAPPED = 0.12  # the share of the variance that is noise besides what neighbouring sites show
OWN_NOISE = 0.75  # how far the noise of a site follows its own steps
LIFT = 1 / 3  # the power to which a likeness is raised
SHARP = 0.85  # the length of the kernel's sharp part, beside that of the whole


class Variogram(NamedTuple):
    """Likeness at a distance d is `(1 - nugget) * exp(-(d / length) ** ROUGHNESS)`."""

    length: float
    nugget: float


@dataclass(frozen=True, eq=False)
class Likeness:
    """All streams' readings together, at the sites that have any.

    Attributes:
        piece, offset: (sites,) as in `Pieces`.
        values: (sites, d) with a mean squared length of 1 less the `rest`.
        rest: (sites,) the squared length that lies outside those d directions.
        noise: (sites,) the variance of each one's own error.
        neighbours: By the likeness of whole pieces.
        length: The correlation length in metres.
    """

    piece: np.ndarray
    offset: np.ndarray
    values: torch.Tensor
    rest: torch.Tensor
    noise: torch.Tensor
    neighbours: Neighbours
    length: float

    @classmethod
    def of(cls, problem: Problem, pieces: Pieces, rows: np.ndarray) -> Likeness:
        """`rows` are those of the odometry's poses."""
        vectors, weights, size = {}, {}, problem.space.size
        for name, readings in problem.readings.items():
            fingerprints = problem.fronts[name].sensor.fingerprints(readings)[rows]
            vectors[name] = _at_unit_power(_means(pieces.site, readings.measured[rows]) @ fingerprints)
            nugget = _variogram(vectors[name], pieces, size).nugget
            # A stream counts by its squared ratio of signal to noise, and more if it holds more values.
            weights[name] = ((1 - nugget) / (nugget + UNMAPPED)) ** 2 * vectors[name].nnz ** 0.5 + 1e-9
        weights = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        joint = _at_unit_power(
            sparse.hstack([vectors[name] * weights[name] ** 0.5 for name in vectors], "csr")
        )
        length, nugget = _variogram(joint, pieces, size)
        heard = norm(joint, axis=1) > 0
        whole = unit_rows(_means(pieces.site_piece, heard, len(pieces)) @ joint)
        joint, piece = joint[heard], pieces.site_piece[heard]
        values, rest = _coordinates(joint, DIMENSIONS * len(problem.space.sheet.floors))
        noise = UNMAPPED + (1 - OWN_NOISE) * nugget + OWN_NOISE * _jitter(joint, pieces.segment[piece])
        noise = torch.tensor(noise, dtype=torch.float32)
        return cls(
            piece, pieces.site_offset[heard], values, rest, noise, Neighbours.of(whole), SHARP * length
        )


def _lifted(likeness: np.ndarray) -> np.ndarray:
    """With faint likenesses raised, so that a few shared signals count against none."""
    return likeness + likeness.clip(0, 1) ** LIFT - likeness.clip(0, 1)


def _coordinates(vectors: sparse.csr_array, most: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The `values` and `rest` whose products are the lifted likenesses, by Nyström's method."""
    sample = vectors[spread_rows(vectors.shape[0], SAMPLE)]
    columns = sample.toarray().T

    def likeness(rows: sparse.csr_array) -> torch.Tensor:
        return torch.tensor(_lifted(rows @ columns), dtype=torch.float32)

    powers, axes = leading_eigenpairs(likeness(sample), most)
    axes = axes / powers.clamp(min=1e-4 * float(powers[0])).sqrt()
    values = torch.cat(
        [likeness(vectors[at : at + SAMPLE]) @ axes for at in range(0, vectors.shape[0], SAMPLE)]
    )
    return values, (torch.tensor(_lifted(norm(vectors, axis=1) ** 2)).float() - values.square().sum(1)).clamp(
        min=0
    )


def _at_unit_power(vectors: sparse.csr_array) -> sparse.csr_array:
    lengths = norm(vectors, axis=1)
    return vectors / (np.sqrt(np.square(lengths).sum() / max(1, np.count_nonzero(lengths))) + 1e-12)


def _jitter(vectors: sparse.csr_array, segment: np.ndarray) -> np.ndarray:
    """(sites,) half the mean squared step to its neighbours. Past a fire door, everything changes at once."""
    steps = [norm(vectors - vectors[shifted(segment, lag)], axis=1) ** 2 for lag in (-1, 1)]
    return sum(steps) / np.count_nonzero(steps, axis=0).clip(1) / 2


def _means(group: np.ndarray, weights: np.ndarray, groups: int | None = None) -> sparse.csr_array:
    shape = groups or group.max() + 1, len(group)
    weights = weights / np.bincount(group, weights)[group].clip(1)
    return sparse.csr_array((weights.astype(np.float32), (group, np.arange(len(group)))), shape)


def _variogram(vectors: sparse.csr_array, pieces: Pieces, size: float) -> Variogram:
    """From the pairs of sites in one segment, whose distances the odometry gives."""
    heard = np.flatnonzero(norm(vectors, axis=1) > 0)
    position, segment = (
        pieces.middles[pieces.site_piece] + pieces.site_offset,
        pieces.segment[pieces.site_piece],
    )
    a, b = (
        np.concatenate(side) for side in zip(*((heard[:-k], heard[k:]) for k in range(1, LAGS)), strict=True)
    )
    a, b = a[segment[a] == segment[b]], b[segment[a] == segment[b]]
    if len(a) < LAGS:
        return Variogram(size / 2, 0.5)
    a, b = (side[spread_rows(len(side), MOST_PAIRS)] for side in (a, b))
    likeness = _lifted(1 - norm(vectors[a] - vectors[b], axis=1) ** 2 / 2)
    shapes = np.exp(-((np.abs(position[a] - position[b]) / (size * LENGTHS[:, None])) ** ROUGHNESS))
    heights = (shapes @ likeness / (np.square(shapes).sum(1) + 1e-9)).clip(0, 1)
    best = np.square(heights[:, None] * shapes - likeness).sum(1).argmin()
    return Variogram(size * LENGTHS[best], 1 - heights[best])
