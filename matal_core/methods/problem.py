"""What a method is given."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from matal_core.plan import Plan
from matal_core.plan.raster import Raster
from matal_core.recording import Recording
from matal_core.sensors.front_end import Features
from matal_core.settings import Settings


@dataclass(frozen=True, eq=False)
class Anchor:
    """A pin, checked against the recording and the plan.

    Attributes:
        rows: The rows of the features that it covers.
        region: (n, 2) the one position of a point pin, or the raster's points in a pin's zone.
    """

    rows: np.ndarray
    region: np.ndarray


@dataclass(frozen=True, eq=False)
class Problem:
    """A recording, without its true positions, to be laid on a plan."""

    recording: Recording
    features: Features
    plan: Plan
    raster: Raster
    anchors: tuple[Anchor, ...]
    settings: Settings
    device: torch.device
