"""SVG. Rooms drawn as closed shapes are taken as they are. Any other drawing is rendered and traced."""

import re
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from matal_core.errors import MatalError, import_extra
from matal_core.plan.draft import METRES_PER_UNIT, Draft, PlanOptions, choose_layers
from matal_core.plan.features import Json, collection, feature
from matal_core.plan.floor import merge, polygons_of
from matal_core.plan.formats.areas import Area, are_rooms, area_features
from matal_core.plan.formats.pdf import Colour, Figure, render_figures
from matal_core.plan.formats.picture import GUESSED_LENGTH, PICTURE_PIXELS, TRACED, placed, unscaled, untraced
from matal_core.plan.limits import MAX_COORDINATE, MAX_SVG_BYTES, check_expansion, check_file_size
from matal_core.plan.tracing import floor_features, long_side, trace_drawing

_LABEL = "{http://www.inkscape.org/namespaces/inkscape}label"
_MACHINE_NAME = re.compile(
    r"(path|rect|polygon|polyline|circle|ellipse|g|svg|use|xmlid|vector)[\d_ -]*", re.I
)
_CURVE = np.linspace(0, 1, 7)[1:]
_MARGIN = 0.02


@dataclass(frozen=True)
class _Shape:
    """In the file's own units, with y up."""

    figure: Figure
    name: str | None
    layers: tuple[str, ...]
    area: shapely.Polygon | None


def read(path: Path, options: PlanOptions) -> Draft:
    check_file_size(path.stat().st_size, MAX_SVG_BYTES)
    shapes = _read_shapes(path)
    layers = tuple(dict.fromkeys(layer for shape in shapes for layer in shape.layers))
    chosen = choose_layers(layers, options.layers)
    shapes = [shape for shape in shapes if not chosen or set(chosen) & set(shape.layers)]
    areas = [Area(shape.area, shape.name) for shape in shapes if shape.area]
    only_rooms = len(areas) == len(shapes) and not any(map(_is_dark, shapes)) and are_rooms(areas)
    draft = _from_rooms(areas, options) if only_rooms else _from_picture(shapes, options)
    if not (options.length or options.units or draft.question):
        draft = unscaled(draft)
    return replace(draft, layers=layers, scalable=True, used=PlanOptions(layers=chosen))


def _scale(length: float, options: PlanOptions) -> float:
    return METRES_PER_UNIT[options.units] if options.units else (options.length or GUESSED_LENGTH) / length


def _is_dark(shape: _Shape) -> bool:
    return shape.figure.fill is not None and max(shape.figure.fill[:3]) < 100 and not shape.name


def _from_rooms(areas: list[Area], options: PlanOptions) -> Draft:
    whole = merge([area.polygon for area in areas])
    building = max(polygons_of(whole.buffer(0.015 * long_side(whole))), key=lambda part: part.area)
    rooms = [area for area in areas if area.polygon.intersects(building)]
    whole = merge([area.polygon for area in rooms])
    scale, corner = _scale(long_side(whole), options), np.array(whole.bounds[:2])
    moved = [
        Area(shapely.transform(room.polygon, lambda xy: (xy - corner) * scale), room.name) for room in rooms
    ]
    features, notes = area_features(moved)
    if len(rooms) < len(areas):
        notes.append(f"{len(areas) - len(rooms)} shapes beside the building were left out.")
    return Draft(collection(features), tuple(notes))


def _from_picture(shapes: list[_Shape], options: PlanOptions) -> Draft:
    points = np.concatenate([line for shape in shapes for line in shape.figure.lines])
    extent = np.ptp(points, axis=0)
    if extent.min() <= 0:
        raise MatalError("The drawing encloses nothing. Draw the walls or the rooms.")
    corner = points.min(axis=0) - _MARGIN * extent.max()
    zoom = PICTURE_PIXELS / (extent.max() * (1 + 2 * _MARGIN))
    figures = [
        replace(
            figure,
            lines=[(line - corner) * zoom for line in figure.lines],
            width=max(1.5, figure.width * zoom),
        )
        for figure in (shape.figure for shape in shapes)
    ]
    image = render_figures(
        figures, *np.round((extent + 2 * _MARGIN * extent.max()) * zoom).astype(int).tolist()
    )
    try:
        trace = trace_drawing(image)
    except MatalError as failure:
        return untraced(image, options, failure)
    scale = _scale(trace.length / zoom, options) / zoom

    zones: list[Json] = []
    for shape in shapes:
        if shape.name and shape.area and shape.area.is_valid and not _is_dark(shape):
            zone = shapely.transform(shape.area, lambda xy: (xy - corner) * zoom)
            if (
                max(0.5 * zone.area, 0.01 * trace.floor.area)
                < zone.intersection(trace.floor).area
                < 0.9 * trace.floor.area
            ):
                zones.append(feature(shapely.transform(zone, lambda xy: xy * scale), "zone", name=shape.name))
    geojson = collection([*floor_features(trace.floor, scale), *zones])
    return Draft(geojson, (TRACED,), background=placed(image, scale))


