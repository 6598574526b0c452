"""What every reader yields, and how it becomes a Recording."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.recording import limits, timeline
from matal_core.recording.frames import Frames, choose, convert, settle
from matal_core.recording.intake import Intake, drops
from matal_core.recording.options import ReadOptions
from matal_core.recording.recording import Recording
from matal_core.recording.sensor_guess import guess_sensor

ASSUMED_RATE = 2.0


@dataclass
class Draft:
    """Frames in input order.

    Attributes:
        x, channels, truth, intake: As in `Recording`.
        t: Seconds, NaN where a frame's time is unknown; None for a file with no times.
        walks: The file's own label for each frame's walk.
        unbroken: Whether those walks are known to be sequences, which no pause splits.
        sensor: The kind, where the format tells it.
        origin: Columns that join labels back to the source; `frame` too, where it skips.
    """

    x: Frames
    t: np.ndarray | None
    intake: Intake
    walks: np.ndarray | None = None
    unbroken: bool = False
    channels: tuple[str, ...] | None = None
    truth: np.ndarray | None = None
    sensor: str | None = None
    origin: dict[str, np.ndarray | pd.Series] = field(default_factory=dict)


def finish(draft: Draft, name: str, options: ReadOptions) -> Recording:
    """Put a draft's frames in time order, and split them into sequences."""
    intake, count = draft.intake, len(draft.x)
    if not count:
        why = f" ({intake.dropped[0].place}: {intake.dropped[0].reason})" if intake.dropped else ""
        raise MatalError(f"it holds no frames{why}. Check that the logger wrote any, and record again.")
    limits.check_shape(draft.x.shape)
    columns = {key: pd.Series(values).array for key, values in draft.origin.items()}
    origin = pd.DataFrame({"recording": name, "frame": np.arange(count), **columns})
    t = draft.t if draft.t is not None else _even_times(origin["frame"].to_numpy(), options, intake)
    if t.shape != (count,):
        raise MatalError(f"it has {count} frames but {t.size} times. Give each frame one time.")
    timed = np.flatnonzero(np.isfinite(t))
    if not len(timed):
        raise MatalError("no frame has a time. Ignore the time column, and give the option rate.")
    intake.dropped += drops(origin["frame"].to_numpy()[~np.isfinite(t)], "frame", "no time")

    gap = options.gap or (
        math.inf if draft.unbroken else timeline.default_gap(timeline.typical_step(t[timed]))
    )
    walks = timeline.walks_of(t[timed], None if draft.walks is None else draft.walks[timed], gap)
    if draft.walks is None and walks[-1]:
        intake.notes.append(f"The clock starts over {walks[-1]} time(s); each starts a new sequence.")
    order, seq = timeline.arrange(t[timed], walks, gap)
    rows = timed[order]
    if (np.diff(rows) < 0).any():
        intake.notes.append("Frames were out of time order, and were sorted. Labels keep the file's order.")

    x = settle(draft.x) if np.array_equal(rows, np.arange(count)) else choose(draft.x, rows)
    if options.missing:
        x = convert(x, lambda frames: _without(frames, options.missing))
    intake.sensor_guessed = draft.sensor is None
    intake.dropped = sorted((replace(entry, file=name) for entry in intake.dropped), key=lambda d: d.first)
    return Recording(
        x=x,
        t=t[rows],
        seq=seq,
        channels=draft.channels,
        truth=None if draft.truth is None else draft.truth[rows],
        sensor=draft.sensor or guess_sensor(x, draft.channels),
        origin=origin.iloc[rows].reset_index(drop=True),
        intake=intake,
    )


def _even_times(frames: np.ndarray, options: ReadOptions, intake: Intake) -> np.ndarray:
    if options.rate is None:
        intake.notes.append(
            f"The file has no times, so {ASSUMED_RATE:g} frames a second are assumed. "
            "Give the true figure with the option rate."
        )
    return frames / (options.rate or ASSUMED_RATE)


def _without(frames: np.ndarray, marks: list[float]) -> np.ndarray:
    frames = frames.astype(np.result_type(frames.dtype, np.float32), copy=False)
    return np.where(np.isin(frames, np.array(marks, frames.dtype)), np.nan, frames)
