"""The widgets that say how to read a file."""

from typing import Any

import streamlit as st

from matal_app import ui
from matal_app.views.recordings_pending import FEATURES_MODEL, Pending
from matal_core.errors import MatalError
from matal_core.recording.options import FORMATS, ROLES, TIME_UNITS, NeedsOption
from matal_core.settings import SENSORS

MOST_LISTED = 100
SENSOR_NAMES = {
    "rssi": "Signal strengths (rssi)",
    "ranges": "Distances to anchors (ranges)",
    "csi": "WiFi channel state (csi)",
    "panorama": "Panoramas",
    "image": "Images",
    "lidar": "Lidar scans",
    "spikes": "Spike counts",
    "vector": "Other numbers (vector)",
}
ROLE_NAMES = {
    "channel": "Readings",
    "time": "Time",
    "device": "Device, in a long table",
    "sequence": "Walk or sequence",
    "true_x": "True x, for scoring only",
    "true_y": "True y, for scoring only",
    "ignore": "Ignored",
}
CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "header": ("First row", {True: "Column names", False: "Data"}),
    "decimal": ("Decimal mark", {".": "Point", ",": "Comma"}),
    "time_unit": ("Unit of time", {unit: unit for unit in TIME_UNITS}),
    "format": ("Format", {name: name for name in FORMATS}),
}
# A whole-number minimum makes Streamlit ask for a whole number.
NUMBERS: dict[str, tuple[str, Any]] = {
    "rate": ("Frames a second", 1e-6),
    "gap": ("Seconds that end a walk", 1e-6),
    "window": ("Seconds in a frame", 1e-6),
    "views": ("Images in a panorama", 1),
    "image_size": ("Image height", 1),
    "max_rate": ("Video frames a second", 1e-6),
}
TEXTS = {"time_format": "Date format", "part": "Sheet, topic or sender"}


def sensor_picker(pending: Pending, summary: dict[str, Any]) -> None:
    st.session_state["sensor"] = summary["sensor"]
    st.selectbox(
        "Sensor (a guess: change it if it is wrong)" if summary["sensor_guessed"] else "Sensor",
        SENSORS,
        format_func=SENSOR_NAMES.__getitem__,
        key="sensor",
        on_change=lambda: pending.set_options(sensor=st.session_state["sensor"]),
    )


def role_editor(pending: Pending, columns: dict[str, str]) -> None:
    """A box for each role. A column put in one leaves its old box."""

    def move(role: str) -> None:
        fallback = "channel" if role == "ignore" else "ignore"
        rest = {name: fallback if old == role else old for name, old in columns.items()}
        pending.set_options(roles=rest | dict.fromkeys(st.session_state[f"role-{role}"], role))

    if not columns:
        return
    grid = st.grid(2, min_column_width=150)
    for role in ROLES:
        cell = grid.cell(column_span=2 if role == "channel" else 1)
        names = [name for name, its in columns.items() if its == role]
        if role == "channel" and len(names) > MOST_LISTED:
            cell.markdown(f"Readings: the {len(names):,} columns that are not named below.")
            continue
        st.session_state[f"role-{role}"] = names
        cell.multiselect(
            ROLE_NAMES[role],
            columns,
            key=f"role-{role}",
            placeholder="None",
            wrap=True,
            on_change=move,
            args=(role,),
        )


def ask(pending: Pending, question: NeedsOption) -> None:
    """The widget that answers a reader's question."""
    option, key = question.option, f"answer-{question.option}"

    def answer() -> None:
        pending.set_options(**{option: st.session_state[key]})

    if option == "roles":
        st.markdown("These roles are guesses. Put each column in the right box.")
        role_editor(pending, question.columns)
        roles = {"roles": question.columns}
        st.button("Read with these roles", type="primary", on_click=pending.set_options, kwargs=roles)
    elif question.choices:
        label, names = CHOICES.get(option) or (TEXTS[option], {})
        st.radio(
            label,
            question.choices,
            index=None,
            format_func=lambda choice: ui.plain(names.get(choice, choice)),
            key=key,
            on_change=answer,
        )
    elif option in TEXTS:
        st.text_input(TEXTS[option], key=key, on_change=answer)


def more_options(pending: Pending) -> None:
    choices = pending.choices
    with st.expander("More options"), st.form(f"options-{hash(pending.reading)}", border=False):
        with st.grid(2, min_column_width=150):
            options = _option_widgets(choices.options)
            missing = st.text_input(
                "Values for “not measured” `missing`",
                " ".join(f"{value:g}" for value in choices.options.get("missing", [])),
                placeholder="100 -110",
            )
        names = [path.name for path in pending.paths]
        truth = None
        if len(names) > 1:
            truth = _choose("File of true positions", {name: name for name in names}, choices.truth, "None")
        features = st.checkbox(
            "Use pretrained features, for an ordinary camera",
            choices.features,
            help=f"Downloads {FEATURES_MODEL} from Hugging Face the first time. Your images stay here.",
        )
        if st.form_submit_button("Read again"):
            with ui.boundary():
                choices.truth, choices.features = truth, features
                pending.set_options(**options, missing=_numbers(missing) or None)
                st.rerun()


def _option_widgets(now: dict[str, Any]) -> dict[str, Any]:
    """Each label ends in its option's name, which the readers' messages use."""
    options = {}
    for name, (label, values) in CHOICES.items():
        options[name] = _choose(f"{label} `{name}`", values, now.get(name))
    for name, (label, least) in NUMBERS.items():
        style = "%d" if isinstance(least, int) else "%g"
        options[name] = st.number_input(
            f"{label} `{name}`", least, value=now.get(name), format=style, placeholder="Automatic"
        )
    for name, label in TEXTS.items():
        options[name] = st.text_input(f"{label} `{name}`", now.get(name, ""), placeholder="Automatic") or None
    return options


def _choose(label: str, values: dict[Any, str], current: Any, placeholder: str = "Automatic") -> Any:
    names = {None: placeholder} | values
    return st.selectbox(label, names, list(names).index(current), format_func=names.__getitem__)


def _numbers(text: str) -> list[float]:
    try:
        return [float(word.strip(",;")) for word in text.split()]
    except ValueError:
        raise MatalError(f"{text!r} is not a list of numbers. Put spaces between them: 100 -110.") from None
