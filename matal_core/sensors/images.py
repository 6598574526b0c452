"""Cameras."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from matal_core.sensors.sensor import Sensor


def thumbnails(frames: np.ndarray, height: int, width: int) -> np.ndarray:
    """(n, h, w[, colours]) to (n, colours, at most height, at most width), at one exposure."""
    pixels = torch.from_numpy(np.nan_to_num(frames)).reshape(*frames.shape[:3], -1).permute(0, 3, 1, 2)
    size = min(height, pixels.shape[2]), min(width, pixels.shape[3])
    small = torch.nn.functional.adaptive_avg_pool2d(pixels, size).numpy()
    return small / (np.abs(small).mean((1, 2, 3), keepdims=True) + 1e-9)


@dataclass(frozen=True)
class Image(Sensor):
    """Ordinary pictures, as thumbnails."""

    axes: ClassVar[tuple[int, ...]] = (2, 3)
    expects: ClassVar[str] = "a picture (height, width) or (height, width, colours)"

    def describe(self, windows: np.ndarray) -> np.ndarray:
        return thumbnails(windows[:, -1], 12, 16).reshape(len(windows), -1)


@dataclass(frozen=True)
class Panorama(Image):
    """Full-turn pictures. A turn shifts every row alike, which changes none of these Fourier terms."""

    def describe(self, windows: np.ndarray) -> np.ndarray:
        harmonics = np.fft.rfft(thumbnails(windows[:, -1], 8, 64), norm="forward")[..., :9]
        waves = harmonics[..., 1:5]
        common = waves.mean((1, 2), keepdims=True)
        relative = waves * common.conj() / (np.abs(common) + 0.02)
        parts = harmonics[..., 0].real, np.abs(harmonics[..., 1:]), relative.real, relative.imag
        return np.hstack([part.reshape(len(windows), -1) for part in parts])
