"""The paper's method as a solver. It cannot tell when it is lost, so a quick run of ours is its check."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matal_core.errors import MatalError
from matal_core.evaluation.rivalry import Rivalry
from matal_core.inference.evidence import Poses
from matal_core.inference.feature_map import FeatureMap, Layers, encode
from matal_core.inference.hypotheses import RIVAL
from matal_core.inference.novelty import Familiarity
from matal_core.inference.problem import Problem, without
from matal_core.inference.readings import Readings
from matal_core.inference.result import Finding, FitResult
from matal_core.methods import default
from matal_core.methods.ot_isomap.fit import fit_ot_isomap
from matal_core.parallel import with_all_threads
from matal_core.progress import OnProgress, within
from matal_core.sequences import shifted, spread_rows
from matal_core.space.state_space import StateSpace


def solve(problem: Problem, progress: OnProgress) -> FitResult:
    space = problem.space
    if len(space.plan.levels) > 1:
        raise MatalError(
            "The paper's method lays a walk on one level. Pick one with --level, or use the default method."
        )
    ours = default.solve(
        replace(problem, settings=replace(problem.settings, effort="quick")), within(progress, 0, 0.2)
    )
    pins = without(problem.pins, ours.suspect_pins)
    cache = problem.cache.under(
        [(pin.rows.tolist(), pin.region[:: 1 + len(pin.region) // 9].tolist()) for pin in pins]
    )
    with with_all_threads():
        paper = cache.get(
            "ot-isomap", lambda: fit_ot_isomap(replace(problem, pins=pins), within(progress, 0.2, 1))
        )
    best = ours.placements[0]
    position = paper.embedding[best.rows]
    apart = np.linalg.norm(position - best.position, axis=1)
    findings = [finding for finding in ours.findings if not finding.rivalry]
    if Rivalry(ours, space).rivals:
        findings.append(Finding("ambiguous", "Another placement fits about as well."))
    if apart.mean() > RIVAL * space.size:
        findings.append(
            Finding(
                "unreliable",
                f"The paper's method lies {apart.mean():.1f} m from the default one on average.",
                "Pin three frames far apart, and compare with a run of the default method.",
            )
        )
    poses = Poses(best.rows, position, np.full(len(apart), np.nan), np.hypot(best.radius, 1.2 * apart))
    return FitResult(
        [poses],
        np.ones(1),
        findings,
        ours.scores | {"second_opinion": apart.mean() / space.size},
        ours.suspect_pins,
        models={problem.primary.name: [_as_map(problem.primary, paper.layers, best.rows, space)]},
        embedding=(position, paper.prototypes, paper.edges),
    )


def _as_map(readings: Readings, layers: Layers, rows: np.ndarray, space: StateSpace) -> FeatureMap:
    """A network that gives positions, as an observation model. Its jitter is taken as its noise."""
    rows = rows[spread_rows(len(rows), 8000)]
    before, here, after = (
        encode(layers, readings.features[shifted(readings.seq, lag)[rows]]) for lag in (-1, 0, 1)
    )
    noise = np.hypot(np.median(np.abs(before + after - 2 * here)), space.pitch / 2)
    *hidden, (weight, bias) = layers
    scaled = [
        [np.asarray(part, np.float32) for part in layer]
        for layer in [*hidden, (weight / noise, bias / noise)]
    ]
    means, familiarity = (
        (space.grid.points / noise).astype(np.float32),
        Familiarity.of(readings.features[rows]),
    )
    return FeatureMap(scaled, means, np.ones(len(space), np.float32), 1.0, familiarity)
