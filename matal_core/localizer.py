"""The library's front door."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from matal_core import fitting
from matal_core.anchors import anchors_of
from matal_core.devices import choose_device
from matal_core.errors import MatalError
from matal_core.labelling import label
from matal_core.model import Model
from matal_core.onnx_export import write_onnx
from matal_core.pins import Pin
from matal_core.plan import Plan
from matal_core.progress import OnProgress, ignore, within
from matal_core.recording import Recording
from matal_core.report import Diagnostics, Report
from matal_core.settings import DEVICES, MODES, Settings, check_choice
from matal_core.tracking.live import LiveTracker
from matal_core.tracking.tracker import Tracker


class Localizer:
    """Learns where a recording was made on a plan, with no ground truth, and locates new recordings.

    The arguments are those of `Settings`, and the device to fit on: `auto`, `cpu` or `cuda`.
    Labelling always runs on the CPU. Bad input raises `MatalError`.

    Attributes:
        labels_: After `fit`, the labels of the fitted recording.
        diagnostics_: After `fit`, arrays for pictures of it.
    """

    labels_: pd.DataFrame
    diagnostics_: Diagnostics

    def __init__(
        self,
        method: str = "default",
        preset: str | None = None,
        sensor: str | None = None,
        effort: str = "normal",
        seed: int = 0,
        speed: float | None = None,
        device: str = "auto",
    ) -> None:
        check_choice("device", device, DEVICES)
        self.settings, self.device = Settings(method, preset, sensor, effort, seed, speed), device
        self._fitted: Model | None = None
        self._built: Tracker | None = None

    def fit(
        self,
        recording: Recording,
        plan: Plan,
        pins: Sequence[Pin] = (),
        *,
        progress: OnProgress = ignore,
        cache: str | Path | None = None,
    ) -> Localizer:
        """Lay the recording on the plan. Its true positions, if it has any, are not looked at.

        Args:
            cache: A folder for finished stages, which later fits of the same recording reuse.
        """
        result = fitting.fit(
            recording, plan, pins, self.settings, choose_device(self.device), progress, cache
        )
        self._fitted, self._built = result.model, result.tracker
        self.labels_, self.diagnostics_ = result.labels, result.diagnostics
        return self

    @property
    def report_(self) -> Report:
        """The verdict and its reasons."""
        return self._model.report

    @property
    def plan_(self) -> Plan:
        return self._model.plan

    def predict(
        self,
        recording: Recording,
        mode: str = "smooth",
        *,
        pins: Sequence[Pin] = (),
        progress: OnProgress = ignore,
    ) -> pd.DataFrame:
        """A label for each frame, in input order.

        Args:
            mode: `smooth` uses the whole walk, `live` its past, and `frame` each frame alone.
            pins: Frames of this recording whose place is known.
        """
        check_choice("mode", str(mode), MODES)
        tracker = self._tracker
        anchors = anchors_of(pins, recording, tracker.plan, tracker.grid.raster)
        features = self._model.front.extract(recording, within(progress, 0, 0.4))
        return label(tracker, recording, features, mode, anchors, within(progress, 0.4, 1))

    def live(self) -> LiveTracker:
        """A tracker that labels one walk a frame at a time."""
        return LiveTracker(self._model.front, self._tracker)

    def choose(self, rival: int) -> Localizer:
        """This model under one of its placements, numbered from 0, which the user holds to be right."""
        if not 0 <= rival < self.report_.rivals:
            raise MatalError(
                f"There is no placement {rival}: this model keeps 0 to {self.report_.rivals - 1}."
            )
        return self._around(replace(self._model, chosen=rival))

    def save(self, path: str | Path) -> None:
        """Write the model as one file, whole or not at all."""
        # Where and how fast it was fitted is no part of the model.
        replace(self._model, report=replace(self.report_, device="", seconds=0.0)).save(path)

    @classmethod
    def load(cls, path: str | Path) -> Localizer:
        return cls._around(Model.load(path))

    def export_onnx(self, path: str | Path) -> None:
        """Write the map from one frame's features to its position as an ONNX network."""
        write_onnx(self._model, path)

    def features(self, recording: Recording) -> pd.DataFrame:
        """The input of the ONNX network, indexed by the rows of the recording that it describes."""
        features = self._model.front.extract(recording)
        return pd.DataFrame(features.values, index=features.rows)

    @classmethod
    def _around(cls, model: Model) -> Localizer:
        localizer = cls(**asdict(model.settings))
        localizer._fitted = model
        return localizer

    @property
    def _model(self) -> Model:
        if self._fitted is None:
            raise MatalError("This Localizer has not been fitted. Call fit, or use Localizer.load.")
        return self._fitted

    @property
    def _tracker(self) -> Tracker:
        self._built = self._built or self._model.tracker()
        return self._built
