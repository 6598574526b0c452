"""From a table, wide or long, to a draft of a recording."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matal_core.errors import MatalError
from matal_core.recording import names
from matal_core.recording.draft import Draft, no_frames
from matal_core.recording.intake import Dropped, drops
from matal_core.recording.options import NeedsOption, ReadOptions
from matal_core.recording.tables import scans, times
from matal_core.recording.tables.cells import numbers, text
from matal_core.recording.tables.roles import assign_roles
from matal_core.recording.tables.rows import Rows, gather, with_decimal_mark
from matal_core.recording.tables.table import Table

MAC_ADDRESS = r"^([0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}$"


def draft_from_table(table: Table, options: ReadOptions) -> Draft:
    intake = table.intake
    if not len(table.head.lines):
        raise no_frames(intake)
    options = with_decimal_mark(options, table.head)
    intake.columns = roles = assign_roles(table, options)
    titles = {role: [name for name in roles if roles[name] == role] for role in set(roles.values())}
    if "channel" not in titles and "device" not in titles:
        raise NeedsOption(
            "no column holds readings. Check that it is a recording, or name them with the option roles.",
            "roles",
            columns=roles,
            preview=table.preview(10),
        )
    rows = gather(table, roles, options)
    if not len(rows.lines):
        raise no_frames(intake)
    rows, t = _timed(table, rows, titles, options)
    lost = sum(entry.count for entry in intake.dropped)
    if lost > max(len(rows.lines), 2):
        worst = max(intake.dropped, key=lambda entry: entry.count)
        raise MatalError(
            f"{lost} of its {lost + len(rows.lines)} rows cannot be read ({worst.place}: {worst.reason}). "
            "Correct them, or export the table again."
        )
    draft = Draft(
        x=rows.readings,
        t=t,
        intake=intake,
        channels=tuple(titles.get("channel", ())),
        truth=_truth(rows, titles, options),
        origin={"frame": _frame_numbers(rows.lines, intake.dropped), table.unit: rows.lines},
    )
    if "sequence" in titles:
        draft.walks = _labels(rows, titles["sequence"]).dictionary_encode().indices.to_numpy()
    if t is not None:
        clocks = [rows.cells[name] for name in titles["time"]]
        if not np.array_equal(numbers(clocks[0], options.decimal)[0], t):
            draft.origin["timestamp"] = times.stamps(clocks).to_pandas()
    if "device" in titles:
        return _pivoted(draft, _labels(rows, titles["device"]), options)
    return draft


def _timed(
    table: Table, rows: Rows, titles: dict[str, list[str]], options: ReadOptions
) -> tuple[Rows, np.ndarray | None]:
    """Read the times, and drop the rows that lack one or, in a long table, lack a device."""
    paced = None
    if "device" in titles:
        named = pc.not_equal(_labels(rows, titles["device"]), "").to_numpy(zero_copy_only=False)
        table.intake.dropped += drops(rows.lines[~named], table.unit, "no device")
        if not named.any():
            raise no_frames(table.intake)
        rows = rows.keep(named)
        devices = _labels(rows, titles["device"]).dictionary_encode().indices.to_numpy()
        paced = devices == np.bincount(devices).argmax()
    if "time" not in titles:
        return rows, None
    units = dict(zip(table.names, table.units, strict=False))
    clocks = [rows.cells[name] for name in titles["time"]]
    headings = [f"{name} {units.get(name, '')}" for name in titles["time"]]
    t = times.seconds(clocks, headings, options, table.intake.notes, paced)
    timed = np.isfinite(t)
    if not timed.any():
        raise MatalError(
            f"column {titles['time'][0]} holds no time that can be read ({table.unit} {rows.lines[0]} has "
            f"{text(clocks[0])[0].as_py()!r}). Give the option time_format, or ignore the column."
        )
    table.intake.dropped += drops(rows.lines[~timed], table.unit, "no time that can be read")
    return rows.keep(timed), t[timed]


def _labels(rows: Rows, titles: list[str]) -> pa.Array:
    labels = pc.binary_join_element_wise(*(text(rows.cells[name]).fill_null("") for name in titles), "/")
    distinct = labels.dictionary_encode()
    spelled = distinct.dictionary
    # One address has several spellings, and channels are matched by name.
    addresses = pc.replace_substring(pc.ascii_lower(spelled), "-", ":")
    return pc.if_else(pc.match_substring_regex(spelled, MAC_ADDRESS), addresses, spelled).take(
        distinct.indices
    )


def _truth(rows: Rows, titles: dict[str, list[str]], options: ReadOptions) -> np.ndarray | None:
    pair = [*titles.get("true_x", ()), *titles.get("true_y", ())]
    if not pair:
        return None
    if len(pair) != 2 or "true_x" not in titles or "true_y" not in titles:
        raise MatalError("true positions need one column with the role true_x, and one with true_y.")
    return np.stack([numbers(rows.cells[name], options.decimal)[0] * names.metres(name) for name in pair], 1)


def _frame_numbers(lines: np.ndarray, dropped: list[Dropped]) -> np.ndarray:
    """Each row's place among the file's data rows, the dropped ones included."""
    ordered = sorted(dropped, key=lambda entry: entry.first)
    before = np.cumsum([0, *(entry.count for entry in ordered)])
    return np.arange(len(lines)) + before[np.searchsorted([entry.first for entry in ordered], lines)]


def _pivoted(readings: Draft, labels: pa.Array, options: ReadOptions) -> Draft:
    """Gather a draft that has a row for each reading into one that has a row for each scan."""
    devices, titles = pd.factorize(labels.to_pandas(), sort=True)
    t, kinds = readings.t, readings.channels or ()
    if t is None and not kinds:
        raise MatalError("it has neither readings nor times of spikes. Name them with the option roles.")
    clock = np.arange(len(devices)) if t is None else t
    walks = scans.walks_of_readings(clock, devices, readings.walks)
    order = np.lexsort((clock, walks))
    clock, walks, devices = clock[order], walks[order], devices[order]
    if kinds:
        frames = scans.scans(None if t is None else clock, devices, walks, options.window)
        x = np.hstack([scans.means(frames, devices, values[order]) for values in readings.x[:].T])
    else:
        frames, clock = scans.bins(clock, walks, options.window or scans.EVENT_WINDOW)
        x = scans.counts(frames, devices)
    firsts = np.searchsorted(frames, np.arange(len(x)))
    readings.intake.notes.append(
        f"{len(order):,} rows from {len(titles):,} devices were gathered into {len(x):,} frames."
    )
    del readings.origin["frame"]
    return Draft(
        x=x,
        t=None if t is None else np.interp(np.arange(len(x)), frames[firsts], clock[firsts]),
        intake=readings.intake,
        walks=walks[firsts],
        channels=tuple(f"{title} {kind}" for kind in kinds for title in titles)
        if kinds[1:]
        else tuple(titles),
        truth=None if readings.truth is None else readings.truth[order[firsts]],
        sensor=None if kinds else "spikes",
        origin={name: pd.Series(column).iloc[order[firsts]] for name, column in readings.origin.items()},
        hints=kinds,
    )
