"""Laying what some scans saw, as one rigid patch, on the plan and on what other scans saw."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import cKDTree

from matal_core.points import as_xy
from matal_core.tracking.canvas import Canvas

HEADINGS = 120
TURNS = np.exp(2j * np.pi * np.arange(HEADINGS) / HEADINGS).astype(np.complex64)
PART = 16  # solid pixels, about as many as one piece of wall or furniture has
SLACK = 1.5  # pixels by which a drawn wall may miss the real one
OFF_FLOOR = 0.3  # the cost of an open pixel there; a pixel of surface on a wall earns 1


def solid_and_open(counts: np.ndarray) -> np.ndarray:
    """(2, ...) from 0 to 1: how surely a pixel holds a surface, and how surely it is well clear of any.

    A surface counts once, however long the sensor stood before it.
    """
    hits, passes = counts
    solid = (2 * hits / (hits + passes + 6)).clip(max=1)
    solid *= solid > 0.25
    room = ndimage.distance_transform_edt(solid == 0)
    return np.array([solid, passes / (passes + 3) * ((room - 1) / SLACK).clip(0, 1)], np.float32)


def plan_rewards(depth: np.ndarray) -> np.ndarray:
    """(2, ...) what a solid and an open pixel earn, `depth` pixels inside the floor.

    A surface away from the walls is furniture, which earns and costs nothing.
    """
    beyond = (-depth / SLACK - 1).clip(0, 1)
    on_wall = np.exp(-np.square(depth / SLACK) / 2)
    return np.array(
        [on_wall - beyond, -np.where(np.abs(depth) < 0.6, 1, OFF_FLOOR * (depth < 0))], np.float32
    )


def map_rewards(counts: np.ndarray) -> np.ndarray:
    """As `plan_rewards`, for agreeing with what other scans saw."""
    solid, clear = solid_and_open(counts)
    return np.array([ndimage.gaussian_filter(solid, 0.8) * 1.5 - 2 * clear, -2 * solid])


@dataclass(frozen=True, eq=False)
class Patch:
    """Solid and open pixels, as points round the middle of a path. A pose maps z to `turn * z + shift`.

    Attributes:
        points, weights: Of the solid pixels, and of the open ones. The solid weights sum to 1.
        extent: The number of solid pixels.
    """

    canvas: Canvas
    points: list[np.ndarray]
    weights: list[np.ndarray]
    extent: float

    @classmethod
    def seen(cls, canvas: Canvas, origins: np.ndarray, ends: np.ndarray) -> Patch:
        reach = min(np.quantile(np.abs(ends), 0.999) / canvas.pitch, max(canvas.shape))
        own = Canvas(0, canvas.pitch, (2 * int(reach) + 5,) * 2)
        middle = own.points.mean()
        layers = solid_and_open(own.counts(origins + middle, ends + middle))
        layers[:, [0, -1]] = layers[:, :, [0, -1]] = 0
        extent = float(layers[0].sum()) + 1e-6
        points = [(own.points - middle)[layer > 0.1].astype(np.complex64) for layer in layers]
        return cls(canvas, points, [layer[layer > 0.1] / extent for layer in layers], extent)

    def mirrored(self) -> Patch:
        return Patch(self.canvas, [part.conj() for part in self.points], self.weights, self.extent)

    def parts(self) -> list[np.ndarray]:
        """(points, parts) the part of the patch that each pixel is in. The parts hold equal surface."""
        solid, strips = self.points[0], max(2, round((self.extent / PART) ** 0.5))
        strip = solid.real.argsort().argsort() * strips // len(solid)
        part = np.lexsort([solid.imag, strip]).argsort() * strips**2 // len(solid)
        tree = cKDTree(as_xy(solid))
        return [np.eye(strips**2)[part[tree.query(as_xy(z))[1]]] for z in self.points]

    def scores(self, rewards: np.ndarray) -> np.ndarray:
        """(HEADINGS, *shape) the patch's reward at every turn and shift."""
        shape, total = self.canvas.shape, 0
        size = shape[0] * shape[1]
        for points, weights, reward in zip(self.points, self.weights, rewards, strict=True):
            pixel = self.canvas.pixel(TURNS[:, None] * points, "wrap") + size * np.arange(HEADINGS)[:, None]
            images = np.bincount(pixel.ravel(), np.tile(weights, HEADINGS), HEADINGS * size)
            total += fft.rfft2(images.astype(np.float32).reshape(-1, *shape)).conj() * fft.rfft2(reward)
        return fft.irfft2(total, shape)

    def earnings(self, rewards: np.ndarray, turn: np.ndarray, shift: np.ndarray) -> list[np.ndarray]:
        """(poses, points) what each solid pixel earns, and each open one."""
        earned = []
        for points, weights, reward in zip(self.points, self.weights, rewards, strict=True):
            at = (turn[:, None] * points + shift[:, None]) / self.canvas.pitch
            earned.append(
                weights * ndimage.map_coordinates(reward, [at.real, at.imag], order=1, mode="nearest")
            )
        return earned

    def settled(self, rewards: np.ndarray, turn: complex, shift: complex) -> tuple[complex, complex]:
        """The best pose nearby, finer than the pixels and the headings."""
        angle, x, y = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1)
        for step in (0.5, 0.25, 0.125):
            turns = turn * np.exp(2j * np.pi * step * angle / HEADINGS)
            shifts = shift + step * self.canvas.pitch * (x + 1j * y)
            best = np.hstack(self.earnings(rewards, turns, shifts)).sum(1).argmax()
            turn, shift = turns[best], shifts[best]
        return turn, shift


def peaks(scores: np.ndarray, canvas: Canvas, apart: float, most: int) -> tuple[np.ndarray, ...]:
    """The turns, shifts and scores of the best poses, no two within both `apart` metres and 20°."""
    scores, found, points = scores.copy(), [], canvas.points
    for _ in range(most):
        heading, x, y = np.unravel_index(scores.argmax(), scores.shape)
        found.append((TURNS[heading], points[x, y], scores[heading, x, y]))
        near = np.abs(points - points[x, y]) < apart
        for other in np.flatnonzero(np.abs(np.angle(TURNS / TURNS[heading])) < np.radians(20)):
            scores[other, near] = -np.inf
    return tuple(map(np.array, zip(*found, strict=True)))
