"""What is wrong with a plan, or worth knowing about it, and where."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from matal_core.plan.features import Json, Problem
from matal_core.plan.floor import WALL_HALF_WIDTH, doorways, extent, of_kind, polygons_of, segments_of
from matal_core.plan.plan import Plan, assemble
from matal_core.plan.symmetry import Symmetry, plan_symmetries

_BODY_RADIUS = 0.1  # metres: a gap that a disc of this radius cannot pass is no way through
_SMALLEST_ROOM = 25  # radii squared
_SAME_WALL = 0.02  # of the plan's extent
_MOST_OF_A_KIND = 20


def check_plan(geojson: Json) -> list[Problem]:
    """Every problem of a plan that may be half drawn, errors first. Bad input raises nothing."""
    return review(geojson)[1]


def review(geojson: Json) -> tuple[Plan | None, list[Problem]]:
    """The plan that the sound features make, if they make one, and its problems."""
    plan, problems = assemble(geojson)
    if plan is None:
        return None, problems
    for check in (_unreachable, _idle_doors, _zones_off_the_floor, _symmetry):
        problems += islice(check(plan), _MOST_OF_A_KIND)
    return plan, problems


def _where(geometry: BaseGeometry) -> str:
    point = geometry.representative_point()
    return f"({point.x:.1f}, {point.y:.1f})"


def _unreachable(plan: Plan) -> Iterator[Problem]:
    radius = min(_BODY_RADIUS, extent(plan.floor) / 100)
    cores = polygons_of(plan.floor.buffer(-radius, join_style="mitre"))
    for core in sorted(cores, key=lambda part: -part.area)[1:]:
        part = core.buffer(radius, join_style="mitre")
        inside = [zone for zone in plan.zones if zone.polygon.intersection(part).area > zone.polygon.area / 2]
        index = plan.zone_at(np.array(core.representative_point().coords))[0]
        zones = inside or ([plan.zones[index]] if index >= 0 else [])
        if part.area < _SMALLEST_ROOM * radius**2 or (zones and not any(zone.visited for zone in zones)):
            continue
        what = ", ".join(f'"{zone.name}"' for zone in inside[:3]) or f"The area at {_where(core)}"
        yield Problem(f"{what} cannot be reached from the rest of the floor. Add a door.", part, "warning")


def _idle_doors(plan: Plan) -> Iterator[Problem]:
    doors = segments_of(of_kind(plan.features, "door"))
    for door, strip in zip(doors, doorways(doors), strict=True):
        line = shapely.LineString(door)
        if not plan.floor.intersects(strip):
            yield Problem(f"The door at {_where(line.centroid)} is away from the floor.", line, "warning")
        elif plan.floor.intersection(line).geom_type == "MultiLineString" and _pierced(plan, line):
            message = f"The door at {_where(line.centroid)} crosses a wall. Lay it along the wall instead."
            yield Problem(message, line, "warning")


def _pierced(plan: Plan, door: shapely.LineString) -> bool:
    middle = door.interpolate(0.5, normalized=True).buffer(door.length * 0.3)
    return bool(0 < door.intersection(middle).difference(plan.floor).length < 4 * WALL_HALF_WIDTH)


def _zones_off_the_floor(plan: Plan) -> Iterator[Problem]:
    for zone in plan.zones:
        if zone.visited and plan.floor.intersection(zone.polygon).area < 0.05 * zone.polygon.area:
            message = f'Zone "{zone.name}" lies off the floor. Make it a room, or move it onto the floor.'
            yield Problem(message, zone.polygon, "warning")


def _symmetry(plan: Plan) -> Iterator[Problem]:
    symmetries = plan_symmetries(plan, 0.9)
    exact = [each for each in symmetries if _walls_match(plan, each)]
    if not symmetries:
        return
    names = ", or ".join(each.name for each in (exact or symmetries)[:3])
    message = (
        f"The plan looks the same {names}. A fit will need a pin away from the dashed mark."
        if exact
        else f"The outline looks much the same {names}. A fit may need a pin away from the dashed mark."
    )
    axes = [_fixed_points(plan, each) for each in (exact or symmetries)[:3]]
    yield Problem(message, shapely.GeometryCollection(axes), "note")


def _walls_match(plan: Plan, symmetry: Symmetry) -> bool:
    edge = plan.floor.boundary.simplify(_SAME_WALL * extent(plan.floor) / 10)
    samples = shapely.get_coordinates(shapely.line_interpolate_point(edge, np.linspace(0, edge.length, 200)))
    matched = shapely.dwithin(edge, shapely.points(symmetry.apply(samples)), _SAME_WALL * extent(edge))
    return bool(matched.mean() > 0.9)


def _fixed_points(plan: Plan, symmetry: Symmetry) -> BaseGeometry:
    """The mirror line, or the centre of the turn: a pin there settles nothing."""
    linear, centre = symmetry.matrix[:, :2], np.array(plan.floor.centroid.coords[0])
    middle = (centre + symmetry.apply(centre)) / 2
    if np.linalg.det(linear) > 0:
        return shapely.Point(middle)
    angle = np.arctan2(linear[1, 0], linear[0, 0]) / 2
    way = np.array([np.cos(angle), np.sin(angle)])
    along = (shapely.get_coordinates(plan.floor) - middle) @ way
    return shapely.LineString(middle + 1.1 * np.outer([along.min(), along.max()], way))
