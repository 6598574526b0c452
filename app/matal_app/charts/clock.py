"""One time axis for a recording of several sequences, each with its own clock."""

import numpy as np
import pandas as pd


def frame_seconds(frames: pd.DataFrame) -> np.ndarray:
    """How long each frame lasts, for `t` and `seq` in time order. A sequence's last lasts a typical time."""
    steps = np.diff(frames["t"].to_numpy(np.float64), append=np.nan)
    within = np.append(np.diff(frames["seq"].to_numpy()) == 0, False)
    rising = steps[within & (steps > 0)]
    return np.where(within, steps, np.median(rising) if len(rising) else 1.0)


def elapsed(frames: pd.DataFrame) -> np.ndarray:
    """Seconds since the first frame, with the pauses between sequences taken out."""
    return np.append(0.0, np.cumsum(frame_seconds(frames)[:-1]))
