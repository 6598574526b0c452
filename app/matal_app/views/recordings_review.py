"""What was read from new files, shown before anything is stored."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from matal_app import ui
from matal_app.views.recordings_options import ask, more_options, role_editor, sensor_picker
from matal_app.views.recordings_pending import Pending
from matal_app.views.recordings_summary import show_facts, show_findings, show_signal
from matal_core.errors import MatalError
from matal_core.progress import Progress
from matal_core.recording import NeedsOption, Recording, summarize


@dataclass(frozen=True)
class Reading:
    """The outcome of one way to read the files."""

    key: str
    recording: Recording
    summary: dict[str, Any]
    rows: pd.DataFrame | None


def review(project_id: int, pending: Pending) -> None:
    heading, outcome = st.container(), st.container()
    reading = problem = None
    try:
        with outcome:
            reading = _read(pending)
    except MatalError as refusal:
        problem = refusal
    finally:
        # Even after a fault of ours, the user can discard the files.
        with heading:
            _store_or_discard(project_id, pending, reading)
    findings, choices = st.columns([3, 2], gap="large")
    with findings:
        if reading:
            _show(reading)
            if others := [path.name for path in pending.paths if path not in pending.walks]:
                st.caption(f":material/info: Not read as a walk: {ui.plain(', '.join(others))}.")
        elif isinstance(problem, NeedsOption):
            st.warning(ui.plain(problem), icon=":material/help:", title="One question about this file")
            if problem.preview:
                st.dataframe(pd.DataFrame(problem.preview, columns=list(problem.columns)), hide_index=True)
        else:
            st.error(ui.plain(problem), icon=":material/error:", title="This could not be read")
            # Halfway through a change of roles, the user still needs to see the columns.
            if "roles" in pending.choices.options:
                with suppress(MatalError):
                    if (rows := pending.first_rows()) is not None:
                        st.dataframe(rows, hide_index=True)
    with choices:
        if isinstance(problem, NeedsOption):
            ask(pending, problem)
        elif reading:
            sensor_picker(pending, reading.summary)
            role_editor(pending, reading.summary["columns"])
        else:
            role_editor(pending, pending.choices.options.get("roles", {}))
        more_options(pending)
        if pending.choices.options or pending.choices.truth or pending.choices.features:
            st.button("Undo my changes", icon=":material/undo:", type="tertiary", on_click=pending.reset)


def _read(pending: Pending) -> Reading:
    reading: Reading | None = st.session_state.get("reading")
    if reading and reading.key == pending.reading:
        return reading
    st.session_state.pop("reading", None)
    bar = st.progress(0.0, "Reading")

    def report(now: Progress) -> None:
        bar.progress(min(now.fraction, 1.0), ui.plain(now.stage))

    try:
        recording = pending.read(report)
        rows = pending.first_rows()
        reading = st.session_state["reading"] = Reading(
            pending.reading, recording, summarize(recording), rows
        )
    finally:
        bar.empty()
    return reading


def _store_or_discard(project_id: int, pending: Pending, reading: Reading | None) -> None:
    def rename() -> None:
        pending.choices.name = st.session_state[name_key].strip()
        pending.save()

    name_key = f"name-{pending.upload.batch}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(gap=None):
            st.subheader("Check what was read", anchor=False)
            st.caption("Nothing is stored until you add it.")
        if reading:
            name = pending.choices.name or pending.default_name
            st.text_input("Name", name, key=name_key, on_change=rename, max_chars=200, width=280)
        add = st.button("Add recording", type="primary", icon=":material/check:", disabled=reading is None)
        discard = st.button("Discard")
    if add and reading:
        with ui.boundary(), st.spinner("Storing"):
            stored = ui.workspace().recordings.add(
                project_id, name, reading.recording, pending.choices.options
            )
            _close(pending, recording=stored.id)
    if discard:
        _close(pending)


def _close(pending: Pending, **selection: int) -> None:
    pending.upload.discard()
    st.session_state.pop("reading", None)
    ui.select(upload=None, **selection)
    st.rerun()


def _show(reading: Reading) -> None:
    show_facts(reading.summary)
    if reading.rows is None:
        show_signal(reading.recording, reading.key)
    else:
        table, signal = st.tabs(["First rows", "Whole recording"])
        table.dataframe(reading.rows, hide_index=True, height=250 if len(reading.rows) > 6 else "auto")
        with signal:
            show_signal(reading.recording, reading.key)
    show_findings(reading.summary)
