"""What every reader yields, and how it becomes a Recording."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.recording import limits, timeline
from matal_core.recording.frames import Frames, blocks, choose, convert, sample, settle
from matal_core.recording.intake import Intake, drops
from matal_core.recording.options import ReadOptions
from matal_core.recording.recording import Recording
from matal_core.recording.sensor_guess import NOT_HEARD, guess_sensor, is_signal_strength

ASSUMED_RATE = 2.0
LATEST_SECOND = 1e15  # only a damaged time is larger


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
        hints: Names other than the channels' that may tell the sensor kind.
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
    hints: tuple[str, ...] = ()


def no_frames(intake: Intake, wanted: str = "frames") -> MatalError:
    why = f" ({intake.dropped[0].place}: {intake.dropped[0].reason})" if intake.dropped else ""
    return MatalError(
        f"it holds no {wanted}{why}. Check that it is the right file and that the logger wrote any."
    )


def finish(draft: Draft, name: str, sensor: str | None, options: ReadOptions) -> Recording:
    """Put a draft's frames in time order, split them into sequences, and mark what was not measured."""
    intake, count = draft.intake, len(draft.x)
    if not count:
        raise no_frames(intake)
    limits.check_shape(draft.x.shape)
    columns = {key: pd.Series(values).array for key, values in draft.origin.items()}
    origin = pd.DataFrame({"recording": name, "frame": np.arange(count), **columns})
    t = _times(draft, origin["frame"].to_numpy(), options)
    rows, seq = _in_order(draft, t, options)
    x = settle(draft.x) if np.array_equal(rows, np.arange(count)) else choose(draft.x, rows)
    if options.missing:
        x = convert(x, lambda frames: _without(frames, options.missing))
    if all(np.isnan(block).all() for block in blocks(x)):
        raise MatalError("every reading is missing. Check the columns' roles, and that the sensor was on.")
    intake.sensor_guessed = not (sensor or draft.sensor)
    sensor = sensor or draft.sensor or guess_sensor(x, (*draft.hints, *(draft.channels or ())))
    intake.dropped = sorted((replace(entry, file=name) for entry in intake.dropped), key=lambda d: d.first)
    return Recording(
        x=_without_placeholders(x, sensor, intake),
        t=t[rows],
        seq=seq,
        channels=draft.channels,
        truth=None if draft.truth is None else draft.truth[rows],
        sensor=sensor,
        origin=origin.iloc[rows].reset_index(drop=True),
        intake=intake,
    )


def _times(draft: Draft, frames: np.ndarray, options: ReadOptions) -> np.ndarray:
    t = draft.t
    if t is not None and t.shape != frames.shape:
        raise MatalError(f"it has {len(frames)} frames but {t.size} times. Give each frame one time.")
    t = None if t is None else np.where(np.abs(t) < LATEST_SECOND, t, np.nan)
    if t is not None and np.isfinite(t).any() and (len(t) == 1 or np.nanmin(t) < np.nanmax(t)):
        draft.intake.dropped += drops(frames[~np.isfinite(t)], "frame", "no time")
        return t
    if options.rate is None:
        draft.intake.notes.append(
            f"{'The file has no times' if t is None else 'The clock never moves'}, so {ASSUMED_RATE:g} "
            "frames a second are assumed. Give the true figure with the option rate."
        )
    return frames / (options.rate or ASSUMED_RATE)


def _in_order(draft: Draft, t: np.ndarray, options: ReadOptions) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a time, in time order within each walk, and the sequence of each."""
    timed = np.flatnonzero(np.isfinite(t))
    gap = options.gap or (math.inf if draft.unbroken else timeline.default_gap(t[timed]))
    walks = timeline.walks_of(t[timed], None if draft.walks is None else draft.walks[timed], gap)
    if draft.walks is None and walks[-1]:
        draft.intake.notes.append(f"The clock starts over {walks[-1]} time(s); each starts a new sequence.")
    order, seq = timeline.arrange(t[timed], walks, gap)
    if (np.diff(order) < 0).any():
        draft.intake.notes.append(
            "Frames were out of time order, and were sorted. Labels keep the file's order."
        )
    return timed[order], seq


def _without_placeholders(x: Frames, sensor: str, intake: Intake) -> Frames:
    """Loggers write impossible values for a signal that was not heard, or a beam that did not return."""
    if sensor not in ("rssi", "lidar") or len(x.shape) != 2:
        return x
    values = sample(x)
    values = values[np.isfinite(values)].astype(np.float32)
    heard = values[~np.isin(values, NOT_HEARD)]
    if sensor == "rssi" and not (heard.size and is_signal_strength(heard)):
        return x  # not in dBm, so any value may be real
    marks = NOT_HEARD if sensor == "rssi" else (0,)
    found = sorted({float(mark) for block in blocks(x) for mark in np.unique(block[np.isin(block, marks)])})
    if not found:
        return x
    intake.notes.append(f"Readings of {', '.join(f'{mark:g}' for mark in found)} count as missing.")
    return convert(x, lambda frames: _without(frames, found))


def _without(frames: np.ndarray, marks: list[float]) -> np.ndarray:
    frames = frames.astype(np.result_type(frames.dtype, np.float32), copy=False)
    return np.where(np.isin(frames, np.array(marks, frames.dtype)), np.nan, frames)
