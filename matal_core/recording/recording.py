"""Sensor frames in time order, and where each came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd


class Frames(Protocol):
    """An array of frames, in memory or on disk. An index, slice or index array gives a NumPy array."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Recording:
    """One or more walks.

    Attributes:
        x: (frames, ...) readings; NaN means not measured.
        t: (frames,) float64 seconds from the source's own origin, never falling within a sequence.
        seq: (frames,) numbers the unbroken stretches, each of which is one run of rows.
        channels: Names of the columns of a two-dimensional `x`.
        truth: (frames, 2) true positions, for scoring alone.
        sensor: The sensor kind, given or guessed.
        origin: A row for each frame: `recording` (the file's name), `frame` (from 0, in that file's
            input order), then any columns that join labels back to the source.
    """

    x: Frames
    t: np.ndarray
    seq: np.ndarray
    channels: tuple[str, ...] | None = None
    truth: np.ndarray | None = None
    sensor: str = "vector"
    origin: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        if self.origin.empty:
            origin = pd.DataFrame({"recording": "recording", "frame": np.arange(len(self.t))})
            object.__setattr__(self, "origin", origin)

    def __len__(self) -> int:
        return len(self.t)

    def sequences(self) -> Iterator[slice]:
        """The rows of each unbroken stretch."""
        cuts = [0, *(np.flatnonzero(np.diff(self.seq)) + 1).tolist(), len(self)]
        return map(slice, cuts[:-1], cuts[1:])

    def input_order(self) -> np.ndarray:
        """The rows in the order of the input, which is the order of labels."""
        return np.lexsort((self.origin["frame"], pd.factorize(self.origin["recording"])[0]))
