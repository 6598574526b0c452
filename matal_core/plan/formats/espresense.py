"""The floors and rooms of an ESPresense Companion configuration. Nothing else in it is kept."""

from typing import Any

import numpy as np
import shapely

from matal_core.errors import MatalError
from matal_core.plan.draft import Draft, PlanOptions, choose_level
from matal_core.plan.features import Json, collection
from matal_core.plan.formats.areas import NO_DOORS, Area, open_rooms
from matal_core.plan.limits import MAX_COORDINATE, check_vertices


def read_floors(content: Json, options: PlanOptions) -> Draft:
    """`content` holds text for every number. Coordinates stay as they are, to match ESPresense's own."""
    floors = [floor for floor in _mappings(content.get("floors", [content])) if _mappings(floor.get("rooms"))]
    if not floors:
        raise MatalError('No floor has any "rooms". Give each room a name and its points.')
    names = tuple(_text(floor, "id") or _text(floor, "name") or str(i) for i, floor in enumerate(floors, 1))
    by_name = {_text(floor, "name"): level for floor, level in zip(floors, names, strict=True)}
    wanted = options.level if options.level in (None, *names) else by_name.get(options.level, options.level)
    level, question = choose_level(names, wanted, names[0])

    areas, vertices = [], 0
    for number, room in enumerate(_mappings(floors[names.index(level or names[0])]["rooms"]), 1):
        name = _text(room, "name") or _text(room, "id") or f"room {number}"
        corners = _corners(name, room.get("points"))
        vertices += len(corners)
        check_vertices(vertices)
        areas.append(Area(shapely.Polygon(corners), name, _text(room, "color")))
    return Draft(collection(open_rooms(areas)), (NO_DOORS,), question, levels=names, used=PlanOptions(level))


def _mappings(value: Any) -> list[Json]:
    """The mappings in a list, each once however often an alias repeats it."""
    items = value if isinstance(value, list) else []
    return list({id(item): item for item in items if isinstance(item, dict)}.values())


def _text(mapping: Json, key: str) -> str | None:
    return mapping[key] if isinstance(mapping.get(key), str) else None


def _corners(name: str, points: Any) -> np.ndarray:
    try:
        corners = np.array(
            [(float(point[0]), float(point[1])) for point in points if isinstance(point, list)]
        )
        if len(corners) == len(points) >= 3 and (np.abs(corners) < MAX_COORDINATE).all():
            return corners
    except (TypeError, ValueError, IndexError):
        pass
    raise MatalError(f'The room "{name}" needs three or more "points", each [x, y] in metres.')
