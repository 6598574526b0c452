"""Which frames of a recording a pin covers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from matal_core.errors import MatalError
from matal_core.pins.pin import Pin

if TYPE_CHECKING:
    from matal_core.recording import Recording


def file_rows(name: str | None, recording: Recording) -> np.ndarray:
    """The rows that came from the named file, or from the only one."""
    files = recording.origin["recording"]
    names = list(files.unique())
    if name is None and len(names) > 1:
        raise MatalError(f"A pin must name its recording, one of: {', '.join(names)}.")
    if name is not None and name not in names:
        raise MatalError(f"A pin names the recording {name!r}. Name one of: {', '.join(names)}.")
    return np.flatnonzero(files == (name or names[0]))


def pin_rows(pin: Pin, recording: Recording) -> np.ndarray:
    """The rows of the recording that a pin covers, in time order.

    Raises:
        MatalError: If it covers none.
    """
    rows = file_rows(pin.recording, recording)
    frames = recording.origin["frame"].to_numpy()[rows]
    last = pin.frame if pin.last_frame is None else pin.last_frame
    covered = rows[(frames >= pin.frame) & (frames <= last)]
    if not len(covered):
        span = f"frame {pin.frame}" if last == pin.frame else f"frames {pin.frame} to {last}"
        why = " and lacks that one" if frames.min() <= pin.frame <= frames.max() else ""
        raise MatalError(
            f"A pin names {span}, but the recording has frames {frames.min()} to {frames.max()}{why}. "
            "Pin a frame that it has."
        )
    return covered
