"""Points in a plane as complex numbers, which turn and mirror in one operation. `xy @ [1, 1j]` makes them."""

import numpy as np


def as_xy(points: np.ndarray) -> np.ndarray:
    """(..., 2) coordinates."""
    return np.stack([points.real, points.imag], -1)
