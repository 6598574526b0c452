"""From the search's leading placements to the final ones, on the fine floor."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matal_core.methods.default.floor import distinct, separation
from matal_core.methods.default.refinement import Placements
from matal_core.methods.default.search import LOST, RIVAL, Pool
from matal_core.plan import Symmetry

VARIANT = 0.08  # of the floor's size: placements this far apart differ in a room, not in the whole
AGREEING = 0.12  # of the floor's size; the mean of placements farther apart cuts through walls
HOPELESS = 0.8  # a deficit in score that polishing does not make up
MOST_UNSTEADINESS = 0.25  # beyond the steadiest finalist's; more is a walk caught on a wall, not evidence
BLEND = 0.07


def finalists(pool: Pool, size: float, most: int) -> Placements:
    """The best placement, its strongest rivals and its nearest variants."""
    positions, scores = pool.placements.positions, pool.placements.scores
    rivals = distinct(positions, scores, RIVAL * size, 1 + most // 2)
    variants = [index for index in distinct(positions, scores, VARIANT * size, most) if index not in rivals]
    hopeful = [index for index in [*rivals, *variants][: most - 1] if scores[index] > scores[0] - HOPELESS]
    # The verdict weighs the best placement that lies elsewhere, so the user must be able to pick it.
    elsewhere = distinct(positions, scores, LOST * size, 2)[1:]
    hopeful += [
        index for index in elsewhere if index not in hopeful and scores[index] > scores[0] - 2 * HOPELESS
    ]
    # Refinement stretches a placement towards what its map fits best. The mean of the matches does not.
    agreeing = pool.votes[separation(pool.votes, positions[0]) < AGREEING * size]
    mean = np.mean([positions[0], *agreeing], 0, keepdims=True)
    return pool.placements[hopeful] + replace(pool.placements[[0]], positions=mean)


def with_twins(placements: Placements, twins: list[Symmetry]) -> Placements:
    """The placements, with the best one's images right behind it and as good, whatever the search found."""
    best = placements[[0]]
    images = [replace(best, positions=twin.apply(best.positions)) for twin in twins]
    return sum(images, best) + placements[np.arange(1, len(placements.positions))]


def settle(polished: Placements, unsteadiness: np.ndarray, size: float, ampleness: float) -> Placements:
    """Rank polished placements, and blend each with those that are too like it to be its rivals."""
    unsteadiness = (unsteadiness - unsteadiness.min()).clip(max=MOST_UNSTEADINESS)
    ranked = replace(polished, by_lane=polished.by_lane - ampleness * unsteadiness[:, None])
    positions, scores = ranked.positions, ranked.scores
    heads = distinct(positions, scores, RIVAL * size, len(scores))
    alike = separation(positions[heads, None], positions) <= RIVAL * size
    merit = polished.scores / 2 - unsteadiness
    weights = alike * np.exp((merit - merit[heads, None]).clip(-2, 2) * ampleness**2 / BLEND)
    return replace(
        ranked[heads], positions=np.tensordot(weights / weights.sum(1, keepdims=True), positions, 1)
    )
