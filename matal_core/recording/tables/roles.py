"""What each column of a table is for: as the user says, or as its name and first values show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from matal_core.recording import names
from matal_core.recording.names import listed
from matal_core.recording.options import NeedsOption, ReadOptions
from matal_core.recording.sensor_guess import NOT_HEARD, is_signal_strength
from matal_core.recording.tables.cells import matches, numbers, text
from matal_core.recording.tables.table import Table
from matal_core.recording.tables.times import holds_dates

HEX_ADDRESS = r"^[0-9a-fA-F]{4,}$"  # some are all digits
SAMPLE_ROWS = 5000
FEWEST_FOR_A_TREND = 20


@dataclass(eq=False)
class Column:
    """A column's name and first cells, and its role once that is settled."""

    name: str
    cells: pa.Array
    mark: str | None
    role: str | None = None

    def is_a(self, kind: str) -> bool:
        return names.is_a(kind, self.name)

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        return numbers(self.cells, self.mark)

    @cached_property
    def values(self) -> np.ndarray:
        return self._parsed[0][np.isfinite(self._parsed[0])]

    @cached_property
    def is_text(self) -> bool:
        wordy = np.count_nonzero(self._parsed[1])
        return wordy > len(self.values) or (
            wordy > 0 and bool(matches(text(self.cells), HEX_ADDRESS).mean() > 0.9)
        )

    @cached_property
    def codes(self) -> np.ndarray:
        return text(self.cells).fill_null("").dictionary_encode().indices.to_numpy()

    @property
    def distinct(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def alternates(self) -> bool:
        """Whether its values come back, as devices do, rather than sit in blocks, as walks do."""
        return np.count_nonzero(np.diff(self.codes)) >= self.distinct

    @property
    def rises(self) -> bool:
        steps = np.diff(self.values)
        return len(steps) > 1 and np.mean(steps >= 0) > 0.97 and self.values[-1] > self.values[0]

    @property
    def counts(self) -> bool:
        """Whether it goes up in every row, as no reading does."""
        return len(self.values) >= FEWEST_FOR_A_TREND and bool((np.diff(self.values) > 0).all())

    @cached_property
    def is_dbm(self) -> bool | None:
        """None where nothing was heard, so that it may be."""
        heard = self.values[~np.isin(self.values, NOT_HEARD)]
        return is_signal_strength(heard) if len(heard) else None


def given_roles(titles: list[str], given: dict[str, str]) -> dict[str, str]:
    """The user's roles by exact title. A key is a title in any case, a number from 1, or `*`."""
    spellings = {str(number): title for number, title in enumerate(titles, 1)}
    spellings |= {title.casefold(): title for title in titles} | {title: title for title in titles}
    roles = dict.fromkeys(titles, given["*"]) if "*" in given else {}
    for key, role in given.items():
        title = spellings.get(key) or spellings.get(key.strip().casefold())
        if title is not None:
            roles[title] = role
    return roles


def assign_roles(table: Table, options: ReadOptions) -> dict[str, str]:
    """A role for every column.

    Raises:
        NeedsOption: Where a wrong guess would give a wrong result with nothing to show for it.
    """
    given, notes = given_roles(table.names, options.roles), table.intake.notes
    columns = [
        Column(name, cells[:SAMPLE_ROWS], options.decimal, given.get(name))
        for name, cells in zip(table.names, table.head.columns, strict=True)
    ]
    _find_time(columns, table.has_header, notes)
    if table.has_header:
        _by_name(columns, notes)
    doubts = [_find_devices(columns, table.has_header)]
    doubts.append(_find_positions(columns) if table.has_header else _unnamed(columns, options))
    _find_channels(columns, notes)
    roles = {column.name: column.role or "ignore" for column in columns}
    if doubt := next(filter(None, doubts), None):
        raise NeedsOption(doubt, "roles", columns=roles, preview=table.preview(10))
    return roles


def _open(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.role is None]


def _having(role: str, columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.role == role]


def _settle(columns: list[Column], role: str) -> None:
    for column in columns:
        column.role = role


def _find_time(columns: list[Column], has_header: bool, notes: list[str]) -> None:
    dated = [column for column in _open(columns) if column.is_text and holds_dates(column.cells)]
    named = [column for column in _open(columns) if column.is_a("time") and not column.is_text]
    # A name such as "round trip time" belongs to a reading, which does not rise.
    clocks = dated + [c for c in named if c.rises or len(names.words(c.name).split()) == 1]
    if not _having("time", columns):
        clocks = clocks or named[:1]
        _settle(_best_clock(clocks, named) or _unnamed_clock(columns, has_header, notes), "time")
    _settle(_open(clocks), "ignore")


def _best_clock(clocks: list[Column], named: list[Column]) -> list[Column]:
    first = {column: str(text(column.cells).drop_null()[:1].to_pylist()) for column in clocks}
    days = [column for column in clocks if column.is_text and ":" not in first[column]]
    hours = [column for column in clocks if column.is_text and first[column].find(":") in (3, 4)]
    if days and hours:
        return [days[0], hours[0]]
    whole = [c for c in named if names.time_unit(c.name) == "s" and (c.values == c.values.round()).all()]
    parts = [c for c in named if names.time_unit(c.name) in ("ns", "us") and (c.values < 1e9).all()]
    if whole and parts and not parts[0].counts:
        return [whole[0], parts[0]]
    return sorted(clocks, key=lambda c: (not (c.is_text or c.rises), -c.distinct))[:1]


def _unnamed_clock(columns: list[Column], has_header: bool, notes: list[str]) -> list[Column]:
    """A rising column of epoch size; or a first column that rises, unless it just numbers the rows."""
    for column in _open(columns):
        if column.rises and not column.is_dbm and not (np.diff(column.values) == 1).all():
            leading = column is columns[0] and (
                not has_header or (column.counts and not names.axis(column.name))
            )
            if leading or column.values[0] > 8e8:
                notes.append(f"{column.name} keeps rising, so it was read as the time.")
                return [column]
    return []


def _by_name(columns: list[Column], notes: list[str]) -> None:
    for column in _open(columns):
        if column.is_a("sequence"):
            in_blocks = not column.alternates and 2 * column.distinct <= len(column.codes)
            column.role = "sequence" if in_blocks and not _having("sequence", columns) else "ignore"
        elif (column.is_a("label") and not column.is_dbm) or (column.is_a("index") and not column.is_dbm):
            column.role = "ignore"
        elif column.is_a("degrees"):
            column.role = "ignore"
            notes.append(f"{column.name} is a position in degrees, so it is neither a channel nor truth.")


def _find_devices(columns: list[Column], has_header: bool) -> str | None:
    """Recognise a long table, whose rows each hold one device's reading."""
    if not _having("device", columns):
        ids = [c for c in _open(columns) if (c.is_a("device") or c.is_a("neuron")) and not c.is_dbm]
        words = [c for c in _open(columns) if c.is_text and c not in ids]
        readings = [c for c in _open(columns) if not c.is_text and c not in ids and not names.axis(c.name)]
        readings = _having("channel", columns) or readings
        valued = len(readings) <= 1 or any(c.is_a("value") for c in readings) or not has_header
        if not valued:
            _settle(ids, "ignore")
            tags = [c for c in ids if c.distinct > 1 and 2 * c.distinct <= len(c.codes)]
            if tags and tags[0].alternates:
                return (
                    f"rows of several devices alternate in {tags[0].name}. With the option roles, make it a "
                    "device (each is a fixed anchor) or a sequence (each is a walker), and name the channels."
                )
            _settle([] if _having("sequence", columns) else tags[:1], "sequence")
            return None
        ids = [c for c in ids if c.is_text or not c.counts]
        devices = _identifying(
            [c for c in ids if c.distinct > 1] or [c for c in words if c.alternates] or ids
        )
        if not devices or not (readings or devices[0].is_a("neuron")):
            _settle(ids, "ignore")
            return None
        _settle(devices, "device")
        _settle(_open(ids), "ignore")
        if len(devices) > 1 and not all(names.words(c.name) in ("uuid", "major", "minor") for c in devices):
            return (
                f"both {devices[0].name} and {devices[1].name} vary. With the option roles, make the fixed "
                "anchors' column the device, and the walkers' column a sequence."
            )
    return _find_value(columns, has_header)


def _identifying(candidates: list[Column]) -> list[Column]:
    """Those that tell devices apart: a name adds nothing to an address."""
    chosen: list[Column] = []
    for column in sorted(candidates, key=lambda c: -c.distinct):
        together = np.stack([c.codes for c in [*chosen, column]], axis=1)
        if not chosen or len(np.unique(together, axis=0)) > len(np.unique(together[:, :-1], axis=0)):
            chosen.append(column)
    return [column for column in candidates if column in chosen]


def _find_value(columns: list[Column], has_header: bool) -> str | None:
    others = [c for c in _open(columns) if not c.is_text and not names.axis(c.name) and len(c.values)]
    values = [c for c in others if c.is_a("value")] or [c for c in others if c.is_dbm] or others
    unclear = not _having("channel", columns) and len(values) > 1
    if not _having("channel", columns):
        _settle(values[:1], "channel")
    if has_header:
        _settle(_open(others), "ignore")
    if unclear:
        return (
            f"any of {listed([c.name for c in values])} may hold the readings. "
            f"Choose with the option roles, such as --role '{values[0].name}=channel'."
        )
    return None


def _find_positions(columns: list[Column]) -> str | None:
    families: dict[str, dict[str, Column]] = {}
    axes = {column: axis for column in columns if (axis := names.axis(column.name)) and not column.is_text}
    for column, axis in sorted(axes.items(), key=lambda item: not item[1].is_truth):
        families.setdefault(axis.family, {})[axis.letter] = column
    others = [c for c in columns if c not in axes and not c.is_text and c.role in (None, "channel")]
    is_long, doubt = bool(_having("device", columns)), None
    for family in families.values():
        if not {"x", "y"} <= set(family):
            continue
        x, y, axis = family["x"], family["y"], axes[family["x"]]
        if (
            x.role
            or y.role
            or (axis.is_sensed and not axis.is_position)
            or (x.is_dbm and y.is_dbm and axis.family)
        ):
            if x.role in ("true_x", "ignore"):
                _settle(_open(list(family.values())), "ignore")
            continue
        sensed = [c for c in axes if axes[c].is_sensed]
        plain = not axis.family and (is_long or len(others) + len(sensed) >= (3 if "z" in family else 1))
        _settle(_open(list(family.values())), "ignore")
        if (axis.is_position or plain) and not _having("true_x", columns):
            x.role, y.role = "true_x", "true_y"
        elif not (axis.is_position or plain or is_long):
            doubt = (
                f"{listed([c.name for c in family.values()])} may be true positions, or readings such as a "
                f"magnetometer's. Say which with the option roles: --role '{x.name}=true_x' "
                f"--role '{y.name}=true_y', or --role '{x.name}=channel'."
            )
    return doubt


def _unnamed(columns: list[Column], options: ReadOptions) -> str | None:
    """With no names to go by, only signal strengths are known for readings."""
    unknown = [column for column in _open(columns) if column.is_dbm is False and not column.is_text]
    if "channel" in options.roles.values():
        _settle(_open(columns), "ignore")
    elif unknown and not options.roles and options.header is None:
        ids = [
            c for c in unknown if c.alternates and c.distinct < 100 and (c.values == c.values.round()).all()
        ]
        if len(ids) == 1 and not _having("device", columns):
            ids[0].role = "device"  # only a suggestion, which goes with the question
        return (
            f"it has no header, so the meaning of {listed([c.name for c in unknown])} is unknown. Give each "
            "column's role by number with the option roles, such as --role 1=time --role 2=true_x "
            "--role 3=true_y --role '*=channel'; in a long table, name the device and the channel."
        )
    return None


def _find_channels(columns: list[Column], notes: list[str]) -> None:
    if _having("device", columns):
        return
    left = _open(columns)
    numeric = [column for column in left if not column.is_text]
    strengths = sum(bool(column.is_dbm) for column in numeric)
    strays = [column for column in numeric if column.is_dbm is False]
    reasons = {
        "they hold text": [column for column in left if column.is_text],
        "the other channels are signal strengths": strays if strengths >= max(2, 2 * len(strays)) else [],
        "they count up": [
            c for c in numeric if c.counts and np.ptp(np.diff(c.values)) == 0 and len(numeric) > 1
        ],
    }
    for reason, ignored in reasons.items():
        if ignored := _open(ignored):
            _settle(ignored, "ignore")
            notes.append(f"Some columns were ignored because {reason}: {listed([c.name for c in ignored])}.")
    _settle(_open(columns), "channel")
