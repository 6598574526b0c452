"""Several recordings as one of several sequences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.recording import limits
from matal_core.recording.frames import Frames, concatenate, convert
from matal_core.recording.intake import Intake
from matal_core.recording.recording import Recording
from matal_core.recording.sensor_guess import guess_sensor


def join_recordings(recordings: Sequence[Recording]) -> Recording:
    """Join recordings end to end. Channels are matched by name; one that a recording lacks is missing there.

    Raises:
        MatalError: If the frames cannot be of one sensor.
    """
    if not recordings:
        raise MatalError("No recording was given.")
    if len(recordings) == 1:
        return recordings[0]
    channels = _all_channels(recordings)
    x = concatenate([_with_channels(recording, channels) for recording in recordings])
    starts = np.concatenate([np.diff(part.seq, prepend=part.seq[0] - 1) != 0 for part in recordings])
    truths = [np.full((len(part), 2), np.nan) if part.truth is None else part.truth for part in recordings]
    return Recording(
        x=x,
        t=np.concatenate([part.t for part in recordings]),
        seq=np.cumsum(starts) - 1,
        channels=channels,
        truth=None if all(part.truth is None for part in recordings) else np.concatenate(truths),
        sensor=_common_sensor(recordings) or guess_sensor(x, channels),
        origin=_joined_origins(recordings),
        intake=Intake.merged([part.intake for part in recordings]),
    )


def _name(recording: Recording) -> str:
    return str(recording.origin["recording"].iloc[0])


def _all_channels(recordings: Sequence[Recording]) -> tuple[str, ...] | None:
    """The channels of all recordings; None if some have no names, so that columns match by position."""
    first = recordings[0]
    if any(part.channels is None for part in recordings):
        for part in recordings:
            if part.x.shape[1:] != first.x.shape[1:] or _scale(part) != _scale(first):
                raise MatalError(
                    f"Frames of {_name(part)} are {part.x.dtype} of shape {part.x.shape[1:]}, but those of "
                    f"{_name(first)} are {first.x.dtype} of shape {first.x.shape[1:]}. "
                    "Join recordings of one sensor only."
                )
        if len({part.channels for part in recordings} - {None}) > 1:
            raise MatalError(
                "Some recordings name different channels and others name none. Name them in all."
            )
        return None
    names = [set(part.channels or ()) for part in recordings]
    for number, own in enumerate(names):
        if all(own.isdisjoint(other) for place, other in enumerate(names) if place != number):
            raise MatalError(
                f"{_name(recordings[number])} shares no channel name with the other recordings. "
                "Join recordings of one sensor only, with the same names for the same channels."
            )
    channels = tuple(dict.fromkeys(name for part in recordings for name in part.channels or ()))
    limits.check_limit("channels", len(channels), limits.MAX_CHANNELS)
    return channels


def _scale(recording: Recording) -> tuple[bool, bool]:
    """Complex and real readings do not mix, nor do pictures of 0 to 255 and of 0 to 1."""
    return recording.x.dtype.kind == "c", len(recording.x.shape) > 2 and recording.x.dtype == np.uint8


def _with_channels(recording: Recording, channels: tuple[str, ...] | None) -> Frames:
    if channels is None or channels == recording.channels:
        return recording.x
    places = pd.Index(channels).get_indexer(pd.Index(recording.channels or ()))

    def widen(frames: np.ndarray) -> np.ndarray:
        wide = np.full((len(frames), len(channels)), np.nan, np.result_type(frames.dtype, np.float32))
        wide[:, places] = frames
        return wide

    return convert(recording.x, widen)


def _common_sensor(recordings: Sequence[Recording]) -> str | None:
    given = {part.sensor for part in recordings if not part.intake.sensor_guessed}
    if len(given) > 1:
        raise MatalError(
            f"The recordings are of different sensors: {', '.join(sorted(given))}. Use one kind."
        )
    kinds = given or {part.sensor for part in recordings}
    return kinds.pop() if len(kinds) == 1 else None


def _joined_origins(recordings: Sequence[Recording]) -> pd.DataFrame:
    """Files of one name are told apart by a number, so that a name and a frame mean one row."""
    seen: dict[str, np.ndarray] = {}
    origins = []
    for recording in recordings:
        names = {}
        for name, frames in recording.origin.groupby("recording", sort=False)["frame"]:
            free, copy = str(name), 1
            while free in seen and np.isin(frames, seen[free]).any():
                copy += 1
                free = f"{name} ({copy})"
            names[name] = free
            seen[free] = np.concatenate([seen.get(free, []), frames])
        origins.append(recording.origin.assign(recording=recording.origin["recording"].map(names)))
    return pd.concat(origins, ignore_index=True)
