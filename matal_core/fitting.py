"""A whole fit: features, a method's placements, their locators, and the verdict."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from matal_core.anchors import anchors_of, on_features
from matal_core.cache import Cache
from matal_core.embedding.layouts import Layout
from matal_core.embedding.prototypes import nearest_links
from matal_core.embedding.steps import Steps
from matal_core.errors import MatalError
from matal_core.evaluation.doubt import doubts, plausibility, worth_pinning
from matal_core.evaluation.evidence import measure
from matal_core.evaluation.verdict import judge
from matal_core.labelling import label
from matal_core.methods.default.floor import ampleness, step_length
from matal_core.methods.default.materials import Materials
from matal_core.methods.default.recipe import Solution, solve
from matal_core.methods.default.refinement import Field, Placements
from matal_core.methods.default.search import Pool
from matal_core.methods.ot_isomap import OtIsomapFit, fit_ot_isomap, sensor_for
from matal_core.methods.problem import Problem
from matal_core.methods.survey.mapping import Survey
from matal_core.methods.survey.placing import solve_by_survey
from matal_core.model import Model
from matal_core.pins import Pin
from matal_core.plan import Plan, Symmetry
from matal_core.plan.raster import Raster
from matal_core.progress import OnProgress, Progress, ignore, within
from matal_core.recording import Recording
from matal_core.report import Diagnostics, Report
from matal_core.sensors.front_end import KINDS, Features, FrontEnd, spread_rows, typical_interval
from matal_core.sensors.lidar import RAYS, Lidar
from matal_core.sensors.sensor import Sensor
from matal_core.sensors.zero_phase import ZeroPhasePanorama
from matal_core.sequences import interpolate, pairs, shifted
from matal_core.settings import Settings
from matal_core.tracking.locator import Layers, Locator, adopt_network, learn_map, time_shares
from matal_core.tracking.novelty import Familiarity
from matal_core.tracking.tracker import Tracker

FEWEST_FRAMES = 30
MOST_RIVALS = 8
NOISE_DOUBT = 0.5  # times one frame's blur
CACHED = (
    FrontEnd,
    Features,
    Steps,
    Layout,
    Pool,
    Placements,
    Field,
    Survey,
    Symmetry,
    OtIsomapFit,
    ZeroPhasePanorama,
    *KINDS.values(),
)


@dataclass(frozen=True)
class Fit:
    model: Model
    tracker: Tracker
    labels: pd.DataFrame
    diagnostics: Diagnostics


def fit(
    recording: Recording,
    plan: Plan,
    pins: Sequence[Pin],
    settings: Settings,
    device: torch.device,
    progress: OnProgress,
    cache_folder: str | Path | None,
) -> Fit:
    began, sensor = time.perf_counter(), settings.sensor or recording.sensor
    recording, raster = replace(recording, truth=None), Raster(plan.floor)
    anchors, papers_kind = anchors_of(pins, recording, plan, raster), sensor_for(settings, sensor)
    by_paper = settings.method == "ot-isomap"
    cache = Cache.of(cache_folder, recording, CACHED)
    front, features = _describe(recording, KINDS[sensor], cache, within(progress, 0, 0.1))
    # The paper's method cannot tell when it is lost, so a quick run of ours serves as its second opinion.
    ours = replace(settings, effort="quick") if by_paper else settings
    problem = Problem(recording, features, plan, raster, on_features(anchors, features.rows), ours, device)
    materials = Materials(problem, front, cache.under(sensor))
    solving = within(progress, 0.1, 0.25 if by_paper else 0.9)
    solution = solve_by_survey(materials, solving) or solve(materials, solving)
    steps, grid, placements = solution.steps, solution.floor.grid, solution.rivals.positions
    trusted = [anchor for number, anchor in enumerate(anchors) if number not in solution.suspects]
    picture, network = _picture(solution), None
    if by_paper:
        if papers_kind is not KINDS[sensor]:
            front, features = _describe(recording, papers_kind, cache, ignore)
        papers = replace(
            problem, features=features, anchors=on_features(trusted, features.rows), settings=settings
        )
        stage = cache.under(sensor, asdict(settings), plan.to_geojson(), device.type, list(map(str, pins)))
        paper = stage.get("ot-isomap", lambda: fit_ot_isomap(papers, within(progress, 0.25, 0.9)))
        picture, network = (paper.embedding[steps.middle], paper.prototypes, paper.edges), paper.layers
        placements = paper.embedding[None, steps.middle]

    progress(Progress("Learning the map", 0.9))
    label_row = np.argsort(recording.input_order())[features.rows]
    to_pin = worth_pinning(solution, problem.anchors)
    evidence = measure(solution, problem, placements[0])
    findings = judge(evidence, solution, pins, _frame_in_words(recording, features.rows[to_pin[0]]))
    support = plausibility(solution.rivals.lead()[1])[: len(placements)]
    kept = int(np.clip((support > 0.1).sum(), 2, MOST_RIVALS)) if findings[0].verdict == "ambiguous" else 1
    placements, support = placements[:kept], support[:kept]
    doubt, disagreement = doubts(solution, placements[0])
    rows = _rows_on_the_move(steps, features)
    report = Report(
        verdict=findings[0].verdict,
        reasons=[finding.reason for finding in findings],
        next_steps=list(dict.fromkeys(finding.next_step for finding in findings if finding.next_step)),
        sensor=sensor,
        device=str(device),
        seconds=0.0,
        rivals=len(placements),
        suspect_pins=solution.suspects,
        suggested_frames=label_row[to_pin].tolist(),
        scores={name: round(float(value), 4) for name, value in asdict(evidence).items()},
    )
    familiarity = Familiarity.of(features.values[rows])
    locators = [_locator(features, rows, solution, positions, network, doubt) for positions in placements]
    surveyed = {}
    if (survey := solution.survey) and not by_paper:
        cells = grid.cell_at(survey.on_plan(survey.path[survey.mapped], 0))
        surveyed = dict(zip(solution.laid_out.middle[survey.mapped].tolist(), cells.tolist(), strict=True))
        locators = [locator.seeing(survey.sight(rival, raster)) for rival, locator in enumerate(locators)]
        front = _with_rays(front, Lidar(hop=front.sensor.hop, view=survey.view, unit=materials.unit or 1))
        features = front.extract(recording)
    model = Model(
        settings,
        report,
        plan.to_geojson(),
        front,
        familiarity,
        grid.points,
        typical_interval(features.t, features.seq),
        locators,
        np.maximum(disagreement, grid.size * (report.verdict == "unreliable"))
        * (report.verdict != "trusted"),
    )
    tracker = model.tracker(grid)
    labels = label(tracker, recording, features, "smooth", trusted, within(progress, 0.94, 1), surveyed)
    shown, (embedding, *graph) = spread_rows(len(steps), 2000), picture
    diagnostics = Diagnostics(
        label_row[steps.middle[shown]],
        embedding[shown],
        placements[:, shown],
        support / support.sum(),
        *graph,
    )
    progress(Progress("Done", 1))
    return Fit(
        replace(model, report=replace(report, seconds=time.perf_counter() - began)),
        tracker,
        labels,
        diagnostics,
    )


def _frame_in_words(recording: Recording, row: int) -> str:
    file, frame = recording.origin.iloc[row][["recording", "frame"]]
    return f"frame {frame}" + (f" of {file}" if recording.origin["recording"].nunique() > 1 else "")


def _describe(
    recording: Recording, kind: type[Sensor], cache: Cache, progress: OnProgress
) -> tuple[FrontEnd, Features]:
    front, features = cache.under(kind.__name__).get(
        "features", lambda: FrontEnd.fit(recording, kind, progress)
    )
    usable = features.measured[pairs(features.seq, 2)[0]].sum()
    if usable < FEWEST_FRAMES and (hop := front.sensor.hop):
        raise MatalError(
            f"The recording is too short or too still: a fit needs {FEWEST_FRAMES * hop:g} s of movement, "
            f"and it has {usable * hop:g} s. Record a few minutes of walking, or check its times."
        )
    if usable < FEWEST_FRAMES:
        raise MatalError(
            f"The recording is too short: a fit needs {FEWEST_FRAMES} usable frames in unbroken stretches, "
            f"and it has {usable}. Record a few minutes of walking, or check its times and its sensor kind."
        )
    return front, features


def _with_rays(front: FrontEnd, sensor: Lidar) -> FrontEnd:
    """The front end whose features are followed by each scan's rays, as they are."""
    basis, loadings = (
        block_diag(part, np.eye(RAYS, dtype=part.dtype)) for part in (front.basis, front.loadings)
    )
    return replace(
        front, sensor=sensor, centre=np.pad(front.centre, (0, RAYS)), basis=basis, loadings=loadings
    )


