"""The worker: keeps every place busy with runs from the queue, and restarts those of dead workers."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from matal_storage import Workspace

from matal_app.worker.attempt import Attempt
from matal_app.worker.cluster import connect
from matal_app.worker.job import Place, Site
from matal_app.worker.local import ThisMachine
from matal_app.worker.presence import announce_under_a_free_name

POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 2.0
SILENT_SECONDS = 20.0  # with no heartbeat for this long, a run's worker counts as dead


def work(
    workspace: str | Path | None,
    scheduler: str | None = None,
    *,
    idle_exit: float | None = None,
    log: Callable[[str], object] = print,
) -> None:
    """Carry out the workspace's runs until Ctrl-C or SIGTERM, which put unfinished ones back in the queue.

    Args:
        scheduler: The address of a Dask scheduler to send the runs to, instead of running them here.
        idle_exit: Return once no run has been queued or running for this many seconds.
    """
    with suppress(KeyboardInterrupt), _terminating_like_ctrl_c(), ExitStack() as stack:
        opened = stack.enter_context(Workspace(workspace))
        stack.enter_context(announce_under_a_free_name(opened.path))
        site = stack.enter_context(connect(scheduler, opened.path)) if scheduler else ThisMachine(opened.path)
        places = "; ".join(map(str, site.places())) or "no machine yet: start a Dask worker"
        log(f"Taking runs from {opened.path}. They go to {places}.")
        Worker(opened, site, log=log).run(idle_exit)


class Worker:
    """Takes new runs for as long as `wanted()` holds."""

    def __init__(
        self,
        workspace: Workspace,
        site: Site,
        *,
        log: Callable[[str], object] = print,
        wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        self._workspace, self._queue = workspace, workspace.queue
        self._site = site
        self._log = log
        self._wanted = wanted
        self._attempts: dict[Place, Attempt] = {}
        self._last_beat = -math.inf

    def run(self, idle_exit: float | None = None) -> None:
        self._workspace.files.clear_unused()
        last_busy = time.monotonic()
        try:
            while True:
                if self._tend():
                    last_busy = time.monotonic()
                elif idle_exit is not None and time.monotonic() - last_busy >= idle_exit:
                    return
                time.sleep(POLL_SECONDS)
        finally:
            for attempt in self._attempts.values():
                attempt.stopping.set()
            for attempt in self._attempts.values():
                attempt.join()

    def _tend(self) -> bool:
        """Do one round of duties, and say whether there is still work to do or to watch."""
        self._attempts = {place: attempt for place, attempt in self._attempts.items() if attempt.is_alive()}
        if time.monotonic() - self._last_beat >= HEARTBEAT_SECONDS:
            self._last_beat = time.monotonic()
            for run_id in self._queue.beat(
                [attempt.claim for attempt in self._attempts.values()], SILENT_SECONDS
            ):
                self._log(f"Run {run_id} was interrupted: its worker stopped answering.")
            if not self._attempts:
                self._site.forget_deleted()
        if not self._wanted():
            return bool(self._attempts)
        if self._queue.count(["queued"]):
            self._fill_places()
        return bool(self._attempts or self._queue.count())

    def _fill_places(self) -> None:
        for place in self._site.places():
            if place not in self._attempts and (claim := self._queue.claim()):
                attempt = Attempt(self._workspace, self._site, place, claim, self._log)
                attempt.start()
                self._attempts[place] = attempt


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
