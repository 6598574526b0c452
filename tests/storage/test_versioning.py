import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from matal_storage import Workspace, versioning
from matal_storage.tables import Row

from matal_core.errors import MatalError

NEXT = versioning.FORMAT + 1


def execute(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def next_version(tmp_path, monkeypatch):
    """Makes this matal a newer one, whose migration rebuilds `projects` and then runs a statement."""

    def install(last_statement="pass"):
        folder = shutil.copytree(versioning.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / "next.py").write_text(
            "import sqlalchemy\n"
            "from alembic import op\n"
            f"revision, down_revision = '{NEXT}', '{NEXT - 1}'\n"
            "def upgrade():\n"
            "    with op.batch_alter_table('projects', recreate='always') as table:\n"
            "        table.add_column(sqlalchemy.Column('floor', sqlalchemy.Integer))\n"
            f"    {last_statement}\n"
        )
        monkeypatch.setattr(versioning, "MIGRATIONS", folder)
        monkeypatch.setattr(versioning, "FORMAT", NEXT)

    return install


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(workspace):
    assert ScriptDirectory(versioning.MIGRATIONS).get_current_head() == str(versioning.FORMAT)
    with workspace.database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Row.metadata) == []


def test_a_newer_workspace_is_refused_untouched(site, workspace):
    workspace.close()
    execute(workspace.database.path, f"UPDATE alembic_version SET version_num = '{NEXT}'")
    workspace.uploads.rmdir()
    before = contents(workspace.path)
    with pytest.raises(MatalError, match="newer matal"):
        Workspace(workspace.path)
    assert contents(workspace.path) == before


def test_a_process_stops_writing_once_a_newer_one_has_migrated(workspace):
    execute(workspace.database.path, f"UPDATE alembic_version SET version_num = '{NEXT}'")
    with pytest.raises(MatalError, match="newer matal"):
        workspace.projects.create("late")


def test_migration_makes_a_backup_and_keeps_every_row(site, workspace, next_version):
    run = site.finished_run()  # still only in the write-ahead log, since the workspace is open
    next_version()
    with Workspace(workspace.path) as migrated:
        assert len(migrated.results.labels(run)) == 40
    assert execute(workspace.database.path, "SELECT name, floor FROM projects") == [("flat", None)]
    backup = workspace.path / "backups" / f"format-{NEXT - 1}.db"
    assert execute(backup, versioning.QUERY) == [(NEXT - 1,)]
    assert execute(backup, "SELECT id FROM runs") == [(run,)]


def test_a_migration_that_fails_changes_nothing(site, workspace, next_version):
    schema = execute(workspace.database.path, "SELECT sql FROM sqlite_master")
    next_version("op.execute('DELETE FROM no_such_table')")
    with pytest.raises(MatalError, match="Nothing was changed"):
        Workspace(workspace.path)
    assert execute(workspace.database.path, "SELECT sql FROM sqlite_master") == schema
    assert execute(workspace.database.path, versioning.QUERY) == [(NEXT - 1,)]


def test_a_damaged_or_foreign_database_is_refused_untouched(tmp_path):
    database = tmp_path / "matal.db"
    execute(database, "CREATE TABLE recipes (name)")
    for content, message in [(database.read_bytes(), "another program"), (b"text" * 100, "Restore it")]:
        database.write_bytes(content)
        with pytest.raises(MatalError, match=message):
            Workspace(tmp_path)
        assert contents(tmp_path) == {database: content}
