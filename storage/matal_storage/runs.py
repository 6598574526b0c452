"""Asking for runs, and watching them. The workers' side of the queue is in `queue`."""

from __future__ import annotations

import builtins
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from matal_core.errors import MatalError
from matal_core.plan import Plan
from matal_core.settings import DEVICES, MODES, Settings, check_choice
from matal_storage.database import fetch
from matal_storage.marking import excluded_frames, pins_of
from matal_storage.marks import Mark
from matal_storage.queue import end, requeue
from matal_storage.results import finished_result
from matal_storage.run import ACTIVE_STATES, Run, read_run
from matal_storage.spans import to_spans
from matal_storage.store import Store, clean_name
from matal_storage.tables import LossRow, PlanRow, RecordingRow, RunRow

DEFAULTS = Settings()
LARGEST_SWEEP = 1000


class Runs(Store[Run]):
    _table = RunRow

    def queue(
        self,
        recording_id: int,
        plan_id: int,
        settings: Settings = DEFAULTS,
        *,
        name: str | None = None,
        device: str = "auto",
    ) -> Run:
        """Queue a fit on the plan's latest version and the recording's present marks."""
        inputs = self._inputs(recording_id, plan_id)
        return self._add([_fit(inputs, settings, device, name)])[0]

    def sweep(
        self,
        recording_id: int,
        plan_id: int,
        grid: Mapping[str, Sequence[Any]],
        base: Settings = DEFAULTS,
        *,
        device: str = "auto",
    ) -> builtins.list[Run]:
        """Queue a fit for each combination of the settings in `grid`: all of them, or none."""
        for setting in grid:
            check_choice("setting", setting, tuple(field.name for field in fields(Settings)))
        count = math.prod(map(len, grid.values()))
        if not 0 < count <= LARGEST_SWEEP:
            raise MatalError(f"This sweep has {count} runs. Give values that make 1 to {LARGEST_SWEEP}.")
        changes = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
        distinct = dict.fromkeys(replace(base, **change) for change in changes)
        inputs = self._inputs(recording_id, plan_id)
        return self._add([_fit(inputs, settings, device) for settings in distinct])

    def refit(self, id: int) -> Run:
        """Queue the same settings again, on the latest plan and marks."""
        with self._database.reading() as session:
            row = fetch(session, RunRow, id)
            run, device = read_run(session, row), row.device
        inputs = self._inputs(run.recording_id, run.plan_id) | {"parent_id": run.id}
        name = run.name.partition(", refit")[0] + ", refit"
        return self._add([_fit(inputs, run.settings, device, name)])[0]

    def apply(self, id: int, recording_id: int, mode: str = "smooth") -> Run:
        """Queue the labelling of a recording by a finished run's model."""
        check_choice("mode", mode, MODES)
        with self._database.reading() as session:
            parent = fetch(session, RunRow, id)
            name = f"{fetch(session, RecordingRow, recording_id).name} by {parent.name}"
            row = RunRow(
                **self._inputs(recording_id, parent.plan_id, parent.plan_version),
                name=clean_name(name if mode == "smooth" else f"{name} ({mode})"),
                kind="label",
                parent_id=parent.id,
                model_file=finished_result(session, parent).model_file,
                mode=mode,
                settings=parent.settings,
                device="cpu",  # as all labelling is
            )
        return self._add([row])[0]

    def cancel(self, id: int) -> None:
        """Stop a run that is queued or running. One that has ended stays as it is."""
        with self._database.writing() as session:
            row = fetch(session, RunRow, id)
            if row.state in ACTIVE_STATES:
                end(row, "cancelled")

    def retry(self, id: int) -> Run:
        """Put a failed or cancelled run back in the queue, with the inputs that it had."""
        with self._database.writing() as session:
            row = fetch(session, RunRow, id)
            if row.state == "done":
                raise MatalError(f'"{row.name}" is done, so there is nothing to retry. Refit it instead.')
            if row.state not in ACTIVE_STATES:
                requeue(row)
                row.attempts = 0
                session.execute(delete(LossRow).filter_by(run_id=row.id))
            return read_run(session, row)

    def losses(self, id: int) -> pd.DataFrame:
        """`step, stage, loss`, in the order reported. Steps count from 0 in each stage."""
        query = select(LossRow.step, LossRow.stage, LossRow.loss).filter_by(run_id=id).order_by(LossRow.id)
        with self._database.reading() as session:
            return pd.DataFrame(session.execute(query).all(), columns=["step", "stage", "loss"])

    def points(self, id: int) -> np.ndarray | None:
        """The latest sample of positions (n, 2) that the fit has reported."""
        with self._database.reading() as session:
            points = fetch(session, RunRow, id).points
        return np.array(points) if points else None

    def _inputs(self, recording_id: int, plan_id: int, version: int | None = None) -> dict[str, Any]:
        """The columns that fix what a run works on, checked so that it does not fail later."""
        workspace = self._workspace
        recording, plan = workspace.recordings.get(recording_id), workspace.plans.get(plan_id, version)
        if recording.project_id != plan.project_id:
            raise MatalError(f'"{recording.name}" and "{plan.name}" belong to different projects.')
        marks = workspace.marks.list(recording_id)
        pins = list(pins_of(marks, workspace.recordings.frames(recording_id))) if marks else []
        _check_zones([mark for mark, _ in pins], Plan.from_geojson(plan.geojson), plan.name)
        excluded = excluded_frames(marks, recording.frames)
        if excluded.all():
            raise MatalError(f'Every frame of "{recording.name}" is excluded. Remove an exclusion first.')
        return {
            "project_id": plan.project_id,
            "recording_id": recording.id,
            "plan_id": plan.id,
            "plan_version": plan.version,
            "marks": [mark.id for mark in marks],
            "pins": [asdict(pin) for _, pin in pins],
            "pin_marks": [mark.id for mark, _ in pins],
            "excluded": to_spans(np.flatnonzero(excluded)),
        }

    def _add(self, rows: builtins.list[RunRow]) -> builtins.list[Run]:
        with self._database.writing() as session:
            first = rows[0]
            fetch(session, RecordingRow, first.recording_id)
            fetch(session, PlanRow, first.plan_id)
            if first.parent_id:
                fetch(session, RunRow, first.parent_id)
            taken = set(session.scalars(select(RunRow.name).filter_by(project_id=first.project_id)))
            for row in rows:
                row.name = _unused_name(row.name, taken)
                taken.add(row.name)
            session.add_all(rows)
            session.flush()
            return [read_run(session, row) for row in rows]

    def _record(self, session: Session, row: RunRow) -> Run:
        return read_run(session, row)

    def _used_by(self, id: int) -> ColumnElement[bool]:
        return (RunRow.parent_id == id) & (RunRow.kind == "label")


