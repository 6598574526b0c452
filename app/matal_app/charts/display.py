"""Putting a figure on a page."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from matal_core.export.figures import PLOTLY_CONFIG


def chart(figure: go.Figure, key: str, height: int = 400, **options: Any) -> Any:
    """Draw a figure, without the button by which Plotly offers to upload its data."""
    # Beside a figure, the long names of runs would take half its width.
    figure.layout.legend.update(orientation="h", yref="container", y=0, yanchor="bottom")
    # A figure with no height of its own is drawn at a default one first, and then again.
    figure.layout.height = height
    return st.plotly_chart(figure, key=key, height=height, config=PLOTLY_CONFIG, **options)


def clickable_chart(figure: go.Figure, key: str) -> dict[str, Any] | None:
    """Draw a figure, and return the point that was clicked, if any."""
    state = chart(figure, key, on_select="rerun", selection_mode="points")
    return next(iter(state["selection"]["points"]), None)


def heading(title: str, hint: str) -> None:
    """A figure's title, and a line on how to read it. Both are Markdown."""
    st.markdown(f"**{title}**  \n:small[{hint}]")
