"""Streamlit components whose scripts are modules that the server hands out as they are."""

from pathlib import Path

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from matal_app.ui.urls import asset_url


def component(name: str) -> ComponentRenderer:
    """The component made of `NAME.html`, `NAME.css` and `main.js` in the folder `NAME/static`."""
    folder = Path(__file__).parent / name / "static"
    html, css = ((folder / f"{name}.{suffix}").read_text("utf-8") for suffix in ("html", "css"))
    main = f'new URL("{asset_url(f"{name}/static/main.js")}", location)'
    # On two lines: Streamlit takes a single line with a slash in it for a path.
    js = f"export default async (component) =>\n  (await import({main})).default(component);"
    return st.components.v2.component(name, html=html, css=css, js=js)
