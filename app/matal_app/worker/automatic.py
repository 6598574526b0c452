"""The program of the worker that the app starts. It gives way to any that the user starts."""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from filelock import Timeout

from matal_app.worker.presence import AUTOMATIC, announce, present
from matal_core.errors import MatalError

IDLE_SECONDS = 5
WAIT_FOR_NAME_SECONDS = 1  # whoever looks for workers holds each lock for a moment


def main(path: Path) -> None:
    def alone() -> bool:
        return present(path) <= {AUTOMATIC}

    more = True
    while more:
        with announce(path, AUTOMATIC, WAIT_FOR_NAME_SECONDS):
            # These take a second to load, in which the app would start us again if we were not present.
            from matal_storage import Workspace

            from matal_app.worker.local import ThisMachine
            from matal_app.worker.loop import Worker

            workspace = Workspace(path)
            Worker(workspace, ThisMachine(workspace.path), log=_log, wanted=alone).run(IDLE_SECONDS)
        # A run queued as we were leaving found us still present, and so started nobody.
        with workspace:
            more = workspace.queue.count() > 0 and alone()


def _log(line: str) -> None:
    with suppress(OSError):  # on a full disk, what matters is to tell the run why it failed
        print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}")


if __name__ == "__main__":
    try:
        with suppress(Timeout):
            main(Path(sys.argv[1]))
    except MatalError as problem:
        sys.exit(str(problem))
