"""Running a worker beside a test, and looking at what it leaves."""

import hashlib
import threading
from contextlib import contextmanager

import psutil
from matal_app.worker import work
from matal_storage.files import FILE_COLUMNS
from sqlalchemy import select, text


@contextmanager
def working(workspace, scheduler=None):
    """A worker in a thread, for runs queued beforehand. The block ends when the queue is empty."""
    options = {"idle_exit": 0, "log": lambda _: None}
    thread = threading.Thread(target=work, args=(workspace.path, scheduler), kwargs=options, daemon=True)
    thread.start()
    try:
        yield
    except BaseException:
        for run in workspace.runs.list():
            workspace.runs.cancel(run.id)
        raise
    finally:
        thread.join(300)
    assert not thread.is_alive()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_sound(workspace):
    """The database is whole, and so is every file that it names."""
    with workspace.database.reading() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"
        assert session.scalar(text("PRAGMA foreign_key_check")) is None
        names = {name for column in FILE_COLUMNS for name in session.scalars(select(column))} - {None}
    for name in names:
        assert name.startswith(hashlib.sha256(workspace.files.path(name).read_bytes()).hexdigest())
    return names
