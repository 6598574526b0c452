"""The Compare page: a table of runs, and two to four of them together."""

import streamlit as st

from matal_app import ui
from matal_app.ui.selection import distinct
from matal_app.views.compare import pictures
from matal_app.views.compare.table import choose_runs, show_differences

MOST_RUNS = 4
TABS = {
    "Side by side": pictures.show_side_by_side,
    "Overlay": pictures.show_overlay,
    "Disagreement": pictures.show_disagreement,
    "Settings": show_differences,
    "Losses and errors": pictures.show_curves,
}


def show() -> None:
    runs = [run for run in ui.workspace().runs.list(ui.project().id) if run.state == "done"]
    if len(runs) < 2:
        st.info("Comparing takes two finished runs. Train another seed or method, or add a pin and refit.")
        ui.next_step("train", "Train")
        return
    names = distinct({run.id: run.name for run in runs})
    chosen = choose_runs(runs[::-1], names)
    if len(chosen) < 2:
        st.info("Tick two to four runs in the table.")
        return
    if len(chosen) > MOST_RUNS:
        st.warning(f"Up to {MOST_RUNS} runs fit side by side, so these are the oldest {MOST_RUNS} ticked.")
    named = {names[run.id]: run for run in chosen[:MOST_RUNS]}
    for tab, show_tab in zip(st.tabs(list(TABS), key="tab", bind="query-params"), TABS.values(), strict=True):
        if tab.open:
            with tab, ui.boundary():
                show_tab(named)
