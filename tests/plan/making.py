"""Plans and plan files for the tests."""

import json
from itertools import pairwise

import ezdxf
import shapely
from PIL import Image, ImageDraw
from shapely import LineString, box

from matal_core.plan import Plan, collection, feature

ELL = shapely.Polygon([(0, 0), (12, 0), (12, 4), (5, 4), (5, 9), (0, 9)])
# The ell's walls, 0.2 m thick, with a partition at x = 5 that has a door from y = 1 to 2.
ELL_WALLS = (
    ELL.difference(ELL.buffer(-0.2, join_style="mitre"))
    .union(box(4.8, 0, 5, 4.2))
    .difference(box(4.7, 1, 5.1, 2))
)


def room(x0, y0, x1, y1, name, **properties):
    outline = box(x0, y0, x1, y1)
    return [
        feature(outline, "walkable"),
        feature(outline, "zone", name=name, **properties),
        feature(outline.boundary, "wall"),
    ]


def line(kind, *points):
    return feature(LineString(points), kind)


def plan_of(*features):
    return Plan.from_geojson(collection(features))


def can_step(plan, *points):
    return plan.floor.covers(LineString(points))


def overlap(a, b):
    return a.intersection(b).area / a.union(b).area


def at_origin(geometry):
    return shapely.transform(geometry, lambda xy: xy - geometry.bounds[:2])


def foreign(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": shapely.geometry.mapping(geometry)}


def write_geojson(path, features, **members):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return path


def ell_picture(pixels_per_metre=50):
    """The ell with a door's swing, a name and a dimension line. Its corner is at (2, 2) metres."""
    image = Image.new("L", (16 * pixels_per_metre, 13 * pixels_per_metre), 245)
    pen = ImageDraw.Draw(image)

    def pixels(points):
        return [((x + 2) * pixels_per_metre, (11 - y) * pixels_per_metre) for x, y in points]

    pen.polygon(pixels(ELL_WALLS.exterior.coords), fill=20)
    for hole in ELL_WALLS.interiors:
        pen.polygon(pixels(hole.coords), fill=245)
    pen.line(pixels([(5, 1), (6, 1), (5.7, 1.7), (5, 2)]), fill=20)
    pen.line(pixels([(0, 0), (0, -1), (12, -1), (12, 0)]), fill=20)
    pen.text(pixels([(1, 6)])[0], "Kitchen", fill=20, font_size=16)
    return image


def write_ros_map(folder, cells, **settings):
    cells.save(folder / "map.pgm")
    settings = {
        "image": "map.pgm",
        "resolution": 0.05,
        "origin": [-3, -2, 0],
        "negate": 0,
        "free_thresh": 0.196,
    } | settings
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    return folder / "map.yaml"


def ros_image():
    """10 x 8 m at 5 cm: free from (1, 1) to (7, 3) and (1, 1) to (3, 6), with a ray leaking east."""
    image = Image.new("L", (200, 160), 205)
    pen = ImageDraw.Draw(image)
    pen.rectangle((20, 100, 139, 139), fill=254)
    pen.rectangle((20, 40, 59, 139), fill=254)
    pen.rectangle((140, 119, 195, 121), fill=254)
    return image


def write_dxf(path, per_metre=1000, declared=4, walls=ELL_WALLS):
    """Walls as loose lines, with a window's gap, beside a layer of furniture."""
    document = ezdxf.new(units=declared)
    space = document.modelspace()
    for ring in shapely.get_rings(
        shapely.get_parts(walls.difference(box(7, -1, 9, 0.3)) if walls is ELL_WALLS else walls)
    ):
        corners = shapely.get_coordinates(ring) * per_metre
        for start, end in pairwise(corners):
            space.add_line(start, end, {"layer": "A-WALL"})
    space.add_circle((2 * per_metre, 6 * per_metre), per_metre, {"layer": "Furniture"})
    document.saveas(path)
    return path


def write_svg(path, body, size='viewBox="0 0 2000 1000" width="200mm" height="100mm"'):
    path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>')
    return path


SVG_ROOMS = """<g id="Ground" fill="#eee" stroke="black" transform="translate(100 50)">
<rect id="hall" width="400" height="300"/><rect id="kitchen" x="400" y="100" width="600" height="200"/></g>
<g id="Legend"><rect x="1700" y="800" width="100" height="100" fill="#eee"/></g>"""

ESPRESENSE = """
mqtt: {host: broker, password: !secret mqtt_password}
floors:
  - id: ground
    name: Ground Floor
    rooms:
      - {name: Hall, color: "#1F77B4", points: [[0, 0], [4, 0], [4, 3], [0, 3], [0, 0]]}
      - {name: No, points: [[4.1, 0], [8, 0], [8, 3], [4.1, 3]]}
  - id: 1
    rooms:
      - {name: Attic, points: [[0, 0], [2, 0], [2, 2], [0, 2]]}
"""
