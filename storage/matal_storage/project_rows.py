"""A project's rows as JSON and back again, under new ids. It follows the tables' own definitions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet
from sqlalchemy import Column, Select, Table, insert, select
from sqlalchemy.orm import Session

from matal_storage.database import fetch
from matal_storage.files import FILE_COLUMNS, FILE_NAME
from matal_storage.marks import KINDS, check_place, check_spans
from matal_storage.plans import plan_at
from matal_storage.results import finished_result
from matal_storage.run import ACTIVE_STATES, ENDED_STATES, read_run
from matal_storage.tables import MarkRow, PlanRow, ProjectRow, RecordingRow, Row, RunRow

Tables = dict[str, list[dict[str, Any]]]


def dump(session: Session, project_id: int) -> Tables:
    fetch(session, ProjectRow, project_id)
    tables = {
        table.name: [dict(row) for row in session.execute(_rows_of(table, project_id)).mappings()]
        for table in Row.metadata.sorted_tables
    }
    needed = {(plan["id"], plan["version"]) for plan in tables["plans"]}
    needed |= {(run["plan_id"], run["plan_version"]) for run in tables["runs"]}
    tables["plan_versions"] = [
        row for row in tables["plan_versions"] if (row["plan_id"], row["version"]) in needed
    ]
    for run in tables["runs"]:
        if run["state"] in ACTIVE_STATES:
            run.update(state="cancelled", claim=None, finished=run["heartbeat"])
    return tables


def file_names(tables: Tables) -> set[str]:
    names = {row[column.name] for column in FILE_COLUMNS for row in tables[column.table.name]} - {None}
    if not all(map(FILE_NAME.fullmatch, names)):
        raise ValueError("it names a file that matal cannot have stored")
    return names


def restore(session: Session, tables: Tables) -> int:
    """Insert the rows, and give the new project's id. A row can refer only to rows that came with it."""
    new_ids: dict[str, dict[int, int]] = {}
    for table in sorted(Row.metadata.sorted_tables, key=_depth):
        renumbered = new_ids[table.name] = {}
        columns = [column for column in table.columns if not column.primary_key]
        for row in tables[table.name]:
            values = {column.name: _restored(column, row[column.name], new_ids) for column in columns}
            renumbered[row["id"]] = session.execute(insert(table), values).lastrowid  # type: ignore[attr-defined]
    if len(tables["projects"]) != 1:
        raise ValueError("it must hold exactly one project")
    return new_ids["projects"].popitem()[1]


def check(session: Session, project_id: int, files: Mapping[str, Path]) -> None:
    """Read the project as its pages will, so that a damaged one is refused now."""
    for plan in session.scalars(select(PlanRow).filter_by(project_id=project_id)):
        plan_at(session, plan)
    for recording in session.scalars(select(RecordingRow).filter_by(project_id=project_id)):
        _require(recording.summary["frames"] == recording.frames, "a summary is not that of its recording")
        _check_length(files[recording.frames_file], recording)
        for mark in session.scalars(select(MarkRow).filter_by(recording_id=recording.id)):
            _require(mark.kind in KINDS and bool(mark.spans), "a mark is of no known kind, or has no rows")
            check_spans(mark.spans, recording)
            if mark.kind != "exclusion":
                check_place(mark.kind, mark.x, mark.y, mark.zone)
    for run in session.scalars(select(RunRow).filter_by(project_id=project_id)):
        _require(run.state in ENDED_STATES, "a run has not ended")
        _require(len(run.pins) == len(run.pin_marks), "a run's pins are not those of its marks")
        recording = fetch(session, RecordingRow, run.recording_id)
        check_spans(run.excluded, recording)
        plan_at(session, fetch(session, PlanRow, run.plan_id), run.plan_version)
        read_run(session, run)
        if run.state == "done":
            _check_length(files[finished_result(session, run).labels_file], recording)


def _rows_of(table: Table, project_id: int) -> Select:
    if table.name == "projects":
        return select(table).where(table.c.id == project_id)
    (link,) = (key for key in table.foreign_keys if key.ondelete == "CASCADE")
    owners = _rows_of(link.column.table, project_id).with_only_columns(link.column)
    return select(table).where(link.parent.in_(owners)).order_by(table.c.id)


def _referred_table(column: Column) -> str | None:
    return next((key.column.table.name for key in column.foreign_keys), column.info.get("lists"))


def _depth(table: Table) -> int:
    """More than that of any table that it refers to, by foreign key or in a list."""
    referred = set(map(_referred_table, table.columns)) - {None, table.name}
    return 1 + max((_depth(Row.metadata.tables[str(name)]) for name in referred), default=0)


def _restored(column: Column, value: Any, new_ids: dict[str, dict[int, int]]) -> Any:
    if value is None and column.nullable:
        return None
    _require(type(value) is column.type.python_type, f"{column} holds a value of the wrong type")
    if (table := _referred_table(column)) is None:
        return value
    return [new_ids[table][id] for id in value] if isinstance(value, list) else new_ids[table][value]


def _check_length(table_file: Path, recording: RecordingRow) -> None:
    rows = pyarrow.parquet.read_metadata(table_file).num_rows
    _require(rows == recording.frames, "a table's length is not that of its recording")


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
