"""One run as it goes: its stage, its losses, and the points settling on the plan."""

import streamlit as st
from matal_storage import Run

from matal_app import ui
from matal_app.charts.display import chart
from matal_app.charts.losses import loss_figure
from matal_app.charts.maps import dots
from matal_app.worker import ensure_worker
from matal_core.export.figures import PALETTE, plan_figure, trajectory_figure
from matal_core.plan import Plan

POLL_SECONDS = 1.0
COLOURS = {
    "queued": "gray",
    "running": "blue",
    "failed": "red",
    "cancelled": "gray",
    "done": "green",
    "trusted": "green",
    "ambiguous": "orange",
    "unreliable": "red",
}


def badges(run: Run) -> str:
    """Markdown for the run's verdict, or else its state."""
    word = run.report.verdict if run.report else run.state
    return f":{COLOURS.get(word, 'gray')}-badge[{ui.plain(word)}]"


def stop_or_retry(run: Run, place: str) -> None:
    runs = ui.workspace().runs
    if run.active:
        if st.button("Cancel", key=f"cancel-{place}-{run.id}"):
            runs.cancel(run.id)
            st.rerun()
    elif run.state != "done" and st.button("Retry", key=f"retry-{place}-{run.id}"):
        runs.retry(run.id)
        st.rerun()


def watch_run(run_id: int) -> None:
    """Draw a run, and redraw the whole page whenever a run of its project changes state."""
    store = ui.workspace()
    run = store.runs.get(run_id)
    plan = store.plans.load(run.plan_id, run.plan_version)
    runs = store.runs.list(run.project_id)
    states = {each.id: each.state for each in runs} | {run.id: run.state}

    def poll() -> None:
        ensure_worker(store.path)
        now = {each.id: each for each in store.runs.list(run.project_id)}
        if states != {each.id: each.state for each in now.values()}:
            st.rerun()
        if run.active:
            _progress(now[run.id], plan)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"{ui.plain(run.name)} {badges(run)}", anchor=False)
        stop_or_retry(run, "watched")
        if run.state == "done":
            ui.link(
                "inspect", "Next: inspect and download :material/arrow_forward:", primary=True, run=run.id
            )
    if not run.active:
        _outcome(run, plan)
    if any(each.active for each in [run, *runs]):
        st.fragment(poll, run_every=POLL_SECONDS)()


def _progress(run: Run, plan: Plan) -> None:
    if run.state == "queued":
        ahead = sum(each.active and each.id < run.id for each in ui.workspace().runs.list())
        stage = f"Waiting, with {ui.count(ahead, 'run')} ahead" if ahead else "Starting"
    else:
        stage = run.stage[:1].upper() + run.stage[1:] or "Starting"
    st.progress(min(run.fraction, 1.0), ui.plain(stage))
    left = "estimating" if run.seconds_left is None else f"about {ui.duration(max(run.seconds_left, 1))}"
    again = f" · Attempt {run.attempts}" if run.attempts > 1 else ""
    st.caption(
        f"Time left: {left} · Elapsed: {ui.duration(run.seconds)} · Device: {ui.plain(run.device)}{again}"
        " · The run goes on if you close this tab."
    )
    figure = plan_figure(plan)
    if (points := ui.workspace().runs.points(run.id)) is not None:
        figure.add_trace(dots(points, PALETTE[0]))
    chart(figure.update_layout(uirevision=run.id, margin={"t": 10}), "settling", height=400)
    _losses(run)


def _outcome(run: Run, plan: Plan) -> None:
    if run.state == "failed":
        st.error(ui.plain(run.error), icon=":material/error:")
    elif run.state == "cancelled":
        st.caption("Retry goes on from the last stage that was finished.")
    else:
        if run.report:
            st.markdown(ui.plain(" ".join(run.report.reasons[:1] + run.report.next_steps[:1])))
        st.caption(f"Took {ui.duration(run.seconds)} · Device: {ui.plain(run.device)}")
        figure = trajectory_figure(ui.workspace().results.labels(run.id), plan)
        chart(figure.update_layout(margin={"t": 10}), "trajectory", height=400)
    _losses(run)


def _losses(run: Run) -> None:
    losses = ui.workspace().runs.losses(run.id)
    if len(losses):
        chart(loss_figure({run.name: losses}), "losses", height=210)
