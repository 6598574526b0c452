"""Dask's own command line, kept to loopback, with a note of any database that it opens."""

import os
import sys
from pathlib import Path

from matal_app.worker import process
from worker.stand_in import GATES


def watch(event, details):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and details[1][0] != "127.0.0.1":
        note(f"{event} {details[1]}")
        raise OSError("the tests stay on loopback")
    if event == "sqlite3.connect" or (event == "open" and "/workspace/" in str(details[0])):
        note(f"{event} {details[0]}")


def note(line):
    with Path(os.environ[GATES], "forbidden").open("a") as notes:
        print(line, file=notes)


if __name__ == "__main__":
    sys.addaudithook(watch)
    process.PROGRAM = "worker.stand_in"
    from dask.__main__ import main

    main()
