"""Starting a worker for the app."""

import subprocess
import sys
import threading
from pathlib import Path

from matal_app.worker.presence import present
from matal_core.errors import MatalError

LARGEST_LOG_BYTES = 2**20


def ensure_worker(workspace: str | Path) -> None:
    """Start a worker unless one is alive. It outlives its caller, and leaves once the queue is empty.

    This is cheap, so call it while watching a run too: that replaces a worker that has died.
    """
    workspace = Path(workspace).resolve()
    log = workspace / "workers" / "automatic.log"
    try:
        if present(workspace):
            return
        if log.exists() and log.stat().st_size > LARGEST_LOG_BYTES:
            log.replace(log.with_suffix(".old.log"))
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "matal_app.worker.automatic", workspace],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
    except OSError as problem:
        raise MatalError(f"Could not start a worker in {workspace}: {problem.strerror}.") from problem
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie
