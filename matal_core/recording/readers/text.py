"""Delimited text."""

from pathlib import Path

import numpy as np
import pandas as pd

from matal_core.progress import OnProgress
from matal_core.recording.draft import Draft
from matal_core.recording.intake import Intake
from matal_core.recording.options import ReadOptions


def read(path: Path, options: ReadOptions, progress: OnProgress) -> Draft:
    table = pd.read_csv(path)
    time = next(name for name in table if name in ("t", "ts", "time", "timestamp"))
    t = table.pop(time).to_numpy(float)
    truth = table[["x", "y"]].to_numpy(float) if {"x", "y"} <= set(table) else None
    names = tuple(n for n in table if n not in ("x", "y", "heading") and not n.startswith("Unnamed"))
    x = table[list(names)].to_numpy(np.float32)
    return Draft(x, t / 1e9 if t[0] > 1e17 else t, Intake("text"), channels=names, truth=truth)
