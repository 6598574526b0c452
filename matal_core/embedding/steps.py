"""A recording as a bounded number of steps of about equal length, with its rests squeezed out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.ndimage import binary_closing

from matal_core.embedding.pace import measure_pace
from matal_core.embedding.prototypes import nearest_centre
from matal_core.inference.readings import Readings
from matal_core.sequences import (
    bounds,
    interpolate,
    pairs,
    repeats_exactly,
    spread_rows,
    starts,
    typical_interval,
)

FEWEST_WANTED = 1000
FEWEST_STEPS = 30
LONGEST_GAP = 8  # steps with no reading, which are bridged
MEMBERS = 16  # the frames that stand for a step
STRETCH = 50  # steps kept together when a long recording is sampled


@dataclass(frozen=True)
class Steps:
    """Runs of rows of the features.

    Attributes:
        values: (n, d) the mean features of each.
        first, last: (n,) its first and last row.
        seq: (n,) numbers the runs of consecutive steps.
        seconds: How long a step takes on the move.
        stride: The steps that a noticeable move takes.
    """

    values: np.ndarray
    first: np.ndarray
    last: np.ndarray
    seq: np.ndarray
    seconds: float
    stride: float

    def __len__(self) -> int:
        return len(self.seq)

    @property
    def middle(self) -> np.ndarray:
        return (self.first + self.last) // 2

    def rows(self, most: int) -> np.ndarray:
        """(n, at most `most`) rows spread evenly over each step: as many as a typical one has."""
        lengths = self.last + 1 - self.first
        count = min(int(np.median(lengths)), most)
        return self.first[:, None] + (lengths[:, None] * (np.arange(count) + 0.5) / count).astype(int)

    def holding(self, rows: np.ndarray) -> np.ndarray:
        """The step that holds each row, or -1."""
        step = np.searchsorted(self.first, rows, side="right") - 1
        return np.where(rows <= self.last[step], step, -1)

    def merged(self, group: np.ndarray, size: int) -> Steps:
        """One step for each run of equal numbers in `group`, which is `size` steps long on the move."""
        cuts = np.flatnonzero(starts(group) | starts(self.seq))
        counts = np.diff(cuts, append=len(self))
        values = np.add.reduceat(self.values, cuts) / counts[:, None].astype(np.float32)
        first, last = self.first[cuts], self.last[cuts + counts - 1]
        return Steps(values, first, last, self.seq[cuts], self.seconds * size, self.stride / size)

    def sampled(self, most: int, including: Sequence[int] = (), within: Steps | None = None) -> Steps:
        """About `most` steps in evenly spread stretches `within` a sample, and those round some rows."""
        allowed = np.arange(len(self)) if within is None else np.flatnonzero(within.holding(self.middle) >= 0)
        stretch = np.arange(len(allowed)) // STRETCH
        spread = allowed[np.isin(stretch, spread_rows(stretch[-1] + 1, 1 + most // STRETCH))]
        wanted = np.unique(self.holding(np.array(including, int)))
        wanted = wanted[spread_rows(len(wanted), most // 16), None] + np.arange(-4, 5)
        return self.keeping(np.union1d(spread, wanted.clip(0, len(self) - 1)))

    def keeping(self, kept: np.ndarray) -> Steps:
        seq = np.cumsum(starts(self.seq[kept]) | starts(kept - np.arange(len(kept))))
        return replace(self, values=self.values[kept], first=self.first[kept], last=self.last[kept], seq=seq)

    def coarser(self, most: int) -> Steps:
        """Longer steps, to come nearer to `most` of them, but none as long as a stride."""
        size = int(np.clip(round(len(self) / most), 1, max(1, 0.8 * self.stride)))
        return self.merged((np.arange(len(self)) - bounds(self.seq)[0]) // size, size)

    def most_like(self, other: Steps, chosen: np.ndarray) -> np.ndarray:
        """For the `chosen` of other steps, the step here that holds it, or else the most similar one."""
        step = self.holding(other.middle[chosen])
        strays = torch.from_numpy(other.values[chosen[step < 0]])
        step[step < 0] = nearest_centre(strays, torch.from_numpy(self.values)).numpy()
        return step

    def carry(self, positions: torch.Tensor, other: Steps) -> torch.Tensor:
        """(..., steps, 2) positions for other steps of the same recording; NaN where these have none."""
        step = torch.tensor(self.holding(other.middle), device=positions.device)
        return positions[..., step, :].masked_fill(step[:, None] < 0, torch.nan)

    def spread(self, positions: torch.Tensor, other: Steps) -> torch.Tensor:
        """As `carry`, but a step that these lack lies at the one most like it."""
        step = self.most_like(other, np.arange(len(other)))
        return positions[..., torch.tensor(step, device=positions.device), :]

    def of(self, readings: Readings) -> Readings:
        """One stream with a row for each step."""
        edges = np.c_[self.first, self.last + 1].ravel()
        counts = np.add.reduceat(np.append(readings.measured, False), edges, dtype=np.float32)[::2]
        totals = np.add.reduceat(
            np.pad(readings.features * readings.measured[:, None], ((0, 1), (0, 0))), edges
        )[::2]
        return replace(
            readings[self.middle],
            features=totals / counts.clip(1)[:, None],
            measured=counts > 0,
            seq=self.seq,
            members=readings.members[self.rows(MEMBERS), -1],
        )


def take_steps(streams: Sequence[Readings]) -> Steps:
    """Steps whose values join the features of streams on the same rows. Those that hold no reading go."""
    seq, rows = streams[0].seq, np.arange(len(streams[0]))
    values = np.hstack([_bridged(readings) for readings in streams]) if streams[1:] else _bridged(streams[0])
    pace = measure_pace(values, seq)
    size = max(1, round(min(pace.stride / 3, pace.rate.sum() / FEWEST_WANTED)))
    if repeats_exactly(values[np.flatnonzero(pace.rate == 1)[:4000]]):
        # Without noise nothing needs averaging, and a rest is a reading that stays the same.
        changed = np.r_[np.diff(values[:, :8].round(3), axis=0).any(1), True]
        size, pace = 1, replace(pace, rate=np.where(changed, 1, pace.rate))
    clock = np.cumsum(pace.rate) - pace.rate
    group = ((clock - clock[bounds(seq)[0]]) / size + 1e-6).astype(int)
    steps = Steps(values, rows, rows, seq, typical_interval(streams[0].t, seq), pace.stride).merged(
        group, size
    )
    measured = np.logical_or.reduceat(np.any([readings.measured for readings in streams], 0), steps.first)
    bridged = binary_closing(measured, np.ones(LONGEST_GAP)) | measured
    kept = steps.keeping(np.flatnonzero(bridged))
    return kept if len(pairs(kept.seq, 2)[0]) >= FEWEST_STEPS else steps


def _bridged(readings: Readings) -> np.ndarray:
    if readings.measured.all():
        return readings.features
    known = np.flatnonzero(readings.measured)
    return np.nan_to_num(interpolate(readings.features[known], known, readings.seq), copy=False)
