"""Which frames of a recording a pin covers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from matal_core.errors import MatalError
from matal_core.pins.pin import Pin
from matal_core.recording.names import listed

if TYPE_CHECKING:
    from matal_core.recording import Recording


class FrameIndex:
    """Finds a recording's rows by file and frame."""

    def __init__(self, recording: Recording) -> None:
        self._origin = recording.origin
        self._files: dict[str | None, tuple[np.ndarray, np.ndarray]] = {}

    def file(self, name: str | None) -> tuple[np.ndarray, np.ndarray]:
        """The frames of the named file, or of the only one, in rising order; and their rows."""
        if name not in self._files:
            names = list(self._origin["recording"].unique())
            if name is None and len(names) > 1:
                raise MatalError(f"A pin must name its recording, one of: {listed(names)}.")
            if name is not None and name not in names:
                raise MatalError(f"A pin names the recording {name!r}. Name one of: {listed(names)}.")
            rows = np.flatnonzero(self._origin["recording"] == (name or names[0]))
            frames = self._origin["frame"].to_numpy()[rows]
            order = np.argsort(frames, kind="stable")
            self._files[name] = frames[order], rows[order]
        return self._files[name]

    def rows(self, pin: Pin) -> np.ndarray:
        frames, rows = self.file(pin.recording)
        last = pin.frame if pin.last_frame is None else pin.last_frame
        covered = rows[np.searchsorted(frames, pin.frame) : np.searchsorted(frames, last, side="right")]
        if not len(covered):
            span = f"frame {pin.frame}" if last == pin.frame else f"frames {pin.frame} to {last}"
            holes = ", less those that were dropped" if frames[0] <= pin.frame <= frames[-1] else ""
            raise MatalError(
                f"A pin names {span}, but the recording has frames {frames[0]} to {frames[-1]}{holes}. "
                "Pin a frame that it has."
            )
        return np.sort(covered)


def pin_rows(pin: Pin, recording: Recording) -> np.ndarray:
    """The rows of the recording that a pin covers, in time order.

    Raises:
        MatalError: If it covers none.
    """
    return FrameIndex(recording).rows(pin)


def rows_of_pins(pins: Sequence[Pin], recording: Recording) -> list[np.ndarray]:
    """`pin_rows` for each pin, in a time that does not grow as pins times frames."""
    return list(map(FrameIndex(recording).rows, pins))
