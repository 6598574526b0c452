"""Lists of projects, recordings and runs."""

from collections.abc import Sequence
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from matal_app.ui.text import plain

Item = TypeVar("Item")

PAGE_LENGTH = 20


def row(key: str, name: str, details: str, *, badge: str = "", current: bool = False) -> DeltaGenerator:
    """A named row, to which the caller adds buttons. Only `badge` is Markdown."""
    outer = st.container(key=f"{'current-row' if current else 'row'}-{key}", border=True)
    inner = outer.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall")
    with inner.container(gap=None):
        st.markdown(f"**{plain(name)}** &nbsp; {badge}")
        st.caption(plain(details))
    return inner


def one_page(items: Sequence[Item], *, key: str) -> Sequence[Item]:
    """All of a short list, or the page of a long one that the user has turned to."""
    if len(items) <= PAGE_LENGTH:
        return items
    number = st.pagination(-(-len(items) // PAGE_LENGTH), key=f"page-{key}")
    return items[(number - 1) * PAGE_LENGTH : number * PAGE_LENGTH]
