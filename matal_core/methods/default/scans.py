"""What a lidar adds: its scans can be compared with the plan's walls outright."""

from __future__ import annotations

import numpy as np
import shapely
import torch

from matal_core.methods.default.floor import Floor
from matal_core.plan.grid import Grid
from matal_core.sensors.front_end import spread_rows

RAYS = 72
BINS = 24
FIELDS_OF_VIEW = (1, 3 / 4, 2 / 3, 1 / 2)  # of a turn
UNITS = (1, 0.01, 0.001)  # metres, centimetres, millimetres
THROUGH = 0.003  # the chance of a range that nothing explains, as through glass
WEIGHT = 0.12  # neighbouring beams hit the same thing, so a scan is worth far fewer than RAYS of them


def scan_likelihood(scans: np.ndarray, floor: Floor) -> np.ndarray:
    """(scans, cells) the log-likelihood of each scan from each cell, at its best headings.

    A beam may fall short, on furniture that the plan lacks, but hardly passes through a wall. The unit,
    the field of view and the sense of rotation are those that fit best.
    """
    walls = _ranges_to_walls(floor)
    scans = np.where(scans > 0, scans, np.nan)
    unit = min(UNITS, key=lambda unit: abs(np.log(unit * np.nanmedian(scans) / np.median(walls))))
    root_width = np.sqrt(1.1 * np.quantile(walls, 0.995)) / BINS
    table = _beam_table(walls, root_width, floor)

    def likelihood(ranges: np.ndarray, view: float, sense: int) -> torch.Tensor:
        covered = round(view * RAYS)
        beams = np.full((len(ranges), RAYS), np.nan)
        beams[:, :covered] = ranges[:, ::sense][:, np.arange(covered) * ranges.shape[1] // covered]
        bins = np.sqrt(unit * beams)[..., None] / root_width - 0.5
        spectra = torch.fft.rfft(
            floor.tensor(np.nan_to_num(1 - np.abs(bins.clip(0, BINS - 1) - np.arange(BINS))).clip(0)), dim=1
        )
        parts = []
        for block in spectra.split(32):
            # The sum over the beams at every heading is a circular correlation.
            by_heading = torch.fft.irfft(torch.einsum("nfb,fbc->ncf", block.conj(), table), RAYS)
            parts.append(WEIGHT * by_heading.amax(2))
        return torch.cat(parts)

    sample = scans[spread_rows(len(scans), 32)]
    # Counter-clockwise is the convention, so it wins a near tie, as on a mirror-symmetric plan.
    merit = {
        (view, sense): float(likelihood(sample, view, sense).amax(1).mean()) * (1 + 0.02 * sense)
        for view in FIELDS_OF_VIEW
        for sense in (1, -1)
    }
    return likelihood(scans, *max(merit, key=merit.__getitem__)).cpu().numpy()


def pooled(likelihood: np.ndarray, fine: Grid, coarse: Grid) -> np.ndarray:
    """(scans, coarse cells) the best log-likelihood within each cell of another grid."""
    best = np.tile(likelihood.min(1), (len(coarse), 1))
    np.maximum.at(best, coarse.cell_at(fine.points), likelihood.T)
    return best.T


def _ranges_to_walls(floor: Floor) -> np.ndarray:
    """(cells, rays) the distance to the first wall, counter-clockwise from the x axis."""
    grid = floor.grid
    rings = shapely.get_parts(grid.raster.floor.boundary.simplify(grid.raster.pitch / 4))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    joined = np.diff(ring) == 0
    start, along = (
        floor.tensor(corners[:-1][joined] - grid.origin),
        floor.tensor(np.diff(corners, axis=0)[joined]),
    )
    angles = np.arange(RAYS) * 2 * np.pi / RAYS + 1e-3
    normal = floor.tensor(np.c_[np.sin(angles), -np.cos(angles)])
    crossing = -normal @ along.T
    ranges = []
    for points in floor.tensor(grid.offsets).split(max(1, 2**21 // crossing.numel())):
        offset = start - points[:, None]
        distance = (offset[..., 0] * along[:, 1] - offset[..., 1] * along[:, 0])[:, None] / crossing
        share = normal @ offset.mT / crossing
        hit = (distance > 0) & (share >= 0) & (share <= 1)
        ranges.append(distance.where(hit, 3 * grid.size).amin(2))
    return torch.cat(ranges).cpu().numpy()


def _beam_table(walls: np.ndarray, root_width: float, floor: Floor) -> torch.Tensor:
    """(frequencies, bins, cells) the spectrum over the rays of each range's log-likelihood ratio."""
    edges = (np.arange(BINS + 1) * root_width) ** 2
    middle, width = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    walls = walls[..., None]
    blur = np.hypot(0.45 * floor.grid.pitch + 0.02 * walls, width / 2)
    on_wall = np.exp(-np.square((middle - walls) / blur).clip(max=50) / 2) / (2.5 * blur)
    free_path = np.median(walls)  # before a beam meets furniture
    on_furniture = (
        np.exp(-middle / free_path) / free_path / (1 + np.exp(((middle - walls) / blur).clip(max=30)))
    )
    density = on_wall * np.exp(-walls / free_path) + on_furniture + THROUGH / edges[-1]
    ratio = np.log(density / density.mean((0, 1)))
    return torch.fft.rfft(floor.tensor(ratio), dim=1).permute(1, 2, 0).contiguous()
