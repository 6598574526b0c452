"""What the solver by transport can measure about its own result, with no ground truth."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from matal_core.embedding.slow import continuity
from matal_core.inference.hypotheses import LOST, RIVAL, separation
from matal_core.inference.pin_factor import PinFactor
from matal_core.inference.result import Finding
from matal_core.proposals.transport.evolution import DECISIVE_LEAD
from matal_core.proposals.transport.rivals import Solution
from matal_core.sequences import pairs, spread_rows

LEAST_CONTINUITY = 0.3
LEAST_WALKED, LEAST_REVISITED = 8, 0.7
LEAST_VOTES = 0.5  # these, or a decisive lead, show that the search has found the best placement there is
NO_RIVAL = 99.0
MOST_DISTORTION, MOST_LEAPS, MOST_THROUGH_WALLS = 0.008, 0.03, 0.027


def check(solution: Solution) -> tuple[list[Finding], dict[str, float]]:
    scores = measure(solution)
    return list(_about_the_walk(scores)) or list(_about_the_placement(scores, solution)), scores


def measure(solution: Solution) -> dict[str, float]:
    """Lengths are shares of the floor's size.

    continuity: How well the slowest features persist, on stretches that did not choose them.
    walked: The length of the walk.
    revisited: The share of it that lies where it also passes at another time.
    votes: The share of the layouts whose own best match agrees with the placement.
    lead: Its least lead in score over a placement that lies elsewhere.
    polished: How far polishing has moved it.
    distortion: How badly it keeps the distances of even the layout that suits it best.
    leaps: The share of the steps that are too long to have been walked.
    through_walls: The share that pass through a wall.
    unjoined: How many pass between parts of the floor that no way joins.
    pinned_places: How many places well apart have a pin that the placement keeps.
    """
    space, steps, step, pool = solution.given.fine, solution.steps, solution.step, solution.pool
    best, grid = solution.rivals.positions[0], space.grid
    scores = pool.hypotheses.scores
    path = best.cpu().numpy()
    moves = path[np.array(pairs(steps.seq, 1))]
    early, late = grid.cell_at(moves)
    pins = PinFactor(solution.pins, steps, space)
    held = pins.step[~pins.broken(best)[pins.pin] & (pins.distance.mean(1) > LOST * space.size)[pins.region]]
    blocked = ~space.raster.in_sight(*moves) & (grid.level[early] == grid.level[late])
    return {
        "continuity": continuity(steps.values, steps.seq),
        "walked": solution.walked,
        "revisited": _revisited(path / space.size, steps.seq, step / space.size),
        "votes": np.mean(separation(solution.on_steps(pool.votes), best) < LOST * space.size),
        "lead": (scores[solution.own] - scores[solution.apart > LOST]).min(initial=NO_RIVAL),
        "polished": solution.apart[solution.own],
        "distortion": solution.distortion,
        "leaps": np.mean(grid.walking[early, late] > 3 * step + 2 * space.pitch),
        "through_walls": blocked.mean(),
        "unjoined": np.sum(grid.part[early] != grid.part[late]),
        "pinned_places": _places(grid.cell_at(path[held]), grid.walking / space.size),
    }


def _about_the_walk(scores: dict[str, float]) -> Iterator[Finding]:
    if scores["continuity"] < LEAST_CONTINUITY:
        yield Finding(
            "unreliable",
            "The readings do not change gradually, as they do along a walk: they look like noise, shuffled "
            "frames or a sensor that never moved.",
            "Check the sensor kind and the order of the frames, and record while walking.",
        )
    elif scores["walked"] < LEAST_WALKED or scores["revisited"] < LEAST_REVISITED:
        yield Finding(
            "unreliable",
            "There are too few revisits: places are told apart by passing them more than once.",
            "Walk the whole floor again, at least twice, and fit both recordings together.",
        )
    elif scores["unjoined"] > 5:
        yield Finding(
            "unreliable",
            "The walk passes between parts of the plan that no door or stairs joins.",
            "Draw the missing doors or stairs, or remove the rooms that were not walked.",
        )


def _about_the_placement(scores: dict[str, float], solution: Solution) -> Iterator[Finding]:
    if scores["polished"] > RIVAL:
        yield Finding(
            "unreliable",
            "The readings hold the walk too loosely: where they fit best, it is not a steady walk.",
            "Add transmitters or another sensor, or record the carrier's steps or wheels.",
        )
        return
    # Three pins fix which way round a walk lies, however loosely it fits, if some layout lies so too.
    undecided = scores["lead"] < max(DECISIVE_LEAD, solution.clear_lead)
    if scores["pinned_places"] >= 3 and scores["votes"] > 0 and not undecided:
        return
    if twins := solution.given.twins:
        yield Finding(
            "ambiguous",
            f"The plan is the same {twins[0].name}, so no walk can tell the two apart.",
            rivalry=True,
        )
    if scores["votes"] < LEAST_VOTES and undecided and not twins:
        yield Finding("ambiguous", "Most ways of reading the recording lay it on the plan differently.")
    if (
        scores["leaps"] > MOST_LEAPS
        or (solution.given.problem.odometry and scores["through_walls"] > MOST_THROUGH_WALLS)
        or scores["distortion"] > MOST_DISTORTION
    ):
        yield Finding(
            "ambiguous" if undecided else "unreliable",
            "The walk's shape fits the plan poorly: this may be another building's plan, or doors may be "
            "missing, or much of the floor was not walked.",
            "Check the plan, mark the zones that were not visited, or pin three frames far apart.",
        )


def _revisited(positions: np.ndarray, seq: np.ndarray, step: float) -> float:
    rows = spread_rows(len(positions), 1200)
    another_time = (np.abs(rows[:, None] - rows) * step > 0.7) | (seq[rows, None] != seq[rows])
    return float(((cdist(positions[rows], positions[rows]) < 0.1) & another_time).any(1).mean())


def _places(cells: np.ndarray, walking: np.ndarray) -> int:
    places: list[int] = []
    for cell in np.unique(cells).tolist():
        if (walking[cell, places] > LOST).all():
            places.append(cell)
    return len(places)
