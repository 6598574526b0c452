"""A run as it stood at one moment."""

from __future__ import annotations

import time
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from matal_core.pins import Pin
from matal_core.report import Report
from matal_core.settings import Settings
from matal_storage.store import copy_row
from matal_storage.tables import ResultRow, RunRow

ACTIVE_STATES = ("queued", "running")
ENDED_STATES = ("done", "failed", "cancelled")
SMALLEST_FRACTION_TO_EXTRAPOLATE = 0.03


@dataclass(frozen=True)
class Run:
    """A fit, or a fitted model applied to a recording.

    Attributes:
        kind: `fit` or `label`.
        parent_id: The run that this one refits, or whose model it applies.
        state: `queued`, `running`, `done`, `failed` or `cancelled`.
        seconds: The time that the latest attempt has taken.
        device: The device asked for, until one is in use.
        attempts: How often it has been started since it was queued.
        error: Why it failed, as a message for the user.
        excluded: How many frames it keeps out of fitting.
        versions: Of matal and its numerical libraries, where it ran.
        rival: The chosen placement, which `report` and `metrics` describe.
        metrics: Errors against the recording's true positions; empty if it has none.
    """

    id: int
    name: str
    created: float
    project_id: int
    recording_id: int
    plan_id: int
    plan_version: int
    kind: str
    parent_id: int | None
    mode: str
    settings: Settings
    pins: list[Pin]
    excluded: int
    state: str
    stage: str
    fraction: float
    seconds: float
    device: str
    attempts: int
    error: str | None
    versions: dict[str, str]
    rival: int
    report: Report | None
    metrics: dict[str, float]

    @property
    def active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def seconds_left(self) -> float | None:
        if self.state != "running" or self.fraction < SMALLEST_FRACTION_TO_EXTRAPOLATE:
            return None
        return self.seconds * (1 - self.fraction) / self.fraction


def result_of(session: Session, row: RunRow, rival: int | None = None) -> ResultRow | None:
    """The run's result under a placement; by default the chosen one."""
    rival = row.rival if rival is None else int(rival)
    return session.scalar(select(ResultRow).filter_by(run_id=row.id, rival=rival))


def read_run(session: Session, row: RunRow) -> Run:
    result = result_of(session, row) if row.state == "done" else None
    return copy_row(
        Run,
        row,
        settings=Settings(**row.settings),
        pins=[Pin(**pin) for pin in row.pins],
        excluded=sum(stop - start for start, stop in row.excluded),
        seconds=max(0.0, (row.finished or time.time()) - row.started) if row.started else 0.0,
        device=row.device_used or row.device,
        report=Report(**result.report) if result else None,
        metrics=result.metrics if result else {},
    )
