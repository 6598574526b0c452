"""The observation model that suits any sensor: features vary smoothly over the floor, about some law."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch

from matal_core.embedding.slow import leading_directions, slow_directions
from matal_core.inference.evidence import Poses
from matal_core.inference.gaussian_process import regress, student_log_density
from matal_core.inference.novelty import Familiarity
from matal_core.inference.observation import Detail, Likelihood
from matal_core.inference.readings import Readings
from matal_core.sequences import shifted, spread_rows
from matal_core.space.state_space import StateSpace
from matal_core.stored import stored

Layers = Sequence[Sequence[np.ndarray]]


class Prior(NamedTuple):
    """A field's length scale, as a share of the floor's size, and the noise's variance over the field's."""

    length: float
    noise_ratio: float


# The search's, by whether it corrects a law and whether it is sharp. A sharp one fits any placement well,
# and so could not tell them apart.
SEARCH_PRIORS = {
    (False, False): Prior(0.8, 0.3),
    (False, True): Prior(0.2, 0.15),
    (True, False): Prior(0.3, 40),
    (True, True): Prior(0.3, 1.33),
}
STEP_WEIGHT = 0.6  # neighbouring steps repeat each other's errors, so each counts for less than one

# The tracker's, between which frames that are held out by time choose.
FINAL_PRIORS = (Prior(0.6, 0.5), Prior(0.25, 0.3), Prior(0.08, 0.1))
MOST_FIELDS = 1500  # basis functions on all levels together, since a fit takes their square
MOST_ROWS, DIMENSIONS = 8000, 40
BETWEEN = 50.0  # times the change within a cell, added to the noise, or labels would snap to the centres
CAUTION = 0.8  # the map was fitted to its own positions, so it looks more exact than it is


class Law(Protocol):
    def means(self, posterior: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """(hypotheses, cells, d) the features that it expects, once fitted to each posterior."""
        ...


@stored("feature_map", "layers means variance weight familiarity")
@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Student's distribution round each cell's mean.

    Attributes:
        layers: (weight, bias) pairs with ReLU between, from features to a space with unit noise.
        means, variance: (cells, d) and (cells,) what is expected there in each cell.
        weight: What one frame's evidence counts for, given that its neighbours repeat its errors.
    """

    layers: Layers
    means: np.ndarray
    variance: np.ndarray
    weight: float
    familiarity: Familiarity

    def evaluate(self, readings: Readings, space: StateSpace, causal: bool) -> Likelihood:
        encoded, means, variance = map(
            torch.from_numpy, (self.encode(readings.features), self.means, self.variance)
        )
        by_cell = student_log_density(encoded, means, variance, self.weight)
        by_cell.mul_(torch.from_numpy(readings.measured * readings.coverage)[:, None])
        return Likelihood(
            by_cell,
            self.familiarity.strange(readings.features) & (readings.measured | readings.repeated),
            weight=self.weight,
        )

    def encode(self, features: np.ndarray) -> np.ndarray:
        return encode(self.layers, features)


def encode(layers: Layers, values: np.ndarray) -> np.ndarray:
    for depth, (weight, bias) in enumerate(layers):
        values = (np.maximum(values, 0) if depth else values) @ weight + bias
    return values.astype(np.float32)


class Fields(NamedTuple):
    """Fitted fields, with the results of `regress` and the sums that they were fitted to."""

    means: torch.Tensor
    variance: torch.Tensor
    freedom: torch.Tensor
    counts: torch.Tensor
    totals: torch.Tensor


