"""Reading an imported project as its pages will, so that a damaged one is refused before it is kept."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import pyarrow.parquet
from sqlalchemy import select
from sqlalchemy.orm import Session

from matal_core.recording.limits import MAX_FRAMES, MAX_LOADED_BYTES, check_limit, check_unpacked
from matal_core.report import Report
from matal_storage.database import fetch
from matal_storage.marks import KINDS, check_place, check_spans
from matal_storage.plans import plan_at
from matal_storage.results import finished_result
from matal_storage.run import ENDED_STATES, read_run
from matal_storage.tables import MarkRow, PlanRow, RecordingRow, ResultRow, RunRow


def check_project(session: Session, project_id: int, files: Mapping[str, Path]) -> None:
    for plan in session.scalars(select(PlanRow).filter_by(project_id=project_id)):
        plan_at(session, plan)
    for recording in session.scalars(select(RecordingRow).filter_by(project_id=project_id)):
        _check_recording(session, recording, files)
    for run in session.scalars(select(RunRow).filter_by(project_id=project_id)):
        _check_run(session, run, files)


def _check_recording(session: Session, recording: RecordingRow, files: Mapping[str, Path]) -> None:
    check_limit("frames", recording.frames, MAX_FRAMES)
    _require(recording.summary["frames"] == recording.frames, "a summary is not that of its recording")
    _check_table(files[recording.frames_file], recording.frames)
    for mark in session.scalars(select(MarkRow).filter_by(recording_id=recording.id)):
        _require(mark.kind in KINDS and bool(mark.spans), "a mark is of no known kind, or has no rows")
        check_spans(mark.spans, recording)
        if mark.kind != "exclusion":
            check_place(mark.kind, mark.x, mark.y, mark.zone)


def _check_run(session: Session, run: RunRow, files: Mapping[str, Path]) -> None:
    _require(run.state in ENDED_STATES, "a run has not ended")
    _require(len(run.pins) == len(run.pin_marks), "a run's pins are not those of its marks")
    recording = fetch(session, RecordingRow, run.recording_id)
    check_spans(run.excluded, recording)
    plan_at(session, fetch(session, PlanRow, run.plan_id), run.plan_version)
    read_run(session, run)
    if run.state == "done":
        finished_result(session, run)
    for result in session.scalars(select(ResultRow).filter_by(run_id=run.id)):
        suspects = Report(**result.report).suspect_pins
        _require(
            all(pin in range(len(run.pins)) for pin in suspects), "a report names a pin that its run lacks"
        )
        _check_table(files[result.labels_file], recording.frames)
    if run.diagnostics_file:
        with zipfile.ZipFile(files[run.diagnostics_file]) as arrays:
            _check_size(files[run.diagnostics_file], sum(array.file_size for array in arrays.infolist()))


def _check_table(path: Path, frames: int) -> None:
    table = pyarrow.parquet.read_metadata(path)
    _require(table.num_rows == frames, "a table's length is not that of its recording")
    _check_size(path, sum(table.row_group(group).total_byte_size for group in range(table.num_row_groups)))


def _check_size(path: Path, unpacked: int) -> None:
    check_unpacked(unpacked, path.stat().st_size, MAX_LOADED_BYTES)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
