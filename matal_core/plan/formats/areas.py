"""Plans from files that hold only closed shapes, and say nothing of walls or doors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from matal_core.plan.features import Json, feature
from matal_core.plan.floor import check_crossings, merge, polygons_of

_WALL_THICKNESS = 0.3  # metres: rooms closer than this are neighbours

NO_DOORS = "The file has no doors, so neighbouring rooms are open to each other. Add walls in the editor."


class Area(NamedTuple):
    polygon: shapely.Geometry
    name: str | None = None
    colour: str | None = None


def sound(areas: Sequence[Area]) -> list[shapely.Geometry]:
    polygons = [area.polygon for area in areas]
    check_crossings(polygons)
    return [polygon for polygon in polygons if polygon.is_valid]


def are_rooms(outlines: Sequence[Area]) -> bool:
    """Whether closed shapes are rooms, which fill the building, and not the faces of its walls."""
    polygons = sound(outlines)
    if not polygons or len(polygons) < len(outlines):
        return False
    whole = merge(polygons)
    if whole.area < 0.35 * whole.convex_hull.area:
        return False
    largest, *others = sorted(polygons, key=lambda polygon: -polygon.area)
    return not any(largest.covers(other) and other.area > 0.7 * largest.area for other in others[:1])


def area_features(areas: Sequence[Area], outline_is_floor: bool = False) -> tuple[list[Json], list[str]]:
    """Features and notes. Shapes inside one outline are cut out of it, unless they look like its rooms."""
    outer = max(areas, key=lambda area: area.polygon.area)
    inner = [area for area in areas if area is not outer]
    polygons = sound(inner)
    within = merge(polygons)
    if not (
        polygons and outer.polygon.is_valid and within.difference(outer.polygon).area < 0.05 * within.area
    ):
        return open_rooms(areas), [NO_DOORS] if inner else []
    rest = outer.polygon.difference(within).buffer(-_WALL_THICKNESS)
    tiled = rest.area < 0.02 * outer.polygon.area
    cut = [not tiled and (outline_is_floor or not area.name) for area in inner]
    features = [feature(outer.polygon, "walkable")]
    for area, is_cut in zip(inner, cut, strict=True):
        features.append(feature(area.polygon, "obstacle", name=area.name) if is_cut else _zone(area))
    if any(cut):
        return features, [
            f"The floor is the outline, less {sum(cut)} shapes inside it. Change their kind in the editor."
        ]
    return features, [NO_DOORS]


def open_rooms(areas: Sequence[Area]) -> list[Json]:
    """One floor over all the rooms and the walls between them, and a zone for each."""
    half = _WALL_THICKNESS / 2
    rooms = merge(sound(areas))
    floor = rooms.buffer(half, join_style="mitre").buffer(-half, join_style="mitre").simplify(1e-6)
    floor = shapely.make_valid(shapely.transform(floor, lambda xy: np.round(xy, 6)))
    # A lone shape with no name is only the floor, unless it is broken and has to be reported.
    zones = areas if len(areas) > 1 or areas[0].name or rooms.is_empty else []
    return [*(feature(part, "walkable") for part in polygons_of(floor)), *map(_zone, zones)]


def _zone(area: Area) -> Json:
    return feature(area.polygon, "zone", name=area.name, colour=area.colour)
