"""Passive WiFi sensing: channel state between fixed devices, disturbed by someone who carries none."""

from __future__ import annotations

import numpy as np

from matal_core.simulation.blocks import in_blocks
from matal_core.simulation.site import Site
from matal_core.simulation.walk import Walk

LIGHT_SPEED, CARRIER, BANDWIDTH = 3e8, 5.25e9, 65e6  # 208 tones of an 80 MHz channel span 65 MHz
DEVICE_OF_ANTENNA = np.array([0, 1, 1, 1, 2, 2, 2, 3, 3])  # one transmitter, then three receivers
THROUGH_WALL, OFF_WALL, OFF_BODY = 0.7, 0.35, 0.6  # shares of amplitude


def csi(site: Site, walk: Walk, tones: int, rng: np.random.Generator) -> np.ndarray:
    """(n, 8, tones) complex channel state from one transmitter to eight antennas on three receivers.

    A signal goes straight or off one outer wall, to the receiver or by way of the walker's body. As on
    real cards, every packet has its own gain, phase and timing error at each receiver.
    """
    wavenumbers = 2 * np.pi * (CARRIER + np.linspace(-0.5, 0.5, tones) * BANDWIDTH) / LIGHT_SPEED
    devices = site.spread_points(4, rng)
    antennas = devices[DEVICE_OF_ANTENNA] + rng.normal(0, 0.04, (len(DEVICE_OF_ANTENNA), 2))
    images = _mirror_images(antennas, site)
    receiver = DEVICE_OF_ANTENNA[1:] - 1

    def channel_to(points: np.ndarray, walls: np.ndarray) -> np.ndarray:
        """(points, antennas, tones) the sum over the paths between each point and each antenna."""
        lengths = np.hypot(np.linalg.norm(points[:, None, None] - images, axis=-1), 1.0)
        gains = THROUGH_WALL ** walls[:, DEVICE_OF_ANTENNA, None] * [1, *[OFF_WALL] * 4] / lengths
        phases = lengths.astype(np.float32)[..., None] * wavenumbers.astype(np.float32)
        weights = gains.astype(np.float32)[:, :, None]
        return (weights @ np.cos(phases) - 1j * (weights @ np.sin(phases)))[:, :, 0]

    still = channel_to(antennas[:1], site.walls_between(antennas[:1], devices))[:, 1:]
    body = walk.xy + rng.normal(0, 0.002, walk.xy.shape)
    walls = site.walls_between(body, devices)

    def packets(rows: slice) -> np.ndarray:
        legs = channel_to(body[rows], walls[rows])
        state = still + OFF_BODY * legs[:, :1] * legs[:, 1:]
        state += 2e-4 * rng.standard_normal((*state.shape, 2), np.float32).view(np.complex64)[..., 0]
        gain, phase, timing = rng.normal([1, 0, 0], [0.002, 10, 1], (len(state), 3, 3)).T[..., None]
        error = gain * np.exp(1j * (phase + timing * np.linspace(-1, 1, tones)))
        return (1000 * state * error.swapaxes(0, 1)[:, receiver]).astype(np.complex64)

    return in_blocks(packets, len(body))


def _mirror_images(antennas: np.ndarray, site: Site) -> np.ndarray:
    """(antennas, 5, 2) each antenna, then its mirror image in each side of the building."""
    images = np.repeat(antennas[:, None], 5, axis=1)
    for side, bound in enumerate(site.outline.bounds):
        images[:, side + 1, side % 2] = 2 * bound - antennas[:, side % 2]
    return images
