"""What many local channels add: each is strongest at one spot, as an access point or a place cell is.

Features keep only their leading components, and any smooth map fits those. Which channels are heard
together, even faintly, says which corridors lie near each other.
"""

from __future__ import annotations

import numpy as np
import torch

from matal_core.embedding.prototypes import kmeans
from matal_core.embedding.steps import Steps
from matal_core.methods.default.floor import Floor
from matal_core.methods.default.radio import PathLoss
from matal_core.methods.problem import Problem
from matal_core.sensors.channels import Spikes
from matal_core.sensors.front_end import FrontEnd, as_readings
from matal_core.sensors.radio import Radio

MOST_SOURCES = 256
FRAMES = 32  # at most, in a step
# Shares of the floor's size: how far a source reaches, and how near it stops growing.
REACHES, HEIGHT = (0.05, 0.09, 0.16), 0.04
DRAWS = 8.0  # the independent draws of a source that one step is worth
STRAY = 0.02  # the share of them that may come from anywhere


def shares_of(problem: Problem, front: FrontEnd, steps: Steps) -> np.ndarray | None:
    """(steps, sources) each one's share of what a step holds. None but for spikes and many radio channels."""
    sensor = front.sensor
    if not isinstance(sensor, Radio | Spikes) or PathLoss.channels_of(front) is not None:
        return None
    strengths = np.zeros((len(steps), *front.shape), np.float32)
    for rows in problem.features.rows[steps.rows(FRAMES).T]:
        readings = as_readings(problem.recording.x[rows])
        strengths += np.nan_to_num(sensor.levels(readings) if isinstance(sensor, Radio) else readings).clip(0)
    strengths = strengths[:, strengths.any(0)]
    if strengths.shape[1] > MOST_SOURCES:
        # One access point often sends under several names.
        profiles = torch.from_numpy((strengths / np.linalg.norm(strengths, axis=0)).T)
        source = kmeans(profiles, MOST_SOURCES, np.random.default_rng(0))[1].numpy()
        members = np.eye(source.max() + 1, dtype=np.float32)[source]
        strengths = strengths @ members / np.sqrt(members.sum(0))
    return strengths / (strengths.sum(1, keepdims=True) + 1e-9) if strengths.size else None


class Sources:
    """A step's shares as draws from the sources, each of which fades from its own unknown cell."""

    def __init__(self, floor: Floor, shares: np.ndarray, weight: torch.Tensor) -> None:
        """`shares` are (time, lanes, sources), and `weight` is what each step counts for in the fit."""
        grid, self._shares = floor.grid, floor.tensor(shares)
        self._weighted = self._shares * weight[..., None]
        self._totals = self._weighted.sum((0, 1)) + 1e-9
        # Radio falls off exponentially, partly through the walls and partly round them. A field is a bell.
        mixed, straight = np.hypot(
            np.array([(grid.straight + grid.walking) / 2, grid.straight]) / grid.size, HEIGHT
        )
        reaches = np.array(REACHES)[:, None]
        self._distances = floor.tensor(np.array([mixed, straight**2]))
        self._rates = floor.tensor(np.array([1 / reaches, 1 / (2.5 * reaches) ** 2]))[..., None]
        self._fades = (self._rates * self._distances[:, None]).clamp(max=30).neg().exp().flatten(0, 2)

    def log_likelihood(self, beliefs: torch.Tensor) -> torch.Tensor:
        """For (time, placements, lanes, cells) beliefs, under each placement's likeliest sources."""
        heard = torch.einsum("tblc,tld->bcd", beliefs, self._weighted)
        away = self._distances @ (heard / self._totals)[:, None]
        cost, gain = (away[:, :, None] * self._rates).flatten(1, 3), torch.ones_like(heard[:, None, :, 0])
        for _ in range(2):
            exposure = (heard.sum(2) * gain[:, 0]) @ self._fades.T + 1e-12
            best = (cost + exposure.log()[..., None]).min(1).indices
            expected = self._fades[best] * (self._totals / exposure.gather(1, best))[..., None]
            gain = 1 / expected.sum(1, keepdim=True)
        ratio = expected * gain * (self._totals.sum() / self._totals)[:, None]
        return DRAWS * torch.einsum("tld,bdc->tblc", self._shares, ((1 - STRAY) * ratio + STRAY).log())
