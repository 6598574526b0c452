"""Pins as evidence about steps and cells."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from matal_core.embedding.steps import Steps
from matal_core.methods.problem import Anchor
from matal_core.plan.grid import Grid

BROKEN = 0.35  # a miss, as a share of the floor's size
DOUBT = -8.0  # the log of the chance that a pin is simply wrong, at any one step


class Pinning:
    """The pins that fall on some steps, as one entry for each step of each pin.

    Attributes:
        step, pin, region: (entries,) each entry's step, its pin's number, and its row of `distance`.
        share: (entries,) its share of its pin.
        worth: What each pin counts for. However many there are, they count as ten.
        distance: (regions, cells) how far each cell lies from a pinned point or zone.
    """

    def __init__(self, anchors: Sequence[Anchor], steps: Steps, grid: Grid) -> None:
        self.anchors, self.grid, self.count = anchors, grid, len(steps)
        # Pins in one zone share one array, so thousands of them cost one row of distances.
        self.regions = list({id(anchor.region): anchor.region for anchor in anchors}.values())
        number = {id(region): index for index, region in enumerate(self.regions)}
        held = [np.setdiff1d(steps.holding(anchor.rows), -1) for anchor in anchors]
        sizes = np.array([len(part) for part in held], int)
        self.step = np.concatenate([np.empty(0, int), *held])
        self.pin = np.repeat(np.arange(len(anchors)), sizes)
        self.region = np.array([number[id(anchor.region)] for anchor in anchors], int)[self.pin]
        self.worth = min(1, 10 / max(1, len(anchors)))
        self.share = 1 / sizes[self.pin]
        self.distance = np.array([grid.distance_from(region) for region in self.regions]).reshape(
            -1, len(grid)
        )

    @classmethod
    def by_likeness(cls, anchors: Sequence[Anchor], whole: Steps, sample: Steps, grid: Grid) -> Pinning:
        """For a sample of the steps. A pinned step that it leaves out stands in for the most similar one."""
        pinning = cls(anchors, whole, grid)
        pinned, entry = np.unique(pinning.step, return_inverse=True)
        pinning.step, pinning.count = sample.most_like(whole, pinned)[entry], len(sample)
        return pinning

    def __bool__(self) -> bool:
        return len(self.step) > 0

    def log_likelihood(self) -> np.ndarray:
        """(steps, cells) what the pins say about each step."""
        closeness = np.maximum(-np.square(self.distance / (0.6 * self.grid.pitch)) / 2, DOUBT)
        total = np.zeros((self.count, len(self.grid)), np.float32)
        np.add.at(total, self.step, closeness[self.region])
        return total

    def weights(self) -> np.ndarray:
        """(steps,) how much each step counts in a fit: a pinned one stands for many."""
        each = 0.02 * self.count * self.worth
        return 1 + each * np.bincount(self.step, self.share, self.count)

    def misses(self, positions: np.ndarray) -> np.ndarray:
        """(placements, pins) how far (placements, steps, 2) positions lie from each pin, in metres."""
        away = self.distance[self.region, self.grid.cell_at(positions[:, self.step])] * self.share
        return np.array([np.bincount(self.pin, row, len(self.anchors)) for row in away])

    def cost(self, positions: np.ndarray) -> np.ndarray:
        """(placements,) about the number of pins that each breaks."""
        excess = (self.misses(positions) / (BROKEN * self.grid.size)) ** 3
        return (excess / (1 + excess)).sum(1) * self.worth

    def suspects(self, positions: np.ndarray) -> list[int]:
        """The pins that (steps, 2) positions break, if they are few. If many are, the fit is at fault."""
        broken = self.misses(positions[None])[0] > BROKEN * self.grid.size
        # A pin is borne out by another at nearly the same time and place.
        order = np.argsort(self.step, kind="stable")
        for a, b in ((order[:-1], order[1:]), (order[1:], order[:-1])):
            apart = self.distance[self.region[a], self.distance.argmin(1)[self.region[b]]]
            near = (np.abs(self.step[a] - self.step[b]) <= 3) & (apart < BROKEN * self.grid.size / 2)
            broken[self.pin[a][near & (self.pin[a] != self.pin[b])]] = False
        return np.flatnonzero(broken).tolist() if broken.sum() <= len(self.anchors) / 4 else []

    def targets(self, positions: np.ndarray) -> np.ndarray:
        """(placements, entries, 2) the nearest positions that each entry allows."""
        targets = positions[:, self.step]
        for index, region in enumerate(self.regions):
            entries = self.region == index
            targets[:, entries] = region[cKDTree(region).query(targets[:, entries])[1]]
        return targets
