"""Pins, checked against a recording and a plan."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from matal_core.errors import MatalError
from matal_core.methods.problem import Anchor
from matal_core.pins import Pin, rows_of_pins
from matal_core.plan import Plan
from matal_core.plan.raster import Raster
from matal_core.recording import Recording

OFF_PLAN = 0.1  # of the plan's diagonal; a plan drawn from memory can leave a true position just outside


def anchors_of(pins: Sequence[Pin], recording: Recording, plan: Plan, raster: Raster) -> list[Anchor]:
    """An anchor for each pin, whose rows are those of the recording."""
    if not pins:
        return []
    zone_of = plan.zone_at(raster.points)
    zones = {zone.name: raster.points[zone_of == number] for number, zone in enumerate(plan.zones)}
    leeway = OFF_PLAN * math.dist(*np.reshape(plan.floor.bounds, (2, 2)))

    def region(pin: Pin) -> np.ndarray:
        if pin.x is not None and pin.y is not None:
            point = np.array([[pin.x, pin.y]], float)
            if (
                not np.isfinite(point).all()
                or math.dist(point[0], raster.points[raster.nearest(point[0])]) > leeway
            ):
                raise MatalError(
                    f"The pin on frame {pin.frame} is at ({pin.x:g}, {pin.y:g}), far from any floor that can "
                    "be walked to. Give pins in the plan's own metres, and check that its rooms have doors."
                )
            return point
        if pin.zone not in zones:
            raise MatalError(
                f"The pin on frame {pin.frame} needs x and y, or one of the plan's zones "
                f"({', '.join(zones) or 'it has none'}), but has the zone {pin.zone!r}."
            )
        if not len(zones[pin.zone]):
            raise MatalError(f"The pinned zone {pin.zone!r} cannot be walked to. Give it a door on the plan.")
        return zones[pin.zone]

    return [Anchor(rows, region(pin)) for pin, rows in zip(pins, rows_of_pins(pins, recording), strict=True)]


def on_features(anchors: Sequence[Anchor], described: np.ndarray) -> tuple[Anchor, ...]:
    """The anchors with rows of the features, which describe the recording's rows `described`."""
    return tuple(
        Anchor(np.unique(np.searchsorted(described, a.rows, side="right") - 1), a.region) for a in anchors
    )
