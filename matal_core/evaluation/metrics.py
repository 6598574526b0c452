"""How far labels lie from true positions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from matal_core.errors import MatalError

if TYPE_CHECKING:
    from matal_core.plan import Plan

NO_ZONE = "(no zone)"


@dataclass(frozen=True)
class Errors:
    """The mean, median and 90th percentile of the distances from the truth."""

    mean: float
    median: float
    p90: float


@dataclass(frozen=True)
class Evaluation(Errors):
    """Errors in the plan's units, with no alignment to the truth. `dataclasses.asdict` gives JSON.

    Attributes:
        frames: How many frames were scored.
        left_out: How many were not: pinned, corrected, or with no true or no labelled position.
        cdf: The 101 errors that 0%, 1%, ... 100% of the frames stay within.
        centre: The mean error of always guessing the centre of the true positions.
        inside_radius: The share of frames whose error is within their `radius`.
        zone_accuracy: Of the frames truly in a zone, the share labelled with it. Needs a plan with zones.
        confusion: Counts of frames by true zone, then by labelled zone.
        aligned: What remains after the best turn, mirror image, scale and shift. Far below the
            unaligned errors, it means a good shape laid on the plan the wrong way round.
    """

    frames: int
    left_out: int
    cdf: list[float]
    centre: float
    inside_radius: float | None
    zone_accuracy: float | None
    confusion: dict[str, dict[str, int]] | None
    aligned: Errors


def position_errors(labels: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    """Each label's distance from `truth`, which is (n, 2) in the labels' order; NaN where either is."""
    if np.shape(truth) != (len(labels), 2):
        raise MatalError(
            f"There are {len(labels)} labels but {len(truth)} true positions. "
            "Give one true x and y for each frame of the recording that was labelled."
        )
    return np.linalg.norm(labels[["x", "y"]].to_numpy(float) - truth, axis=1)


def evaluate(labels: pd.DataFrame, truth: np.ndarray, plan: Plan | None = None) -> Evaluation:
    """Score the model's own labels against `truth`, which is (n, 2) in the labels' order."""
    errors = position_errors(labels, truth)
    scored = np.isfinite(errors)
    if "source" in labels:
        scored &= ~labels["source"].isin(["pin", "correction"]).to_numpy()
    if not scored.any():
        raise MatalError(
            "There is nothing to score: no frame has both the model's label and a true position."
        )
    labels, truth, errors = labels[scored], np.asarray(truth, float)[scored], errors[scored]
    confusion = _confusion(labels["zone"], truth, plan) if plan is not None and "zone" in labels else None
    return Evaluation(
        frames=len(errors),
        left_out=len(scored) - len(errors),
        **vars(_summary(errors)),
        cdf=np.percentile(errors, np.arange(101)).tolist(),
        centre=float(np.linalg.norm(truth - truth.mean(axis=0), axis=1).mean()),
        inside_radius=float((errors <= labels["radius"]).mean()) if "radius" in labels else None,
        zone_accuracy=_accuracy(confusion) if confusion else None,
        confusion=confusion or None,
        aligned=_summary(_aligned_errors(labels[["x", "y"]].to_numpy(float), truth)),
    )


def _summary(errors: np.ndarray) -> Errors:
    return Errors(float(errors.mean()), float(np.median(errors)), float(np.percentile(errors, 90)))


def _aligned_errors(xy: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The errors after the least-squares similarity transform, mirror images allowed."""
    xy, truth = xy - xy.mean(axis=0), truth - truth.mean(axis=0)
    left, stretch, right = np.linalg.svd(xy.T @ truth)
    scale = stretch.sum() / max((xy**2).sum(), np.finfo(float).tiny)
    return np.linalg.norm(scale * xy @ left @ right - truth, axis=1)


def _confusion(labelled: pd.Series, truth: np.ndarray, plan: Plan) -> dict[str, dict[str, int]]:
    """Rows for the zones that were truly entered; columns for every zone, in the plan's order."""
    names = np.array([zone.name for zone in plan.zones], object)
    where = plan.zone_at(truth)
    pairs = pd.DataFrame(
        {"true": names[where[where >= 0]], "labelled": labelled.astype(object).fillna(NO_ZONE)[where >= 0]}
    )
    counts = pairs.value_counts().to_dict()
    entered, columns = set(pairs["true"].unique()), dict.fromkeys([*names, *pairs["labelled"].unique()])
    return {
        true: {name: counts.get((true, name), 0) for name in columns} for true in names if true in entered
    }


def _accuracy(confusion: dict[str, dict[str, int]]) -> float:
    right = sum(row[zone] for zone, row in confusion.items())
    return right / sum(sum(row.values()) for row in confusion.values())
