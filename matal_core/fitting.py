"""A whole fit, step by step."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import torch

from matal_core.assessment import Assessment, assess
from matal_core.cache import Cache
from matal_core.inference.evidence import Poses
from matal_core.inference.locator import by_cell, learn_locator
from matal_core.inference.pin_regions import on_readings, regions_of
from matal_core.inference.problem import PinRegion, Problem, without
from matal_core.inference.result import FitResult
from matal_core.inference.tracker import Streams, Tracker
from matal_core.labelling import label
from matal_core.model.model import Model
from matal_core.parallel import in_parallel, reproducibly
from matal_core.pins import Pin
from matal_core.plan import Plan
from matal_core.posing import describe, pose_problem, states_of
from matal_core.progress import OnProgress, Progress, within
from matal_core.recording import Recording
from matal_core.report import Diagnostics
from matal_core.sensors.encoder import encoding_on
from matal_core.sensors.motion import moves_of
from matal_core.sequences import typical_interval
from matal_core.settings import Settings
from matal_core.space.state_space import StateSpace
from matal_core.updating.memory import Memory

SOLVERS = {
    "default": "matal_core.methods.default:solve",
    "ot-isomap": "matal_core.methods.ot_isomap.solve:solve",
}


@dataclass(frozen=True)
class Fit:
    model: Model
    tracker: Tracker
    labels: pd.DataFrame
    diagnostics: Diagnostics


@reproducibly()
def fit(
    recording: Recording,
    plan: Plan,
    pins: Sequence[Pin],
    settings: Settings,
    device: torch.device,
    progress: OnProgress,
    cache_folder: str | Path | None,
    near: pd.DataFrame | None,
) -> Fit:
    began = time.perf_counter()
    recording = replace(recording.without(settings.without), truth=None, truth_level=None)
    cache, space = Cache.of(cache_folder, recording), states_of(plan, settings, device)

    # Pose the problem.
    regions, contested = regions_of(pins, recording, space)
    with encoding_on(device):
        fronts, streams = describe(recording, settings, cache, within(progress, 0, 0.07))
    described = streams[recording.stream_name].members[:, -1]
    problem = pose_problem(
        recording,
        (fronts, streams),
        on_readings(regions, described),
        space,
        settings,
        cache,
        within(progress, 0.07, 0.2),
    )

    # Solve it, and judge the result.
    solve: Callable[[Problem, OnProgress], FitResult] = resolve_name(SOLVERS[settings.method])
    result = solve(problem, within(progress, 0.2, 0.9))
    assessment = assess(problem, result, recording, pins, contested, near)

    # Learn what locates new recordings.
    progress(Progress("Learning the map", 0.9))
    model = _model(problem, result, assessment, recording)
    tracker = model.tracker(space.grid)

    # Label this one.
    kept = without(regions, result.suspect_pins)
    known = assessment.labelled if result.final else None
    poses = _poses(problem, streams, known, tracker, on_readings(kept, described), within(progress, 0.94, 1))
    labels = label(recording, described, poses, tracker, kept, smooth=True)

    progress(Progress("Done", 1))
    return Fit(model.timed(str(device), time.perf_counter() - began), tracker, labels, assessment.diagnostics)


def _model(problem: Problem, result: FitResult, assessment: Assessment, recording: Recording) -> Model:
    space, primary, best = problem.space, problem.primary, assessment.placements[0]
    if space.device.type != "cpu":  # where the model will label
        problem = replace(problem, space=StateSpace(space.grid))
    return Model(
        problem.settings,
        assessment.report,
        assessment.settled,
        space.plan.to_geojson(),
        dict(problem.fronts),
        space.grid.points,
        typical_interval(primary.t, primary.seq),
        in_parallel(lambda poses: learn_locator(problem, poses, result.models), assessment.placements),
        by_cell(assessment.disagreement, best.position, space),
        0 if assessment.picked else None,
        dict(recording.intake.options),
        Memory.of(problem.fronts[primary.name], primary, assessment.placements),
    )


def _poses(
    problem: Problem,
    streams: Streams,
    known: Poses | None,
    tracker: Tracker,
    pins: Sequence[PinRegion],
    progress: OnProgress,
) -> Poses:
    """A pose for every row: the solver's own where they are final, and the tracker's elsewhere."""
    if known is None:
        stepped = problem.odometry if problem.odometry and problem.odometry.compass else None
        moves = moves_of(stepped, {}, problem.primary.t, problem.primary.seq, causal=False)
        return tracker.track(streams, "smooth", pins, progress=progress, moves=moves)
    rows = np.arange(len(next(iter(streams.values()))))
    if not len(others := np.setdiff1d(rows, known.rows)):
        return known
    tracked = tracker.track(
        {name: each[others] for name, each in streams.items()}, "smooth", progress=progress
    )
    together = np.r_[known.rows, others]
    return Poses.joined([known, tracked], together)[np.argsort(together)]
