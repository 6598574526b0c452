"""Posing the problem: from a recording and a plan to readings, odometry and states."""

from __future__ import annotations

from dataclasses import asdict, replace

import torch

from matal_core.cache import Cache
from matal_core.effort import EFFORTS
from matal_core.embedding.slow import continuity
from matal_core.errors import MatalError
from matal_core.evaluation.mishaps import without_copies
from matal_core.inference.evidence import Odometry
from matal_core.inference.problem import PinRegion, Problem
from matal_core.inference.readings import Readings
from matal_core.methods.ot_isomap.recipe import sensor_for
from matal_core.plan import Plan
from matal_core.progress import OnProgress, within
from matal_core.recording import MOTION_STREAMS, Recording
from matal_core.sensors.encoder import source_of
from matal_core.sensors.front_end import FrontEnd
from matal_core.sensors.motion import heights_of, odometry_of
from matal_core.sensors.pictures import Camera
from matal_core.sensors.registry import SENSORS
from matal_core.sensors.streams import aligned, primary_of
from matal_core.sequences import pairs
from matal_core.settings import Settings
from matal_core.space.state_space import StateSpace

FEWEST_FRAMES = 30
LEAST_CONTINUITY = 0.2  # of a further stream; below it, its readings are noise

Described = tuple[dict[str, FrontEnd], dict[str, Readings]]


def states_of(plan: Plan, settings: Settings, device: torch.device) -> StateSpace:
    return StateSpace.of(plan, EFFORTS[settings.effort].cells, device)


def describe(recording: Recording, settings: Settings, cache: Cache, progress: OnProgress) -> Described:
    """Front ends and readings, for the primary stream and for each other that changes with place."""
    name, stream = recording.stream_name, primary_of(recording, settings.sensor or recording.sensor)
    kind = sensor_for(settings, stream.sensor)
    given = {"encoder": source_of(recording)} if issubclass(kind, Camera) else {}
    front, features = cache.under(kind.__name__, given).get(
        "features", lambda: FrontEnd.fit(stream, kind, progress, **given)
    )
    primary = front.readings(name, stream, features)
    _check_length(primary, front.sensor.hop)
    fronts, readings = {name: front}, {name: primary}
    for name, stream in recording.streams.items():
        if name in MOTION_STREAMS or len(stream) < FEWEST_FRAMES or settings.method != "default":
            continue
        try:
            front, features = FrontEnd.fit(stream, SENSORS[stream.sensor].load())
        except MatalError:
            continue  # a stream that holds nothing is left out, and the report names those that were used
        other = aligned(front.readings(name, stream, features), primary)
        if continuity(other.features[other.measured], other.seq[other.measured]) > LEAST_CONTINUITY:
            fronts[name], readings[name] = front, other
    return fronts, readings


def pose_problem(
    recording: Recording,
    described: Described,
    pins: tuple[PinRegion, ...],
    space: StateSpace,
    settings: Settings,
    cache: Cache,
    progress: OnProgress,
) -> Problem:
    fronts, readings = described[0], {name: without_copies(each) for name, each in described[1].items()}
    cache = cache.under(space.plan.to_geojson(), asdict(settings), space.device.type, source_of(recording))
    primary = next(iter(readings.values()))
    heights = heights_of(recording.streams, primary.t, primary.seq) if space.plan.levels[1:] else None
    problem = Problem(readings, fronts, None, pins, space, settings, cache, heights)
    return replace(problem, odometry=cache.get("odometry", lambda: _odometry(recording, problem, progress)))


def _odometry(recording: Recording, problem: Problem, progress: OnProgress) -> Odometry | None:
    """That of the motion streams, which each other stream may then improve on."""
    odometry, count = (
        odometry_of(recording.streams, problem.primary.t, problem.primary.seq),
        len(problem.readings),
    )
    for number, (name, readings) in enumerate(problem.readings.items()):
        share = within(progress, number / count, (number + 1) / count)
        odometry = problem.fronts[name].sensor.odometry(readings, odometry, problem.space, share) or odometry
    return odometry


def _check_length(readings: Readings, hop: float) -> None:
    usable = (readings.measured | readings.repeated)[pairs(readings.seq, 2)[0]].sum()
    if usable < FEWEST_FRAMES and hop:
        raise MatalError(
            f"The recording is too short or too still: a fit needs {FEWEST_FRAMES * hop:g} s of movement, "
            f"and it has {usable * hop:g} s. Record a few minutes of walking, or check its times."
        )
    if usable < FEWEST_FRAMES:
        raise MatalError(
            f"The recording is too short: a fit needs {FEWEST_FRAMES} usable frames in unbroken stretches, "
            f"and it has {usable}. Record a few minutes of walking, or check its times and its sensor kind."
        )
