"""Errors reach the page as messages, never as tracebacks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from matal_app.ui.text import plain
from matal_core.errors import MatalError

UNEXPECTED = "Something went wrong in matal. Your data is safe, and the server's log has the details."


def show_error(problem: Exception) -> bool:
    """Show the message. Returns True, which tells Streamlit to add nothing of its own."""
    expected = isinstance(problem, MatalError)
    if not expected:
        logging.getLogger("matal").error("A page failed", exc_info=problem)
    st.error(plain(problem) if expected else UNEXPECTED, icon=":material/error:")
    return True


@contextmanager
def boundary() -> Iterator[None]:
    """Show any error of the block as a message, and carry on with the rest of the page."""
    try:
        yield
    except Exception as problem:
        show_error(problem)
