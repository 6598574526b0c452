"""From a recording to a few dozen features a frame, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from matal_core.errors import MatalError
from matal_core.progress import OnProgress, Progress, ignore
from matal_core.recording import Recording
from matal_core.sensors.channels import Spikes, Vector
from matal_core.sensors.csi import Csi
from matal_core.sensors.images import Image, Panorama
from matal_core.sensors.lidar import Lidar
from matal_core.sensors.radio import Ranges, Rssi
from matal_core.sensors.sensor import Sensor
from matal_core.sequences import bounds, starts

KINDS: dict[str, type[Sensor]] = {
    "rssi": Rssi,
    "ranges": Ranges,
    "csi": Csi,
    "panorama": Panorama,
    "image": Image,
    "lidar": Lidar,
    "spikes": Spikes,
    "vector": Vector,
}
BLOCK_VALUES = 2**21
SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Features:
    """The described frames of a recording.

    Attributes:
        values: (n, d) float32, centred, with a mean variance of 1 on the fitted recording.
        rows: (n,) the rows of the recording that they describe; all rows but for fast sensors.
        measured: (n,) False where the frame held no reading; its values are then 0.
    """

    values: np.ndarray
    rows: np.ndarray
    t: np.ndarray
    seq: np.ndarray
    measured: np.ndarray


def as_readings(frames: np.ndarray) -> np.ndarray:
    """Frames as float32, with complex values as amplitudes and NaN for all that is not finite."""
    with np.errstate(over="ignore"):
        readings = (np.abs(frames) if np.iscomplexobj(frames) else frames).astype(np.float32)
    readings[np.isinf(readings)] = np.nan
    return readings


def described_rows(t: np.ndarray, seq: np.ndarray, hop: float) -> np.ndarray:
    """The first frame of each hop. Hops follow the clock, so cutting a file does not move them."""
    if not hop:
        return np.arange(len(t))
    return np.flatnonzero(starts(t // hop) | starts(seq))


def windows_of(recording: Recording, rows: np.ndarray, window: int) -> Iterator[np.ndarray]:
    """Blocks of (rows, window, ...) readings. A window repeats the first frame of its sequence."""
    first = bounds(recording.seq)[0][rows]
    block = max(1, BLOCK_VALUES // (window * math.prod(recording.x.shape[1:])))
    for at in range(0, len(rows), block):
        wanted = np.maximum(
            rows[at : at + block, None] + np.arange(1 - window, 1), first[at : at + block, None]
        )
        distinct, places = np.unique(wanted, return_inverse=True)
        yield as_readings(recording.x[distinct])[places.reshape(wanted.shape)]


def spread_rows(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def typical_interval(t: np.ndarray, seq: np.ndarray) -> float:
    gaps = np.diff(t)[(np.diff(seq) == 0) & (np.diff(t) > 0)]
    return float(np.median(gaps)) if len(gaps) else 1.0


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """A sensor's description of frames, reduced to its principal components.

    Attributes:
        shape, channels: The frames that it was fitted to.
        centre, basis: Features are `(description - centre) @ basis`.
        loadings: (components, descriptions) the description's covariance is `loadings.T @ loadings`.
    """

    sensor: Sensor
    shape: Sequence[int]
    channels: Sequence[str] | None
    centre: np.ndarray
    basis: np.ndarray
    loadings: np.ndarray

    @classmethod
    def fit(
        cls, recording: Recording, kind: type[Sensor], progress: OnProgress = ignore
    ) -> tuple[FrontEnd, Features]:
        """A front end for the recording, and the recording's features."""
        shape = tuple(recording.x.shape[1:])
        if len(shape) not in kind.axes:
            raise MatalError(
                f"The sensor kind {kind.__name__.lower()} needs each frame to be {kind.expects}, "
                f"but these frames have the shape {shape}. Choose another sensor kind."
            )
        count = min(SAMPLE_ROWS, max(2, 4 * BLOCK_VALUES // math.prod(shape)))
        pairs = np.concatenate(list(windows_of(recording, spread_rows(len(recording), count), 2)))
        if np.isnan(pairs).all():
            raise MatalError("The recording holds no readings: its values are missing. Check the file.")
        sensor = kind.tuned(pairs, typical_interval(recording.t, recording.seq))
        rows = described_rows(recording.t, recording.seq, sensor.hop)
        sampled = rows[spread_rows(len(rows), SAMPLE_ROWS)]
        blocks = []
        for windows in windows_of(recording, sampled, sensor.window):
            blocks.append(sensor.describe(windows).astype(np.float32))
            progress(Progress("Reading the frames", sum(map(len, blocks)) / len(rows)))
        sample = np.concatenate(blocks)
        front = cls(sensor, shape, recording.channels, *principal_components(sample, kind.components))
        if len(sampled) < len(rows):
            return front, front.extract(recording, progress)
        values, measured = front.project(sample)
        return front, Features(values, rows, recording.t[rows], recording.seq[rows], measured)

    def extract(self, recording: Recording, progress: OnProgress = ignore) -> Features:
        """The features of a recording from the same sensor."""
        matched = self.matched(tuple(recording.x.shape[1:]), recording.channels)
        rows = described_rows(recording.t, recording.seq, self.sensor.hop)
        values = np.empty((len(rows), self.basis.shape[1]), np.float32)
        measured, at = np.empty(len(rows), bool), 0
        for windows in windows_of(recording, rows, self.sensor.window):
            block = slice(at, at := at + len(windows))
            values[block], measured[block] = matched(windows)
            progress(Progress("Reading the frames", at / len(rows)))
        return Features(values, rows, recording.t[rows], recording.seq[rows], measured)

    def project(self, descriptions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features, and whether each row held any reading."""
        centred = np.nan_to_num(descriptions - self.centre).astype(np.float32)
        return centred @ self.basis, ~np.isnan(descriptions).all(1)

    def matched(self, shape: tuple[int, ...], channels: tuple[str, ...] | None) -> MatchedFrontEnd:
        """This front end for frames whose channels may come in another order, be new or have vanished."""
        if channels and self.channels and len(self.shape) == 1 and channels != tuple(self.channels):
            place = {name: column for column, name in enumerate(channels)}
            columns = np.array([place.get(name, -1) for name in self.channels])
            if (columns < 0).all():
                raise MatalError(
                    f"The recording has none of the model's channels: it has {', '.join(channels[:3])}, "
                    f"and the model knows {', '.join(self.channels[:3])}. Check the file and its header."
                )
            return MatchedFrontEnd(self, columns)
        if shape != tuple(self.shape):
            raise MatalError(
                f"The model was fitted to frames of shape {tuple(self.shape)}, but these are {shape}. "
                "Use the same sensor and settings, or name the channels in both recordings."
            )
        return MatchedFrontEnd(self, None)


@dataclass(frozen=True, eq=False)
class MatchedFrontEnd:
    """Describes windows in which the fitted channels stand at `columns`, or at -1 if they have vanished."""

    front: FrontEnd
    columns: np.ndarray | None

    def __call__(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        front, columns = self.front, self.columns
        if columns is None:
            return front.project(front.sensor.describe(windows))
        descriptions = front.sensor.describe(np.where(columns < 0, np.float32("nan"), windows[..., columns]))
        if front.sensor.by_channel:
            descriptions[:, columns < 0] = np.nan
        return self._without_vanished.project(descriptions)

    @cached_property
    def _without_vanished(self) -> FrontEnd:
        """A vanished channel is not a weak one: it takes the value that the other channels imply."""
        front = self.front
        if self.columns is None or not front.sensor.by_channel:
            return front
        kept, gone = front.loadings[:, self.columns >= 0], front.loadings[:, self.columns < 0]
        gram = kept @ kept.T
        ridge = (1e-3 * np.trace(gram) + 1e-12) * np.eye(len(gram))
        basis = front.basis.copy()
        basis[self.columns >= 0] += kept.T @ np.linalg.solve(gram + ridge, gone @ basis[self.columns < 0])
        return replace(front, basis=basis)


def principal_components(sample: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, basis and loadings of a front end."""
    values = torch.from_numpy(sample)
    centre = values.nanmean(0).nan_to_num()
    centred = (values - centre).nan_to_num() / math.sqrt(len(values))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _, spread, axes = torch.svd_lowrank(centred, q=min(most + 16, *centred.shape), niter=3)
    spread, axes = spread[:most], axes[:, :most]
    scale = spread.square().mean().sqrt().clamp(min=1e-12)
    return centre.numpy(), (axes / scale).numpy(), (axes * spread).T.contiguous().numpy()
