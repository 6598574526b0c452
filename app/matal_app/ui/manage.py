"""Renaming and deleting, the same way for everything."""

import streamlit as st
from matal_storage.store import Store

from matal_app.ui.messages import boundary
from matal_app.ui.selection import Record
from matal_app.ui.text import plain


def manage(kind: str, store: Store, item: Record, warning: str = "") -> None:
    """A button that opens a dialog to rename or delete `item`. `warning` says what else would go."""
    key = f"{kind}-{item.id}"

    @st.dialog(f"Edit {kind}")
    def edit() -> None:
        with (
            st.form(f"{key}-rename", border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            new_name = st.text_input("Name", item.name, max_chars=200)
            renamed = st.form_submit_button("Rename", type="primary")
        if renamed:
            with boundary():
                store.rename(item.id, new_name)
                st.rerun()
        with st.expander(f"Delete this {kind}", icon=":material/delete:"):
            st.markdown(f"Delete “{plain(item.name)}”? {plain(warning)} This cannot be undone.")
            if st.button("Delete for good", key=f"{key}-delete"):
                with boundary():
                    store.delete(item.id)
                    st.rerun()

    if st.button("Edit", icon=":material/edit:", key=f"{key}-edit", help=f"Rename or delete this {kind}"):
        edit()
