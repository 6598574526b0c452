"""Sensor frames in time order, and where each came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.recording.frames import Frames, choose, without_infinities
from matal_core.recording.intake import Intake
from matal_core.settings import SENSORS, check_choice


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
            input order), then any columns that join labels back to the source. A dropped row keeps its
            number, so `frame` can skip.
        intake: The reader's account: column roles, dropped rows and notes.

    Raises:
        MatalError: If the parts do not fit together as described here.
    """

    x: Frames
    t: np.ndarray
    seq: np.ndarray
    channels: tuple[str, ...] | None = None
    truth: np.ndarray | None = None
    sensor: str = "vector"
    origin: pd.DataFrame = field(default_factory=pd.DataFrame)
    intake: Intake = field(default_factory=Intake)

    def __post_init__(self) -> None:
        tidy: dict[str, Any] = {"t": np.asarray(self.t, np.float64), "seq": np.asarray(self.seq, np.int64)}
        if isinstance(self.x, np.ndarray | list):
            tidy["x"] = without_infinities(np.asarray(self.x))
        if self.channels is not None:
            tidy["channels"] = tuple(map(str, self.channels))
        if self.truth is not None:
            tidy["truth"] = without_infinities(np.asarray(self.truth, np.float64))
        if self.origin.empty:
            tidy["origin"] = pd.DataFrame({"recording": "recording", "frame": np.arange(np.size(self.t))})
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        check_choice("sensor", self.sensor, SENSORS)
        self._check_shapes()
        self._check_times()

    def _check_shapes(self) -> None:
        shape = self.x.shape
        if len(shape) < 2 or 0 in shape or self.x.dtype.kind not in "biufc":
            raise MatalError(
                f"The readings must be numbers of shape (frames, ...), not {self.x.dtype} of shape {shape}."
            )
        expected = {"t": (shape[0],), "seq": (shape[0],), "truth": (shape[0], 2)}
        for name, wanted in expected.items():
            if (part := getattr(self, name)) is not None and part.shape != wanted:
                raise MatalError(f"{name} has shape {part.shape}, but {shape[0]} frames need {wanted}.")
        if len(self.origin) != shape[0] or not {"recording", "frame"} <= set(self.origin):
            raise MatalError("origin needs a row for each frame, and the columns recording and frame.")
        if self.channels is not None and (len(set(self.channels)), len(self.channels)) != shape[1:] * 2:
            raise MatalError(f"Readings of shape {shape} need one distinct channel name for each column.")

    def _check_times(self) -> None:
        if not np.isfinite(self.t).all():
            raise MatalError(f"Frame {np.argmin(np.isfinite(self.t))} has no time. Every frame needs one.")
        same = np.diff(self.seq) == 0
        if (falls := same & (np.diff(self.t) < 0)).any():
            raise MatalError(
                f"Time falls at frame {np.argmax(falls) + 1}. Sort the frames, or start a new sequence there."
            )
        if len(np.unique(self.seq)) != np.count_nonzero(~same) + 1:
            raise MatalError("The frames of each sequence must be one run of rows. Sort them by seq.")

    def __len__(self) -> int:
        return len(self.t)

    def sequences(self) -> Iterator[slice]:
        """The rows of each unbroken stretch."""
        cuts = [0, *(np.flatnonzero(np.diff(self.seq)) + 1).tolist(), len(self)]
        return map(slice, cuts[:-1], cuts[1:])

    def input_order(self) -> np.ndarray:
        """The rows in the order of the input, which is the order of labels."""
        return np.lexsort((self.origin["frame"], pd.factorize(self.origin["recording"])[0]))

    def take(self, rows: Any) -> Recording:
        """The frames at an index array, mask or slice. A hole among them starts a new sequence."""
        rows = np.arange(len(self))[rows]
        if not len(rows):
            raise MatalError("No frames are left. Keep at least one.")
        breaks = (np.diff(rows) != 1) | (np.diff(self.seq[rows]) != 0)
        return replace(
            self,
            x=choose(self.x, rows),
            t=self.t[rows],
            seq=np.concatenate([[0], np.cumsum(breaks)]),
            truth=None if self.truth is None else self.truth[rows],
            origin=self.origin.iloc[rows].reset_index(drop=True),
        )

    def save(self, path: str | Path) -> None:
        """Write an NPZ file that `read_recording` gives back whole. Equal recordings give equal bytes."""
        from matal_core.recording.native import save_recording

        save_recording(self, Path(path))
