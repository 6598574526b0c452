"""True positions from a file of their own, matched to frames."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.recording import clock, names, timeline
from matal_core.recording.formats import TABLES, naming, reader, reader_name
from matal_core.recording.options import ReadOptions

TUM_COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
UNNAMED = {2: ("x", "y"), 3: ("t", "x", "y"), 8: TUM_COLUMNS}


def truth_beside(path: Path) -> Path | None:
    """`walk_truth.csv` for `walk.npz`; or a folder's own `truth.csv` or `groundtruth.txt`."""
    places = [path.parent / f"{path.stem}_truth{suffix}" for suffix in (".csv", ".txt", ".tum")]
    places += [path / "truth.csv", path / "groundtruth.txt"] if path.is_dir() else []
    return next((place for place in places if place.is_file() and not place.is_symlink()), None)


def read_truth(path: str | Path, frames: pd.DataFrame, **options: Any) -> np.ndarray:
    """True positions (n, 2) for the rows of `frames`, NaN where the file has none.

    Args:
        path: A table of x and y, a TUM trajectory, an NPY array, or a recording that holds its truth.
            Rows are matched by image file or frame if it names them, else by time, else one by one.
        frames: Labels, or any table in input order with the columns `recording`, `frame` and `t`.
        options: Fields of `ReadOptions`, for reading `path`.
    """
    path, chosen = Path(path), ReadOptions(**options)
    with naming(path.name):
        kind = "folder" if path.is_dir() or path.suffix.lower() == ".zip" else reader_name(path, chosen)
        known = _from_array(path) if path.suffix.lower() == ".npy" else None
        own = (frames["recording"] == path.name).to_numpy(bool)
        if kind in TABLES and not chosen.roles:
            known = _from_table(path, chosen, frames)
            if 0 < own.sum() <= len(known):
                known = _as_recorded(known, frames[own])
    if known is None:
        known = _from_recording(path, options)
    with naming(path.name):
        # One of several labelled files says nothing about the others.
        wanted = own if own.any() and "recording" not in known else np.ones(len(frames), bool)
        xy = np.full((len(frames), 2), np.nan)
        xy[wanted] = _matched(known, frames[wanted])
        if not np.isfinite(xy).all(axis=1).any():
            raise MatalError(
                "none of its positions belongs to a frame. Check that it goes with this recording."
            )
    return xy


def _from_array(path: Path) -> pd.DataFrame:
    array = reader("numpy_files").read_arrays(path)["x"]
    if array.shape[1:] not in ((2,), (3,)):
        raise MatalError(f"true positions need the shape (frames, 2), not {array.shape}.")
    return pd.DataFrame(array[:][:, :2], columns=["x", "y"])


def _from_recording(path: Path, options: dict[str, Any]) -> pd.DataFrame:
    from matal_core.recording.read import read_recording

    recording = read_recording(path, **options)
    if recording.truth is None:
        raise MatalError(f"{path.name}: it holds no true positions. Give a table with the columns x and y.")
    return recording.origin[["recording", "frame"]].assign(x=recording.truth[:, 0], y=recording.truth[:, 1])


def _from_table(path: Path, options: ReadOptions, frames: pd.DataFrame) -> pd.DataFrame:
    from matal_core.recording.tables import open_table, times
    from matal_core.recording.tables.cells import decimal_mark, numbers, text

    table = open_table(path, options)
    rows = table.whole()
    titles = table.names if table.has_header else UNNAMED.get(len(table.names), table.names)
    cells = dict(zip(titles, rows.columns, strict=True))
    mark = options.decimal or decimal_mark(rows.columns)
    axes = {
        name: axis for name in cells if (axis := names.axis(name)) and (axis.is_position or not axis.family)
    }
    known = pd.DataFrame()
    for name, axis in sorted(axes.items(), key=lambda item: item[1].is_truth):
        known[axis.letter] = numbers(cells[name], mark)[0] * axis.metres
    if not {"x", "y"} <= set(known):
        raise MatalError("it has no columns x and y. Name them in a header, or give their roles.")
    for name, column in cells.items():
        title = {"filename": "file", "file name": "file", "image": "file"}.get(
            words := names.words(name), words
        )
        if title in ("frame", "recording", "file"):
            known[title] = numbers(column, mark)[0] if title == "frame" else text(column).to_pandas()
        elif "t" not in known and times.holds_dates(column):
            known["t"] = times.seconds([column], [name], options, [])
        elif "t" not in known and names.is_a("time", name):
            ticks, unit = (
                clock.unwrapped(numbers(column, mark)[0], []),
                options.time_unit or names.time_unit(name),
            )
            known["t"] = (
                clock.to_seconds(ticks, unit, []) if unit else clock.on_clock(ticks, frames["t"].to_numpy())
            )
    return known


