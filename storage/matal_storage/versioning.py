"""The workspace's format number, and migration from older formats."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from sqlalchemy import create_engine

from matal_core.errors import MatalError
from matal_core.files import writing

# The newest revision in MIGRATIONS. Stating it here spares every start the import of Alembic.
FORMAT = 1
MIGRATIONS = Path(__file__).with_name("migrations")
QUERY = "SELECT CAST(version_num AS INTEGER) FROM alembic_version"


def refuse_newer(found: int, subject: str) -> None:
    if found > FORMAT:
        raise MatalError(
            f"{subject} has format {found}, from a newer matal; this one reads up to format {FORMAT}. "
            "Upgrade matal to open it. Nothing was changed."
        )


def bring_up_to_date(database: Path) -> None:
    """Create the tables, or migrate them after a backup."""
    if database.exists() and _format_of(database) == FORMAT:
        return
    with FileLock(database.with_suffix(".lock"), mode=0o600):
        database.touch(0o600)  # SQLite gives its side files the same mode
        found = _format_of(database)
        if found == FORMAT:  # another process got here first
            return
        if found:
            _back_up(database, found)
        _migrate(database)


def _open(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=120, isolation_level=None)


def _format_of(database: Path) -> int:
    """The format number, or 0 for an empty database."""
    with closing(_open(database)) as connection:
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        if not tables:
            return 0
        if "alembic_version" not in tables:
            raise MatalError(f"{database} is another program's database. Choose another workspace folder.")
        (found,) = connection.execute(QUERY).fetchone()
    refuse_newer(found, f"The workspace {database.parent}")
    return found


def _back_up(database: Path, found: int) -> None:
    folder = database.with_name("backups")
    folder.mkdir(0o700, exist_ok=True)
    with (
        writing(folder / f"format-{found}.db") as scratch,
        closing(_open(database)) as source,
        closing(_open(scratch)) as backup,
    ):
        source.backup(backup)


def _migrate(database: Path) -> None:
    from alembic import command
    from alembic.config import Config

    # Foreign keys stay off here: SQLite alters a table by dropping it, which would cascade.
    engine = create_engine("sqlite://", creator=lambda: _open(database))
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
    finally:
        engine.dispose()
