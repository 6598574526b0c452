"""Which of many transmitters are heard, and how strongly, as a Gaussian process over the floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from matal_core.inference.evidence import Poses
from matal_core.inference.fingerprints import log_density, principal_axes, projected, unit_rows
from matal_core.inference.observation import Likelihood
from matal_core.inference.readings import BLOCK_VALUES, Readings
from matal_core.sequences import spread_rows, typical_interval
from matal_core.space.passages import Passages
from matal_core.space.state_space import StateSpace
from matal_core.stored import stored

FAINTEST = 3.0  # decibels; the weakest reading still counts as that far above silence
DIMENSIONS = 96  # on each level
MOST_ROWS = 20_000
LENGTH = 3.0  # m^½; the correlation length goes about with the root of the floor's size: 30 m in a mall
LEAST_EXPLAINED = 0.01  # of a fingerprint, by the best cell; with less it is of another place
NOISE = 0.23  # of a scan, as a share of the fingerprints' variance
SCAN_WEIGHT = 6.0  # half the number of dimensions in which a scan's errors vary independently
ALONE = 3.5  # times as much counts a scan with no neighbours, or the heavy tails would drag its median
SHARED_FOR = 6.0  # seconds for which they stay the same


def strengths(readings: Readings, weakest: float) -> sparse.csr_array:
    """(rows, channels) squared decibels above silence: the strong signals are the near ones."""
    rows = max(1, BLOCK_VALUES // readings.frames.shape[1] // readings.members.shape[1])
    levels = (
        readings[at : at + rows].mean_of(lambda windows: windows[:, -1])
        for at in range(0, len(readings), rows)
    )
    return sparse.vstack(
        [sparse.csr_array(np.nan_to_num(part - weakest + FAINTEST).clip(0) ** 2) for part in levels]
    )


def rarity(heard: sparse.csr_array) -> np.ndarray:
    """(channels,) weights. A transmitter that is heard everywhere says little about place."""
    return 0.2 + np.log((1 + heard.shape[0]) / (1 + np.bincount(heard.indices, minlength=heard.shape[1])))


def fingerprints_of(readings: Readings, weakest: float) -> sparse.csr_array:
    heard = strengths(readings, weakest)
    return unit_rows(heard * rarity(heard))


@stored("rssi/fingerprint_map", "weakest rarity axes means variance weight")
@dataclass(frozen=True, eq=False)
class FingerprintMap:
    """An observation model.

    Attributes:
        means, variance: (cells, d) and (cells,) of the fingerprints' coordinates along the `axes`.
        weight: What a row counts for, given that its neighbours repeat its errors.
    """

    weakest: float
    rarity: np.ndarray
    axes: np.ndarray
    means: np.ndarray
    variance: np.ndarray
    weight: float

    @classmethod
    def learn(cls, readings: Readings, poses: Poses, space: StateSpace, weakest: float) -> FingerprintMap:
        poses = poses[readings.measured[poses.rows]]
        poses = poses[spread_rows(len(poses.rows), MOST_ROWS)]
        own = readings[poses.rows]
        heard = strengths(own, weakest)
        fingerprints = unit_rows(heard * (weights := rarity(heard)))
        axes = principal_axes(fingerprints, DIMENSIONS * len(space.sheet.floors))
        values, weight = (
            projected(fingerprints, axes)[0],
            min(1, typical_interval(own.t, own.seq) / SHARED_FOR),
        )
        length = LENGTH * space.size**0.5
        basis = Passages(space.grid).field_basis(length)
        features = torch.cat(
            [space.memberships(part) @ basis for part in np.array_split(poses.position, 1 + len(own) // 2048)]
        )
        # A pose that is unsure by a correlation length says little about any one place.
        weighted = (
            features.T * torch.tensor(weight / (NOISE + (poses.radius / length).clip(max=3) ** 2)).float()
        )
        lower = torch.linalg.cholesky(weighted @ features + torch.eye(len(weighted)))
        spread = torch.linalg.solve_triangular(lower, basis.T, upper=False)
        means = basis @ torch.cholesky_solve(weighted @ values, lower)
        variance = NOISE + spread.square().sum(0)
        return cls(weakest, weights.astype(np.float32), axes, means.numpy(), variance.numpy(), weight)

    def evaluate(self, readings: Readings, space: StateSpace, causal: bool) -> Likelihood:
        values, rest = projected(unit_rows(strengths(readings, self.weakest) * self.rarity), self.axes)
        means, variance = torch.from_numpy(self.means), torch.from_numpy(self.variance)
        misfit = torch.cdist(values, means).square_().add_(rest[:, None])
        foreign = (misfit.amin(1) > 1 - LEAST_EXPLAINED).numpy() & readings.measured
        counted = torch.tensor(SCAN_WEIGHT * self.weight * readings.measured, dtype=torch.float32)
        return Likelihood(
            log_density(misfit, variance).mul_(counted[:, None]), foreign, weight=self.weight / ALONE
        )
