"""Rendering a long walk a block of frames at a time."""

from collections.abc import Callable

import numpy as np

BLOCK_VALUES = 200_000


def in_blocks(render: Callable[[slice], np.ndarray], frames: int) -> np.ndarray:
    """Join `render(rows)` over all frames, in blocks small enough for the processor's cache."""
    first = render(slice(0, 1))
    result = np.empty((frames, *first.shape[1:]), first.dtype)
    result[0] = first[0]
    length = max(1, BLOCK_VALUES // first.size)
    for start in range(1, frames, length):
        result[start : start + length] = render(slice(start, start + length))
    return result
