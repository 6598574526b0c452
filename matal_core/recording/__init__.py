"""Recordings, and one reader for each format."""

from matal_core.recording.recording import Frames, Recording

__all__ = ["Frames", "Recording"]
