"""What finished runs gave."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from matal_core.errors import MatalError
from matal_core.plan import Plan
from matal_core.report import Diagnostics
from matal_storage.database import fetch
from matal_storage.marking import apply_marks
from matal_storage.run import Run, read_run, result_of
from matal_storage.store import Part
from matal_storage.tables import MarkRow, PlanRow, ResultRow, RunRow


class Results(Part):
    def predictions(self, run_id: int, rival: int | None = None) -> pd.DataFrame:
        """The model's own labels, under the chosen placement or another."""
        with self._database.reading() as session:
            name = finished_result(session, fetch(session, RunRow, run_id), rival).labels_file
        return pd.read_parquet(self._files.path(name))

    def labels(self, run_id: int) -> pd.DataFrame:
        """The predictions with the recording's present marks applied, and a column `excluded`."""
        marks = self._workspace.marks.list(self._workspace.runs.get(run_id).recording_id)
        return apply_marks(self.predictions(run_id), marks, self.plan(run_id), self.suspect_marks(run_id))

    def plan(self, run_id: int) -> Plan:
        """The version of the plan that the run used."""
        run = self._workspace.runs.get(run_id)
        return self._workspace.plans.load(run.plan_id, run.plan_version)

    def diagnostics(self, run_id: int) -> Diagnostics | None:
        """The arrays for pictures of a fit. A run that only applied a model has none."""
        with self._database.reading() as session:
            name = fetch(session, RunRow, run_id).diagnostics_file
        if name is None:
            return None
        with np.load(self._files.path(name)) as arrays:
            return Diagnostics(**{field.name: arrays[field.name] for field in fields(Diagnostics)})

    def model_path(self, run_id: int) -> Path:
        with self._database.reading() as session:
            return self._files.path(finished_result(session, fetch(session, RunRow, run_id)).model_file)

    def choose(self, run_id: int, rival: int) -> Run:
        """Make another of the run's placements the one that its labels, model and metrics follow."""
        with self._database.writing() as session:
            row = fetch(session, RunRow, run_id)
            row.rival = finished_result(session, row, rival).rival
            return read_run(session, row)

    def suspect_marks(self, run_id: int) -> list[int]:
        """The ids of the marks with a pin that the fit set aside as probably wrong."""
        with self._database.reading() as session:
            row = fetch(session, RunRow, run_id)
            return sorted(
                {row.pin_marks[pin] for pin in finished_result(session, row).report["suspect_pins"]}
            )

    def outdated(self, run_id: int) -> bool:
        """Whether the marks or the plan have changed since the run was queued."""
        with self._database.reading() as session:
            row = fetch(session, RunRow, run_id)
            marks = session.scalars(select(MarkRow.id).filter_by(recording_id=row.recording_id, active=True))
            return (
                set(marks) != set(row.marks)
                or fetch(session, PlanRow, row.plan_id).version != row.plan_version
            )


def finished_result(session: Session, row: RunRow, rival: int | None = None) -> ResultRow:
    if row.state != "done":
        raise MatalError(f'"{row.name}" has no results: its state is {row.state}.')
    result = result_of(session, row, rival)
    if result is None:
        raise MatalError(f'"{row.name}" has no placement number {rival}.')
    return result
