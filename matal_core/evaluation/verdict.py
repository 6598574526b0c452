"""The verdict on a fit, in plain words.

A trusted run that is lost is the worst outcome, so trust needs every check to pass.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from matal_core.evaluation.evidence import Evidence
from matal_core.methods.default.floor import separation
from matal_core.methods.default.recipe import Solution
from matal_core.methods.default.search import RIVAL
from matal_core.pins import Pin
from matal_core.plan import Plan

# Pairs of a lead in score and its standard errors. A rival that differs in one room has few of the latter.
CLEAR_LEADS = ((0.1, 3.2), (0.3, 2.0))
# By matching alone, where the score is the log of a distortion and any maze has a fair fit for any walk.
CLEAR_MATCHES = ((0.5, 2.0),)
MOST_DISTORTION = 0.016
MOST_MISFIT = 0.75  # of a lidar's map
MOST_LEAPS = 0.03
MOST_THROUGH_WALLS = 0.027
WORST_FIRST = ("unreliable", "ambiguous", "trusted")


@dataclass(frozen=True)
class Finding:
    """One thing that was noticed, the best verdict that it allows, and what to do about it."""

    verdict: str
    reason: str
    next_step: str = ""


def judge(evidence: Evidence, solution: Solution, pins: Sequence[Pin], to_pin: str) -> list[Finding]:
    """Findings; the first is the gravest, and gives the verdict. `to_pin` names the best frame to pin."""
    findings = list(_about_the_recording(evidence, solution.survey is not None))
    if not findings:
        findings = list(_about_the_placement(evidence, solution, to_pin))
    if not findings:
        reason = "Every other placement that was tried, mirror images and turns included, fits clearly worse."
        findings = [Finding("trusted", reason)]
    findings += [
        Finding(
            "trusted",
            f"The pin on frame {pins[number].frame} disagrees with the rest, so it was set aside.",
            f"Check the pin on frame {pins[number].frame}.",
        )
        for number in solution.suspects[:10]
    ]
    return sorted(findings, key=lambda finding: WORST_FIRST.index(finding.verdict))


def _about_the_recording(evidence: Evidence, surveyed: bool) -> Iterator[Finding]:
    if evidence.reached < 0.85:
        yield Finding(
            "unreliable",
            f"Only {evidence.reached:.0%} of the plan's floor is connected, and the rest was left out.",
            "Draw the missing doors, or remove the rooms that were not walked.",
        )
    if evidence.continuity < 0.3:
        yield Finding(
            "unreliable",
            "The readings do not change gradually, as they do along a walk: they look like noise, shuffled "
            "frames or a sensor that never moved.",
            "Check the sensor kind and the order of the frames, and record while walking.",
        )
    elif not surveyed and (evidence.walked < 8 or evidence.revisited < 0.7):
        yield Finding(
            "unreliable",
            "There are too few revisits: places are told apart by passing them more than once.",
            "Walk the whole floor again, at least twice, and fit both recordings together.",
        )


def _about_the_placement(evidence: Evidence, solution: Solution, to_pin: str) -> Iterator[Finding]:
    # The paper's method keeps no rival to pick, and the polish may have kept none either.
    can_pick = len(solution.rivals.positions) > 1 and not evidence.second_opinion
    floor, pin_one = solution.floor, f"Pin {to_pin}{', or pick the right placement' * can_pick}."
    # Three pins fix which way round a walk lies, however loosely it fits the plan.
    held = evidence.pinned_places >= 3
    disputed, clear = True, CLEAR_LEADS if solution.pool.field or solution.survey else CLEAR_MATCHES
    if solution.twins:
        yield Finding(
            "ambiguous",
            f"The plan is the same {solution.twins[0].name}, so no walk can tell the two apart.",
            pin_one,
        )
    elif not any(evidence.lead >= lead and evidence.certainty >= errors for lead, errors in clear):
        yield Finding("ambiguous", _rival_in_words(solution), pin_one)
    elif evidence.votes < 0.3 and not held:
        yield Finding(
            "ambiguous", "Most ways of reading the recording lay it on the plan differently.", pin_one
        )
    else:
        disputed = False
    most = MOST_MISFIT if solution.survey else np.inf if solution.direct else MOST_DISTORTION
    misfit = (
        evidence.leaps > MOST_LEAPS
        or evidence.through_walls > MOST_THROUGH_WALLS
        or evidence.distortion > most
    )
    if misfit and not held:
        yield Finding(
            "ambiguous" if disputed else "unreliable",
            "The walk's shape fits the plan poorly: this may be another building's plan, or doors may be "
            "missing, or much of the floor was not walked.",
            "Check the plan, mark the zones that were not visited, or pin three frames far apart.",
        )
    if evidence.broken_pins > 0.1:
        yield Finding(
            "unreliable",
            f"No placement keeps the pins: the best misses {evidence.broken_pins:.0%} of them by far.",
            "Check the pins' frames and positions against the plan.",
        )
    if evidence.second_opinion > RIVAL:
        yield Finding(
            "unreliable",
            f"The paper's method lies {evidence.second_opinion * floor.grid.size:.1f} m from the default one "
            "on average.",
            "Pin three frames far apart, and compare with a run of the default method.",
        )


def _rival_in_words(solution: Solution) -> str:
    if len(solution.rivals.positions) < 2:
        return "Another placement fits about as well."
    best, rival = solution.rivals.positions[:2]
    size, plan = solution.floor.grid.size, solution.floor.plan
    for symmetry in solution.symmetries:
        if separation(symmetry.apply(best), rival) < min(RIVAL * size, separation(best, rival) / 2):
            return f"The walk fits about as well {symmetry.name}."
    moved = np.linalg.norm(best - rival, axis=1) > RIVAL * size
    here = _place_in_words(best[moved], plan)
    there = _place_in_words(rival[moved][_in_commonest_zone(best[moved], plan)], plan)
    if here == there:
        return f"The frames in {here} fit about as well the other way round."
    return f"The frames placed in {here} fit about as well in {there}."


def _in_commonest_zone(positions: np.ndarray, plan: Plan) -> np.ndarray:
    zone = plan.zone_at(positions) + 1
    return zone == np.bincount(zone).argmax()


def _place_in_words(positions: np.ndarray, plan: Plan) -> str:
    positions = positions[_in_commonest_zone(positions, plan)]
    zone = plan.zone_at(positions[:1])[0]
    if zone >= 0:
        return f'"{plan.zones[zone].name}"'
    east, north = np.median(positions, 0) - plan.floor.centroid.coords[0]
    return "the " + ("east", "north", "west", "south")[round(np.arctan2(north, east) / (np.pi / 2)) % 4]
