"""What marks mean: the pins that they give a fit, and the changes that they make to labels."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import shapely

from matal_core.pins import Pin
from matal_core.plan import Plan
from matal_storage.marks import Mark


def excluded_frames(marks: list[Mark], frames: int) -> np.ndarray:
    """A mask over the rows of the labels."""
    excluded = np.zeros(frames, dtype=bool)
    for mark in marks:
        if mark.kind == "exclusion":
            excluded[mark.rows] = True
    return excluded


def pins_of(marks: list[Mark], frames: pd.DataFrame) -> Iterator[tuple[Mark, Pin]]:
    """A pin for each unbroken range of one file that a mark places and nobody has excluded."""
    excluded = excluded_frames(marks, len(frames))
    files, names = pd.factorize(frames["recording"])
    numbers = frames["frame"].to_numpy()
    for mark, placed in _placed_rows(marks, len(frames)):
        rows = placed[~excluded[placed]]
        breaks = np.flatnonzero((np.diff(rows) != 1) | (np.diff(files[rows]) != 0)) + 1
        for part in filter(len, np.split(rows, breaks)):
            first, last = int(numbers[part[0]]), int(numbers[part[-1]])
            name = str(names[files[part[0]]])
            yield mark, Pin(first, mark.x, mark.y, mark.zone, last if last > first else None, name)


def apply_marks(
    predictions: pd.DataFrame, marks: list[Mark], plan: Plan, set_aside: Collection[int]
) -> pd.DataFrame:
    """Labels with the user's word in place of the model's, but for the pins that a fit has set aside."""
    labels = predictions.assign(excluded=excluded_frames(marks, len(predictions)))
    placed = [
        (mark, rows)
        for mark, rows in _placed_rows(marks, len(labels))
        if mark.kind == "correction" or mark.id not in set_aside
    ]
    if not placed:
        return labels

    xy = labels[["x", "y"]].to_numpy(float, copy=True)
    radius, confidence = (labels[name].to_numpy(float, copy=True) for name in ("radius", "zone_confidence"))
    zone, source = (labels[name].to_numpy(object, copy=True) for name in ("zone", "source"))
    for mark, rows in placed:
        if mark.zone is None:
            xy[rows], radius[rows] = (mark.x, mark.y), 0
            (index,) = plan.zone_at(xy[rows[:1]])
            zone[rows], confidence[rows] = (plan.zones[index].name, 1) if index >= 0 else (None, np.nan)
        else:
            _move_into_zone(xy, radius, rows, mark.zone, plan)
            zone[rows], confidence[rows] = mark.zone, 1
        source[rows] = mark.kind
    return labels.assign(
        x=xy[:, 0],
        y=xy[:, 1],
        radius=radius,
        zone=pd.array(zone, dtype="str"),
        zone_confidence=confidence,
        source=pd.array(source, dtype="str"),
    )


def _placed_rows(marks: list[Mark], frames: int) -> Iterator[tuple[Mark, np.ndarray]]:
    """Each pin and correction, with those of its rows that no later one has taken over."""
    placing = [mark for mark in marks if mark.kind != "exclusion"]
    owner = np.zeros(frames, dtype=np.int64)
    for mark in placing:
        owner[mark.rows] = mark.id
    for mark in placing:
        rows = mark.rows[owner[mark.rows] == mark.id]
        if len(rows):
            yield mark, rows


def _move_into_zone(xy: np.ndarray, radius: np.ndarray, rows: np.ndarray, name: str, plan: Plan) -> None:
    """Of a frame predicted elsewhere only the zone is known: give it the middle, and a radius to match."""
    area = shapely.union_all([zone.polygon for zone in plan.zones if zone.name == name])
    outside = rows[~shapely.intersects_xy(area, *xy[rows].T)]
    walkable = area.intersection(plan.floor) if len(outside) else None
    if walkable is None or walkable.is_empty:  # empty if this version of the plan lacks the zone
        return
    middle = shapely.get_coordinates(walkable.representative_point())
    xy[outside] = middle
    radius[outside] = np.linalg.norm(shapely.get_coordinates(walkable) - middle, axis=1).max()
