"""A floor plan: where one can walk, and what its parts are called."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from matal_core.errors import MatalError
from matal_core.files import writing
from matal_core.plan.features import (
    Feature,
    Json,
    Problem,
    collection,
    feature,
    parse_features,
    properties_of,
)
from matal_core.plan.floor import build_floor, merge
from matal_core.plan.geography import metres_per_degree
from matal_core.plan.limits import MAX_SIDE_METRES

_SHARE_ROUNDING = 0.02


@dataclass(frozen=True)
class Zone:
    """A named part of the floor. `share` is the fraction of time spent there, where the user knows it."""

    name: str
    polygon: BaseGeometry
    share: float | None = None
    visited: bool = True
    colour: str | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """A validated plan in metres, y up. Make one with `read_plan` or `Plan.from_geojson`.

    Attributes:
        floor: A Polygon or MultiPolygon. Obstacles are cut out, and so are walls, as thin slits
            that stop at doors. A straight step is possible if `floor.covers` it.
        zones: One for each distinct name, in the file's order.
        features: The shapes as they were drawn.
        properties: The collection's own properties, such as its geographic origin.
        notes: What was assumed or left out when the file was read.
    """

    floor: BaseGeometry
    zones: tuple[Zone, ...]
    features: tuple[Feature, ...] = field(repr=False)
    properties: Json = field(repr=False)
    notes: tuple[str, ...] = ()

    @classmethod
    def from_geojson(cls, geojson: Json, notes: Sequence[str] = ()) -> "Plan":
        """Raises MatalError, naming the feature and the place, if the plan cannot be used."""
        plan, problems = assemble(geojson)
        if plan is None or problems:
            raise MatalError(problems[0].message)
        return replace(plan, notes=tuple(notes))

    def to_geojson(self) -> Json:
        features = []
        for each in self.features:
            given = {key: value for key, value in each.properties.items() if value is not None}
            features.append(feature(each.geometry, each.kind) | {"properties": given})
        return collection(features) | {"properties": self.properties | {"units": "m"}}

    def save(self, path: str | Path) -> None:
        with writing(path) as scratch:
            scratch.write_text(json.dumps(self.to_geojson()), encoding="utf-8")

    def to_lonlat(self, xy: np.ndarray) -> np.ndarray | None:
        """Longitude and latitude for (n, 2) points, or None if the plan did not come in degrees."""
        match self.properties.get("origin_lonlat"):
            case [float() | int() as longitude, float() | int() as latitude] if abs(latitude) < 90:
                return xy / metres_per_degree(latitude) + [longitude, latitude]
        return None

    def zone_at(self, xy: np.ndarray) -> np.ndarray:
        """For (n, 2) points, the index into `zones`, or -1. Where zones overlap, the smallest wins."""
        x, y = np.asarray(xy, dtype=float).reshape(-1, 2).T
        found = np.full(len(x), -1)
        for index in sorted(range(len(self.zones)), key=lambda i: (-self.zones[i].polygon.area, -i)):
            polygon = self.zones[index].polygon
            west, south, east, north = polygon.bounds
            near = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
            found[near[shapely.intersects_xy(polygon, x[near], y[near])]] = index
        return found


def assemble(geojson: Json) -> tuple[Plan | None, list[Problem]]:
    """The plan that the sound features make, if they make one, and every error found."""
    try:
        features, problems = parse_features(geojson)
        _check_size(features)
        floor = build_floor(features)
        zones = _zones(features)
    except MatalError as refusal:
        return None, [Problem(str(refusal))]
    except shapely.errors.GEOSException as tangle:
        return None, [Problem(f"The plan's shapes cannot be combined ({tangle}). Redraw the shapes there.")]
    if properties_of(geojson).get("scale_unknown"):
        problems.append(
            Problem("The plan's size is only a guess. Measure a known length with the Scale tool.")
        )
    if floor.is_empty:
        return None, problems or [Problem("The plan has no floor yet. Draw a room.")]
    total = sum(zone.share or 0 for zone in zones)
    if total > 1 + _SHARE_ROUNDING:
        problems.append(
            Problem(f"The zones' shares of time add up to {total:.0%}. Lower them to 100% or less.")
        )
    unvisited = shapely.union_all([zone.polygon for zone in zones if not zone.visited])
    visited = shapely.union_all([zone.polygon for zone in zones if zone.visited])
    if unvisited.covers(floor) and visited.is_empty:
        problems.append(
            Problem("The whole floor is marked as not visited. Unmark the zones that were walked.")
        )
    shapely.prepare([floor, *(zone.polygon for zone in zones)])
    return Plan(floor, zones, tuple(features), properties_of(geojson)), problems


def _check_size(features: Sequence[Feature]) -> None:
    if not features:
        return
    west, south, east, north = shapely.total_bounds([each.geometry for each in features])
    if max(east - west, north - south) > MAX_SIDE_METRES:
        raise MatalError(
            f"The plan measures {east - west:,.0f} × {north - south:,.0f} m, and the limit is "
            f"{MAX_SIDE_METRES:,} m a side. If its units are not metres, name them with --units."
        )


def _zones(features: Sequence[Feature]) -> tuple[Zone, ...]:
    by_name: dict[str, list[Feature]] = {}
    for each in features:
        if each.kind == "zone":
            by_name.setdefault(each.properties["name"], []).append(each)
    zones = []
    for name, parts in by_name.items():
        shares = [part.properties["share"] for part in parts if part.properties.get("share") is not None]
        share = float(sum(shares)) if shares else None
        visited = any(part.properties.get("visited") in (None, True) for part in parts) and share != 0
        polygon = merge([part.geometry for part in parts])
        if polygon.is_empty:
            raise MatalError(f'Zone "{name}" is too thin to hold anything. Delete it or draw it again.')
        zones.append(Zone(name, polygon, share, visited, parts[0].properties.get("colour")))
    return tuple(zones)
