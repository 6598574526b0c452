"""DXF. Walls are traced into a floor, and rooms drawn as closed outlines are taken as they are.

Positions keep the drawing's own origin. External references are never opened.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.affinity
from PIL import Image, ImageDraw

from matal_core.errors import MatalError, import_extra
from matal_core.plan.draft import METRES_PER_UNIT, Draft, PlanOptions, choose_layers, listed
from matal_core.plan.features import Json, collection
from matal_core.plan.floor import main_direction
from matal_core.plan.formats.areas import Area, are_rooms, area_features
from matal_core.plan.formats.picture import PICTURE_PIXELS
from matal_core.plan.limits import MAX_COORDINATE, MAX_DXF_PARTS, check_expansion, check_vertices
from matal_core.plan.tracing import NoFloorError, floor_features, long_side, trace_walls

_DECLARED_UNITS = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m"}  # $INSUNITS
_BELIEVABLE_METRES = (2.5, 500)
_USUAL_METRES = 20
_LINES = {"LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "HATCH"}
_NO_FLOOR = "The chosen layers enclose no floor."

_WALLS = re.compile(r"wall|wand|wände|mauer|\bmur|muro|pared|parede|parete", re.I)
_ROOMS = re.compile(r"room|space|raum|räume|pièce", re.I)
_NOT_ON_THIS_FLOOR = re.compile(r"(^|\$)[SR]-|stem|found|demo|dim|text|anno|iden", re.I)
_OPENINGS = re.compile(r"door|window|opening|glaz|fenster|tür|fen[eê]tre|porte|puerta|ventana", re.I)


@dataclass
class _Drawing:
    units: str | None
    layers: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    lines: list[shapely.LineString] = field(default_factory=list)
    openings: list[shapely.LineString] = field(default_factory=list)
    texts: list[tuple[str, shapely.Point]] = field(default_factory=list)


def read(path: Path, options: PlanOptions) -> Draft:
    ezdxf = import_extra("ezdxf", "drawings", "Reading a DXF")
    try:
        drawing = _read_drawing(ezdxf.readfile(path), options.layers)
    except MatalError:
        raise
    except Exception as problem:  # ezdxf raises many types for a damaged file.
        reason = str(problem).replace(str(path), path.name)[:100] or "it is cut off"
        raise MatalError(f"The DXF cannot be read ({reason}). Export it again, as DXF and not DWG.") from None
    length = long_side(shapely.MultiLineString(drawing.lines))
    if length < 1e-6:
        raise MatalError("The chosen layers hold no lines. Choose others with --layer.")
    units, question = _units(drawing.units, length, options)
    scale = options.length / length if options.length else METRES_PER_UNIT[units]

    areas = [
        Area(shapely.Polygon(line.coords))
        for line in drawing.lines
        if line.is_closed and len(line.coords) > 3
    ]
    if len(areas) == len(drawing.lines) and are_rooms(areas):
        features, notes = area_features(_named(areas, drawing.texts, scale))
    else:
        try:
            features, notes = _traced(drawing, scale), []
        except NoFloorError:  # still a draft, so that other layers can be offered
            features, notes = [], [_NO_FLOOR]
            question = f"{_NO_FLOOR} Use --layer with some of: {listed(drawing.layers)}."
    notes.insert(0, f"Layers read: {', '.join(drawing.chosen)}.")
    used = PlanOptions(layers=drawing.chosen, units=units)
    return Draft(
        collection(features), tuple(notes), question, layers=drawing.layers, scalable=True, used=used
    )


def _units(declared: str | None, length: float, options: PlanOptions) -> tuple[str, str | None]:
    """The units to use, and a question if they are only a guess."""
    sizes = {units: length * metres for units, metres in METRES_PER_UNIT.items()}
    believable = [
        units for units, size in sizes.items() if _BELIEVABLE_METRES[0] <= size <= _BELIEVABLE_METRES[1]
    ]
    if options.units or options.length or declared in believable:
        return options.units or declared or "m", None
    by_likelihood = sorted(sizes, key=lambda units: abs(np.log(sizes[units] / _USUAL_METRES)))
    found = (
        f"It declares {declared}, which makes the building {sizes[declared]:,.2f} m long"
        if declared
        else "It declares no units"
    )
    choices = " or ".join(f"--units {units} ({sizes[units]:,.1f} m)" for units in by_likelihood[:3])
    return by_likelihood[0], f"{found}. Use {choices}, or give its long side with --length."


def _read_drawing(document: Any, wanted: Sequence[str]) -> _Drawing:
    def parts(block: Any) -> list[tuple[Any, int]]:
        placed = ((entity.block(), entity.mcount) for entity in block if entity.dxftype() == "INSERT")
        return [(inner, count) for inner, count in placed if inner is not None]

    check_expansion(document.modelspace(), parts, lambda block: 1 + len(block), MAX_DXF_PARTS)
    drawing = _Drawing(_DECLARED_UNITS.get(document.units))
    by_layer = defaultdict(list)
    for layer, entity in _flattened(document.modelspace(), "0"):
        if entity.dxftype() in _LINES:
            by_layer[layer].append(entity)
        elif entity.dxftype() in ("TEXT", "MTEXT") and (text := " ".join(entity.plain_text().split())):
            drawing.texts.append((text, shapely.Point(entity.dxf.insert.vec2)))
    if not by_layer:
        raise MatalError(
            "Its model space has no lines. Export the floor plan itself, and bind external references."
        )
    drawing.layers = tuple(sorted(by_layer))
    hidden = {layer.dxf.name for layer in document.layers if layer.is_off() or layer.is_frozen()}
    drawing.chosen = choose_layers(drawing.layers, wanted) or _guess_layers(drawing.layers, hidden)

    vertices = 0
    for layer, entities in by_layer.items():
        if layer in drawing.chosen or (_OPENINGS.search(layer) and layer not in hidden):
            for line in _lines(entities):
                vertices += len(line.coords)
                check_vertices(vertices)
                (drawing.lines if layer in drawing.chosen else drawing.openings).append(line)
    return drawing


def _guess_layers(layers: Sequence[str], hidden: set[str]) -> tuple[str, ...]:
    shown = [layer for layer in layers if layer not in hidden] or list(layers)
    likely = [layer for layer in shown if not _NOT_ON_THIS_FLOOR.search(layer)]
    plain = [layer for layer in likely if not _OPENINGS.search(layer)]
    return tuple(list(filter(_WALLS.search, likely)) or list(filter(_ROOMS.search, likely)) or plain or shown)


def _flattened(entities: Iterable[Any], outer_layer: str) -> Iterator[tuple[str, Any]]:
    """Entities with their layers, blocks unpacked. In a block, layer 0 means the layer it is placed on."""
    for entity in entities:
        layer = entity.dxf.layer if entity.dxf.hasattr("layer") and entity.dxf.layer != "0" else outer_layer
        if entity.dxftype() == "INSERT" and entity.block() is not None:
            for placed in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _flattened(placed.virtual_entities(), layer)
        elif entity.dxftype() == "MLINE":
            yield from ((layer, line) for line in entity.virtual_entities())
        elif not (entity.dxftype() == "POLYLINE" and (entity.is_poly_face_mesh or entity.is_polygon_mesh)):
            yield layer, entity


def _lines(entities: Iterable[Any]) -> Iterator[shapely.LineString]:
    from ezdxf.path import make_path

    for entity in entities:
        for path in make_path(entity).sub_paths():
            if not (np.abs([point.xyz for point in path.control_vertices()]) < 100 * MAX_COORDINATE).all():
                raise MatalError(
                    f'A line on the layer "{entity.dxf.layer}" has a coordinate that is not a usable number.'
                )
            points = [(point.x, point.y) for point in path.flattening(distance=np.inf, segments=6)]
            if len(points) > 1:
                yield shapely.LineString(points)


def _named(areas: Sequence[Area], texts: Sequence[tuple[str, shapely.Point]], scale: float) -> list[Area]:
    """The areas in metres, each named by the first text inside it."""
    tree = shapely.STRtree([place for _, place in texts])
    inside = (tree.query(area.polygon, predicate="contains") for area in areas)
    return [
        Area(
            shapely.transform(area.polygon, lambda xy: xy * scale),
            texts[found.min()][0] if len(found) else None,
        )
        for area, found in zip(areas, inside, strict=True)
    ]


def _traced(drawing: _Drawing, scale: float) -> list[Json]:
    """The floor between the walls, which are first turned square to the pixels to keep corners sharp."""
    angle = main_direction(drawing.lines)
    walls, openings = (
        shapely.affinity.rotate(shapely.MultiLineString(lines), -angle, (0, 0), use_radians=True)
        for lines in (drawing.lines, drawing.openings)
    )
    low, high = np.reshape(walls.bounds, (2, 2))
    pixel = (high - low).max() / PICTURE_PIXELS
    corner = low - 8 * pixel
    size = np.ceil((high - low) / pixel).astype(int) + 16

    def mask(lines: shapely.MultiLineString) -> np.ndarray:
        image = Image.new("1", tuple(size.tolist()))
        pen = ImageDraw.Draw(image)
        for line in shapely.get_parts(shapely.clip_by_rect(lines, *corner, *corner + size * pixel)):
            pen.line(((shapely.get_coordinates(line) - corner) / pixel).ravel().tolist(), fill=1)
        return np.asarray(image)[::-1]

    floor = trace_walls(mask(walls), mask(openings), pixel * scale).floor
    floor = shapely.transform(floor, lambda xy: xy * pixel + corner)
    return floor_features(shapely.affinity.rotate(floor, angle, (0, 0), use_radians=True), scale)
