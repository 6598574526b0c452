import time

import pytest
from matal_storage.queue import MAX_ATTEMPTS, Update
from storage.seeding import Site, hand_in, stored_files

from matal_core.errors import MatalError
from matal_core.settings import Settings

NEVER = 3600  # seconds of silence that no test reaches


def test_a_run_records_its_settings_inputs_progress_and_results(site, workspace):
    settings = Settings(seed=7, effort="quick")
    id = site.queue(settings)
    claim = workspace.queue.claim()
    updates = [
        Update("Starting", 0.0, device="cuda"),
        Update("Embedding", 0.1, step=0, loss=2.0),
        Update("Placing", 0.25, step=0, loss=9.0, points=[[1, 2]]),
    ]
    assert workspace.queue.report(claim, updates)

    run = workspace.runs.get(id)
    assert (run.state, run.stage, run.device, run.settings) == ("running", "Placing", "cuda", settings)
    assert run.name == "default, effort quick, seed 7"
    assert run.seconds_left == pytest.approx(3 * run.seconds)
    assert workspace.runs.losses(id).to_numpy().tolist() == [[0, "Embedding", 2], [0, "Placing", 9]]
    assert workspace.runs.points(id).tolist() == [[1, 2]]
    with pytest.raises(MatalError, match="no results"):
        workspace.results.labels(id)

    hand_in(workspace, claim)
    workspace.runs.cancel(id)  # too late to matter
    run = workspace.runs.get(id)
    assert (run.state, run.report.verdict, run.metrics, run.seconds_left) == (
        "done",
        "ambiguous",
        {"mean": 0.5},
        None,
    )


def test_a_sweep_queues_each_combination_once(site, workspace):
    grid = {"seed": [0, 1, 1], "method": ["default", "ot-isomap"]}
    runs = workspace.runs.sweep(site.recording, site.plan, grid, Settings(speed=1.2))
    assert len({run.settings for run in runs}) == len({run.name for run in runs}) == len(runs) == 4
    assert {run.settings.speed for run in runs} == {1.2}


@pytest.mark.parametrize(
    "grid", [{"seed": [0, -1]}, {"colour": ["red"]}, {"seed": []}, {"seed": range(10**9)}]
)
def test_a_bad_sweep_queues_nothing(site, workspace, grid):
    with pytest.raises(MatalError):
        workspace.runs.sweep(site.recording, site.plan, grid)
    assert workspace.runs.list() == []


def test_a_run_cannot_span_projects(site, workspace):
    with pytest.raises(MatalError, match="different projects"):
        workspace.runs.queue(site.recording, Site.create(workspace).plan)


def test_a_cancelled_claim_stays_void_after_a_retry(site, workspace):
    id = site.queue()
    old = workspace.queue.claim()
    workspace.runs.cancel(id)
    assert workspace.runs.retry(id).state == "queued"
    new, files = workspace.queue.claim(), stored_files(workspace)

    assert not workspace.queue.report(old, [Update("Late", 0.9)])
    assert not hand_in(workspace, old)
    workspace.queue.fail(old, "late")

    run = workspace.runs.get(id)
    assert (run.state, run.stage, run.attempts) == ("running", "Starting", 1)
    assert stored_files(workspace) == files
    assert hand_in(workspace, new)
    with pytest.raises(MatalError, match="nothing to retry"):
        workspace.runs.retry(id)


def test_a_silent_run_restarts_a_bounded_number_of_times(site, workspace):
    id = site.queue()
    for _ in range(MAX_ATTEMPTS):
        assert workspace.queue.claim().run.id == id
        assert workspace.queue.beat([], NEVER) == []
        assert workspace.queue.beat([], silent_seconds=0) == [id]
    run = workspace.runs.get(id)
    assert run.state == "failed" and f"interrupted {MAX_ATTEMPTS} times" in run.error
    assert workspace.queue.claim() is None


@pytest.mark.parametrize("jump", [2 * NEVER, -2 * NEVER])
def test_when_the_clock_jumps_only_the_dead_workers_run_restarts(site, workspace, monkeypatch, jump):
    site.queue(), site.queue()
    alive, dead = workspace.queue.claim(), workspace.queue.claim()
    later = time.time() + jump
    monkeypatch.setattr(time, "time", lambda: later)
    assert workspace.queue.beat([alive], NEVER) == [dead.run.id]


def test_a_restart_keeps_the_curves_of_finished_stages(site, workspace):
    id = site.queue()
    claim = workspace.queue.claim()
    first = [Update("Embedding", 0, 0, 1.0), Update("Placing", 0, 0, 2.0), Update("Placing", 0, 1, 3.0)]
    workspace.queue.report(claim, first)
    workspace.queue.restart(claim, "its process died")
    workspace.queue.report(workspace.queue.claim(), [Update("Placing", 0, 0, 4.0)])
    assert workspace.runs.losses(id)["loss"].tolist() == [1, 4]


def test_everything_follows_the_chosen_rival(site, workspace):
    id = site.finished_run(rivals=2)
    first_model = workspace.results.model_path(id)

    assert workspace.results.choose(id, 1).metrics == {"mean": 1.5}

    assert set(workspace.results.labels(id)["x"]) == {2}
    assert set(workspace.results.predictions(id, rival=0)["x"]) == {1}
    assert workspace.results.model_path(id) != first_model
    workspace.runs.apply(id, site.recording)
    assert workspace.queue.claim().model_file == workspace.results.model_path(id).name
    with pytest.raises(MatalError, match="no placement number 2"):
        workspace.results.choose(id, 2)


def test_labelling_goes_first_and_protects_the_run_that_it_applies(site, workspace):
    fitted = site.finished_run()
    site.queue()
    applied = workspace.runs.apply(fitted, site.recording, "live")
    assert (applied.kind, applied.mode) == ("label", "live")
    assert workspace.queue.claim().run.id == applied.id
    with pytest.raises(MatalError, match="is used by"):
        workspace.runs.delete(fitted)
