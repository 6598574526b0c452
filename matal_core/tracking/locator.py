"""A fitted map from features to cells, and how it is learned from a placement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from matal_core.embedding.slow import leading_directions
from matal_core.plan.grid import Grid
from matal_core.sensors.front_end import Features, spread_rows
from matal_core.sensors.lidar import RAYS
from matal_core.sequences import shifted
from matal_core.tracking.emission import Waves, fit_fields, log_likelihood
from matal_core.tracking.markov import nearness
from matal_core.tracking.sight import Sight

# (length scale, stiffness) of the maps that are tried; frames held out by time choose between them.
FIELDS = ((0.6, 0.5), (0.25, 0.3), (0.08, 0.1))
MOST_ROWS = 8000
DIMENSIONS = 40
BETWEEN = 50.0  # times the change within a cell, added to the noise
CAUTION = 0.55  # the map was fitted to its own positions, so it looks more exact than it is
SCAN_WEIGHT = 0.4  # the `weight` that is already in the likelihood of a scan

Layers = Sequence[Sequence[np.ndarray]]


@dataclass(frozen=True, eq=False)
class Locator:
    """Everything that labels frames under one placement.

    Attributes:
        layers: (weight, bias) pairs with ReLU between, from features to a space with unit noise.
        means, variance: (cells, d) and (cells,) what is expected there in each cell.
        weight: What one frame's evidence counts for, given that its neighbours repeat its errors.
        prior: (cells,) the share of time in each cell.
        speed: Metres a second on the move.
        persistence: About how many seconds the walker keeps to one direction.
        doubt: (cells,) how far the map itself may be off, in metres.
        sight: For a lidar, what its scans saw. The rays at the end of the features are then compared with
            that, and the layers serve only the exported network.
    """

    layers: Layers
    means: np.ndarray
    variance: np.ndarray
    weight: float
    prior: np.ndarray
    speed: float
    persistence: float
    doubt: np.ndarray
    sight: Sight | None = None

    def log_likelihood(self, values: np.ndarray) -> torch.Tensor:
        """(rows, cells) for (rows, d) features."""
        encoded, means, variance = map(
            torch.from_numpy, (encode(self.layers, values), self.means, self.variance)
        )
        return log_likelihood(encoded, means, variance, self.weight)

    def doubting(self, more: np.ndarray | float) -> Locator:
        return replace(self, doubt=np.hypot(self.doubt, more))

    def seeing(self, sight: Sight) -> Locator:
        """This locator for features that end in a scan's rays."""
        (weight, bias), *later = self.layers
        layers = [(np.pad(weight, [(0, RAYS), (0, 0)]), bias), *later]
        return replace(self, layers=layers, weight=SCAN_WEIGHT, sight=sight)

    def blur(self, values: np.ndarray, grid: Grid) -> float:
        """How widely one frame's evidence typically spreads, in metres, for (rows, d) features."""
        beliefs = (self.log_likelihood(values) / self.weight + torch.from_numpy(self.prior).log()).softmax(1)
        points = torch.from_numpy(grid.offsets).double()
        spread = beliefs.double() @ points.square().sum(1) - (beliefs.double() @ points).square().sum(1)
        return float(spread.clamp(min=0).sqrt().median())

    def distance_in(self, seconds: np.ndarray) -> np.ndarray:
        """The length of a random step that spreads as the walk does in that time."""
        return 1.2 * self.speed * np.sqrt(seconds * np.maximum(seconds, self.persistence))


def encode(layers: Layers, values: np.ndarray) -> np.ndarray:
    for depth, (weight, bias) in enumerate(layers):
        values = (np.maximum(values, 0) if depth else values) @ weight + bias
    return values.astype(np.float32)


def memberships(grid: Grid, positions: np.ndarray) -> torch.Tensor:
    """(rows, cells) weights that interpolate between the cells round each position, but not through walls."""
    cell = grid.cell_at(positions)
    gaps = torch.cdist(torch.tensor(positions - grid.origin).float(), torch.from_numpy(grid.offsets))
    gaps = torch.maximum(gaps, torch.from_numpy(grid.walking[cell]) - 1.2 * grid.pitch)
    exponent = gaps.square_().mul_(-1 / (0.6 * grid.pitch) ** 2)
    return exponent.sub_(exponent.amax(1, keepdim=True)).clamp_(min=-25).softmax(1)


