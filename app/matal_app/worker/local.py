"""Jobs on this machine: one on each GPU, or one at a time if there is none."""

from pathlib import Path

from matal_app.worker.job import Job, Place, Relay
from matal_app.worker.process import run_in_process, visible_gpus


class ThisMachine:
    def __init__(self, workspace: Path) -> None:
        self._home = workspace
        self._gpus = visible_gpus()

    def places(self) -> list[Place]:
        return [Place("this machine", gpu) for gpu in range(len(self._gpus))] or [Place("this machine")]

    def carry_out(self, job: Job, place: Place, folder: Path, relay: Relay) -> None:
        run_in_process(job, self._home, folder, None if place.gpu is None else self._gpus[place.gpu], relay)

    def forget_deleted(self) -> None:
        """Jobs here read the workspace's own files, so there are no copies."""
