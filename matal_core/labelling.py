"""The table of labels for a recording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from scipy.spatial import cKDTree

from matal_core.anchors import on_features
from matal_core.methods.problem import Anchor
from matal_core.progress import OnProgress
from matal_core.recording import Recording
from matal_core.sensors.front_end import Features
from matal_core.sequences import interpolate
from matal_core.tracking.tracker import Tracker
from matal_core.tracking.walls import onto_floor, through_doors

SURVEYED = 0.1  # of the floor's size: how far a label may readily lie from where odometry put it


def label(
    tracker: Tracker,
    recording: Recording,
    features: Features,
    mode: str,
    anchors: Sequence[Anchor],
    progress: OnProgress,
    surveyed: Mapping[int, int] | None = None,
) -> pd.DataFrame:
    """One row for each frame, in input order. The anchors' rows are the recording's.

    `surveyed` gives the cells where odometry put some rows of the features, for places that look alike.
    """
    grid, plan = tracker.grid, tracker.plan
    regions = {id(anchor.region): anchor.region for anchor in anchors}
    closeness = {
        key: torch.tensor(-30 * (grid.distance_from(region) / grid.pitch - 0.7).clip(0, 1)).float()
        for key, region in regions.items()
    }
    allowed = {
        row: torch.from_numpy(-np.square(grid.walking[cell] / (SURVEYED * grid.size)).clip(max=6))
        for row, cell in (surveyed or {}).items()
    }
    allowed |= {
        row: closeness[id(a.region)] for a in on_features(anchors, features.rows) for row in a.rows.tolist()
    }
    estimates = tracker.track(features, mode, allowed, progress)
    frames = estimates[np.searchsorted(features.rows, np.arange(len(recording)), side="right") - 1]
    positions, zone, confidence = frames[:, :2], frames[:, 3].astype(int), frames[:, 4]
    if mode == "smooth" and len(features.rows) < len(recording):
        positions = onto_floor(interpolate(estimates[:, :2], features.rows, recording.seq), grid.raster)
    pinned, radius = np.zeros(len(recording), bool), frames[:, 2]
    if mode == "smooth":
        positions = through_doors(positions, recording.seq, grid.raster)
    trees = {key: cKDTree(region) for key, region in regions.items()}
    for anchor in anchors:
        gap, nearest = trees[id(anchor.region)].query(positions[anchor.rows])
        is_point = len(anchor.region) == 1
        moved = (
            is_point
            | (gap > grid.raster.pitch)
            | (plan.zone_at(positions[anchor.rows]) != plan.zone_at(anchor.region[:1]))
        )
        positions[anchor.rows[moved]] = anchor.region[nearest[moved]]
        pinned[anchor.rows] = True
        if is_point:
            radius[anchor.rows] = grid.pitch / 2
    final = np.where((zone >= 0) | pinned, plan.zone_at(positions), -1)
    # Where a wall held a position back in another zone, that zone has at most the remaining chance.
    confidence = np.where(pinned, 1, np.where(final == zone, confidence, 1 - confidence))
    names = np.array([*(zone.name for zone in plan.zones), None], object)
    table = pd.DataFrame(
        {
            "recording": recording.origin["recording"].array,
            "seq": recording.seq,
            "frame": recording.origin["frame"].array,
            "t": recording.t,
            "x": positions[:, 0],
            "y": positions[:, 1],
            "radius": radius,
            "zone": pd.array(names[final], dtype="str"),
            "zone_confidence": np.where(final >= 0, confidence, np.nan),
            "source": np.where(pinned, "pin", "model"),
        }
    )
    table = table.assign(
        **{str(name): column.array for name, column in recording.origin.items() if name not in table}
    )
    return table.iloc[recording.input_order()].reset_index(drop=True)