def _as_recorded(known: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """The positions in the very table that was labelled, whose own counter need not count as labels do."""
    known = known.drop(columns=["frame", "recording", "file"], errors="ignore")
    is_long = len(known) > frames["frame"].max() + 2
    if is_long and "t" in known and frames["t"].is_monotonic_increasing:
        return known.sort_values("t", kind="stable")  # it may list one device after another
    return known


def _matched(known: pd.DataFrame, frames: pd.DataFrame) -> np.ndarray:
    xy, several = known[["x", "y"]].to_numpy(float), frames["recording"].nunique() > 1
    key = next((name for name in ("file", "frame") if name in known and name in frames), None)
    if key == "file" and not known[key].isin(frames[key]).any():  # one of them leaves out the folders
        known, frames = (part.assign(file=part[key].str.rpartition("/")[2]) for part in (known, frames))
    if key and (not several or "recording" in known):
        keys = (
            ["recording", key]
            if several or ("recording" in known and known["recording"].nunique() > 1)
            else [key]
        )
        return (
            frames[keys].merge(known.drop_duplicates(keys), on=keys, how="left")[["x", "y"]].to_numpy(float)
        )
    numbers = frames["frame"].to_numpy(int)
    rows = np.arange(len(frames)) if len(known) == len(frames) else None
    if rows is None and not several and len(known) - numbers.max() in (1, 2):
        rows = numbers  # it has rows for the dropped frames too, perhaps for a last one that was cut off
    if "t" in known:
        t, own = frames["t"].to_numpy(float), known["t"].to_numpy(float)
        if rows is None or not np.allclose(own[rows], t, rtol=0, atol=1e-3):
            found = _interpolated(own, xy, t)
            _check_one_clock(frames[np.isfinite(found[:, 0])])
            if rows is None or np.isfinite(found).any():
                return found
    if rows is None:
        raise MatalError(
            f"it has {len(known)} positions for {len(frames)} frames. "
            "Give one for each, or add a column t or frame."
        )
    return xy[rows]


def _check_one_clock(frames: pd.DataFrame) -> None:
    spans = frames.groupby("recording")["t"].agg(["min", "max"]).sort_values("min")
    if (overlaps := spans["min"].to_numpy()[1:] < spans["max"].to_numpy()[:-1]).any():
        first, second = spans.index[overlaps.argmax() :][:2]
        raise MatalError(
            f"its times fit both {first} and {second}, which overlap. Add the columns recording and frame."
        )


def _interpolated(own: np.ndarray, xy: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Positions along straight lines between the known ones, but not across a gap or past the ends."""
    usable = np.isfinite(own) & np.isfinite(xy).all(axis=1)
    own, xy = own[usable], xy[usable]
    if not len(own):
        return np.full((len(t), 2), np.nan)
    gap = timeline.default_gap(own)
    if timeline.restarts(own, gap):
        raise MatalError("its clock starts over, so a time names more than one place. Add a column frame.")
    order = np.argsort(own, kind="stable")
    own, xy = own[order], xy[order]
    after = np.searchsorted(own, t)
    before, later = own[(after - 1).clip(0)], own[after.clip(max=len(own) - 1)]
    between = (after > 0) & (after < len(own)) & (later - before <= gap)
    near = np.minimum(np.abs(t - before), np.abs(later - t)) <= max(
        1e-3, min(0.5, timeline.typical_step(own))
    )
    found = np.stack([np.interp(t, own, values) for values in xy.T], axis=1)
    return np.where((between | near)[:, None], found, np.nan)
