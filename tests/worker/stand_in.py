"""A job's program with the fit replaced by a few quick steps, for tests of everything around the fit.

A run's seed says how it behaves. With a seed below `QUICK` it is a real fit.
"""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from matal_app.worker import child
from matal_app.worker import job as jobs

from matal_core.errors import MatalError
from matal_core.progress import Progress

GATES = "MATAL_TEST_GATES"
QUICK, HELD, REFUSES, CRASHES, DIES = range(100, 600, 100)  # add up to 99 to tell runs apart
MODEL = bytes(range(256)) * 4096


class Gates:
    def __init__(self, folder):
        self.folder = folder

    def open(self, seed):
        (self.folder / f"open-{seed}").touch()

    def is_open(self, seed):
        return (self.folder / f"open-{seed}").exists()

    def note_start(self, seed):
        start = {"seed": seed, "pid": os.getpid(), "parent": os.getppid()}
        start |= {"gpu": os.environ.get("CUDA_VISIBLE_DEVICES"), "modules": list(sys.modules)}
        with (self.folder / "starts").open("a", buffering=2**20) as starts:
            print(json.dumps(start), file=starts)

    def starts(self, seed=None):
        path = self.folder / "starts"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [SimpleNamespace(**start) for start in map(json.loads, lines) if seed in (None, start["seed"])]


def compute(job, home, folder, progress):
    seed = job.settings["seed"]
    behaviour = seed // 100 * 100
    (home / job.cache).mkdir(parents=True, exist_ok=True)
    (home / job.cache / "features").write_bytes((home / job.recording).read_bytes())
    print("A library's chatter, which is no message.")
    progress(Progress("Embedding", 0.5, loss=2.0))
    while behaviour == HELD and not gates.is_open(seed):
        time.sleep(0.01)
    if behaviour == REFUSES:
        raise MatalError("The walk is too short.")
    if behaviour == CRASHES:
        raise ZeroDivisionError
    if behaviour == DIES:
        os.kill(os.getpid(), 9)
    for path in (jobs.labels_file(folder, 0), jobs.model_file(folder, 0), folder / jobs.DIAGNOSTICS_FILE):
        with path.open("wb", buffering=0) as file:
            file.write(MODEL[:1000])
            time.sleep(0.01)  # a moment in which a kill finds half a file
            file.write(MODEL[1000:])
    report = {"verdict": "trusted", "reasons": [], "next_steps": [], "sensor": "", "device": "", "seconds": 0}
    outcome = {"results": [{"report": report, "metrics": {}}], "versions": {}}
    (folder / jobs.OUTCOME_FILE).write_text(json.dumps(outcome))


if __name__ == "__main__":
    home, folder = map(Path, sys.argv[1:])
    seed = json.loads((folder / jobs.JOB_FILE).read_text())["settings"]["seed"]
    gates = Gates(Path(os.environ[GATES]))
    gates.note_start(seed)
    if seed >= QUICK:
        sys.modules["matal_app.worker.compute"] = SimpleNamespace(compute=compute)
        sys.modules["matal_core.devices"] = SimpleNamespace(
            choose_device=lambda _: SimpleNamespace(type="cpu")
        )
    child.main(home, folder)
