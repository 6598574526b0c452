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
RADIO = Field(0.3, 40, 16, path_loss=True)
LAW_BONUS = 0.5  # in score: a law tells placements apart better than a free map, even if it fits a bit worse
# Shares of the floor's size: nearer placements are one and the same, and farther ones are rivals.
SAME = 0.04
RIVAL = 0.2
LOST = 0.3  # about as far off as always guessing the centre
MOVED = 0.08  # a step that moves farther was changed, and did not merely settle
# In score: a rival that trails by less is close, and a smaller rise is no gain.
CLOSE, GAIN = 0.5, 0.02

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
    """The field to score by: for radio the law, unless some candidates show that it does not hold."""
    if refiner.clues.to_channels is not None:
        smooth, radio = (
            refiner.refine(candidates, field, 3).scores.max() for field in (SMOOTH, RADIO.sharper())
        )
        if radio + LAW_BONUS > smooth:
            return RADIO
    # Each dimension is one more map to fit, so a short walk affords fewer.
    crossings = step * len(refiner.steps) / refiner.floor.grid.size
    return replace(SMOOTH, dimensions=int(np.clip(crossings / 2.5, 8, SMOOTH.dimensions)))


def evolve(
    candidates: np.ndarray,
    refine: Refine,
    given: Materials,
    patience: int,
    brood_size: int,
    rng: np.random.Generator,
    progress: OnProgress,
    stage: str = "Trying placements",
) -> Placements:
    """Refine the candidates, then try changes to the leading ones, and the plan's symmetries on the best.

    It ends once neither the best nor a close rival has gained in `patience` generations.
    """
    grid, symmetries, most = given.coarse.grid, given.symmetries, 4 * patience
    placements, records, idle = thinned(refine(candidates), grid.size), np.full(2, -np.inf), 0
    joined: list[np.ndarray] = []
    for generation in range(1 + most):
        positions, scores = placements.positions, placements.scores
        progress(_report(placements, stage, 1 - 0.3 ** (generation / (1 + patience))))
        # Rivals breed too: a lead that came only from more attention would pass for evidence.
        leaders = distinct(positions, scores, RIVAL * grid.size, 3)
        standing = np.maximum(scores[np.resize(leaders, 2)], scores[0] - CLOSE)
        idle, records = 0 if (standing > records + GAIN).any() else idle + 1, np.maximum(records, standing)
        last = idle == patience or generation == most
        parents = np.array(leaders)[np.resize([0, 1, 0, 2, 0, 1], brood_size) % len(leaders)]
        mates = np.argsort(-scores)[rng.geometric(0.12, brood_size) % len(scores)]
        brood = [change(positions[a], positions[b], grid, rng) for a, b in zip(parents, mates, strict=True)]
        if symmetries and (generation == 0 or last):
            # Refined twice, since the best has had many rounds to settle into the cells.
            images = np.array([image.apply(positions[leaders[0]]) for image in symmetries])
            joined += [*refine(images).positions]
        tried = refine(np.array([*brood, *positions[leaders], *joined]))
        placements = thinned(placements + tried, grid.size)
        if last:
            break
        joined = [
            whole
            for row, leader in enumerate(leaders, brood_size)
            for whole in _with_all_gains(tried[[row]], tried[np.flatnonzero(parents == leader)], grid.size)
        ]
    progress(_report(placements, stage, 1))
    return placements


def _with_all_gains(parent: Placements, children: Placements, size: float) -> list[np.ndarray]:
    """The parent with every change that gained, if several did in different parts of the walk."""
    positions, taken, changes = parent.positions[0].copy(), np.zeros(parent.positions.shape[1], bool), 0
    for child in children.positions[np.argsort(-children.scores)[: (children.scores > parent.scores).sum()]]:
        moved = np.linalg.norm(child - parent.positions[0], axis=1) > MOVED * size
        if (moved & taken).sum() < moved.sum() / 4:
            positions[moved & ~taken] = child[moved & ~taken]
            taken, changes = taken | moved, changes + 1
    return [positions] if changes > 1 else []


def thinned(placements: Placements, size: float) -> Placements:
    """The placements that are worth keeping, best first."""
    kept = [distinct(placements.positions, placements.scores, apart * size, 16) for apart in (SAME, RIVAL)]
    chosen = np.union1d(*kept)
    return placements[chosen[np.argsort(-placements.scores[chosen], kind="stable")]]


def _report(placements: Placements, stage: str, fraction: float) -> Progress:
    best = placements.positions[placements.scores.argmax()]
    return Progress(stage, fraction, -float(placements.scores.max()), best[spread_rows(len(best), 300)])
