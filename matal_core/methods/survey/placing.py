"""The map of a lidar's scans, and its rival placements on the plan."""

from __future__ import annotations

import numpy as np

from matal_core.embedding.steps import Steps
from matal_core.methods.default.floor import distinct, step_length
from matal_core.methods.default.materials import Materials
from matal_core.methods.default.pinning import BROKEN, Pinning
from matal_core.methods.default.recipe import Solution
from matal_core.methods.default.refinement import PIN_COST, Placements
from matal_core.methods.default.search import RIVAL, Pool
from matal_core.methods.survey.mapping import Survey, survey_of
from matal_core.progress import OnProgress, Progress
from matal_core.sensors.lidar import as_rays
from matal_core.tracking.sight import Views

KEPT = 16
SHARE_COST = 0.3


def solve_by_survey(given: Materials, progress: OnProgress) -> Solution | None:
    """Lay a lidar's recording on the plan. None if its scans make no map, or none that keeps the pins.

    The map and its poses are found without pins and are cached. Pins choose among the poses.
    """
    if given.unit is None:
        return None
    floor, grid, anchors = given.finest, given.finest.grid, given.problem.anchors
    progress(Progress("Joining the scans", 0))
    survey = given.plan_cache.get(
        "survey", lambda: survey_of(given.ranges(given.laid_out), given.laid_out.seq, grid)
    )
    if survey is None:
        return None
    steps = given.fine_steps(anchors)
    positions, pinning = survey.on_plan(_origins(survey, given, steps)), Pinning(anchors, steps, grid)
    penalty = PIN_COST * pinning.cost(positions) if pinning else np.zeros(len(positions))
    if floor.stated:
        penalty -= SHARE_COST * np.log(floor.prior / grid.roomy + 0.01)[grid.cell_at(positions)].mean(1)
    found = Placements(positions, survey.by_part - penalty[:, None], np.zeros(len(positions)))
    kept = distinct(positions, found.scores, RIVAL * grid.size, KEPT)
    if pinning and np.mean(pinning.misses(positions[kept[:1]]) > BROKEN * grid.size) > 1 / 4:
        return None
    rivals, misfit = found[kept], 1 - float(survey.by_part[kept[0]].mean())
    return Solution(
        rivals=rivals,
        steps=steps,
        floor=floor,
        pool=Pool(rivals, None, float(step_length(rivals.positions[0], steps)), rivals.positions[:1], misfit),
        searched=steps,
        layout=None,
        laid_out=given.laid_out,
        suspects=pinning.suspects(rivals.positions[0]) if pinning else [],
        symmetries=given.symmetries,
        twins=given.twins,
        direct=True,
        survey=survey.keeping(kept),
    )


def _origins(survey: Survey, given: Materials, steps: Steps) -> np.ndarray:
    """Where each step lies on the map. One that the survey left out lies where its scan is likeliest."""
    surveyed, floor = given.laid_out.holding(steps.middle), given.finest
    origins = np.where(surveyed[:, None] >= 0, survey.path[surveyed], np.nan)
    if (open_ := np.isnan(origins[:, 0])).any():
        views = Views(floor.grid, survey.sight(0, floor.grid.raster), floor.device)
        beliefs = views.log_likelihood(as_rays(given.ranges(steps)[open_], survey.view)).softmax(1)
        origins[open_] = survey.on_map(floor.positions_of(beliefs))
    return origins
