"""One pass over a table, which keeps of each column only what its role needs."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from matal_core.errors import MatalError
from matal_core.recording import limits
from matal_core.recording.intake import drops
from matal_core.recording.options import ReadOptions
from matal_core.recording.tables.cells import decimal_mark, is_text, matches, numbers, text
from matal_core.recording.tables.table import Chunk, Table, joined

TOTALS = r"(?i)^\s*((grand |sub)?totals?|sum|average|mean)\b"


@dataclass
class Rows:
    """Every row: its line, its float32 readings, and the cells of the columns with other roles."""

    lines: np.ndarray
    readings: np.ndarray
    cells: dict[str, pa.Array]

    def keep(self, wanted: np.ndarray) -> "Rows":
        if wanted.all():
            return self
        cells = {name: column.filter(wanted) for name, column in self.cells.items()}
        return Rows(self.lines[wanted], self.readings[wanted], cells)


def with_decimal_mark(options: ReadOptions, chunk: Chunk) -> ReadOptions:
    return options if options.decimal else replace(options, decimal=decimal_mark(chunk.columns))


def gather(table: Table, roles: dict[str, str], options: ReadOptions) -> Rows:
    channels = [number for number, role in enumerate(roles.values()) if role == "channel"]
    others = {name: n for n, (name, role) in enumerate(roles.items()) if role not in ("channel", "ignore")}
    lines, blocks, cells = [], [], []
    odd_cells, first_odd, count = 0, "", 0
    for chunk in table.chunks:
        if chunk.unfinished and _ends_mid_value(chunk):
            table.intake.dropped += drops(
                chunk.lines[-1:], table.unit, "the file ends in the middle of a value"
            )
            chunk = chunk.keep(chunk.lines < chunk.lines[-1])
        count += len(chunk.lines)
        limits.check_limit("rows", count, limits.MAX_FRAMES)
        limits.check_limit("bytes of readings", 4 * count * len(channels), limits.MAX_LOADED_BYTES)
        mark = options.decimal or decimal_mark([chunk.columns[number] for number in channels])
        block = np.empty((len(channels), len(chunk.lines)), np.float32)
        odd = np.empty(block.shape, bool)
        for place, number in enumerate(channels):
            block[place], odd[place] = numbers(chunk.columns[number], mark)
        wanted = ~_foreign_rows(table, chunk, np.logical_and(odd.any(axis=0), np.isnan(block).all(axis=0)))
        if (odd := odd[:, wanted]).any():
            row, place = np.argwhere(odd.T)[0]
            cell = text(chunk.columns[channels[place]].filter(wanted))[int(row)].as_py()[:40]
            where = f"{table.unit} {chunk.lines[wanted][row]}, column {table.names[channels[place]]}"
            odd_cells, first_odd = odd_cells + int(odd.sum()), first_odd or f"{cell!r} in {where}"
        lines.append(chunk.lines[wanted])
        blocks.append(block.T[wanted])
        cells.append([chunk.columns[number].filter(wanted) for number in others.values()])
    if odd_cells:
        if 2 * odd_cells > count * len(channels):
            raise MatalError(
                f"most readings are not numbers, starting with {first_odd}. Ignore such columns."
            )
        table.intake.notes.append(
            f"{odd_cells} cell(s) hold no number and count as missing; the first is {first_odd}."
        )
    columns = dict(zip(others, map(joined, zip(*cells, strict=True)), strict=True))
    return Rows(np.concatenate(lines), _stacked(blocks), columns)


def _foreign_rows(table: Table, chunk: Chunk, wordy: np.ndarray) -> np.ndarray:
    """Drop repeated headers, messages and totals."""
    first = chunk.columns[0]
    totals = matches(first, TOTALS) if is_text(first) else np.zeros(len(wordy), bool)
    table.intake.dropped += drops(chunk.lines[totals], table.unit, "a row of totals")
    table.intake.dropped += drops(chunk.lines[wordy & ~totals], table.unit, "text in place of readings")
    return totals | wordy


def _ends_mid_value(chunk: Chunk) -> bool:
    """Whether the last cell of an unfinished line is both shorter than any above it, and unlike them."""
    cells = text(chunk.columns[-1][-1000:])
    if len(cells) < 3 or not cells[-1].is_valid:
        return False
    *above, last = cells.drop_null().to_pylist()
    if not above or len(last) >= min(map(len, above)):
        return False
    values, wordy = numbers(cells.drop_null())
    known = values[:-1][np.isfinite(values[:-1])]
    if wordy[:-1].all():
        return any(cell.startswith(last) for cell in above)
    return len(known) > 1 and (last == "-" or np.abs(known - values[-1]).min() > np.ptp(known))


def _stacked(blocks: list[np.ndarray]) -> np.ndarray:
    """Concatenate, letting go of each block once it is copied, so that the readings are never held twice."""
    whole = np.empty((sum(map(len, blocks)), blocks[0].shape[1]), np.float32)
    stop = len(whole)
    while blocks:
        block = blocks.pop()
        whole[stop - len(block) : stop] = block
        stop -= len(block)
    return whole
