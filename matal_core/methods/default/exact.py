"""Refinement by matching alone, for recordings whose features jump from one place to the next.

No smooth map fits such features, as in a maze seen through a small patch. But they tell places apart so
well that the graph of passages between them is nearly a copy of the plan.
"""

from __future__ import annotations

import numpy as np

from matal_core.embedding.steps import Steps, repeats_exactly
from matal_core.methods.default.matching import Matcher
from matal_core.methods.default.pinning import Pinning
from matal_core.methods.default.refinement import PIN_COST, Placements
from matal_core.sequences import pairs

JUMPY = 0.4  # the squared change of the features in a step, as a share of that between two random steps
LANES = 20
LEAP_COST = 10.0
NEARLY_EXACT = 0.015  # a distortion


def suits(steps: Steps, distortion: float) -> bool:
    """Whether the features jump, and not from noise: they repeat, or their layout has little `distortion`."""
    early, late = pairs(steps.seq, 1)
    change = np.square(steps.values[late] - steps.values[early]).mean()
    jumpy = change > JUMPY * 2 * steps.values.var(0).mean()
    return bool(jumpy and (distortion < NEARLY_EXACT or repeats_exactly(steps.values)))


def rematch(positions: np.ndarray, matcher: Matcher, steps: Steps, pinning: Pinning) -> Placements:
    """The matches nearest to (n, steps, 2) positions, scored by how well they keep the layout's distances."""
    owner, supply = matcher.layout.owner, matcher.supply
    matches = matcher.improve(positions[:, np.unique(owner, return_index=True)[1]])
    matched = matches.positions
    cells = matcher.floor.grid.cell_at(matched)
    target = matcher.target[cells[:, :, None], cells[:, None]]
    scale = (target * matcher.source) @ supply @ supply / (supply @ matcher.source**2 @ supply + 1e-9) + 1e-6
    # The matcher's loss is the score. Each prototype's strain tells how evenly that is earned.
    strain = np.square(target / scale[:, None, None] - matcher.source) @ supply + 1e-4
    by_lane = np.stack([part.mean(1) for part in np.array_split(strain, min(LANES, len(supply)), axis=1)], 1)
    whole = by_lane.mean(1, keepdims=True)
    positions = matched[:, owner]
    early, late = (owner[rows] for rows in pairs(steps.seq, 1))
    leaps = (target[:, early, late] / scale[:, None] > 3 * matcher.source[early, late] + 0.05).mean(1)
    penalty = np.log((matches.loss + matches.distortion) / 2 + 1e-6) + LEAP_COST * leaps
    if pinning:
        penalty += PIN_COST * pinning.cost(positions)
    return Placements(positions, (1 - by_lane / whole) / 2 - penalty[:, None], np.zeros(len(positions)))
