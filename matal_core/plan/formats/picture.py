"""PNG, JPEG and PDF: a background, and the floor traced from it."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from matal_core.errors import MatalError
from matal_core.plan.draft import Background, Draft, PlanOptions, choose_level
from matal_core.plan.features import collection
from matal_core.plan.formats.pdf import render_page
from matal_core.plan.limits import check_pixels
from matal_core.plan.tracing import floor_features, trace_drawing

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf")
PICTURE_PIXELS = 2400  # along the longer side
GUESSED_LENGTH = 15.0  # metres
TRACED = "The floor was traced from the drawing. Look it over in the editor: doors and furniture can mislead."


def read(path: Path, options: PlanOptions) -> Draft:
    image, pages = open_picture(path, options.level)
    page, question = choose_level(pages, options.level, "1", "pages")
    try:
        draft = _traced(image, options.length)
    except MatalError as failure:
        draft = untraced(image, options, failure)
    return replace(
        draft, question=question or draft.question, levels=pages, scalable=True, used=PlanOptions(page)
    )


def _traced(image: Image.Image, length: float | None) -> Draft:
    trace = trace_drawing(image)
    scale = (length or GUESSED_LENGTH) / trace.length
    draft = Draft(collection(floor_features(trace.floor, scale)), (TRACED,), background=placed(image, scale))
    return draft if length else unscaled(draft)


def untraced(image: Image.Image, options: PlanOptions, failure: MatalError) -> Draft:
    """A draft of only the picture, which the editor can still use."""
    background = placed(image, (options.length or GUESSED_LENGTH) / max(image.size))
    return Draft(collection([], scale_unknown=True), (str(failure),), str(failure), background)


def unscaled(draft: Draft) -> Draft:
    """The draft, marked so that nothing is fitted to it until it has been given a scale."""
    question = "The drawing has no scale. Give the building's long side in metres with --length."
    return replace(
        draft, geojson=collection(draft.geojson["features"], scale_unknown=True), question=question
    )


def placed(image: Image.Image, metres_per_pixel: float) -> Background:
    return Background(image, (0, 0, image.width * metres_per_pixel, image.height * metres_per_pixel))


def open_picture(path: Path, page: str | None = None) -> tuple[Image.Image, tuple[str, ...]]:
    """The picture, upright and no bigger than tracing needs, and a PDF's page numbers."""
    if path.suffix.lower() == ".pdf":
        return render_page(path, page, PICTURE_PIXELS)
    image = decode_image(path)
    image.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS))
    return image, ()


def decode_image(path: Path, paper: int = 255) -> Image.Image:
    """An 8-bit grey or RGB image, turned as its EXIF says, with the grey `paper` where it is transparent."""
    try:
        # Naming the formats keeps out those for which Pillow would start another program.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=("PNG", "JPEG", "PPM", "BMP")) as file,
        ):
            check_pixels(*file.size)
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        check_pixels(np.inf, 1)
    except (OSError, ValueError, SyntaxError):
        raise MatalError("The picture is cut off, or is no PNG, JPEG or PGM. Save it again.") from None
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
    flat, image = Image.new("RGB", image.size, (paper,) * 3), image.convert("RGBA")
    flat.paste(image, mask=image)
    return flat
