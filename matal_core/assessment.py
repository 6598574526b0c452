"""From a solver's result to what the user is told, and to the placements that the model keeps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from matal_core.evaluation.rivalry import Rivalry, anywhere, distances
from matal_core.evaluation.verdict import judge, reported, verdict_of
from matal_core.inference.evidence import Poses
from matal_core.inference.hypotheses import RIVAL
from matal_core.inference.problem import Problem
from matal_core.inference.result import Finding, FitResult
from matal_core.pins import Pin
from matal_core.recording import MOTION_STREAMS, Recording
from matal_core.report import Diagnostics, Report
from matal_core.sequences import spread_rows
from matal_core.space.state_space import StateSpace


@dataclass(frozen=True, eq=False)
class Assessment:
    """A judged result.

    Attributes:
        report, settled: The verdict, and what remains of it once the user has picked a placement.
        placements: Those that are kept, with radii that cover all but their rivalry.
        disagreement: (rows,) what that adds to the first one's.
        picked: Whether the first is one that the user picked in an earlier run.
    """

    report: Report
    settled: Report
    placements: list[Poses]
    disagreement: np.ndarray
    picked: bool
    diagnostics: Diagnostics

    @property
    def labelled(self) -> Poses:
        best = self.placements[0]
        return best if self.picked else replace(best, radius=np.hypot(best.radius, self.disagreement))


def assess(
    problem: Problem,
    result: FitResult,
    recording: Recording,
    pins: Sequence[Pin],
    contested: list[int],
    near: pd.DataFrame | None,
) -> Assessment:
    """`near` are the labels of a placement that the user picked before."""
    space, described = problem.space, problem.primary.members[:, -1]
    label_row, name = np.argsort(recording.input_order())[described], partial(frame_in_words, recording)
    picked = (
        None if near is None else _nearest(result, near.iloc[label_row[result.placements[0].rows]], space)
    )
    if picked:
        order = [picked, *(number for number in range(len(result.placements)) if number != picked)]
        plausibility = np.r_[1, result.plausibility[order[1:]]]
        result = replace(result, placements=[result.placements[n] for n in order], plausibility=plausibility)
    rivalry = Rivalry(result, space)
    findings = judge(problem, result, rivalry, lambda row: name(described[row]))
    findings += contradictions(contested, recording) + _set_aside(result.suspect_pins, pins)
    kept, to_pin = rivalry.kept(verdict_of(findings)), rivalry.worth_pinning(problem.pins)
    used = [*problem.readings, *(problem.odometry.streams if problem.odometry else ())]
    used += ["pressure"] * (problem.heights is not None and not result.final)
    unused = [stream for stream in recording.streams if stream not in {*used, *MOTION_STREAMS}]
    report = Report(
        "",
        [],
        [],
        problem.fronts[problem.primary.name].kind,
        rivals=len(kept),
        suspect_pins=result.suspect_pins,
        suggested_frames=label_row[to_pin].tolist(),
        scores={key: round(float(value), 4) for key, value in result.scores.items()},
        streams=list(dict.fromkeys(used)),
        notes=[f"The stream {stream} was left out: it says nothing about place." for stream in unused]
        + problem.fronts[problem.primary.name].sensor.notes(problem.primary, problem.odometry),
    )
    advice = name(described[to_pin[0]])
    report, settled = reported(report, findings, advice), reported(report, findings, advice, picked=True)
    placements, disagreement = [result.placements[number] for number in kept], rivalry.disagreement
    if report.verdict == "unreliable":
        placements = [
            replace(poses, radius=np.maximum(poses.radius, anywhere(poses, space))) for poses in placements
        ]
    elif any(finding.verdict == "ambiguous" and not finding.rivalry for finding in findings):
        disagreement = np.maximum(disagreement, anywhere(placements[0], space))
    diagnostics = _diagnostics(result, kept, label_row, space)
    return Assessment(report, settled, placements, disagreement, picked is not None, diagnostics)


def frame_in_words(recording: Recording, row: int) -> str:
    file, frame = recording.origin.iloc[row][["recording", "frame"]]
    return f"frame {frame}" + (f" of {file}" if recording.origin["recording"].nunique() > 1 else "")


def contradictions(contested: list[int], recording: Recording) -> list[Finding]:
    if not contested:
        return []
    frame = frame_in_words(recording, contested[0])
    reason = f"Two pins contradict each other on {frame}, so neither was used there."
    return [Finding("trusted", reason, f"Remove one of the pins on {frame}.")]


def _set_aside(suspects: list[int], pins: Sequence[Pin]) -> list[Finding]:
    return [
        Finding(
            "trusted",
            f"The pin on frame {pins[number].frame} disagrees with the rest, so it was set aside.",
            f"Check the pin on frame {pins[number].frame}.",
        )
        for number in suspects[:10]
    ]


def _nearest(result: FitResult, labels: pd.DataFrame, space: StateSpace) -> int | None:
    """The placement that agrees with some labels of its rows, if any does."""
    level = space.plan.level_indices(labels["level"]).clip(0) if "level" in labels else 0
    earlier = space.sheet.from_plan(labels[["x", "y"]].to_numpy(float), level)
    apart = [np.nanmean(distances(poses.position, earlier, space)) for poses in result.placements]
    return int(np.argmin(apart)) if min(apart) < RIVAL * space.size else None


def _diagnostics(result: FitResult, kept: list[int], label_row: np.ndarray, space: StateSpace) -> Diagnostics:
    best = result.placements[0]
    shown, support = spread_rows(len(best.rows), 2000), result.plausibility[kept]
    positions = np.array([result.placements[number].position[shown] for number in kept])
    # A solver that follows odometry has no layout but its own path.
    path = (best.position - best.position.mean(0)) / space.size
    embedding, prototypes, edges = result.embedding or (
        path,
        path[spread_rows(len(path), 150)],
        np.empty((0, 2), int),
    )
    return Diagnostics(
        label_row[best.rows[shown]],
        embedding[shown],
        space.sheet.to_plan(positions),
        support / support.sum(),
        prototypes,
        edges,
        space.sheet.level_at(positions),
    )
