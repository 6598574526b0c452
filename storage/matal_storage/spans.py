"""Sets of rows as [start, stop) pairs, so that a long selection is stored in a few numbers."""

import numpy as np


def to_spans(rows: np.ndarray) -> list[list[int]]:
    """The runs of consecutive numbers in sorted, distinct `rows`."""
    if not len(rows):
        return []
    breaks = np.flatnonzero(np.diff(rows) != 1)
    return np.column_stack([rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]] + 1]).tolist()


def to_rows(spans: list[list[int]]) -> np.ndarray:
    starts, stops = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - lengths.cumsum(), lengths)
