"""Against a real scheduler and worker processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client
from matal_app.worker import cluster, remote, work
from storage.seeding import Site, wait_for, walk
from worker.stand_in import GATES, HELD, MODEL, QUICK, REFUSES, Gates
from worker.watching import is_gone, working

from matal_core import Localizer, MatalError
from matal_core.settings import Settings

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.gates, self.workers = folder, Gates(folder), {}
        self.scheduler = self._start(
            "scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json"
        )
        written = folder / "scheduler.json"
        self.address = json.loads(wait_for(lambda: written.exists() and written.read_text()))["address"]
        self.client = self.enter_context(Client(self.address, set_as_default=False))

    def add_workers(self, count, *options):
        options = [*options, "--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        for _ in range(count):
            worker = self._start("worker", self.address, *options)
            self.workers[worker.pid] = worker
        self.client.wait_for_workers(len(self.workers), timeout=180)

    def kill_worker(self, pid):
        self.workers.pop(pid).kill()
        wait_for(lambda: len(self.client.nthreads()) == len(self.workers))

    def copies(self):
        return [path for path in self.folder.glob("*/worker-*/matal-*/**/*") if path.is_file()]

    def _start(self, *arguments):
        environment = os.environ | {GATES: str(self.folder), "PYTHONPATH": str(Path(__file__).parents[1])}
        command = [sys.executable, "-P", "-m", "worker.dask_process", *arguments, *ON_LOOPBACK]
        started = self.enter_context(subprocess.Popen(command, env=environment))
        self.callback(started.kill)
        return started


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as dask:
        yield dask


@pytest.fixture
def dask(scheduler):
    """The scheduler with two workers."""
    (scheduler.folder / "starts").unlink(missing_ok=True)
    scheduler.add_workers(2 - len(scheduler.workers))
    yield scheduler
    forbidden = scheduler.folder / "forbidden"
    assert not forbidden.exists(), forbidden.read_text()


def test_progress_cancelling_errors_and_results_are_as_they_are_locally(workspace, dask, monkeypatch):
    monkeypatch.setattr(remote, "CHUNK_BYTES", 1000)
    site = Site.create(workspace, walk(200))
    seeds = [HELD, HELD + 1, REFUSES, QUICK]
    cancelled, held, refused, quick = (site.queue(Settings(seed=seed)) for seed in seeds)
    with working(workspace, dask.address):
        wait_for(lambda: {workspace.runs.get(run).stage for run in (cancelled, held)} == {"Embedding"})
        assert {start.parent for start in dask.gates.starts()} == set(dask.workers)
        assert workspace.runs.losses(held)["loss"].tolist() == [2]
        recording = next(workspace.folders.files.glob("*.npz")).read_bytes()
        assert [path.read_bytes() for path in dask.copies() if path.suffix == ".npz"] == [recording] * 2
        workspace.runs.cancel(cancelled)
        wait_for(lambda: is_gone(dask.gates.starts(HELD)[0].pid))
        dask.gates.open(HELD + 1)
    assert [run.state for run in workspace.runs.list()] == ["cancelled", "done", "failed", "done"]
    assert workspace.runs.get(refused).error == "The walk is too short."
    assert workspace.results.model_path(quick).read_bytes() == MODEL
    assert not any({"sqlite3", "matal_storage"} & set(start.modules) for start in dask.gates.starts())
    assert not dask.copies()


def test_a_deleted_recording_is_removed_from_the_cluster(site, workspace, dask, spawn):
    run = site.queue(Settings(seed=QUICK))
    spawn(work, workspace.path, dask.address)
    wait_for(lambda: workspace.runs.get(run).state == "done")
    assert dask.copies()  # kept for the next run on it
    workspace.projects.delete(site.project)
    wait_for(lambda: not dask.copies())


def test_a_job_stops_when_the_worker_that_sent_it_dies(site, workspace, dask, spawn):
    site.queue(Settings(seed=HELD + 2))
    sender = spawn(work, workspace.path, dask.address)
    (start,) = wait_for(dask.gates.starts)
    sender.kill()
    wait_for(lambda: is_gone(start.pid))


def test_a_lost_workers_run_is_tried_again_on_the_other(site, workspace, dask):
    run = site.queue(Settings(seed=HELD + 3))
    with working(workspace, dask.address):
        wait_for(lambda: workspace.runs.get(run).stage == "Embedding")
        dask.kill_worker(dask.gates.starts()[0].parent)
        first, second = wait_for(lambda: len(dask.gates.starts()) == 2 and dask.gates.starts())
        wait_for(lambda: is_gone(first.pid))
        dask.gates.open(HELD + 3)
    assert second.parent in dask.workers
    assert (workspace.runs.get(run).state, workspace.runs.get(run).attempts) == ("done", 2)


def test_runs_ask_for_a_gpu_where_workers_have_one(site, workspace, scheduler):
    others = set(scheduler.workers)
    scheduler.add_workers(1, "--resources", "GPU=1")
    run = site.queue(Settings(seed=HELD + 4))
    with working(workspace, scheduler.address):
        (start,) = wait_for(lambda: scheduler.gates.starts(HELD + 4))
        free = scheduler.client.run(lambda dask_worker: dask_worker.state.available_resources.get("GPU"))
        scheduler.gates.open(HELD + 4)
    assert start.parent not in others and 0 in free.values()
    assert workspace.runs.get(run).state == "done"
    scheduler.kill_worker(start.parent)


def test_a_real_fit_gives_the_labels_that_it_does_here(workspace, dask, home):
    site = Site.create(workspace, home.test, home.plan.to_geojson())
    run = site.queue(Settings(effort="quick"))
    with working(workspace, dask.address):
        here = Localizer(effort="quick").fit(home.test, home.plan)
    pd.testing.assert_frame_equal(workspace.results.predictions(run), here.labels_)
    assert Localizer.load(workspace.results.model_path(run)).report_.verdict == here.report_.verdict


def test_runs_go_back_to_the_queue_when_the_scheduler_is_lost(site, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 5)  # Dask spends as long trying to reconnect
    with Dask(tmp_path) as doomed, ThreadPoolExecutor() as thread:
        doomed.add_workers(1)
        run = site.queue(Settings(seed=HELD))
        worker = thread.submit(work, workspace.path, doomed.address)
        wait_for(doomed.gates.starts)
        doomed.client.close()
        doomed.scheduler.kill()
        with pytest.raises(MatalError, match="is gone"):
            worker.result()
    assert workspace.runs.get(run).state == "queued"


def test_an_absent_scheduler_gets_a_message(workspace, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours, pytest.raises(MatalError, match="Could not reach a Dask scheduler"):
        ours.bind(("127.0.0.1", 0))  # bound but not listening
        work(workspace.path, f"tcp://127.0.0.1:{ours.getsockname()[1]}")
