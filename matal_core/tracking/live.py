"""Labelling a frame at a time, as it arrives."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from matal_core.errors import MatalError
from matal_core.sensors.front_end import FrontEnd, as_readings
from matal_core.tracking.tracker import Tracker


@dataclass(frozen=True)
class Label:
    """One frame's label, as in a row of the labels."""

    t: float
    x: float
    y: float
    radius: float
    zone: str | None
    zone_confidence: float


class LiveTracker:
    """Gives the labels of the mode `live`. Make a new one for each walk."""

    def __init__(self, front: FrontEnd, tracker: Tracker) -> None:
        self._front, self._tracker = front, tracker
        self._window: deque[np.ndarray] = deque(maxlen=front.sensor.window)
        self._belief: torch.Tensor | None = None
        self._estimate = np.empty(5)
        self._described = self._latest = -math.inf

    def step(self, reading: ArrayLike | Mapping[str, float], t: float) -> Label:
        """The label of one frame, taken at `t` seconds.

        A reading is shaped as the fitted frames were, or maps channels' names to values; a channel that
        it leaves out was not measured.
        """
        front, t = self._front, float(t)
        if not math.isfinite(t):
            raise MatalError(f"The time is {t}. Give each frame a time in seconds.")
        if t < self._latest:
            raise MatalError(
                f"The time {t} is before {self._latest}. Start a new live tracker for a new walk."
            )
        frame = self._frame(reading)
        describe = front.matched(frame.shape, None)
        self._window.extend([frame] * (1 if self._window else front.sensor.window))
        self._latest, hop = t, front.sensor.hop
        if self._belief is None or not hop or t // hop != self._described // hop:
            values, measured = describe(np.array([self._window]))
            likelihood = self._tracker.likelihood(values, measured)
            self._belief = self._tracker.filtered(likelihood, np.array([t - self._described]), self._belief)
            self._estimate, self._described = self._tracker.estimate(self._belief, values, measured)[0], t
        x, y, radius, zone, confidence = self._estimate.tolist()
        return Label(
            t, x, y, radius, self._tracker.plan.zones[int(zone)].name if zone >= 0 else None, confidence
        )

    def _frame(self, reading: ArrayLike | Mapping[str, float]) -> np.ndarray:
        channels = self._front.channels
        if isinstance(reading, pd.Series) and reading.index.isin(channels or ()).any():
            reading = reading.to_dict()
        if isinstance(reading, Mapping):
            if not channels:
                raise MatalError("The model's channels have no names. Give each reading as an array.")
            reading = [reading.get(name, math.nan) for name in channels]
        try:
            return as_readings(np.asarray(reading))
        except (TypeError, ValueError) as problem:
            raise MatalError(
                f"A reading must hold numbers, or NaN where not measured: {problem}."
            ) from problem
