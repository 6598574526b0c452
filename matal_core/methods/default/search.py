"""The search for placements on a coarse floor: match, refine, then change the best and refine again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from matal_core.methods.default.changes import change
from matal_core.methods.default.floor import distinct
from matal_core.methods.default.materials import Materials
from matal_core.methods.default.refinement import Field, Placements, Refiner
from matal_core.progress import OnProgress, Progress
from matal_core.sensors.front_end import spread_rows

# A sharper field would fit any placement well, and so could not tell them apart.
SMOOTH = Field(0.8, 0.3, 16)
RADIO = Field(0.3, 5, 16, path_loss=True)
# Shares of the floor's size: nearer placements are one and the same, and farther ones are rivals.
SAME = 0.04
RIVAL = 0.2
LOST = 0.3  # about as far off as always guessing the centre

Refine = Callable[[np.ndarray], Placements]


@dataclass(frozen=True)
class Pool:
    """What a search found.

    Attributes:
        field: By which the placements were scored; None if by matching alone.
        step: The length of a step in metres.
        votes: (layouts, steps, 2) each layout's own best match.
        distortion: The least of any match.
    """

    placements: Placements
    field: Field | None
    step: float
    votes: np.ndarray
    distortion: float


def choose_field(refiner: Refiner, candidates: np.ndarray, step: float) -> Field:
    """The field to score by: for radio, that under which the best of some candidates is likeliest."""
    if refiner.clues.to_channels is not None:
        smooth, radio = (refiner.refine(candidates, field, 3).scores.max() for field in (SMOOTH, RADIO))
        if radio > smooth:
            return RADIO
    # Each dimension is one more map to fit, so a short walk affords fewer.
    crossings = step * len(refiner.steps) / refiner.floor.grid.size
    return replace(SMOOTH, dimensions=int(np.clip(crossings / 2.5, 8, SMOOTH.dimensions)))


def evolve(
    candidates: np.ndarray,
    refine: Refine,
    given: Materials,
    generations: int,
    brood_size: int,
    rng: np.random.Generator,
    progress: OnProgress,
    stage: str = "Trying placements",
) -> Placements:
    """Refine the candidates, then try changes to the leading ones, and the plan's symmetries on the best."""
    grid, symmetries = given.coarse.grid, given.symmetries
    placements = thinned(refine(candidates), grid.size)
    for generation in range(generations):
        positions, scores = placements.positions, placements.scores
        progress(_report(placements, stage, generation / generations))
        # Rivals breed too: a lead that came only from more attention would pass for evidence.
        leaders = distinct(positions, scores, RIVAL * grid.size, 3)
        parents = np.array(leaders)[np.resize([0, 1, 0, 2, 0, 1], brood_size) % len(leaders)]
        mates = np.argsort(-scores)[rng.geometric(0.12, brood_size) % len(scores)]
        brood = [change(positions[a], positions[b], grid, rng) for a, b in zip(parents, mates, strict=True)]
        if symmetries and generation in (0, generations - 1):
            # Refined twice, since the best has had many rounds to settle into the cells.
            brood += [
                *refine(np.array([image.apply(positions[leaders[0]]) for image in symmetries])).positions
            ]
        placements += refine(np.array([*positions[leaders], *brood]))
        placements = thinned(placements, grid.size)
    progress(_report(placements, stage, 1))
    return placements


def thinned(placements: Placements, size: float) -> Placements:
    """The placements that are worth keeping, best first."""
    kept = [distinct(placements.positions, placements.scores, apart * size, 16) for apart in (SAME, RIVAL)]
    chosen = np.union1d(*kept)
    return placements[chosen[np.argsort(-placements.scores[chosen], kind="stable")]]


def _report(placements: Placements, stage: str, fraction: float) -> Progress:
    best = placements.positions[placements.scores.argmax()]
    return Progress(stage, fraction, -float(placements.scores.max()), best[spread_rows(len(best), 300)])
