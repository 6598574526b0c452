"""Recordings, and one reader for each format."""

from matal_core.recording.frames import Frames
from matal_core.recording.join import join_recordings
from matal_core.recording.options import ROLES, NeedsOption, ReadOptions
from matal_core.recording.read import read_recording
from matal_core.recording.recording import Recording
from matal_core.recording.sensor_guess import guess_sensor
from matal_core.recording.summary import summarize

__all__ = [
    "ROLES",
    "Frames",
    "NeedsOption",
    "ReadOptions",
    "Recording",
    "guess_sensor",
    "join_recordings",
    "read_recording",
    "summarize",
]
