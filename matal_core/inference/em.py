"""Improving and scoring placements by expectation-maximisation in a hidden Markov model on the cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch

from matal_core.devices import with_shrinking_batch
from matal_core.embedding.steps import Steps
from matal_core.inference.height_factor import HeightFactor
from matal_core.inference.hypotheses import Hypotheses, step_length
from matal_core.inference.markov import RandomWalk, as_likelihood, smooth
from matal_core.inference.observation import Detail, Explanation
from matal_core.inference.odometry_factor import OdometryFactor
from matal_core.inference.pin_factor import PinFactor
from matal_core.inference.readings import Readings
from matal_core.parallel import in_parallel
from matal_core.sequences import starts
from matal_core.space.state_space import StateSpace

CHUNK = 25  # steps; chunks run side by side, so that the loop over time stays short
BATCH_VALUES = 2**20  # on a CPU, what still fits its cache
BALANCE = 0.5  # how hard each round pulls towards the expected coverage
UNEVEN_COST = 0.7  # for each observation model, times the divergence from that coverage
PINNED_COVERAGE = 0.15  # of both, once three pins show how far the walk reaches
UNVISITED_COST = 6.0
SPEED_COST = 8.0  # times the squared log of the speed over the stated one
CHORD = 0.95  # a stretch of the walk is a little longer than the line between its ends


@dataclass(frozen=True)
class Factors:
    """What is known about some steps beside their readings. `speed` is in m/s; `heights` go by row."""

    pins: PinFactor
    odometry: OdometryFactor | None
    speed: float | None
    heights: np.ndarray | None = None


class Refiner:
    """Fits the observation models to each of a batch of placements, and the placements to the models."""

    def __init__(
        self,
        steps: Steps,
        space: StateSpace,
        streams: Sequence[tuple[Readings, Explanation]],
        factors: Factors,
        step: float,
        sharp: bool = False,
    ) -> None:
        """`step` is the typical length of a step in metres."""
        self.steps, self.space, self.factors = steps, space, factors
        slots = np.arange(-(-len(steps) // CHUNK) * CHUNK)
        padded, real = slots.clip(max=len(steps) - 1), slots < len(steps)
        self._padded, self._real = space.indices(padded), space.tensor(real)
        weights = space.tensor(real * factors.pins.weights()[padded])
        detail = Detail(sharp, step * len(steps) / space.size)
        self._estimators = [
            family.estimator(steps.of(readings)[padded], weights, space, detail)
            for readings, explanation in streams
            for family in explanation.families
        ]
        move = step * max(explanation.transition for _, explanation in streams)
        self._inertia = max(explanation.inertia for _, explanation in streams)
        self._walk = RandomWalk.on(space, space.prior, move)
        fresh = starts(steps.seq)[padded] | ~real | (slots % CHUNK == 0)
        self._chances = self._walk.chances(np.where(fresh, np.inf, move).reshape(-1, CHUNK).T)
        self._heights = None
        if factors.heights is not None:
            rows, primary = steps.middle[padded], streams[0][0]
            self._heights = HeightFactor(factors.heights[rows], primary.t[rows], primary.seq[rows], space)
        places = len(np.unique(factors.pins.region[factors.pins.is_point]))
        self._coverage = PINNED_COVERAGE if places >= 3 and not space.stated else 1.0
        self._unvisited = space.tensor(-UNVISITED_COST * space.unvisited)
        self._pinned = factors.pins.log_likelihood()[self._padded] if factors.pins else None
        # The last row is for a step with no position.
        self._around = space.tensor(np.r_[space.blur(0.5 * space.pitch), np.zeros((1, len(space)))])
        self._blur = space.tensor(space.blur(0.12 * space.size))
        self._expected = space.tensor(space.priors) @ self._blur

    def refine(self, positions: torch.Tensor, rounds: int, loosened: float = 1.0) -> Hypotheses:
        """Hypotheses from (n, steps, 2) positions, which may be NaN where nothing is known.

        The models start `loosened` times as smooth, which lets a placement move further. The last round
        leaves the pins out, to show how well the placement keeps them unaided.
        """
        looseness = [*np.geomspace(loosened, 1, rounds - 1).tolist(), 1.0]

        def in_batches(batch: int) -> Hypotheses:
            parts = in_parallel(lambda part: self._refine(part, looseness), positions.split(batch))
            return reduce(Hypotheses.__add__, parts)

        fitting = max(1, BATCH_VALUES // (len(self.steps) * len(self.space)))
        return with_shrinking_batch(
            in_batches, fitting if self.space.device.type == "cpu" else len(positions)
        )

    def blur(self, positions: torch.Tensor) -> torch.Tensor:
        """(steps,) how far from its (steps, 2) position each step would be put by its own readings alone."""
        posterior = self._around[self.space.cell_at(positions)[None, self._padded]]
        fit = torch.stack([estimator.expect(posterior, 1.0)[0][0] for estimator in self._estimators]).sum(0)
        beliefs = (fit[: len(positions)] + self._walk.prior.log()).softmax(1)
        return (beliefs * torch.cdist(positions, self.space.points).clamp(max=self.space.size)).sum(1)

    def _refine(self, positions: torch.Tensor, looseness: list[float]) -> Hypotheses:
        cells = self.space.cell_at(positions).masked_fill(positions[..., 0].isnan(), -1)
        posterior = self._around[cells[:, self._padded]]
        pull = torch.zeros_like(posterior[:, 0])
        for done, loose in enumerate(looseness, 1):
            (fit, price), *others = (estimator.expect(posterior, loose) for estimator in self._estimators)
            for more, cost in others:
                fit, price = fit.add_(more), price + cost
            if self._heights:
                fit += self._heights.log_likelihood(posterior)
            fit += (pull + self._unvisited)[:, None]
            if self._pinned is not None and done < len(looseness):
                fit += self._pinned
            fit[:, len(self.steps) :] = 0
            likelihood, peak = as_likelihood(fit.unflatten(1, (-1, CHUNK)).movedim(2, 0))
            beliefs, evidence = smooth(likelihood, self._chances, self._walk)
            posterior = torch.lerp(beliefs.movedim(0, 2).flatten(1, 2), posterior, self._inertia)
            time = self._real @ posterior / len(self.steps)
            price += (time * pull).sum(1)
            spent = time @ self._blur + 1e-6
            pull = (pull + self._coverage * BALANCE * (self._expected[1] / spent).log().clamp(-2, 2)) / 2
        by_chunk = (evidence.log() + peak).sum((0, 3)) * (len(self._real) / CHUNK / len(self.steps))
        positions = self.space.median(posterior)[:, : len(self.steps)]
        return Hypotheses(positions, by_chunk - (price + self._penalty(positions, spent))[:, None])

    def _penalty(self, positions: torch.Tensor, spent: torch.Tensor) -> torch.Tensor:
        factors = self.factors
        unevenness = torch.xlogy(spent[:, None], spent[:, None] / self._expected).sum(2).amin(1)
        penalty = (
            self._coverage * UNEVEN_COST * max(len(self._estimators), 2 * self.space.stated) * unevenness
        )
        for factor in filter(None, (factors.pins, factors.odometry)):
            penalty += factor.cost(positions)  # type: ignore[attr-defined]
        if factors.speed:
            speed = step_length(positions, self.steps) / self.steps.seconds
            penalty += SPEED_COST * (speed / (CHORD * factors.speed)).log().square()
        return penalty
