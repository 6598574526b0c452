"""Another receiver hears everything a few decibels louder or softer. That gain is estimated from the past
alone, so that files and live readings get the same.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matal_core.inference.readings import BLOCK_VALUES
from matal_core.recording import Stream
from matal_core.recording.frames import LazyFrames
from matal_core.sensors.front_end import FrontEnd, cleaned
from matal_core.sequences import starts

MEMORY = 1 - 1 / 500  # what each frame leaves of the evidence before it
MOST_ROWS = 1024  # at a time, since each is compared with hundreds of typical frames
PRIOR_FRAMES = 3  # of no gain
LEAST, MOST = 2.5, 15  # dB. The fitted receiver itself wanders by less than the first.


def running_gain(evidence: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (time, ...) gains for (time, ..., 2) `Sensor.gain_evidence`, and the (..., 2) sums to go on from.

    Gains are whole decibels, so that a stale copy of a frame stays a copy.
    """
    from scipy.signal import lfilter  # slow to import, and no fit needs it

    totals = lfilter([1], [1, -MEMORY], evidence, axis=0, zi=MEMORY * sums[None])[0]
    gain = totals[..., 0] / (totals[..., 1] + PRIOR_FRAMES)
    return np.where(abs(gain) < LEAST, 0, gain.round().clip(-MOST, MOST)).astype(np.float32), totals[-1]


def without_gain(stream: Stream, front: FrontEnd) -> Stream:
    """The stream as the fitted receiver would have heard it. Each sequence may come from another."""
    if not front.sensor.has_gain:
        return stream
    used = cleaned(stream, front.columns_in(stream))
    step = max(1, min(MOST_ROWS, BLOCK_VALUES // front.shape[0]))
    evidence = np.concatenate(
        [front.sensor.gain_evidence(used[at : at + step]) for at in range(0, len(used), step)]
    )
    walks = np.split(evidence, np.flatnonzero(starts(stream.seq))[1:])
    gain, frames = np.concatenate([running_gain(walk, np.zeros(2))[0] for walk in walks]), cleaned(stream)
    if not gain.any():
        return stream
    return replace(
        stream, x=LazyFrames(frames.shape, np.float32, lambda rows: frames[rows] - gain[rows, None])
    )
