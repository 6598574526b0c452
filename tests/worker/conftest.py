import multiprocessing
from pathlib import Path

import pytest
from matal_app.worker import loop, process
from storage.conftest import site, workspace  # noqa: F401
from worker.stand_in import GATES, Gates


@pytest.fixture
def gates(tmp_path, monkeypatch):
    """Makes this process's workers run the stand-in for a fit, which these gates hold and watch."""
    (tmp_path / "gates").mkdir()
    monkeypatch.setenv(GATES, str(tmp_path / "gates"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setattr(process, "PROGRAM", "worker.stand_in")
    monkeypatch.setattr(loop, "POLL_SECONDS", 0.02)
    return Gates(tmp_path / "gates")


@pytest.fixture
def spawn():
    """Starts a function of `victims` in a process that has its libraries loaded already."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "matal_app.worker.loop", "matal_app.worker.compute"])
    started = []

    def spawn(function, *arguments):
        started.append(context.Process(target=function, args=arguments))
        started[-1].start()
        return started[-1]

    yield spawn
    for each in started:
        each.kill()
        each.join()
