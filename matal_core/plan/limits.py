"""Sizes past which a plan is refused. Each lies well above real use."""

import re

import numpy as np

from matal_core.errors import MatalError

MAX_FILE_BYTES = 100 * 2**20
MAX_VERTICES = 200_000
MAX_CROSSINGS = 200_000
MAX_JSON_DEPTH = 32
MAX_JSON_VALUES = 5_000_000
MAX_PIXELS = 80_000_000
MAX_COORDINATE = 1e8
MAX_SIDE_METRES = 10_000

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise MatalError(
            f"The plan is larger than {MAX_FILE_BYTES >> 20} MB. Export only the floor that was walked."
        )


def check_vertices(count: int) -> None:
    if count > MAX_VERTICES:
        raise MatalError(f"The plan has more than {MAX_VERTICES:,} vertices. Simplify it, or keep one floor.")


def check_pixels(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise MatalError(f"The picture has more than {MAX_PIXELS:,} pixels. Save a smaller copy.")


def check_json(text: str) -> None:
    """Refuse JSON that is too deep or holds too much, before any of it is built."""
    if text.count(",") + text.count("[") + text.count("{") + text.count('"') // 2 > MAX_JSON_VALUES:
        raise MatalError(
            f"The JSON holds more than {MAX_JSON_VALUES:,} values. Simplify the plan, or keep one floor."
        )
    brackets = np.frombuffer(re.sub(r"[^\[\]{}]+", "", _JSON_STRING.sub("", text)).encode(), np.uint8)
    if np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0) > MAX_JSON_DEPTH:
        raise MatalError(
            f"The JSON is nested more than {MAX_JSON_DEPTH} deep, which no plan is. Export it again."
        )
