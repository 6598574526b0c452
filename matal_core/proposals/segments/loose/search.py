"""Several beam searches from nothing, then ruin and recreate on the best."""

from __future__ import annotations

from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch

from matal_core.parallel import in_parallel
from matal_core.points import as_xy
from matal_core.progress import OnProgress, Progress
from matal_core.proposals.segments.loose.beam import Beam
from matal_core.proposals.segments.loose.joint import Joint, Solution
from matal_core.proposals.segments.loose.wholes import Registration, laid_out

# The search ends once another start agrees, and nothing notable was gained in that share of its budget.
PATIENCE, NOTABLE, SETTLED = 0.35, 5.0, 0.9
HOPELESS = 1 / 3  # it also ends if the starts still agree on less; no repair makes such a result sure
FEWEST_STARTS = 3
SWELLS = (1.1, 1.3)  # undo the springs' shrinking
# The shares of the rounds in which pieces go where another start had them, move together, or one must move.
BORROWED, SLID, BANISHED = 0.3, 0.15, 0.3
RUINED = (0.06, 0.5)  # the least and the greatest share of the pieces that is placed anew in a round
MOVED = 3.5  # cells; a piece that lies farther off is in another place
SWEEPS = 4  # of mean field, after each beam


class Budget(NamedTuple):
    """The beam's width, and how many pieces it may place from nothing and in the rounds that follow.

    A few walks thus get many tries. Many walks get few, and need few, as they constrain each other.
    """

    width: int
    starting: int
    repairing: int


BUDGETS = {"quick": Budget(8, 250, 250), "normal": Budget(12, 850, 1400), "thorough": Budget(24, 2000, 3000)}


def started(joints: list[Joint], budget: Budget, rng: np.random.Generator) -> list[Solution]:
    """Solutions that know nothing of each other, the best first. Some keep near the springs' layout."""
    count = round(budget.starting / len(joints[0].pieces) / len(joints) ** 0.5)
    count = np.clip(count, FEWEST_STARTS, budget.starting // 60)

    def start(task: tuple[Beam, torch.Tensor | None, np.random.Generator]) -> Solution:
        beam, guide, own = task
        return beam.joint.settled(beam.grown(budget.width, own, guide), SWEEPS + 1)

    tasks: list[tuple[Beam, torch.Tensor | None, np.random.Generator]] = []
    for joint in joints:
        beam, registration, layout = Beam(joint), Registration(joint), laid_out(joint)
        guides = [registration.guide(registration.placings(swell * layout, 1)[0]) for swell in SWELLS]
        tasks += zip(repeat(beam), chain(guides, repeat(None)), rng.spawn(count), strict=False)
    solutions: list[Solution] = in_parallel(start, tasks)
    return ranked([each._replace(lineage=number) for number, each in enumerate(solutions)])


def repaired(
    solutions: list[Solution], budget: Budget, rng: np.random.Generator, progress: OnProgress
) -> list[Solution]:
    """Those solutions and all that were found from the best of them, the best first."""
    joint, spent, gained = solutions[0].joint, 0, 0
    beam, registration = Beam(joint), Registration(joint)
    allowed = np.clip(budget.repairing, 10 * len(joint.pieces), 30 * len(joint.pieces))
    allowed = min(allowed, 4 * budget.repairing)

    def attempt(best: Solution, free: np.ndarray, seed: int) -> Solution | None:
        guide = None
        if (move := rng.random()) < BORROWED:
            others = [each for each in solutions if each.lineage != best.lineage and moved(each, best)[seed]]
            guide = (
                registration.guide(others[(rng.geometric(0.5) - 1) % len(others)].middles) if others else None
            )
        elif move < BORROWED + SLID:
            shifted = registration.placings(best.middles, 3, free)
            shifted = [new for new in shifted if abs(new - best.middles).max() > MOVED * joint.grid.pitch]
            guide = registration.guide(shifted[rng.integers(len(shifted))]) if shifted else None
        elif move < BORROWED + SLID + BANISHED:
            guide = torch.zeros_like(best.beliefs)
            guide[seed, joint.grid.walking[best.beliefs[seed].argmax()] < MOVED * joint.grid.pitch] = -50
        beliefs = beam.regrown(best.beliefs, free, budget.width, rng, guide)
        new = best._replace(middles=joint.middles(beliefs))
        return (
            joint.settled(beliefs, SWEEPS)._replace(lineage=best.lineage) if moved(new, best).any() else None
        )

    while spent < allowed:
        best, agreed = solutions[0], agreement(solutions)
        if agreed >= SETTLED and spent - gained >= PATIENCE * allowed:
            break
        if agreed < HOPELESS and spent >= PATIENCE * budget.repairing:
            break
        progress(
            Progress("Trying other places for the walks", spent / allowed, -best.score, as_xy(best.middles))
        )
        disputed = np.mean([moved(rival, best) for rival in rivals_of(solutions)[:4]], 0) + 0.1
        seed = rng.choice(len(disputed), p=disputed / disputed.sum())
        free = _cluster(beam, seed, rng)
        solutions = ranked([*solutions, *filter(None, [attempt(best, free, seed)])])
        spent += free.sum() + SWEEPS
        gained = spent if solutions[0].score > best.score + NOTABLE else gained
    return solutions


def rivals_of(solutions: list[Solution]) -> list[Solution]:
    """The best of each lineage but the winner's."""
    best_of = {each.lineage: each for each in reversed(solutions)}
    return ranked([each for each in best_of.values() if each.lineage != solutions[0].lineage])


def agreement(solutions: list[Solution]) -> float:
    """The greatest share of the way that another lineage places as the best solution does."""
    length = solutions[0].joint.pieces.length
    return max(float(np.average(~moved(each, solutions[0]), weights=length)) for each in rivals_of(solutions))


def moved(one: Solution, other: Solution) -> np.ndarray:
    """(pieces,) True for those that the two put in different places."""
    return np.abs(one.middles - other.middles) > MOVED * one.joint.grid.pitch


def ranked(solutions: list[Solution]) -> list[Solution]:
    return sorted(solutions, key=lambda solution: -solution.score)


def _cluster(beam: Beam, seed: int, rng: np.random.Generator) -> np.ndarray:
    """True for a random number of the pieces that hold together with the seed."""
    bond, joining = np.zeros(len(beam.ties)), seed
    for _ in range(1 + int(min(len(bond), 150) * np.exp(rng.uniform(*np.log(RUINED))))):
        bond[beam.neighbours[joining]] += beam.ties[joining] ** 3
        bond[joining] = -np.inf
        joining = int(bond.argmax())
    return np.isinf(bond)
