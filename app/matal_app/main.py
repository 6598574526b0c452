"""What Streamlit runs on each click: the frame, and the page that the URL names."""

import streamlit as st

from matal_app import ui
from matal_app.ui.frame import project_if_any, top_bar
from matal_app.ui.navigation import TITLES, page

ABOUT = "matal labels every frame of a walk with a position and a zone. It sends nothing anywhere."


def main() -> None:
    current = st.navigation([page(view) for view in TITLES], position="hidden")
    view = current.url_path or "projects"
    st.set_page_config(
        page_title=f"{TITLES[view]} · matal", page_icon="🧭", layout="wide", menu_items={"About": ABOUT}
    )
    if view != "projects" and project_if_any() is None:
        st.switch_page(page("projects"))
    top_bar(view)
    with ui.boundary():
        current.run()
