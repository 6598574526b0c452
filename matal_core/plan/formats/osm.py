"""OpenStreetMap's indoor tags, as features of a plan."""

from collections.abc import Sequence

import shapely

from matal_core.errors import MatalError
from matal_core.plan.features import Json, feature
from matal_core.plan.floor import check_crossings, merge, segments_of

_DOOR_WIDTH = 1.0  # metres, as are the next two
_ON_A_WALL = 0.3
_SHORTEST_FRONT = 0.7


def indoor_features(shapes: Sequence[tuple[Json, shapely.Geometry]]) -> tuple[list[Json], list[str]]:
    """Features and notes, for one level's shapes in metres."""
    check_crossings([shape for _, shape in shapes])
    rooms: list[shapely.Geometry] = []
    passages: list[shapely.Geometry] = []
    features, walls, doors = [], [], []
    for tags, shape in shapes:
        indoor, is_area = tags.get("indoor"), shape.geom_type.endswith("Polygon")
        if shape.geom_type == "Point" and {"door", "entrance"} & tags.keys() and not shape.is_empty:
            doors.append(shape)
        elif indoor in ("wall", "column") and is_area:
            features.append(feature(shape, "obstacle"))
        elif indoor == "wall" and shape.geom_type.endswith("LineString"):
            walls.append(shape)
        elif indoor in ("room", "corridor", "area") and is_area:
            features.append(feature(shape, "walkable"))
            if name := tags.get("name") or tags.get("ref"):
                features.append(feature(shape, "zone", name=str(name)))
            if shape.is_valid:
                (rooms if indoor == "room" else passages).append(shape)
    if not rooms and not passages:
        raise MatalError("This level has no polygon tagged indoor=room, corridor or area.")
    room_walls, doorless = _room_walls(rooms, merge(passages), shapely.MultiPoint(doors))
    walls += room_walls
    features += [feature(wall, "wall") for wall in walls]
    features += [feature(door, "door") for door in _door_lines(doors, walls)]
    note = (
        f"{doorless} rooms have no mapped door. They open onto the corridor, or else onto their neighbours."
    )
    return features, [note] if doorless else []


def _room_walls(
    rooms: Sequence[shapely.Geometry], passages: shapely.Geometry, doors: shapely.MultiPoint
) -> tuple[list[shapely.Geometry], int]:
    """The rooms' walls, and how many rooms have no door. Few doors are mapped, so no room is walled in."""
    fronts = passages.buffer(0.05)
    has_door = [room.boundary.dwithin(doors, _ON_A_WALL) for room in rooms]
    has_way = [
        door or room.boundary.intersection(fronts).length > _SHORTEST_FRONT
        for room, door in zip(rooms, has_door, strict=True)
    ]
    back_rooms = merge([room for room, way in zip(rooms, has_way, strict=True) if not way]).buffer(0.05)
    walls = []
    for room, door in zip(rooms, has_door, strict=True):
        wall = room.boundary.difference(back_rooms)
        wall = shapely.line_merge(wall if door else wall.difference(fronts))
        walls += [line for line in shapely.get_parts(wall) if line.length > 0.01]
    return walls, has_door.count(False)


def _door_lines(
    doors: Sequence[shapely.Point], walls: Sequence[shapely.Geometry]
) -> list[shapely.LineString]:
    """Each door's node, widened along the wall that it is on."""
    pieces = shapely.linestrings(segments_of(walls))
    if not doors:
        return []
    lines = []
    for door, piece in shapely.STRtree(pieces).query_nearest(doors, _ON_A_WALL, all_matches=False).T:
        start, end = shapely.get_coordinates(pieces[piece])
        half = (end - start) / pieces[piece].length * _DOOR_WIDTH / 2
        centre = shapely.get_coordinates(doors[door])[0]
        lines.append(shapely.LineString([centre - half, centre + half]))
    return lines
