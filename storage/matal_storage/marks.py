"""What the user says about frames: pins, corrections and exclusions, with undo.

Marks belong to a recording and never change a run's predictions, so they outlive any run.
"""

from __future__ import annotations

import builtins
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from matal_core.errors import MatalError
from matal_core.pins import Pin, pin_rows
from matal_storage.database import fetch
from matal_storage.spans import to_rows, to_spans
from matal_storage.store import Part, copy_row
from matal_storage.tables import EditRow, MarkRow, RecordingRow

KINDS = ("pin", "correction", "exclusion")


@dataclass(frozen=True, eq=False)
class Mark:
    """Some frames at a position, in a zone, or excluded.

    Attributes:
        kind: A `pin` guides the next fit, which may set it aside as wrong. A `correction` guides it
            too, and always overrides the labels. An `exclusion` keeps its frames out of fitting.
        rows: Rows of the labels, in rising order.
    """

    id: int
    recording_id: int
    created: float
    kind: str
    rows: np.ndarray
    x: float | None
    y: float | None
    zone: str | None


@dataclass(frozen=True)
class History:
    can_undo: bool
    can_redo: bool
    revision: int  # changes with every edit, undo and redo


class Marks(Part):
    def pin(
        self,
        recording_id: int,
        rows: ArrayLike,
        *,
        x: float | None = None,
        y: float | None = None,
        zone: str | None = None,
    ) -> Mark:
        return self._add(recording_id, [_placed("pin", rows, x, y, zone)])[0]

    def correct(
        self,
        recording_id: int,
        rows: ArrayLike,
        *,
        x: float | None = None,
        y: float | None = None,
        zone: str | None = None,
    ) -> Mark:
        return self._add(recording_id, [_placed("correction", rows, x, y, zone)])[0]

    def exclude(self, recording_id: int, rows: ArrayLike) -> Mark:
        return self._add(recording_id, [MarkRow(kind="exclusion", spans=_selected_spans(rows))])[0]

    def add_pins(self, recording_id: int, pins: Sequence[Pin]) -> builtins.list[Mark]:
        """Add the pins of a file, as one step of undo."""
        if not pins:
            return []
        recording = self._workspace.recordings.load(recording_id)
        label_rows = np.argsort(recording.input_order())
        rows = [_placed("pin", label_rows[pin_rows(pin, recording)], pin.x, pin.y, pin.zone) for pin in pins]
        return self._add(recording_id, rows)

    def list(self, recording_id: int) -> builtins.list[Mark]:
        """The marks that stand, oldest first. Where two place the same frame, the later wins."""
        with self._database.reading() as session:
            return standing_marks(session, recording_id)

    def remove(self, mark_id: int) -> None:
        with self._database.writing() as session:
            row = fetch(session, MarkRow, mark_id)
            if row.active:
                _begin_edit(session, row.recording_id, [row.id], added=False)

    def undo(self, recording_id: int) -> bool:
        """Take back the last edit; False if there is none."""
        return self._step(recording_id, undo=True)

    def redo(self, recording_id: int) -> bool:
        """Repeat the last edit that was taken back; False if there is none."""
        return self._step(recording_id, undo=False)

    def history(self, recording_id: int) -> History:
        with self._database.reading() as session:
            return History(
                can_undo=_next_edit(session, recording_id, undo=True) is not None,
                can_redo=_next_edit(session, recording_id, undo=False) is not None,
                revision=fetch(session, RecordingRow, recording_id).revision,
            )

    def _add(self, recording_id: int, rows: builtins.list[MarkRow]) -> builtins.list[Mark]:
        with self._database.writing() as session:
            recording = fetch(session, RecordingRow, recording_id)
            for row in rows:
                check_spans(row.spans, recording)
                row.recording_id = recording.id
            session.add_all(rows)
            session.flush()
            _begin_edit(session, recording.id, [row.id for row in rows], added=True)
            return [_record(row) for row in rows]

    def _step(self, recording_id: int, *, undo: bool) -> bool:
        with self._database.writing() as session:
            edit = _next_edit(session, recording_id, undo=undo)
            if edit is not None:
                edit.undone = undo
                _carry_out(session, edit)
            return edit is not None


def standing_marks(session: Session, recording_id: int) -> list[Mark]:
    query = select(MarkRow).filter_by(recording_id=recording_id, active=True).order_by(MarkRow.id)
    return [_record(row) for row in session.scalars(query)]


def check_spans(spans: list[list[int]], recording: RecordingRow) -> None:
    reached = 0
    for start, stop in spans:
        if not reached <= start < stop <= recording.frames:
            raise MatalError(
                f'"{recording.name}" has rows 0 to {recording.frames - 1}, '
                f"so rows {start} to {stop - 1} cannot be marked."
            )
        reached = stop


def check_place(kind: str, x: float | None, y: float | None, zone: str | None) -> None:
    in_zone = x is None and y is None and zone
    at_position = x is not None and y is not None and math.isfinite(x) and math.isfinite(y)
    if not (in_zone or at_position):
        raise MatalError(f"A {kind} needs a position, as finite x and y in metres, or a zone.")


def _record(row: MarkRow) -> Mark:
    return copy_row(Mark, row, rows=to_rows(row.spans))


def _selected_spans(rows: ArrayLike) -> list[list[int]]:
    rows = np.ravel(rows)
    if not len(rows):
        raise MatalError("No frames are selected. Select some first.")
    if rows.dtype.kind not in "iu":
        raise MatalError(f"Rows are whole numbers, not values of type {rows.dtype}.")
    return to_spans(np.unique(rows))


def _placed(kind: str, rows: ArrayLike, x: float | None, y: float | None, zone: str | None) -> MarkRow:
    check_place(kind, x, y, zone)
    if x is None or y is None:
        return MarkRow(kind=kind, spans=_selected_spans(rows), zone=zone)
    return MarkRow(kind=kind, spans=_selected_spans(rows), x=float(x), y=float(y))


def _begin_edit(session: Session, recording_id: int, mark_ids: list[int], *, added: bool) -> None:
    for undone in session.scalars(select(EditRow).filter_by(recording_id=recording_id, undone=True)):
        session.delete(undone)
    edit = EditRow(recording_id=recording_id, marks=mark_ids, added=added, undone=False)
    session.add(edit)
    _carry_out(session, edit)


def _next_edit(session: Session, recording_id: int, *, undo: bool) -> EditRow | None:
    query = select(EditRow).filter_by(recording_id=recording_id, undone=not undo)
    return session.scalar(query.order_by(EditRow.id.desc() if undo else EditRow.id).limit(1))


def _carry_out(session: Session, edit: EditRow) -> None:
    active = edit.added != edit.undone
    session.execute(update(MarkRow), [{"id": id, "active": active} for id in edit.marks])
    fetch(session, RecordingRow, edit.recording_id).revision += 1
