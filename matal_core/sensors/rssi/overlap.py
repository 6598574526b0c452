"""The account of a building that is far larger than its transmitters' reach."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from matal_core.embedding.layouts import Layout
from matal_core.embedding.overlap import by_overlap, leakage
from matal_core.inference.congruence import Congruence
from matal_core.inference.evidence import Poses
from matal_core.inference.fingerprints import unit_rows
from matal_core.inference.observation import Detail
from matal_core.inference.readings import Readings
from matal_core.sensors.rssi.fingerprint_map import FingerprintMap, fingerprints_of
from matal_core.sequences import pairs, spread_rows
from matal_core.space.state_space import StateSpace

MOST_OVERLAP = 0.25  # of two scans at random, as a share of that of two in a row
ANCHORED = 4.0  # the cost of lying far from an anchor, for a step that hears nothing else
REACH = 0.4  # of the floor's size: how far that is
HALVES, PROTOTYPES = 4, 120
MATCHED = {False: 200, True: 1000}  # prototypes in the search, and in polishing


@dataclass(frozen=True)
class OverlapFamily:
    """The search keeps the distances that fingerprints give, and the tracker gets a map of them."""

    weakest: float

    def suits(self, readings: Readings, levels: int) -> bool:
        """Whether most pairs of places on one level have next to nothing in common."""
        early, late = (rows := np.array(pairs(readings.seq, 1)))[:, readings.measured[rows].all(0)]
        if len(chosen := spread_rows(len(early), 300)) < 30:
            return False
        both = fingerprints_of(readings[np.r_[early[chosen], late[chosen]]], self.weakest)
        overlap = (both[: len(chosen)] @ both[len(chosen) :].T).toarray()
        # Pairs on one level are about the most alike.
        return bool(np.quantile(overlap, 1 - 0.5 / levels) < MOST_OVERLAP * np.median(overlap.diagonal()))

    def layouts(self, readings: Readings, rng: np.random.Generator) -> list[Layout]:
        """That of all the channels, and those of random halves, which show how much is chance."""
        whole = fingerprints_of(readings, self.weakest)
        first = rng.random((HALVES // 2, whole.shape[1])) < 0.5
        halves = [unit_rows(sparse.csr_array(whole * half)) for half in [*first, *~first]]
        return [by_overlap(each, readings.seq, PROTOTYPES) for each in [whole, *halves]]

    def estimator(
        self, readings: Readings, weights: torch.Tensor, space: StateSpace, detail: Detail
    ) -> Congruence:
        fingerprints = fingerprints_of(readings, self.weakest)
        layout = by_overlap(fingerprints, readings.seq, MATCHED[detail.sharp])
        anchored = _near_anchors(fingerprints, readings.channels or [], space)
        return Congruence(layout, leakage(fingerprints, layout), anchored, weights, space, detail.sharp)

    def learn(self, readings: Readings, poses: Poses, space: StateSpace) -> FingerprintMap:
        return FingerprintMap.learn(readings, poses, space, self.weakest)


def _near_anchors(fingerprints: sparse.csr_array, channels: list[str], space: StateSpace) -> np.ndarray:
    """(steps, cells) log-likelihoods from the plan's anchors, each by its share of the fingerprint."""
    plan, grid = space.plan, space.grid
    named = {column: plan.anchors[name] for column, name in enumerate(channels) if name in plan.anchors}
    sites = [space.sheet.from_plan(np.array([a.x, a.y]), plan.level_index(a.level)) for a in named.values()]
    distance = grid.straight[grid.cell_at(np.reshape(sites, (-1, 2)))] / (REACH * grid.size)
    return ANCHORED * fingerprints[:, list(named)].power(2) @ np.expm1(-np.square(distance))
