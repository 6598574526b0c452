"""What the fault tests run in processes of their own, and then kill."""

import itertools
import os
import signal
import sys
from pathlib import Path

from matal_app.cli import run
from matal_app.worker import loop, process, work
from matal_storage import Workspace, queue
from storage.seeding import FRAMES, two_rooms, walk
from worker.stand_in import GATES


def worker(path, gates, idle_exit=None, patient=False):
    """A worker that runs the stand-in. Unless `patient`, it takes any run but its own for dead at once."""
    os.environ.update({GATES: str(gates.folder), "PYTHONPATH": str(Path(__file__).parents[1])})
    process.PROGRAM = "worker.stand_in"
    loop.POLL_SECONDS = 0.02
    if not patient:
        loop.SILENT_SECONDS, loop.HEARTBEAT_SECONDS, queue.MAX_ATTEMPTS = 0.2, 0.05, 100
    work(path, idle_exit=idle_exit, log=lambda _: None)


def editor(path, project, recording, plan, answers):
    """Makes every kind of write that the pages do, for ever, and acknowledges each."""
    workspace = Workspace(path)
    for count in itertools.count():
        name = f"{os.getpid()}-{count}"
        base = workspace.plans.get(plan).version
        answers.send(("version", workspace.plans.save(plan, two_rooms(name), base=base).version))
        answers.send(("mark", workspace.marks.correct(recording, [count % FRAMES], zone="west").id))
        answers.send(
            ("recording", workspace.recordings.add(project, name, walk(seed=[os.getpid(), count])).id)
        )
        answers.send(("image", workspace.plans.add_image(plan, name.encode() * 10_000)))
        answers.send(("run", workspace.runs.queue(recording, plan).id))
        doomed = workspace.projects.create(name)
        workspace.recordings.add(doomed.id, name, walk())  # the same file as the first recording's
        workspace.projects.delete(doomed.id)
        answers.send(("deleted", doomed.id))


def command(arguments, cpu_seconds=None, file_event=None, spent=None):
    """A command line that is killed after so much work, or as it opens or renames its nth scratch file."""

    def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    events = itertools.count()

    def watch(event, details):
        if (
            event in ("open", "os.rename")
            and str(details[0]).endswith(".part")
            and next(events) == file_event
        ):
            die()

    sys.addaudithook(watch)
    if cpu_seconds:
        signal.signal(signal.SIGPROF, die)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    status = run(list(map(str, arguments)))
    if spent:
        spent.send((sum(os.times()[:2]), next(events)))
    sys.exit(status)
