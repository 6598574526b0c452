"""ROS occupancy maps: a YAML file, and the image beside it. Positions stay in the map's own frame."""

from pathlib import Path, PureWindowsPath

import numpy as np
import shapely
import shapely.affinity
from PIL import Image
from scipy import ndimage

from matal_core.errors import MatalError
from matal_core.plan.draft import Background, Draft
from matal_core.plan.features import Json, collection
from matal_core.plan.formats.picture import PICTURE_PIXELS, decode_image
from matal_core.plan.limits import MAX_COORDINATE, MAX_SIDE_METRES
from matal_core.plan.tracing import floor_features, large_parts, outline

# The grey that map savers write for unknown cells. ROS 2 saves it with a free_thresh that would call it free.
_UNKNOWN = 205
_NARROWEST = 0.5  # metres: thinner free space is a laser ray that leaked through a door or a window
_SMALLEST_HOLE = 0.04  # square metres: smaller ones are chair legs and noise
_SMALLEST_PART = 0.1  # of the free space
_MOST_CELLS = 6_000_000


def read_map(path: Path, content: Json) -> Draft:
    resolution, x, y, yaw, free_below = _numbers(content)
    image_path = _image_beside(path, content["image"])
    try:
        image = decode_image(image_path, paper=_UNKNOWN)
    except MatalError as problem:
        raise MatalError(f"{image_path.name}: {problem}") from None
    if max(image.size) * resolution > MAX_SIDE_METRES:
        raise MatalError(
            f"At {resolution:g} m a pixel the map is over {MAX_SIDE_METRES:,} m wide. Check its resolution."
        )
    free = _free_cells(image, content, free_below)
    if not free.any():
        raise MatalError('The map has no free cell. Check its "negate" and "free_thresh".')

    rows, columns = ndimage.find_objects(free.view(np.uint8))[0]
    left, bottom = columns.start * resolution, (image.height - rows.stop) * resolution
    floor = shapely.affinity.translate(_floor(free[rows, columns], resolution), left, bottom)
    picture = image.crop((columns.start, rows.start, columns.stop, rows.stop))
    frame = shapely.box(left, bottom, left + picture.width * resolution, bottom + picture.height * resolution)
    floor, frame = (shapely.affinity.rotate(each, yaw, (0, 0), use_radians=True) for each in (floor, frame))
    picture.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS))
    picture = picture.convert("L").rotate(np.degrees(yaw), expand=True, fillcolor=_UNKNOWN)

    left_out = max(0, 1 - floor.area / (free.sum() * resolution**2))
    note = f"Rays and gaps narrower than {_NARROWEST} m were left out: {left_out:.0%} of the free cells."
    background = Background(picture, shapely.affinity.translate(frame, x, y).bounds)
    return Draft(collection(floor_features(floor, 1, (x, y))), (note,), background=background)


def _numbers(content: Json) -> list[float]:
    try:
        x, y, *yaw = content["origin"] if isinstance(content["origin"], list) else []
        given = [content["resolution"], x, y, yaw[0] if yaw else 0, content.get("free_thresh", 0.196)]
        numbers = [float(each) for each in given]
        numbers[3] = float(np.nan_to_num(numbers[3]))  # Hector SLAM saves its yaw as nan
        if numbers[0] >= 1e-4 and (np.abs(numbers) < MAX_COORDINATE).all():
            return numbers
    except (KeyError, TypeError, ValueError):
        pass
    raise MatalError(
        'A ROS map needs a positive "resolution", an "origin" of [x, y, yaw], and numbers as thresholds.'
    )


def _image_beside(path: Path, named: object) -> Path:
    """The image, which must lie in the YAML's folder: a plan may not pull in other files."""
    if not isinstance(named, str) or not named.isprintable():
        raise MatalError('Its "image" must be the name of a file.')
    # Map savers write the absolute path that the image had on the robot, so only its name counts.
    name = PureWindowsPath(named).name
    image = path.parent / name
    if not image.is_file() or image.resolve().parent != path.resolve().parent:
        raise MatalError(
            f'Its image "{name}" is not beside it. Keep the two in one folder, or upload them together.'
        )
    return image


def _free_cells(image: Image.Image, content: Json, free_below: float) -> np.ndarray:
    grey = np.asarray(image.convert("L", (1 / 3, 1 / 3, 1 / 3, 0)) if image.mode == "RGB" else image)
    values, mode = np.arange(256), content.get("mode") or "trinary"
    negated = content.get("negate") in ("1", "true", "True")
    occupancy = values / 100 if mode == "raw" else values / 255 if negated else 1 - values / 255
    return ((occupancy < free_below) & ((values != _UNKNOWN) | (mode != "trinary")))[grey]


def _floor(free: np.ndarray, resolution: float) -> shapely.MultiPolygon:
    """The free space that a body fits into, in metres from the cells' bottom left corner."""
    step = int(np.ceil(np.sqrt(free.size / _MOST_CELLS)))
    if step > 1:  # a coarser cell is free only if all of it is, so that thin walls stay
        free = ndimage.minimum_filter(free, step)[::-1][step // 2 :: step, step // 2 :: step][::-1]
    cell = resolution * step
    radius = _NARROWEST / 2 / cell
    core = ndimage.distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1] > radius
    core = large_parts(core, _SMALLEST_PART)
    if not core.any():
        raise MatalError(
            f'No free space in the map is {_NARROWEST} m wide. Check its "resolution" and "negate".'
        )
    # Growing back through free cells only, and far enough to refill the corners.
    floor = ndimage.binary_dilation(core, np.ones((3, 3)), int(np.ceil(radius)), mask=free)
    parts = shapely.get_parts(
        shapely.transform(outline(large_parts(floor, _SMALLEST_PART / 2), 0.75), lambda xy: xy * cell)
    )
    return shapely.MultiPolygon(
        [
            (part.exterior, [hole for hole in part.interiors if shapely.Polygon(hole).area > _SMALLEST_HOLE])
            for part in parts
        ]
    )
