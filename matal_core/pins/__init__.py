"""Frames of known position or zone."""

from matal_core.pins.pin import Pin

__all__ = ["Pin"]