def learn_map(
    features: Features, positions: np.ndarray, rows: np.ndarray, grid: Grid, waves: Waves
) -> tuple[Layers, np.ndarray, np.ndarray, float]:
    """A locator's layers, means, variance and weight, from the (all rows, 2) positions of some `rows`."""
    rows = rows[spread_rows(len(rows), MOST_ROWS)]
    values, member = torch.from_numpy(features.values[rows]), memberships(grid, positions[rows])
    half = torch.arange(len(rows)) // max(4, len(rows) // 200) % 2 == 0
    counts = torch.stack([member[part].sum(0) for part in (half, ~half)])
    totals = torch.stack([member[part].T @ values[part] for part in (half, ~half)])
    ridge = 1e-3 * torch.eye(values.shape[1])

    def fit(
        field: tuple[float, float], counts: torch.Tensor, totals: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        return fit_fields(waves.basis(field[0], round(45 / field[0])).cpu(), counts, totals, field[1])

    def held_out(field: tuple[float, float]) -> torch.Tensor:
        means = fit(field, counts, totals)[0]
        return values - torch.where(half[:, None], member @ means[1], member @ means[0])

    residuals = {field: held_out(field) for field in FIELDS}
    noises = {field: residual.T @ residual / len(rows) + ridge for field, residual in residuals.items()}
    field = min(FIELDS, key=lambda field: float(noises[field].logdet()))
    means, variance, _ = fit(field, counts.sum(0), totals.sum(0))
    expected = member @ means
    # A frame between two centres must be likely in both cells, or labels would snap to the centres.
    off_centre = means[member.argmax(1)] - expected
    noise = noises[field] + BETWEEN * off_centre.T @ off_centre / len(rows)
    directions = leading_directions(expected.T @ expected / len(rows), noise, DIMENSIONS, 1e-4)
    layers = [(directions.numpy(), np.zeros(directions.shape[1], np.float32))]
    encoded = (means @ directions).numpy()
    weight = CAUTION * _independence(features, positions, rows, grid, layers, encoded)
    return layers, encoded, (variance / (member @ variance).median()).numpy(), weight


def adopt_network(
    features: Features, layers: Layers, rows: np.ndarray, grid: Grid
) -> tuple[Layers, np.ndarray, np.ndarray, float]:
    """As `learn_map`, for a network that already gives positions. Its jitter is taken as its noise."""
    rows = rows[spread_rows(len(rows), MOST_ROWS)]
    before, here, after = (
        encode(layers, features.values[shifted(features.seq, lag)[rows]]) for lag in (-1, 0, 1)
    )
    noise = np.hypot(np.median(np.abs(before + after - 2 * here)), grid.pitch / 2)
    *hidden, (weight, bias) = layers
    scaled = [*hidden, (weight / noise, (bias - grid.origin) / noise)]
    scaled = [[np.asarray(part, np.float32) for part in layer] for layer in scaled]
    return (
        scaled,
        (grid.offsets / noise).astype(np.float32),
        np.ones(len(grid), np.float32),
        1.0,
    )


def _independence(
    features: Features, positions: np.ndarray, rows: np.ndarray, grid: Grid, layers: Layers, means: np.ndarray
) -> float:
    """One over the number of consecutive frames that share an error, in the most telling directions."""
    rows = rows[spread_rows(len(rows), 1500)]

    def residual(at: np.ndarray) -> np.ndarray:
        return (encode(layers, features.values[at]) - means[grid.cell_at(np.nan_to_num(positions[at]))])[
            :, :6
        ].clip(-3, 3)

    lags, here = np.array([0, 1, 2, 4, 8, 16, 32]), residual(rows)
    shared = np.array([(here * residual(shifted(features.seq, lag)[rows])).mean() for lag in lags])
    return float(
        1 / max(1, 2 * np.trapezoid(np.minimum.accumulate(shared / (shared[0] + 1e-9)).clip(0), lags))
    )


def time_shares(positions: np.ndarray, grid: Grid, expected: np.ndarray) -> np.ndarray:
    """(cells,) a prior for new walks: mostly where this one went, but open to all that is `expected`."""
    visits = (
        nearness(grid.walking, grid.pitch) @ np.bincount(grid.cell_at(positions), minlength=len(grid)) ** 0.7
    )
    return (0.9 * visits / visits.sum() + 0.1 * expected).astype(np.float32)
