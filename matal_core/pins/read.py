"""Pins from a table."""

from pathlib import Path

import pandas as pd

from matal_core.pins.pin import Pin
from matal_core.recording import Recording


def read_pins(path: str | Path, recording: Recording) -> list[Pin]:
    rows = pd.read_csv(path).to_dict("records")
    return [Pin(**{str(key): value for key, value in row.items() if pd.notna(value)}) for row in rows]
