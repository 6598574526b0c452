"""Which of a file's named arrays are the readings, the times and the truth."""

from collections.abc import Mapping

from matal_core.recording.draft import Draft
from matal_core.recording.frames import Frames
from matal_core.recording.intake import Intake
from matal_core.recording.options import ReadOptions


def draft_from_arrays(arrays: Mapping[str, Frames], options: ReadOptions, format: str) -> Draft:
    t, seq, truth, channels = (
        arrays[k][:] if k in arrays else None for k in ("t", "seq", "truth", "channels")
    )
    names = None if channels is None else tuple(channels)
    return Draft(arrays["x"], t, Intake(format), seq, seq is not None, names, truth)
