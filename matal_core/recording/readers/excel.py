"""Excel workbooks."""

import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from matal_core.errors import MatalError, import_extra
from matal_core.progress import OnProgress
from matal_core.recording import limits
from matal_core.recording.intake import Intake
from matal_core.recording.options import ReadOptions, choose_part
from matal_core.recording.tables.cells import VALUE
from matal_core.recording.tables.header import HEAD_ROWS, find_header
from matal_core.recording.tables.table import Chunk, Table

MAX_CELLS = 50_000_000
MAX_ROWS = 2**20  # Excel's own limit


def read(path: Path, options: ReadOptions, progress: OnProgress) -> Table:
    openpyxl = import_extra("openpyxl", "excel", "Reading a workbook")
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_unpacked(unpacked, path.stat().st_size, limits.MAX_LOADED_BYTES)
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers declare the wrong ones
        filled = [
            sheet for sheet in book.worksheets if sheet.sheet_state == "visible" and _has_numbers(sheet)
        ]
        titles = [
            sheet.title for sheet in (book.worksheets if options.part else filled or book.worksheets[:1])
        ]
        rows: list[list[str]] = []
        cells = 0
        for row in book[choose_part(titles, options, "sheet")].iter_rows(values_only=True):
            cells += len(row)
            limits.check_limit("rows in a sheet", len(rows), MAX_ROWS)
            limits.check_limit("cells", cells, MAX_CELLS)
            rows.append([_spelled(cell) for cell in row])
    width = max((len(row) for row in rows if any(row)), default=0)
    if not width:
        raise MatalError("the sheet is empty. Choose another with the option part.")
    limits.check_limit("cells", width * len(rows), MAX_CELLS)
    rows = [(row + [""] * width)[:width] for row in rows]
    header = find_header(rows[:HEAD_ROWS], options.header)
    kept = [number for number in range(header.rows, len(rows)) if any(rows[number])]
    columns = [pa.array([rows[row][column] or None for row in kept], pa.string()) for column in range(width)]
    chunks = iter([Chunk(np.array(kept, int) + 1, columns)])
    return Table(header.names, chunks, Intake("Excel"), "row", header.units)


def _has_numbers(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=HEAD_ROWS, values_only=True)
    return sum(any(VALUE.fullmatch(_spelled(cell)) for cell in row) for row in rows) > 1


def _spelled(cell: object) -> str:
    if isinstance(cell, timedelta):
        return str(cell.total_seconds())
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell).strip()
