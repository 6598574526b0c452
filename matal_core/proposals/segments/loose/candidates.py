"""Where each piece fits on the floor: one candidate pose for every cell that its middle may lie in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from matal_core.points import as_xy
from matal_core.proposals.segments.loose.pieces import Pieces
from matal_core.space.passages import FLOOR_WEIGHT, Passages

TURN_STEP = 0.1  # radians; the ends of a piece then move by under two pixels
STRIDES = np.array([-1.3, 0, 1.3])  # in standard deviations
SHARPNESS = 1.2  # pooling the poses in a cell blurs them


@dataclass(frozen=True, eq=False)
class Candidates:
    """All are (pieces, cells). An offset in a piece lies at `middle + gain * offset`.

    Attributes:
        log_weight: How well the floor allows it, over all of the poses that it stands for.
        middle, gain: Their means, complex. The gain turns by the compass's bias and scales by the stride.
        floor_fit: The mean log density along it.
        shared_gain: The gain that they were sought round.
    """

    log_weight: torch.Tensor
    middle: np.ndarray
    gain: np.ndarray
    floor_fit: np.ndarray
    shared_gain: complex

    def positions(self, piece: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """(n, cells) for (n,) offsets in those pieces."""
        return self.middle[piece] + self.gain[piece] * offset[:, None].astype(np.complex64)

    @classmethod
    def of(cls, pieces: Pieces, passages: Passages, gain: complex) -> Candidates:
        """`gain` takes the odometry's axes and stride to the plan's, as far as all pieces share them."""
        grid, variants = (
            passages.grid,
            [_variants(gain, each, pieces.scale_noise) for each in pieces.compass_noise],
        )
        shapes = [gains[:, None] * shape for (gains, _), shape in zip(variants, pieces.shapes, strict=True)]
        points, area = passages.points, passages.floor[passages.floor > 0] * len(grid) / passages.floor.sum()
        pool = sparse.csr_array(
            (area, (grid.cell_at(as_xy(points)), np.arange(len(points)))), (len(grid), len(area))
        )
        table = np.empty((4, len(pieces), len(grid)), np.complex64)
        for piece, ((gains, prior), fit) in enumerate(zip(variants, fits(shapes, passages), strict=True)):
            moments = np.array([prior, prior * gains.real, prior * gains.imag], np.float32)
            weight = FLOOR_WEIGHT * pieces.length[piece] / passages.pitch
            chance = np.exp(np.float32(weight) * (fit - fit.max()).clip(-60 / max(weight, 1)))
            mass, real, imaginary = moments @ chance
            sums = pool @ np.c_[mass, mass * points, real + 1j * imaginary, moments[0] @ (chance * fit)]
            # A cell too small to hold a pixel is all but ruled out.
            sums += (
                1e-40 * np.c_[np.ones(len(grid)), grid.points @ [1, 1j], np.full((len(grid), 2), [gain, 0])]
            )
            table[:, piece] = np.log(sums[:, 0].real) + weight * fit.max(), *(sums[:, 1:] / sums[:, :1]).T
        log_weight, middle, own_gain, floor_fit = table
        return cls(SHARPNESS * torch.tensor(log_weight.real), middle, own_gain, floor_fit.real, gain)


def _variants(gain: complex, compass_noise: float, scale_noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The gains that are tried for a piece, and their prior chances."""
    steps = round(1.8 * compass_noise / TURN_STEP)
    turns = TURN_STEP * np.arange(-steps, steps + 1)[:, None]
    prior = np.exp(-np.square(STRIDES) / 2 - np.square(turns / compass_noise) / 2).ravel()
    return gain * np.exp(STRIDES * scale_noise + 1j * turns).ravel(), prior / prior.sum()


def fits(shapes: list[np.ndarray], passages: Passages) -> Iterator[np.ndarray]:
    """For each (variants, points) offsets, (variants, pixels of floor) their mean log density."""
    margin = int(max(np.abs(shape).max() for shape in shapes) / passages.pitch) + 2
    # In a flattened image, a shift is a slice. One margin serves both sides of each column.
    padding = (margin + 1, margin + 1), (0, margin)
    image = np.pad(passages.log_density, padding, constant_values=passages.log_density.min())
    height, image, on_floor = image.shape[1], image.ravel(), np.flatnonzero(np.pad(passages.floor, padding))
    first, end = on_floor[0], on_floor[-1] + 1
    for shape in shapes:
        shifts = np.rint(shape / passages.pitch)
        fit = np.empty((len(shape), len(on_floor)), np.float32)
        for row, along in zip(fit, (shifts.real * height + shifts.imag).astype(int).tolist(), strict=True):
            total = np.zeros(end - first, np.float32)
            for shift in along:
                total += image[first + shift : end + shift]
            total.take(on_floor - first, out=row)
        yield fit / np.float32(shape.shape[1])
