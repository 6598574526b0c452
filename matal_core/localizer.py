"""The library's front door."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from shapely.geometry.base import BaseGeometry

from matal_core import fitting
from matal_core.assessment import contradictions, frame_in_words
from matal_core.devices import choose_device, device_notes
from matal_core.errors import MatalError
from matal_core.evaluation.mishaps import mishaps
from matal_core.inference.live import LiveModel, LiveTracker, cut_at_gaps
from matal_core.inference.pin_regions import on_readings, regions_of
from matal_core.inference.tracker import Tracker
from matal_core.labelling import label, tracked
from matal_core.model.file import load_model, save_model
from matal_core.model.model import Model
from matal_core.model.onnx_export import write_onnx
from matal_core.model.version_1 import with_old_features
from matal_core.parallel import reproducibly
from matal_core.pins import Pin
from matal_core.plan import Plan, collection, feature, read_plan
from matal_core.progress import OnProgress, ignore, within
from matal_core.recording import Recording, read_recording
from matal_core.report import Diagnostics, Report
from matal_core.sensors.encoder import encoding_on
from matal_core.sensors.streams import primary_of, readings_of
from matal_core.settings import DEVICES, MODES, Settings, check_choice
from matal_core.updating.update import Changes, changes_in


class Localizer:
    """Learns where a recording was made on a plan, with no ground truth, and locates new recordings.

    The arguments are those of `Settings`, and the device to fit on: `auto`, `cpu` or `cuda`. Labelling
    always runs on the CPU. Bad input raises `MatalError`. It keeps to scikit-learn's protocol for
    estimators without inheriting from it, since that import would slow every command.

    A recording is a `Recording`, or anything that makes one: a path, an array, a DataFrame or a tensor.

    Attributes:
        labels_: After `fit`, the labels of the fitted recording.
        diagnostics_: After `fit`, arrays for pictures of it.
        changes_: Of a model that `update` gave, what had changed.
    """

    labels_: pd.DataFrame
    diagnostics_: Diagnostics
    changes_: Changes

    def __init__(
        self,
        method: str = "default",
        preset: str | None = None,
        sensor: str | None = None,
        effort: str = "normal",
        seed: int = 0,
        speed: float | None = None,
        device: str = "auto",
        without: Sequence[str] = (),
    ) -> None:
        self.method, self.preset, self.sensor, self.effort = method, preset, sensor, effort
        self.seed, self.speed, self.device, self.without = seed, speed, device, without
        self._fitted: Model | None = None
        self._built: Tracker | None = None
        self.set_params()

    @property
    def settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*(field.name for field in fields(Settings)), "device")}

    def set_params(self, **params: Any) -> Self:
        for name in params:
            check_choice("setting", name, tuple(self.get_params()))
        settings = self.get_params() | params
        check_choice("device", str(settings.pop("device")), DEVICES)
        Settings(**settings)
        vars(self).update(params)
        return self

    def fit(
        self,
        recording: Any,
        plan: Plan | str | Path | BaseGeometry | Mapping[str, Any],
        pins: Sequence[Pin] = (),
        *,
        progress: OnProgress = ignore,
        cache: str | Path | None = None,
        near: pd.DataFrame | None = None,
    ) -> Self:
        """Lay the recording on the plan. Its true positions, if it has any, are not looked at.

        Args:
            plan: A `Plan`, its file, its floor as a Shapely geometry, or GeoJSON.
            cache: A folder for finished stages, which later fits of the same recording reuse.
            near: This recording's labels under a placement that the user picked, which then stays picked.
        """
        recording, device = _as_recording(recording, self.sensor), choose_device(self.device)
        if near is not None and len(near) != len(recording):
            raise MatalError(f"near has {len(near)} rows, but the recording has {len(recording)} frames.")
        fit = fitting.fit(
            recording, _as_plan(plan), _as_pins(pins), self.settings, device, progress, cache, near
        )
        fit.model.report.notes.extend(device_notes(self.device, device))
        self._fitted, self._built = fit.model, fit.tracker
        self.labels_, self.diagnostics_ = fit.labels, fit.diagnostics
        return self

    @property
    def report_(self) -> Report:
        """The verdict and its reasons."""
        return self._model.report if self._model.chosen is None else self._model.settled

    @property
    def plan_(self) -> Plan:
        return self._model.plan

    @property
    def read_options_(self) -> dict[str, Any]:
        """The options with which the fitted recording was read."""
        return dict(self._model.read_options)

    @reproducibly()
    def predict(
        self, recording: Any, mode: str = "smooth", *, pins: Sequence[Pin] = (), progress: OnProgress = ignore
    ) -> pd.DataFrame:
        """A label for each frame, in input order. `attrs["notes"]` names what was wrong with the recording.

        Args:
            mode: `smooth` uses the whole walk, `live` its past, and `frame` each frame alone.
            pins: Frames of this recording whose place is known.
        """
        check_choice("mode", str(mode), MODES)
        model, tracker, recording = self._model, self._tracker, self._recording(recording)
        regions, contested = regions_of(_as_pins(pins), recording, tracker.space)
        walks = cut_at_gaps(recording, tracker.gap) if mode == "live" else recording
        with encoding_on(choose_device(self.device) if "features" in model.read_options else "cpu"):
            streams = readings_of(walks, model.fronts, within(progress, 0, 0.4), alone=mode == "frame")
        primary = next(iter(streams.values()))
        described = primary.members[:, -1]
        poses = tracked(
            recording, streams, tracker, mode, on_readings(regions, described), within(progress, 0.4, 1)
        )
        labels = label(recording, described, poses, tracker, regions, mode == "smooth")
        findings = [*mishaps(primary, lambda row: frame_in_words(recording, described[row]))]
        labels.attrs["notes"] = [
            finding.reason for finding in findings + contradictions(contested, recording)
        ]
        return labels

    def transform(self, recording: Any) -> np.ndarray:
        """(frames, d) the embedding in which the model compares frames, in input order. Its noise is 1."""
        recording = self._recording(recording)
        features = self.features(recording)
        latest = features.index.searchsorted(recording.input_order(), side="right") - 1
        return self._model.locator.network.encode(features.to_numpy())[latest]

    def score(self, recording: Any, truth: Any = None) -> float:
        """The mean error in metres, negated so that more is better. `truth` is (frames, 2) in input order."""
        recording = self._recording(recording)
        if truth is None and recording.truth is not None:
            truth = recording.truth[recording.input_order()]
        if np.shape(truth) != (len(recording), 2):
            raise MatalError(f"A score needs the true positions, of shape ({len(recording)}, 2).")
        errors = np.linalg.norm(
            self.predict(recording)[["x", "y"]].to_numpy() - np.asarray(truth, float), axis=1
        )
        return -float(np.nanmean(errors))

    def live(self, away: float | None = None) -> LiveTracker:
        """A tracker that labels one walk a frame at a time, as away once it has heard nothing for so long."""
        tracker = copy(self._tracker)
        tracker.silence = away or tracker.silence
        name, missing = next(iter(self._model.fronts)), self.read_options_.get("missing", ())
        return LiveTracker(LiveModel(name, self._model.front, tracker, missing))

    @reproducibly()
    def changes(self, recording: Any) -> Changes:
        """What a new, unlabelled recording shows to have changed in the building."""
        return changes_in(self._model, self._tracker, self._recording(recording))

    @reproducibly()
    def update(self, recording: Any) -> Localizer:
        """A new model that follows those changes, which its `changes_` holds. This one stays as it is."""
        changes = self.changes(recording)
        updated = self._around(changes.learn())
        updated.changes_ = changes
        return updated

    def choose(self, rival: int) -> Localizer:
        """This model under one of its placements, numbered from 0, which the user holds to be right."""
        if rival not in range(self.report_.rivals):
            kept = f"0 to {self.report_.rivals - 1}" if self.report_.rivals > 1 else "only its own, number 0"
            raise MatalError(f"There is no placement {rival}: this model keeps {kept}.")
        return self._around(replace(self._model, chosen=int(rival)))

    def save(self, path: str | Path) -> None:
        """Write the model as one file, whole or not at all."""
        # Where and how fast it was fitted is no part of the model.
        save_model(self._model.timed("", 0.0), path)

    @classmethod
    def load(cls, path: str | Path) -> Localizer:
        return cls._around(load_model(path))

    def export_onnx(self, path: str | Path) -> None:
        """Write the map from one frame's features to its position as an ONNX network."""
        write_onnx(self._model, self._tracker.space, path)

    def features(self, recording: Any) -> pd.DataFrame:
        """The input of the ONNX network, indexed by the rows of the recording that it describes."""
        front = self._model.front
        features = front.extract(primary_of(self._recording(recording), front.kind))
        return pd.DataFrame(features.values, index=features.rows)

    def __repr__(self) -> str:
        usual = type(self)().get_params()
        return f"Localizer({', '.join(f'{k}={v!r}' for k, v in self.get_params().items() if v != usual[k])})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=True), TransformerTags(), input_tags=InputTags(allow_nan=True))

    @classmethod
    def _around(cls, model: Model) -> Localizer:
        localizer = cls(**asdict(model.settings))
        localizer._fitted = model
        return localizer

    def _recording(self, given: Any) -> Recording:
        model = self._model
        recording = _as_recording(given, model.front.kind, model.read_options)
        return with_old_features(recording, model.front).without(model.settings.without)

    @property
    def _model(self) -> Model:
        if self._fitted is None:
            raise MatalError("This Localizer has not been fitted. Call fit, or use Localizer.load.")
        return self._fitted

    @property
    def _tracker(self) -> Tracker:
        self._built = self._built or self._model.tracker()
        return self._built


def _as_recording(given: Any, sensor: str | None, defaults: dict[str, Any] | None = None) -> Recording:
    if isinstance(given, str | os.PathLike):
        return read_recording(Path(given), sensor=sensor, defaults=defaults)
    return given if isinstance(given, Recording) else Recording(given, sensor=sensor or "")


def _as_plan(given: Any) -> Plan:
    if isinstance(given, Plan):
        return given
    if isinstance(given, str | os.PathLike):
        return read_plan(Path(given))
    if isinstance(given, BaseGeometry):
        return Plan.from_geojson(collection([feature(given, "walkable")]))
    if isinstance(given, Mapping):
        return Plan.from_geojson(dict(given))
    raise MatalError(f"A plan is a Plan, a path, a Shapely geometry or GeoJSON, not {type(given).__name__}.")


def _as_pins(given: Any) -> list[Pin]:
    if not isinstance(given, Sequence | None) or not all(isinstance(pin, Pin) for pin in given or ()):
        raise MatalError(
            "Pins are a list of Pin, such as [Pin(frame=0, x=1.5, y=4.0)], or what read_pins gives."
        )
    return list(given or ())
