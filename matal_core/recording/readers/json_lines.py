"""JSON Lines, and a JSON array of records."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from matal_core.errors import MatalError
from matal_core.progress import OnProgress
from matal_core.recording import limits
from matal_core.recording.intake import Intake, drops
from matal_core.recording.options import ReadOptions
from matal_core.recording.readers.text import text_blocks
from matal_core.recording.tables.table import Chunk, Table

CHUNK_ROWS = 10_000
TOO_DEEP = f"its JSON is nested more than {limits.MAX_JSON_DEPTH} deep, which is the limit. Flatten it."

Record = dict[str, Any]


def read(path: Path, options: ReadOptions, progress: OnProgress) -> Table:
    intake, blocks = Intake("JSON"), text_blocks(path, progress)
    first = next(blocks, "")
    is_array = first.lstrip().startswith("[")
    records = _items(path) if is_array else _lines(chain([first], blocks), intake)
    rows = ((place, row) for place, record in records for row in _rows(record))
    # A device may first be heard on the last line, so the names are known only at the end.
    names: dict[str, None] = {}
    parts = []
    while batch := list(islice(rows, CHUNK_ROWS)):
        keys = dict.fromkeys(key for _, row in batch for key in row)
        names |= keys
        limits.check_limit("columns", len(names), limits.MAX_CHANNELS)
        columns = {key: _column([row.get(key) for _, row in batch]) for key in keys}
        parts.append((np.array([place for place, _ in batch]), columns))
    chunks = (
        Chunk(places, [columns.get(name, pa.nulls(len(places))) for name in names])
        for places, columns in parts
    )
    return Table(list(names), chunks, intake, "record" if is_array else "line")


def _parse(source: str | bytes) -> Any:
    try:
        return json.loads(source)
    except RecursionError:
        raise MatalError(TOO_DEEP) from None


def _items(path: Path) -> Iterator[tuple[int, Record]]:
    limits.check_limit("bytes in one JSON array", path.stat().st_size, limits.IN_MEMORY_BYTES)
    for place, record in enumerate(_parse(path.read_bytes()), 1):
        if not isinstance(record, dict):
            raise MatalError(f'record {place} is not an object. Write each like {{"time": 0, "hall": -60}}.')
        yield place, record


def _lines(blocks: Iterator[str], intake: Intake) -> Iterator[tuple[int, Record]]:
    broken = []
    for place, line in enumerate(
        (line for block in blocks for line in block.removesuffix("\n").split("\n")), 1
    ):
        if not line.strip() or line.startswith("```"):
            continue
        try:
            record = _parse(line)
        except ValueError:
            record = None
        if isinstance(record, dict):
            yield place, record
        else:
            broken.append(place)
    intake.dropped += drops(broken, "line", "not one whole JSON object")


def _rows(record: Record) -> list[Record]:
    """A record as one row; or, if it lists a scan's readings as objects, as a row for each."""
    if record.get("type") in ("Feature", "FeatureCollection"):
        raise MatalError("it is GeoJSON, which holds a plan and no readings. Give it as the plan.")
    flat = dict(_flat(record, "", 1))
    scan = next((key for key, value in flat.items() if _is_scan(value)), None)
    if scan is None:
        return [flat]
    readings = flat.pop(scan)
    return [flat | dict(_flat(reading, "", 2)) for reading in readings]


def _is_scan(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _flat(record: Record, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > limits.MAX_JSON_DEPTH:
        raise MatalError(TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, list) and any(isinstance(item, list) for item in value):
            yield from _flat({str(n): item for n, item in enumerate(value)}, f"{prefix}{key}.", depth + 1)
        elif value != []:
            yield prefix + key, value


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # mixed types
        return pa.array([None if value is None else str(value) for value in values], pa.string())
