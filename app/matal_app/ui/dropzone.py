"""A place to drop files, which streams them to disk. Streamlit's own uploader holds them in memory."""

from functools import cache
from pathlib import Path

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from matal_app.server.uploads import Upload, find_upload
from matal_app.ui.selection import select


@cache
def _component() -> ComponentRenderer:
    html, css, js = (
        Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".html", ".css", ".js")
    )
    return st.components.v2.component("drop_zone", html=html, css=css, js=js)


def uploaded(key: str) -> Upload | None:
    """The finished upload that the URL names under `key`."""
    upload = find_upload(st.query_params.get(key, ""))
    if upload is None:
        select(**{key: None})
    return upload


def drop_zone(
    key: str, prompt: str = "Drop files here", *, hint: str = "", folders: bool = True
) -> Upload | None:
    """Draw the drop zone, and return its latest upload until that is discarded."""
    widget = f"drop-{key}"

    def finish() -> None:
        if widget not in st.session_state:  # the user has left the page
            return
        if earlier := uploaded(key):
            earlier.discard()
        select(**{key: st.session_state[widget]["batch"]})

    _component()(
        key=widget, data={"prompt": prompt, "hint": hint, "folders": folders}, on_batch_change=finish
    )
    return uploaded(key)