def _fit(inputs: dict[str, Any], settings: Settings, device: str, name: str | None = None) -> RunRow:
    check_choice("device", device, DEVICES)
    name = clean_name(name or _describe(settings))
    return RunRow(**inputs, name=name, kind="fit", mode="smooth", settings=asdict(settings), device=device)


def _describe(settings: Settings) -> str:
    """Such as "default, effort quick, seed 2"."""
    changed = {name: value for name, value in asdict(settings).items() if value != getattr(DEFAULTS, name)}
    changed.pop("method", None)
    changed["seed"] = changed.pop("seed", settings.seed)
    return ", ".join([settings.method, *(f"{name} {value}" for name, value in changed.items())])


def _unused_name(name: str, taken: set[str]) -> str:
    copies = (f"{name} ({number})" for number in itertools.count(2))
    return next(free for free in itertools.chain([name], copies) if free not in taken)


def _check_zones(marks: list[Mark], plan: Plan, plan_name: str) -> None:
    zones = {None, *(zone.name for zone in plan.zones)}
    for mark in marks:
        if mark.zone not in zones:
            raise MatalError(
                f'A {mark.kind} puts row {mark.rows[0]} in the zone "{mark.zone}", which "{plan_name}" does '
                f"not have. Give a zone that name, or remove the {mark.kind}."
            )
