"""Dead reckoning with a 360-degree camera: a chart of the walk that needs no plan.

The shift between two panoramas gives the turn between them, and the parallax that remains gives the
direction of the move, whichever way the camera faces. Revisits keep both from drifting far.
Points and directions here are complex numbers.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import splu

from matal_core.embedding.steps import Steps
from matal_core.recording import Recording
from matal_core.sensors.front_end import Features, windows_of
from matal_core.sensors.images import thumbnails
from matal_core.sequences import pairs

FRAMES = 3  # at most, in a step: a whole step often moves the walls too far to follow
HARMONICS = 23
BROAD = 4  # the harmonics that are longer than any parallax between two frames
SHIFTS = 256
REVISITS, REVISIT_WEIGHT = 8, 0.1
# Beyond these, in radians and in moves, a link is taken to be false.
TURN_WIDTH, MOVE_WIDTH = 0.2, 1.5
HELD_OUT = 16  # consecutive moves
LEAST_AGREEMENT = 0.35  # a mean cosine; unrelated directions give 0


def chart_of(recording: Recording, features: Features, steps: Steps) -> np.ndarray | None:
    """(steps, 2) positions, at any scale, turn and handedness; None if the pictures show no moves."""
    rows = steps.rows(FRAMES)
    blocks = windows_of(recording, features.rows[rows.ravel()], 1)
    pictures = np.concatenate([thumbnails(block[:, 0], 8, 64) for block in blocks])
    if pictures.shape[-1] < 4 * BROAD:
        return None
    chart = dead_reckoning(pictures, features.values[rows.ravel()], np.repeat(steps.seq, rows.shape[1]))
    return None if chart is None else np.c_[chart.real, chart.imag].reshape(*rows.shape, 2).mean(1)


def dead_reckoning(pictures: np.ndarray, values: np.ndarray, seq: np.ndarray) -> np.ndarray | None:
    """The position of each of (n, colours, height, width) panoramas. `values` do not change with a turn."""
    harmonics, (early, late) = _harmonics(pictures), pairs(seq, 1)
    first = np.r_[early, np.repeat(range(len(seq)), REVISITS)]
    second = np.r_[late, _most_alike(torch.from_numpy(values)).ravel()]
    turn, likeness = _turns(harmonics, first, second)
    heading, weight = _headings(_differences(first, second, turn, len(seq)), likeness.clip(0) ** 4)

    walked = np.arange(len(early))
    moves = np.zeros(len(first), complex)
    moves[walked] = heading[early] * _parallax(harmonics[early], harmonics[late], turn[walked])
    weight *= REVISIT_WEIGHT * (np.abs(first - second) > 2)
    weight[walked] = 1
    differences, trust = _differences(first, second, np.ones(len(first)), len(seq)), weight
    for _ in range(3):
        chart = _joined(differences, trust, moves)
        trust = weight / (1 + np.square(np.abs(differences @ chart - moves) / MOVE_WIDTH))

    # Any moves make a chart. Only true ones are foretold by the other passes through the same places.
    held = walked[walked // HELD_OUT % 3 == 0]
    weight[held] = 0
    foretold = (differences @ _joined(differences, weight, moves))[held]
    agreement = (np.exp(-1j * np.angle(foretold)) * moves[held]).real.sum()
    return chart if agreement > LEAST_AGREEMENT * np.abs(moves[held]).sum() else None


def _harmonics(pictures: np.ndarray) -> np.ndarray:
    """(n, rows, harmonics) of unit length. The fine ones are raised, since they fix a turn best."""
    harmonics = np.fft.rfft(pictures.reshape(len(pictures), -1, pictures.shape[-1]))[..., 1 : 1 + HARMONICS]
    harmonics /= (np.square(np.abs(harmonics)).mean((0, 1)) + 1e-12) ** 0.2
    return harmonics / (np.linalg.norm(harmonics, axis=(1, 2), keepdims=True) + 1e-12)


def _most_alike(values: torch.Tensor) -> np.ndarray:
    nearest = [torch.cdist(block, values).topk(1 + REVISITS, largest=False)[1] for block in values.split(512)]
    return torch.cat(nearest)[:, 1:].numpy()


def _turns(harmonics: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The turn from each `first` picture to its `second`, and their correlation once it is undone."""
    found = []
    for a, b in np.array_split(np.array([first, second]), 1 + len(first) // 512, axis=1):
        cross = np.pad((harmonics[a] * harmonics[b].conj()).sum(1), ((0, 0), (1, 0)))
        by_shift = np.fft.irfft(cross, SHIFTS) * SHIFTS / 2
        found.append([by_shift.argmax(1), by_shift.max(1)])
    shift, likeness = np.hstack(found)
    return np.exp(2j * np.pi * shift / SHIFTS), likeness


def _headings(differences: sparse.csr_array, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The headings that best keep all turns, by inverse iteration, and how far each link is then trusted."""
    trust = weight
    for _ in range(3):
        solve, heading = _solver(differences, trust), np.ones(differences.shape[1], complex)
        degree = abs(differences).T @ trust + 1e-9
        for _ in range(12):
            heading = solve(degree * heading)
            heading /= np.abs(heading).max()
        heading = np.exp(1j * np.angle(heading))
        trust = weight / (1 + np.square(np.abs(differences @ heading) / TURN_WIDTH))
    return heading, trust


def _parallax(before: np.ndarray, after: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The direction of each move as the camera saw it. It is of unit length, or less for a rest.

    A move shifts what lies at an angle to it by the sine of that angle.
    """
    order, angles = np.arange(1, 1 + BROAD), np.linspace(0, 2 * np.pi, 4 * BROAD, endpoint=False)
    before, after = before[..., :BROAD], after[..., :BROAD] * turn[:, None, None] ** order
    waves = np.exp(1j * order[:, None] * angles)
    slope, change = ((before + after) * 0.5j * order @ waves).real, ((before - after) @ waves).real
    flows = np.c_[np.ones(len(angles)), np.sin(angles), -np.cos(angles)]
    curvature = flows.T * np.square(slope).sum(1)[:, None] @ flows + 1e-9 * np.eye(3)
    move = np.linalg.solve(curvature, ((slope * change).sum(1) @ flows)[..., None])[..., 0] @ [0, 1, 1j]
    return move / np.maximum(np.abs(move), np.median(np.abs(move)) / 3 + 1e-12)


def _differences(first: np.ndarray, second: np.ndarray, factor: np.ndarray, count: int) -> sparse.csr_array:
    """(links, count) the matrix that gives `z[second] - factor * z[first]`."""
    places = np.tile(np.arange(len(first)), 2), np.r_[second, first]
    return sparse.csr_array((np.r_[np.ones(len(first)), -factor], places), shape=(len(first), count))


def _joined(differences: sparse.csr_array, weight: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The points whose differences come nearest to the moves."""
    pull = differences.T @ (weight * moves)
    return _solver(differences, weight)(np.c_[pull.real, pull.imag]) @ [1, 1j]


def _solver(differences: sparse.csr_array, weight: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    normal = differences.conj().T * weight @ differences + 1e-7 * sparse.eye_array(differences.shape[1])
    # The matrix is Hermitian and positive, so it needs no pivoting, which would fill it in.
    return splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
