"""Sizes past which a plan is refused. Each lies well above real use."""

from matal_core.errors import MatalError

MAX_FILE_BYTES = 100 * 2**20
MAX_VERTICES = 200_000
MAX_CROSSINGS = 200_000
MAX_JSON_DEPTH = 32
MAX_PIXELS = 100_000_000
MAX_COORDINATE = 1e8
MAX_SIDE_METRES = 10_000


def check_vertices(count: int) -> None:
    if count > MAX_VERTICES:
        raise MatalError(
            f"The plan has more than {MAX_VERTICES:,} vertices. Simplify it, or keep only the floor that was walked."
        )
