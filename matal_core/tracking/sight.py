"""What a lidar would see from each cell, and so how likely a scan is there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.interpolate import make_interp_spline

from matal_core.plan.grid import Grid
from matal_core.plan.raster import Raster
from matal_core.sensors.lidar import RAYS
from matal_core.tracking.canvas import Canvas

BINS = 24  # of the square root of the range
HEADINGS = 48
BLOCK = 8  # scans at a time, which fit a CPU's cache
FARTHEST = 1.2  # of the floor's size; all longer ranges share the last bin
VIEWPOINTS = 16  # in each cell
PLAN_WORTH = 2.0  # the beams through a pixel that count for as much as the plan does
STRAY = 0.1  # the chance of a range that nothing explains, as through glass or off a passer-by
WEIGHT = 0.12  # neighbouring beams hit the same thing, so a scan is worth far fewer than RAYS of them


@dataclass(frozen=True, eq=False)
class Sight:
    """What the fitted scans saw under one placement, furniture included.

    Attributes:
        counts: (2, ...) the beams that stopped in and that crossed each pixel of `canvas_of` the floor.
        clockwise: The order of a scan's beams on the plan.
    """

    counts: np.ndarray
    clockwise: bool = False


def canvas_of(raster: Raster) -> Canvas:
    return Canvas.over(raster, 1, 100_000)


def free_path(raster: Raster) -> float:
    """About the median range on this floor, in metres."""
    return 2.5 * float(np.median(raster.clearance))


class Views:
    """The chance of each range along each ray from each cell. With no sight, by the plan alone."""

    def __init__(self, grid: Grid, sight: Sight | None = None, device: torch.device | str = "cpu") -> None:
        self._root_width = np.sqrt(FARTHEST * grid.size) / BINS
        chance = _range_chances(grid, sight, (np.arange(BINS) * self._root_width) ** 2)
        ratio = np.log((1 - STRAY) * chance / (chance.mean((0, 1)) + 1e-4) + STRAY)
        spectra = torch.fft.rfft(torch.tensor(WEIGHT * ratio, dtype=torch.float32, device=device), dim=1)
        spectra = spectra.conj() if sight and sight.clockwise else spectra
        self._table = spectra.permute(1, 2, 0)[: HEADINGS // 2].resolve_conj().contiguous()

    def log_likelihood(self, rays: np.ndarray) -> torch.Tensor:
        """(scans, cells) at each cell's best heading, for (scans, RAYS) metres; 0 or NaN if not measured."""
        parts = []
        for block in np.split(np.nan_to_num(rays), range(BLOCK, len(rays), BLOCK)):
            bins = (np.sqrt(block)[..., None] / self._root_width - 0.5).clip(0, BINS - 1)
            shares = (1 - np.abs(bins - np.arange(BINS))).clip(0) * (block > 0)[..., None]
            spectra = torch.fft.rfft(
                torch.tensor(shares, dtype=torch.float32, device=self._table.device), dim=1
            )
            # The sum over the rays at every heading is a circular correlation.
            products = spectra.conj().transpose(0, 1)[: len(self._table)] @ self._table
            parts.append(torch.fft.irfft(products, HEADINGS, dim=0).amax(0))
        return torch.cat(parts) * (HEADINGS / RAYS)


def _range_chances(grid: Grid, sight: Sight | None, edges: np.ndarray) -> np.ndarray:
    """(cells, RAYS, BINS) where rays from all over each cell stop, for bins that begin at `edges`."""
    raster, canvas = grid.raster, canvas_of(grid.raster)
    hits, passes = sight.counts if sight else (0, 0)
    # Where no beam has been, a ray may meet furniture, and hardly passes through a wall.
    drawn = np.where(
        canvas.depth(raster) < canvas.pitch / 2, 0.8, min(canvas.pitch / free_path(raster), 0.5) / 2
    )
    opacity = (hits + PLAN_WORTH * drawn) / (hits + passes + PLAN_WORTH)
    reach = int(edges[-1] / canvas.pitch) + 2
    clear = np.pad(1 - opacity, reach, constant_values=0.2).astype(np.float32)
    padded = Canvas(canvas.corner - reach * canvas.pitch * (1 + 1j), canvas.pitch, clear.shape)

    rng, sizes = np.random.default_rng(0), np.bincount(grid.owner, minlength=len(grid))
    picks = (sizes.cumsum() - sizes)[:, None] + (np.arange(VIEWPOINTS) + 0.5) / VIEWPOINTS * sizes[:, None]
    points = raster.points[np.lexsort([rng.random(len(grid.owner)), grid.owner])[picks.astype(int)]]
    start = padded.pixel(points @ [1, 1j] - padded.corner)[..., None]
    middle, directions = padded.points[reach, reach], np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
    alive, survival = np.ones((len(grid), VIEWPOINTS, RAYS), np.float32), [np.ones((len(grid), RAYS))]
    for step in range(1, reach + 1):
        alive *= clear.take(
            start + (padded.pixel(middle + step * canvas.pitch * directions) - padded.pixel(middle))
        )
        survival.append(alive.mean(1))
    at_edges = make_interp_spline((np.arange(reach + 1) + 0.5) * canvas.pitch, survival, k=1)(edges).clip(
        0, 1
    )
    at_edges[0] = 1
    return -np.diff(at_edges, axis=0, append=0).transpose(1, 2, 0).clip(max=0)
