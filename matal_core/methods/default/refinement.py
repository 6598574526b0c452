"""Improving and scoring placements with a hidden Markov model on the floor's cells."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch

from matal_core.devices import with_shrinking_batch
from matal_core.embedding.slow import slow_directions
from matal_core.embedding.steps import Steps
from matal_core.methods.default.chart import Chart
from matal_core.methods.default.floor import Floor, step_length
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.radio import PathLoss
from matal_core.methods.default.sources import Sources
from matal_core.sequences import starts
from matal_core.tracking.emission import fit_fields, log_likelihood
from matal_core.tracking.markov import Motion, as_likelihood, smooth

LANE = 25  # steps; lanes run side by side, so that the loop over time stays short
MOST_DIMENSIONS = 24
TEMPER = 0.6  # neighbouring steps repeat each other's errors, so each counts for less than one
BALANCE = 0.5
UNEVEN_COST = 0.7
PIN_COST = 2.0
SPEED_COST = 8.0
CHORD = 0.95  # a stretch of the walk is a little longer than the line between its ends
BATCH_VALUES = 2**22  # on a CPU, what still fits its cache


@dataclass(frozen=True)
class Field:
    """How features are taken to vary over the floor.

    Attributes:
        length: The length scale, as a share of the floor's size.
        stiffness: The noise's variance over the field's.
        dimensions: How many of the slowest features it describes.
        path_loss: Whether the field only corrects the law of `PathLoss`.
    """

    length: float
    stiffness: float
    dimensions: int
    path_loss: bool = False

    def sharper(self) -> Field:
        """The field for a placement that is already right as a whole."""
        return (
            replace(self, stiffness=self.stiffness / 30)
            if self.path_loss
            else Field(self.length / 4, self.stiffness / 2, MOST_DIMENSIONS)
        )


@dataclass(frozen=True)
class Placements:
    """Rival ways to lay the same steps on the floor.

    Attributes:
        positions: (n, steps, 2).
        by_lane: (n, lanes) each lane's score: its log-likelihood a step, less the placement's penalties.
        unevenness: (n,) how far the time in each part of the floor is from any that is expected.
    """

    positions: np.ndarray
    by_lane: np.ndarray
    unevenness: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return self.by_lane.mean(1)

    def lead(self) -> np.ndarray:
        """(2, n) the first placement's lead in score over each, and that lead in standard errors."""
        lead = self.by_lane[0] - self.by_lane
        return np.array([lead.mean(1), lead.mean(1) / (lead.std(1) + 1e-3) * np.sqrt(lead.shape[1] - 1)])

    def __getitem__(self, chosen: list[int] | np.ndarray) -> Placements:
        return Placements(self.positions[chosen], self.by_lane[chosen], self.unevenness[chosen])

    def __add__(self, other: Placements) -> Placements:
        return Placements(
            *(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Clues:
    """What is known about some steps beside their features.

    Attributes:
        to_channels: From `PathLoss.channels_of`.
        shares: From `shares_of`.
        chart: From dead reckoning, or None.
        direct: (steps, cells) a log-likelihood that needs no fitting, or None.
        speed: In metres a second, or None.
    """

    pinning: Pinning
    to_channels: np.ndarray | None
    shares: np.ndarray | None
    chart: Chart | None
    direct: np.ndarray | None
    speed: float | None


class Refiner:
    """Expectation-maximisation for a batch of placements. Its arrays are (time, placements, lanes, cells)."""

    def __init__(self, steps: Steps, floor: Floor, clues: Clues, move: float) -> None:
        """`move` is the root-mean-square length of a step in metres."""
        self.steps, self.floor, self.clues, grid = steps, floor, clues, floor.grid
        lanes = -(-len(steps) // LANE)
        slots = np.arange(lanes * LANE).reshape(lanes, LANE).T
        self._step, real = slots.clip(max=len(steps) - 1), slots < len(steps)
        self._real = floor.tensor(real)
        self._weight = floor.tensor(real * clues.pinning.weights()[self._step])

        values = torch.from_numpy(steps.values - steps.values.mean(0))
        slow = slow_directions(values, steps.seq, MOST_DIMENSIONS)
        self._slow, self._spread = slow.to(floor.device), (values @ slow).square().mean(0).to(floor.device)
        self._values = values[self._step].to(floor.device)
        self._path_loss = None if clues.to_channels is None else PathLoss(floor, clues.to_channels)
        self._sources = (
            None if clues.shares is None else Sources(floor, clues.shares[self._step], self._weight)
        )

        self._motion = Motion.on(grid, floor.prior, move, floor.device)
        fresh = starts(steps.seq)[self._step] | ~real | (slots % LANE == 0)
        self._chances = self._motion.chances(np.where(fresh, np.inf, move))
        direct = np.broadcast_to(-6.0 * floor.unvisited, (len(steps), len(grid)))
        direct = direct if clues.direct is None else direct + clues.direct
        self._direct = floor.tensor(direct[self._step])[:, None] if direct.any() else None
        self._pinned = (
            floor.tensor(clues.pinning.log_likelihood()[self._step])[:, None] if clues.pinning else None
        )
        # The last row is for a step with no position.
        self._around = floor.tensor(np.r_[floor.blur(0.5 * grid.pitch), np.zeros((1, len(grid)))])
        self._blur = floor.tensor(floor.blur(0.12 * grid.size))
        self._expected = floor.tensor(floor.priors) @ self._blur

    def refine(self, positions: np.ndarray, field: Field, rounds: int, loosened: float = 1.0) -> Placements:
        """Placements from (n, steps, 2) positions, which may be NaN where nothing is known.

        The field starts `loosened` times as smooth, which lets a placement move further.
        """
        lengths = field.length * np.geomspace(loosened, 1, max(1, rounds - 1))[[*range(rounds - 1), -1]]

        def in_batches(batch: int) -> Placements:
            parts = [
                self._refine(positions[at : at + batch], field, lengths)
                for at in range(0, len(positions), batch)
            ]
            return sum(parts[1:], parts[0])

        fitting = max(1, BATCH_VALUES // (len(self.steps) * len(self.floor.grid)))
        return with_shrinking_batch(
            in_batches, fitting if self.floor.device.type == "cpu" else len(positions)
        )

    def follow_clues(self) -> np.ndarray:
        """(1, steps, 2) positions from the direct log-likelihood alone."""
        assert self._direct is not None
        return self._positions(smooth(as_likelihood(self._direct.clone())[0], self._chances, self._motion)[0])

    def _refine(self, positions: np.ndarray, field: Field, lengths: np.ndarray) -> Placements:
        known = np.isfinite(positions[..., 0])
        cells = np.where(known, self.floor.grid.cell_at(np.nan_to_num(positions)), -1)
        beliefs = self._around[cells[:, self._step].transpose(1, 0, 2)]
        pull = torch.zeros_like(beliefs[0, :, :1])
        for done, length in enumerate(lengths.tolist(), 1):
            fit, price = self._log_likelihood(beliefs, field, length)
            fit += pull
            if self._sources:
                fit += self._sources.log_likelihood(beliefs)
            if self._direct is not None:
                fit += self._direct
            # The last round leaves the pins out, to show how well the placement keeps them unaided.
            if self._pinned is not None and done < len(lengths):
                fit += self._pinned
            likelihood, peak = as_likelihood(fit.mul_(self._real[:, None, :, None]))
            beliefs, evidence = smooth(likelihood, self._chances, self._motion)
            time = torch.einsum("tblc,tl->bc", beliefs, self._real) / len(self.steps)
            price += (time * pull[:, 0]).sum(1)
            spent = time @ self._blur + 1e-6
            pull = (pull + BALANCE * (self._expected[1] / spent).log().clamp(-2, 2)[:, None]) / 2
        by_lane = (evidence.log() + peak).sum((0, 3)) * (self._real.shape[1] / len(self.steps)) - price[
            :, None
        ]
        unevenness = torch.xlogy(spent[:, None], spent[:, None] / self._expected).sum(2).amin(1).cpu().numpy()
        positions = self._positions(beliefs)
        # Sources about double the features' evidence, and so the weight that the coverage needs against it.
        penalty = UNEVEN_COST * (2 if self.floor.stated or self._sources else 1) * unevenness
        if self.clues.pinning:
            penalty += PIN_COST * self.clues.pinning.cost(positions)
        if self.clues.chart:
            penalty += self.clues.chart.misfit(positions)
        if self.clues.speed:
            speed = step_length(positions, self.steps) / self.steps.seconds
            penalty += SPEED_COST * np.log(speed / (CHORD * self.clues.speed)) ** 2
        return Placements(positions, by_lane.cpu().numpy() - penalty[:, None], unevenness)

    def _log_likelihood(
        self, beliefs: torch.Tensor, field: Field, length: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Fit each placement's map. Returns its log-likelihoods, and what the fit costs a step."""
        slow = self._slow[:, : field.dimensions] / (self._spread[: field.dimensions].mean() + 1e-12).sqrt()
        weighted = (
            torch.cat([self._values, torch.ones_like(self._values[..., :1])], -1) * self._weight[..., None]
        )
        own = weighted if field.path_loss else torch.cat([weighted[..., :-1] @ slow, weighted[..., -1:]], -1)
        sums = torch.einsum("tblc,tld->bcd", beliefs, own)
        totals, counts = sums[..., :-1], sums[..., -1]
        trend = torch.zeros_like(counts[..., None])
        if field.path_loss and self._path_loss:
            trend, totals = self._path_loss.means(counts, totals) @ slow, totals @ slow
        basis = self.floor.waves.basis(length, int(np.clip(30 / length, 40, 250)))
        stiffness = field.stiffness * max(1, len(self.steps) / 1000)
        means, variance, freedom = fit_fields(basis, counts, totals - counts[..., None] * trend, stiffness)
        means += trend

        values = (self._values @ slow).flatten(0, 1)
        present = (beliefs.sum(-1) * self._weight[:, None]).transpose(0, 1).flatten(1)
        cross = totals.mT @ means
        noise = (
            (values.T * present[:, None]) @ values - cross - cross.mT + (means.mT * counts[:, None]) @ means
        )
        identity = torch.eye(values.shape[1], device=values.device)
        root = torch.linalg.cholesky_ex(noise / (counts * variance).sum(1)[:, None, None] + 0.003 * identity)[
            0
        ]
        whiten = torch.linalg.solve_triangular(root, identity, upper=False).mT
        fit = log_likelihood(values @ whiten, means @ whiten, variance, TEMPER)
        price = root.diagonal(0, 1, 2).log().sum(1) + freedom * values.shape[1] / len(self.steps)
        return fit.unflatten(1, self._real.shape).transpose(0, 1), TEMPER * price

    def _positions(self, beliefs: torch.Tensor) -> np.ndarray:
        positions = self.floor.positions_of(beliefs.contiguous()).transpose(1, 2, 0, 3)
        return positions.reshape(len(positions), -1, 2)[:, : len(self.steps)]