def fit_fields(
    values: torch.Tensor,
    weights: torch.Tensor,
    posterior: torch.Tensor,
    trend: torch.Tensor | float,
    prior: Prior,
    space: StateSpace,
) -> Fields:
    """For each (hypotheses, rows, cells) posterior, the map of (rows, d) values about a law's `trend`."""
    sums = posterior.mT @ torch.cat([values * weights[:, None], weights[:, None]], 1)
    totals, counts = sums[..., :-1], sums[..., -1]
    most = min(450, MOST_FIELDS // len(space.sheet.floors))
    basis = space.eigenbasis.matern(prior.length, int(np.clip(36 / prior.length, 40, most)))
    means, variance, freedom = regress(basis, counts, totals - counts[..., None] * trend, prior.noise_ratio)
    return Fields(means + trend, variance, freedom, counts, totals)


@dataclass(frozen=True)
class FeatureMapFamily:
    law: Callable[[Readings, StateSpace], Law] | None = None

    def estimator(
        self, readings: Readings, weights: torch.Tensor, space: StateSpace, detail: Detail
    ) -> FeatureMapEstimator:
        # Each dimension is one more field to fit.
        dimensions = 16 if self.law else 24 if detail.sharp else int(np.clip(detail.crossings / 2.5, 8, 16))
        law, prior = (
            self.law(readings, space) if self.law else None,
            SEARCH_PRIORS[bool(self.law), detail.sharp],
        )
        return FeatureMapEstimator(readings, weights, space, law, prior, dimensions)

    def learn(self, readings: Readings, poses: Poses, space: StateSpace) -> FeatureMap:
        chosen = np.flatnonzero(readings.measured[poses.rows])
        chosen = chosen[spread_rows(len(chosen), MOST_ROWS)]
        rows, member = poses.rows[chosen], space.memberships(poses.position[chosen])
        values, every = space.tensor(readings.features[rows]), member.new_ones(len(rows))
        law = self.law(readings[rows], space) if self.law else None
        half = space.tensor(np.arange(len(rows)) // max(4, len(rows) // 200) % 2)
        ridge = space.tensor(1e-3 * np.eye(values.shape[1]))

        def trend(weights: torch.Tensor) -> torch.Tensor | float:
            return law.means(member[None], weights) if law else 0.0

        halves = [(part, trend(part)) for part in (half, 1 - half)]

        def held_out_noise(prior: Prior) -> torch.Tensor:
            residual = values.clone()
            for part, own in halves:
                residual -= (1 - part[:, None]) * (
                    member @ fit_fields(values, part, member[None], own, prior, space).means[0]
                )
            return residual.T @ residual / len(rows) + ridge

        noises = {prior: held_out_noise(prior) for prior in FINAL_PRIORS}
        prior = min(noises, key=lambda prior: float(noises[prior].logdet()))
        means, variance, *_ = (
            part[0] for part in fit_fields(values, every, member[None], trend(every), prior, space)
        )
        expected = member @ means
        off_centre = means[member.argmax(1)] - expected
        noise = noises[prior] + BETWEEN * off_centre.T @ off_centre / len(rows)
        directions = leading_directions(expected.T @ expected / len(rows), noise, DIMENSIONS, 1e-4)
        layers = [(directions.cpu().numpy(), np.zeros(directions.shape[1], np.float32))]
        encoded = (means @ directions).cpu().numpy()
        return FeatureMap(
            layers,
            encoded,
            (variance / (member @ variance).median()).cpu().numpy(),
            CAUTION * _independence(readings, poses, layers, encoded, space),
            Familiarity.of(readings.features[rows]),
        )


class FeatureMapEstimator:
    """Fits the slowest few features, and the covariance of their noise."""

    def __init__(
        self,
        readings: Readings,
        weights: torch.Tensor,
        space: StateSpace,
        law: Law | None,
        prior: Prior,
        dimensions: int,
    ) -> None:
        values = torch.from_numpy(readings.features - readings.features.mean(0))
        slow = slow_directions(values, readings.seq, dimensions)
        self._slow = (slow / ((values @ slow).square().mean() + 1e-12).sqrt()).to(space.device)
        self._values, self._measured = values.to(space.device) @ self._slow, space.tensor(readings.measured)
        self._weights, self._space, self._law = weights * self._measured, space, law
        self._share = float(readings.measured.mean())
        self._prior = prior._replace(noise_ratio=prior.noise_ratio * max(1, len(readings) / 1000))

    def expect(self, posterior: torch.Tensor, looseness: float) -> tuple[torch.Tensor, torch.Tensor]:
        values, weights = self._values, self._weights
        trend = self._law.means(posterior, weights) @ self._slow if self._law else 0.0
        prior = self._prior._replace(length=looseness * self._prior.length)
        means, variance, freedom, counts, totals = fit_fields(
            values, weights, posterior, trend, prior, self._space
        )
        cross, present = totals.mT @ means, posterior.sum(-1) * weights
        noise = (
            (values.T * present[:, None]) @ values - cross - cross.mT + (means.mT * counts[:, None]) @ means
        )
        identity = torch.eye(values.shape[1], device=values.device)
        noise = noise / ((counts * variance).sum(1)[:, None, None] + 1e-9) + 0.003 * identity
        root = torch.linalg.cholesky_ex(noise)[0]
        whiten = torch.linalg.solve_triangular(root, identity, upper=False).mT
        fit = student_log_density(values @ whiten, means @ whiten, variance, STEP_WEIGHT)
        price = self._share * root.diagonal(0, 1, 2).log().sum(1) + freedom * values.shape[1] / len(values)
        return fit if self._share == 1 else fit.mul_(self._measured[:, None]), STEP_WEIGHT * price


def _independence(
    readings: Readings, poses: Poses, layers: Layers, means: np.ndarray, space: StateSpace
) -> float:
    """One over the number of consecutive frames that share an error, in the most telling directions."""
    known = readings.measured[poses.rows]
    rows, cells = poses.rows[known], space.grid.cell_at(poses.position[known])
    sample, seq = spread_rows(len(rows), 1500), readings.seq[rows]

    def residual(at: np.ndarray) -> np.ndarray:
        return (encode(layers, readings.features[rows[at]]) - means[cells[at]])[:, :6].clip(-3, 3)

    lags, here = np.array([0, 1, 2, 4, 8, 16, 32]), residual(sample)
    shared = np.array([(here * residual(shifted(seq, lag)[sample])).mean() for lag in lags])
    return float(
        1 / max(1, 2 * np.trapezoid(np.minimum.accumulate(shared / (shared[0] + 1e-9)).clip(0), lags))
    )
