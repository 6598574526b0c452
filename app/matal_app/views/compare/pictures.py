"""The chosen runs together, by name. These are the models' own labels, without the user's edits."""

import numpy as np
import streamlit as st
from matal_storage import Run

from matal_app import ui
from matal_app.charts.clock import elapsed
from matal_app.charts.disagreement import distance_over_time_figure
from matal_app.charts.display import chart, clickable_chart, heading
from matal_app.charts.losses import loss_figure
from matal_app.charts.maps import MOST_POINTS, distance_figure, dots, overlay_figure
from matal_app.charts.zones import confusion_figure
from matal_app.views.inspect.scores import evaluation_of, predicted_positions
from matal_core.export.figures import PALETTE, cdf_figure, plan_panels, position_colours, thinned


def show_side_by_side(runs: dict[str, Run]) -> None:
    store = ui.workspace()
    first = next(iter(runs.values()))
    truth = store.recordings.truth(first.recording_id) if _share_a_recording(runs) else None
    panels = [(name, store.results.plan(run.id), _positions(run)) for name, run in runs.items()]
    if truth is not None:
        panels.insert(0, ("Truth", panels[0][1], truth))
    figure = plan_panels([(title, plan) for title, plan, _ in panels])
    for column, (_, plan, xy) in enumerate(panels, start=1):
        _, key_plan, key = panels[0] if _share_a_recording(runs) else (None, plan, xy)
        rows = thinned(len(xy), MOST_POINTS // len(panels))
        figure.add_trace(dots(xy[rows], position_colours(key[rows], key_plan)), row=1, col=column)
    colouring = "A frame has the same colour in each. " if _share_a_recording(runs) else ""
    heading("Positions", f"{colouring}Zoom or pan one plan, and the others follow.")
    chart(figure, "side-by-side", 480 if len(panels) < 4 else 380)
    with st.container(horizontal=True):
        for name, run in runs.items():
            ui.link("inspect", f"Inspect {ui.plain(name)}", run=run.id)


def show_overlay(runs: dict[str, Run]) -> None:
    heading("On the first run's plan", "Click a name in the legend to hide its run.")
    plan = ui.workspace().results.plan(next(iter(runs.values())).id)
    chart(overlay_figure({name: _positions(run) for name, run in runs.items()}, plan), "overlay", 560)


def show_disagreement(runs: dict[str, Run]) -> None:
    if not _share_a_recording(runs):
        st.info("These runs label different recordings. Tick runs of one to see where they disagree.")
        return
    (first_name, first), *others = runs.items()
    frames = ui.workspace().recordings.frames(first.recording_id)
    time_order = np.argsort(frames["position"].to_numpy())
    frames, xy = frames.take(time_order), _positions(first)[time_order]
    distances = {name: np.linalg.norm(_positions(run)[time_order] - xy, axis=1) for name, run in others}
    with st.container(horizontal=True):
        for name, metres in distances.items():
            st.metric(ui.plain(f"{name}: mean distance from {first_name}"), f"{np.nanmean(metres):.2f} m")

    left, right = st.columns([2, 3], gap="large")
    with left:
        heading("Where", "Mean distance to the farthest other run, at the first run's positions.")
        farthest = np.fmax.reduce(list(distances.values()))
        chart(distance_figure(xy, farthest, ui.workspace().results.plan(first.id)), "where")
    with right:
        heading("When", "Distance from the first run. Click a point to inspect its frame.")
        figure = distance_over_time_figure(distances, elapsed(frames), frames["frame"].to_numpy())
        if point := clickable_chart(figure, "when"):
            ui.go("inspect", run=others[point["curve_number"]][1].id, at=point["customdata"][1])


def show_curves(runs: dict[str, Run]) -> None:
    losses = {name: ui.workspace().runs.losses(run.id) for name, run in runs.items()}
    scored = {name: score for name, run in runs.items() if (score := evaluation_of(run.id, run.rival))}
    left, right = st.columns([3, 2], gap="large")
    with left:
        heading("Loss curves", "A panel for each stage. Losses of different stages do not compare.")
        if any(len(curve) for curve in losses.values()):
            chart(loss_figure(losses), "losses", 340)
        else:
            st.info("These runs trained nothing: they applied a model, or reused finished stages.")
    with right:
        heading("Error CDF", "Against the recordings' true positions, unaligned.")
        if scored:
            figure = cdf_figure(scored)
            for line, name in zip(figure.data, scored, strict=True):
                line.update(line_color=PALETTE[list(runs).index(name)], showlegend=True)
            chart(figure, "cdfs", 340)
        else:
            st.info("Errors and zone confusion need a recording with true positions.")
    confusions = {name: score.confusion for name, score in scored.items() if score.confusion}
    for place, (name, confusion) in enumerate(confusions.items()):
        if place % 2 == 0:
            columns = st.columns(2, gap="large")
        with columns[place % 2]:
            heading("Zone confusion", ui.plain(name))
            chart(confusion_figure(confusion), f"confusion-{place}", 360)


def _positions(run: Run) -> np.ndarray:
    return predicted_positions(run.id, run.rival)


def _share_a_recording(runs: dict[str, Run]) -> bool:
    return len({run.recording_id for run in runs.values()}) == 1