def _rows_on_the_move(steps: Steps, features: Features) -> np.ndarray:
    """The measured rows of the steps, with no more from a rest than from a few moving steps."""
    lengths = steps.last + 1 - steps.first
    offsets = np.arange(3 * int(np.median(lengths)))
    rows = (steps.first[:, None] + offsets)[offsets < lengths[:, None]]
    return rows[features.measured[rows]]


def _locator(
    features: Features,
    rows: np.ndarray,
    solution: Solution,
    positions: np.ndarray,
    network: Layers | None,
    doubt: np.ndarray,
) -> Locator:
    steps, floor = solution.steps, solution.floor
    if network is None:
        by_row = interpolate(positions.astype(float), steps.middle, features.seq)
        emission = learn_map(features, by_row, rows, floor.grid, floor.waves)
    else:
        emission = adopt_network(features, network, rows, floor.grid)
    # A brisk step, so that the tracker keeps up with a robot that mostly dawdles.
    speed = float(step_length(positions, steps, 0.85)) / steps.seconds
    prior = time_shares(positions, floor.grid, floor.prior)
    locator = Locator(*emission, prior, speed, steps.stride * steps.seconds / 2, doubt)
    if solution.survey:
        return locator
    # Smoothing narrows a noisy sensor's beliefs, but its map was learned through that noise.
    blur = locator.blur(features.values[rows[spread_rows(len(rows), 300)]], floor.grid)
    return locator.doubting(NOISE_DOUBT * blur / ampleness(positions, steps, floor.grid.size) ** 0.5)


def _picture(solution: Solution) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The consensus layout in a plane: its steps, its prototypes, and the links between near ones.

    A survey has no layout but its own path.
    """
    if (layout := solution.layout) is None:
        path = (solution.rivals.positions[0] - solution.floor.grid.points.mean(0)) / solution.floor.grid.size
        prototypes = path[spread_rows(len(path), 150)]
        return path, prototypes, np.argwhere(np.triu(nearest_links(cdist(prototypes, prototypes), 3), 1))
    prototypes = layout.flattened()
    owner = layout.owner[solution.laid_out.most_like(solution.steps, np.arange(len(solution.steps)))]
    # Averaged with its neighbours in time, a step lies between prototypes and not on one.
    embedding = np.mean([prototypes[owner[shifted(solution.steps.seq, lag)]] for lag in range(-2, 3)], 0)
    return embedding, prototypes, np.argwhere(np.triu(nearest_links(layout.distances, 3), 1))
