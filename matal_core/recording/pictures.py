"""Pictures of one size, from image files, videos and bags."""

from typing import IO

import numpy as np
from PIL import Image, ImageOps

from matal_core.errors import MatalError
from matal_core.recording import limits
from matal_core.recording.options import ReadOptions

# Pillow knows formats that start other programs, so only these are tried.
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM")
FEATURE_HEIGHT = 224  # what DINOv2 was trained on
ORIENTATION = 0x0112


def scaled_size(width: int, height: int, options: ReadOptions) -> tuple[int, int]:
    limits.check_pixels(width, height)
    wanted = min(height, FEATURE_HEIGHT if options.features else options.image_size)
    return max(1, round(width * wanted / height)), wanted


def open_picture(file: IO[bytes]) -> Image.Image:
    """Read a picture's header only."""
    try:
        picture = Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError:
        raise MatalError(
            f"an image is far over the limit of {limits.MAX_IMAGE_PIXELS:,} pixels. Scale it down."
        ) from None
    limits.check_pixels(picture.width, picture.height)
    return picture


def upright_size(picture: Image.Image) -> tuple[int, int]:
    on_its_side = picture.getexif().get(ORIENTATION) in (5, 6, 7, 8)
    return (picture.height, picture.width) if on_its_side else picture.size


def pixels(picture: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """The picture upright and at `size`, as (height, width, 3) bytes."""
    picture.draft("RGB", (2 * max(size),) * 2)  # JPEG decodes much faster at a fraction of its size
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # `convert` would clip 16 bits rather than scale them
        picture = Image.fromarray((np.asarray(picture) // 257).astype(np.uint8))
    return np.asarray(picture.convert("RGB").resize(size, Image.Resampling.BOX))
