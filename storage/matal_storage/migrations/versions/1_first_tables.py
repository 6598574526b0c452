"""Format 1: projects, recordings, plans, marks and runs."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, String, UniqueConstraint

revision = "1"
down_revision = None


def upgrade() -> None:
    _table("projects", *_required(name=String, created=Double))
    _table(
        "recordings",
        *_required(name=String, created=Double, file=String, frames_file=String, frames=Integer),
        *_required(sensor=String, has_truth=Boolean, summary=JSON, options=JSON, revision=Integer),
        _link("project_id", "projects"),
    )
    _table("plans", *_required(name=String, created=Double, version=Integer), _link("project_id", "projects"))
    _table(
        "plan_versions",
        *_required(version=Integer, geojson=JSON),
        *_optional(background=JSON),
        _link("plan_id", "plans"),
        UniqueConstraint("plan_id", "version", name="uq_plan_versions_plan_id"),
    )
    _table("plan_images", *_required(file=String), _link("plan_id", "plans"))
    _table(
        "marks",
        *_required(created=Double, kind=String, spans=JSON, active=Boolean),
        *_optional(x=Double, y=Double, zone=String),
        _link("recording_id", "recordings"),
    )
    _table(
        "edits", *_required(marks=JSON, added=Boolean, undone=Boolean), _link("recording_id", "recordings")
    )
    _table(
        "runs",
        *_required(name=String, created=Double, plan_version=Integer, kind=String, mode=String),
        *_required(settings=JSON, device=String, marks=JSON, pins=JSON, pin_marks=JSON, excluded=JSON),
        *_required(attempts=Integer, stage=String, fraction=Double, versions=JSON, rival=Integer),
        *_optional(model_file=String, claim=String, heartbeat=Double, started=Double, finished=Double),
        *_optional(points=JSON, device_used=String, error=String, diagnostics_file=String),
        Column("state", String, nullable=False, index=True),
        Column("parent_id", Integer, ForeignKey("runs.id", name="fk_runs_parent_id", ondelete="SET NULL")),
        _link("project_id", "projects"),
        _link("recording_id", "recordings", ondelete=None),
        _link("plan_id", "plans", ondelete=None),
    )
    _table("losses", *_required(stage=String, step=Integer, loss=Double), _link("run_id", "runs"))
    _table(
        "results",
        *_required(rival=Integer, labels_file=String, model_file=String, report=JSON, metrics=JSON),
        _link("run_id", "runs"),
        UniqueConstraint("run_id", "rival", name="uq_results_run_id"),
    )


def _table(name: str, *parts: Any) -> None:
    op.create_table(name, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _required(**types: Any) -> list[Column]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[Column]:
    return [Column(name, kind) for name, kind in types.items()]


def _link(name: str, table: str, ondelete: str | None = "CASCADE") -> Column:
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete=ondelete), nullable=False, index=True)
