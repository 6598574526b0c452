"""Placements from matching a layout's distances to the plan's walking distances."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from matal_core.devices import with_shrinking_batch
from matal_core.embedding.layouts import Layout
from matal_core.inference.hypotheses import distinct
from matal_core.inference.pin_factor import PinFactor
from matal_core.sequences import spread_rows
from matal_core.space.state_space import StateSpace
from matal_core.transport.gromov import GromovProblem, landmark_starts, solve_gromov

MOST_LANDMARKS = 32
ROUNDS = 16


@dataclass(frozen=True)
class MatchSettings:
    """A way to match. Walks differ too much for any one to suit them all.

    Attributes:
        marginals: Pairs of one of the floor's priors and the `tau` for it, which the starts take in turn.
        horizon: The distance, as a share of the floor's size, beyond which distances count less and less.
        midway: Whether the walker is taken to keep to the middle of every passage.
        crowding: From 0, where every prototype weighs the same, to 1, where busy ones weigh more.
        epsilons: The first and the last entropy weight.
        by_pins: Whether the distances between the pins give the scale, and not the floor's extent.
    """

    marginals: tuple[tuple[int, float], ...]
    horizon: float = 10.0
    midway: bool = False
    crowding: float = 1.0
    epsilons: tuple[float, float] = (0.03, 0.002)
    by_pins: bool = False


WHOLE = MatchSettings(((2, 0.85), (0, 0.97), (1, 0.5), (2, 0.6), (1, 0.9), (2, 0.25)))
# For layouts that are right near by and wrong from end to end, as many short walks give.
LOCAL = MatchSettings(((0, 0.97), (0, 0.9), (1, 0.9)), horizon=0.7, epsilons=(0.015, 0.001))
# For walks that pins show to cover a part of the floor.
PINNED = replace(LOCAL, by_pins=True)
# For layouts that are nearly exact, of walks that may leave much of the floor out.
EXACT = MatchSettings(((0, 0.3),), midway=True, crowding=0.25, epsilons=(0.02, 0.0004))


class Matches(NamedTuple):
    """(n, prototypes, 2) positions, and their (n,) distortions and losses."""

    positions: torch.Tensor
    distortion: torch.Tensor
    loss: torch.Tensor

    @classmethod
    def joined(cls, parts: Iterable[Sequence[torch.Tensor]]) -> Matches:
        return cls(*(torch.cat(column) for column in zip(*parts, strict=True)))

    def best(self, size: float, most: int) -> Matches:
        """The best of those that are distinct on a floor of that size."""
        best = distinct(self.positions, -self.loss.cpu().numpy(), 0.1 * size, most)
        return Matches(*(column[best] for column in self))


class Matcher:
    """Matches one layout to one floor. `step` is the length of a step in metres, if it is known."""

    def __init__(
        self,
        layout: Layout,
        space: StateSpace,
        settings: MatchSettings,
        step: float | None = None,
        factor: PinFactor | None = None,
    ) -> None:
        self.layout, self.space, self.settings, self.factor = layout, space, settings, factor
        grid, weights = space.grid, layout.weights**settings.crowding
        self.supply = weights / weights.sum()
        size = float(self.supply @ layout.distances @ self.supply) + 1e-6
        # Both sides are measured in their own mean distances, over all levels.
        self.unit = float(grid.area @ grid.walking @ grid.area)
        self.scale = step and step * size / self.unit
        self.source = layout.distances / size
        self.target = (grid.midway if settings.midway else grid.walking) / self.unit
        if factor and settings.by_pins:
            self.scale = self.scale or self._pin_scale(factor)

    def search(self, starts: int, kept: int, rng: np.random.Generator) -> Matches:
        """The best distinct matches from random starts."""
        scales = np.full(starts, self.scale) if self.scale else rng.uniform(0.7, 1.05, starts)
        ours, theirs = landmark_starts(self.source, self.target, self.supply, scales, rng)
        # With four pins or more, most starts leave one out, so that a wrong pin cannot spoil them all.
        pins = len(self.factor.pins) if self.factor else 0
        left_out = rng.integers(-1, pins, starts) if pins >= 4 else np.full(starts, -1)

        def solve(part: slice) -> list[torch.Tensor]:
            source, target = scales[part, None, None] * self.source[ours[part]], self.target[theirs[part]]
            start = torch.cdist(self.space.tensor(source).mT, self.space.tensor(target).mT).square() / 3
            if not self.factor:
                return self._solve(start, None, part)
            bias = self._pin_costs(self.factor, scales[part], left_out[part])
            return self._solve(start * (0.1 if pins >= 3 else 1) + 2 * bias, bias, part)

        return _in_batches(solve, starts).best(self.space.size, kept)

    def improve(self, positions: torch.Tensor) -> Matches:
        """The matches nearest to (n, prototypes, 2) positions, which may be NaN where nothing is known."""
        cells = self.space.cell_at(positions)
        known, squared = positions[..., :1].isfinite(), self.space.tensor(self.target**2)
        return _in_batches(
            lambda part: self._solve(squared[cells[part]] * known[part], None, part, 0.1), len(cells)
        )

    def _solve(
        self, start: torch.Tensor, bias: torch.Tensor | None, part: slice, warmth: float = 1.0
    ) -> list[torch.Tensor]:
        space, settings = self.space, self.settings
        prior, tau = np.array(settings.marginals)[
            (part.start + np.arange(len(start))) % len(settings.marginals)
        ].T
        # A known scale, and not the floor's extent, says how much of it the walk covers.
        tau = tau**4 / 2 if self.scale else tau
        source, target = (
            np.expm1(-distances / settings.horizon) / np.expm1(-1 / settings.horizon)
            for distances in (self.source * (self.scale or 1), self.target)
        )
        tensor, demand = space.tensor, space.priors[prior.astype(int)]
        problem = GromovProblem(
            tensor(source),
            tensor(target),
            tensor(self.supply),
            tensor(demand),
            tensor(tau),
            bias,
            self.scale and 1.0,
        )
        result = solve_gromov(
            problem, start, np.geomspace(warmth * settings.epsilons[0], settings.epsilons[1], ROUNDS)
        )
        loss = result.distortion + 15 * settings.epsilons[1] * result.divergence
        if bias is not None:
            loss += (bias * result.coupling).sum((1, 2))
        beliefs = result.coupling / problem.supply[:, None]
        if settings.midway:
            # Between two corridors that fit equally well lies a third that does not.
            beliefs *= tensor(self.target * self.unit < 3 * space.grid.pitch)[beliefs.argmax(2)]
        return [space.median(beliefs), result.distortion, loss]

    def _pin_scale(self, factor: PinFactor) -> float | None:
        """The median over pairs of point pins, the far ones counting most; None with under three."""
        entries = np.flatnonzero(factor.is_point)
        entries = entries[spread_rows(len(entries), MOST_LANDMARKS)]
        ours, theirs = (
            self.layout.owner[factor.step[entries]],
            factor.distance.argmin(1)[factor.region[entries]],
        )
        source, target = self.source[np.ix_(ours, ours)], self.target[np.ix_(theirs, theirs)]
        if min(len(np.unique(ours)), len(np.unique(theirs))) < 3:
            return None
        return (
            float(np.quantile(target / (source + 1e-6), 0.5, weights=source, method="inverted_cdf")) or None
        )

    def _pin_costs(self, factor: PinFactor, scales: np.ndarray, left_out: np.ndarray) -> torch.Tensor:
        """(starts, prototypes, cells) how badly each pairing disagrees with the distances to the pins."""
        tensor = self.space.tensor
        entries = np.argsort(-factor.share, kind="stable")[: 8 * MOST_LANDMARKS]
        entries = entries[:: 1 + len(entries) // MOST_LANDMARKS]
        ours = tensor(scales[:, None, None] * self.source[self.layout.owner[factor.step[entries]]])
        theirs = tensor(factor.distance[factor.region[entries]] / self.unit)
        is_point = tensor(factor.is_point[entries])[:, None]
        used = tensor(factor.pin[entries] != left_out[:, None])[..., None] * min(1, 5 / len(entries))
        # A point fixes the distances to it, and the near ones best. A zone only draws in what lies near.
        weight = used * (0.02 * is_point + (-(ours / 0.25).square().clamp(max=20)).exp())
        ours = ours * is_point
        return (weight * ours**2).sum(1)[..., None] - 2 * (weight * ours).mT @ theirs + weight.mT @ theirs**2


def _in_batches(solve: Callable[[slice], list[torch.Tensor]], count: int) -> Matches:
    def attempt(batch: int) -> Matches:
        return Matches.joined(solve(slice(at, at + batch)) for at in range(0, count, batch))

    return with_shrinking_batch(attempt, count)