def _read_shapes(path: Path) -> list[_Shape]:
    svgelements = import_extra("svgelements", "drawings", "Reading an SVG")
    try:
        root = ElementTree.parse(path).getroot()
        page = [float(number) for number in re.split(r"[\s,]+", root.get("viewBox", "0 0 0 0").strip())]
        drawing = svgelements.SVG.parse(BytesIO(_plain_drawing(root)), reify=False)
        shapes = _walk(drawing, (), None, svgelements)
    except MatalError:
        raise
    except Exception as problem:  # The two parsers raise many types for a damaged file.
        raise MatalError(f"The SVG cannot be read ({str(problem)[:100]}). Export it again.") from None
    first = shapes[0] if len(shapes) > 1 else None
    if first and first.area and not first.figure.stroke and 0 < 0.98 * np.prod(page[2:]) <= first.area.area:
        shapes = shapes[1:]  # the page's own colour
    if not shapes:
        raise MatalError("The SVG has no lines or shapes. If it only wraps a picture, import that picture.")
    return shapes


def _plain_drawing(root: Element) -> bytes:
    """The drawing in its own units, without the elements that name other files, once its size is checked."""
    by_id = {element.get("id"): element for element in root.iter()}

    def parts(element: Element) -> list[tuple[Element, int]]:
        links = [
            value[1:]
            for key, value in element.items()
            if key.endswith("href") and element.tag.endswith("use")
        ]
        return [(part, 1) for part in (*element, *(by_id[link] for link in links if link in by_id))]

    def corners(element: Element) -> int:
        return 2 + re.subn(r"\d*\.?\d+", "", element.get("d", "") + element.get("points", ""))[1] // 2

    check_expansion(root, parts, corners)
    for parent in list(root.iter()):
        parent[:] = [
            child for child in parent if not child.tag.endswith("image") and child.get("width") != "100%"
        ]
    for key in ("viewBox", "width", "height"):
        root.attrib.pop(key, None)
    return ElementTree.tostring(root)


def _name(element: Any) -> str | None:
    own = element.values.get("attributes", {})
    name = own.get(_LABEL) or own.get("data-name") or own.get("id")
    return None if not name or _MACHINE_NAME.fullmatch(name) else name


def _walk(group: Any, layers: tuple[str, ...], lone_name: str | None, svgelements: Any) -> list[_Shape]:
    shapes = []
    for element in group:
        name = _name(element) if isinstance(element, svgelements.SVGElement) else None
        if isinstance(element, svgelements.Group | svgelements.Use):
            inside = (*layers, name) if name else layers
            shapes += _walk(element, inside, name if len(element) == 1 else None, svgelements)
        elif isinstance(element, svgelements.Shape) and element.values.get("visibility") != "hidden":
            lines = _lines(element, svgelements)
            fill = _colour(element, "fill") if any(len(line) > 2 for line in lines) else None
            stroke, even_odd = _colour(element, "stroke"), element.values.get("fill-rule") == "evenodd"
            closed = len(lines) == 1 and len(lines[0]) > 3 and np.allclose(lines[0][0], lines[0][-1])
            if lines and (fill or stroke or (name and closed)):
                figure = Figure(lines, fill, stroke, element.implicit_stroke_width or 0, even_odd)
                shapes.append(
                    _Shape(figure, name or lone_name, layers, shapely.Polygon(lines[0]) if closed else None)
                )
    return shapes


def _lines(shape: Any, svgelements: Any) -> list[np.ndarray]:
    lines: list[list[Any]] = []
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move) or not lines:
            lines.append([tuple(segment.end)])
        else:
            lines[-1] += (
                [tuple(segment.end)]
                if isinstance(segment, svgelements.Linear)
                else list(segment.npoint(_CURVE))
            )
    m = shape.transform
    moved = [np.array(line, float) @ [[m.a, -m.b], [m.c, -m.d]] + [float(m.e), -float(m.f)] for line in lines]
    if not all((np.abs(line) < MAX_COORDINATE).all() for line in moved):
        raise MatalError(f'The shape "{shape.id}" has a coordinate that is not a usable number. Correct it.')
    return [line for line in moved if len(line) > 1]


def _colour(shape: Any, part: str) -> Colour | None:
    colour = getattr(shape, part)
    # A gradient or a pattern would be read as black, and pass for a wall.
    if colour is None or colour.value is None or str(shape.values.get(part)).startswith("url"):
        return None
    opacity = str(shape.values.get("opacity", "1"))
    alpha = (
        round(colour.alpha * min(1, float(opacity))) if re.fullmatch(r"\d*\.?\d+", opacity) else colour.alpha
    )
    return (colour.red, colour.green, colour.blue, alpha) if alpha else None
