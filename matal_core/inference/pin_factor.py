"""Pins as evidence about steps and cells."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial import cKDTree

from matal_core.embedding.steps import Steps
from matal_core.inference.problem import PinRegion
from matal_core.space.state_space import StateSpace

BROKEN = 0.35  # a miss, as a share of the floor's size
STRAINED = 0.22  # and one that costs half as much
WRONG = -8.0  # the log of the chance that a pin is simply wrong, at any one step
BROKEN_COST = 2.0  # in log-likelihood a step, for each of a few pins


class PinFactor:
    """The pins that fall on some steps, as one entry for each step of each pin.

    Attributes:
        step, pin, region: (entries,) each entry's step, its pin's number, and its row of `distance`.
        share: (entries,) its share of its pin.
        worth: What each pin counts for in a score. However many there are, they count as ten.
        distance: (regions, cells) how far each cell lies from a pinned point or zone.
    """

    def __init__(
        self, pins: Sequence[PinRegion], steps: Steps, space: StateSpace, whole: Steps | None = None
    ) -> None:
        """If the steps sample a `whole`, a pinned step that they leave out stands in for the most similar."""
        self.pins, self.steps, self.space = pins, steps, space
        # Pins in one zone share one array, so thousands of them cost one row of distances.
        self.regions = list({id(pin.region): pin.region for pin in pins}.values())
        number = {id(region): index for index, region in enumerate(self.regions)}
        held = [np.setdiff1d((whole or steps).holding(pin.rows), -1) for pin in pins]
        sizes = np.array([len(part) for part in held], int)
        self.step = np.concatenate([np.empty(0, int), *held])
        if whole:
            pinned, entry = np.unique(self.step, return_inverse=True)
            self.step = steps.most_like(whole, pinned)[entry]
        self.pin = np.repeat(np.arange(len(pins)), sizes)
        self.region = np.array([number[id(pin.region)] for pin in pins], int)[self.pin]
        self.worth, self.share = min(1, 10 / max(1, len(pins))), 1 / sizes[self.pin]
        self.distance = np.reshape(list(map(space.grid.distance_from, self.regions)), (-1, len(space)))
        self.is_point = np.array([len(region) == 1 for region in self.regions], bool)[self.region]
        self._distance, self._share = space.tensor(self.distance), space.tensor(self.share)
        self._step, self._pin, self._region = map(space.indices, (self.step, self.pin, self.region))

    def __bool__(self) -> bool:
        return len(self.step) > 0

    def log_likelihood(self) -> torch.Tensor:
        """(steps, cells) what the pins say about each step."""
        closeness = (self._distance / (0.6 * self.space.pitch)).square().div(-2).clamp(min=WRONG)
        total = closeness.new_zeros(len(self.steps), len(self.space))
        return total.index_add_(0, self._step, closeness[self._region])

    def weights(self) -> np.ndarray:
        """(steps,) how much each step counts in a fit: one that is pinned to a point stands for many."""
        count = len(self.steps)
        return 1 + 0.005 * count * self.worth * np.bincount(self.step, self.share, count)

    def alone(self) -> torch.Tensor:
        """(steps, 2) the point pins, with NaN for every other step."""
        positions = np.full((len(self.steps), 2), np.nan)
        firsts = np.reshape([region[0] for region in self.regions], (-1, 2))
        positions[self.step[self.is_point]] = firsts[self.region[self.is_point]]
        return self.space.tensor(positions)

    def misses(self, positions: torch.Tensor) -> torch.Tensor:
        """(placements, pins) how far (placements, steps, 2) positions lie from each pin, in metres."""
        away = self._distance[self._region, self.space.cell_at(positions[:, self._step])] * self._share
        return away.new_zeros(len(positions), len(self.pins)).index_add_(1, self._pin, away)

    def broken(self, positions: torch.Tensor) -> np.ndarray:
        """(pins,) True for those that (steps, 2) positions miss by far."""
        return self.misses(positions[None])[0].cpu().numpy() > BROKEN * self.space.size

    def cost(self, positions: torch.Tensor) -> torch.Tensor:
        """(placements,) about `BROKEN_COST` for each pin that a placement breaks."""
        excess = (self.misses(positions) / (STRAINED * self.space.size)) ** 3
        return BROKEN_COST * self.worth * (excess / (1 + excess)).sum(1)

    def suspects(self, positions: torch.Tensor) -> list[int]:
        """The pins that (steps, 2) positions break, if they are few. If many are, the fit is at fault.

        A pin is borne out by another at nearly the same place, if that one is next to it in time or is
        the one whose readings are most like its own.
        """
        broken, place = self.broken(positions), self.distance.argmin(1)[self.region]
        for pin in np.flatnonzero(broken):
            own, others = self.pin == pin, np.flatnonzero(self.pin != pin)
            step, values = self.step[own][own.sum() // 2], self.steps.values
            unlike = np.square(values[self.step[others]] - values[step]).sum(1)
            witnesses = others[
                (np.abs(self.step[others] - step) <= 3) | (unlike <= unlike.min(initial=np.inf))
            ]
            broken[pin] = (
                self.distance[self.region[own][0], place[witnesses]] > BROKEN * self.space.size / 2
            ).all()
        return np.flatnonzero(broken).tolist() if broken.sum() <= len(self.pins) / 4 else []

    def targets(self, positions: torch.Tensor) -> torch.Tensor:
        """(placements, entries, 2) the nearest positions that each entry allows."""
        targets = positions[:, self._step].cpu().numpy()
        for index, region in enumerate(self.regions):
            entries = self.region == index
            targets[:, entries] = region[cKDTree(region).query(targets[:, entries])[1]]
        return self.space.tensor(targets)
