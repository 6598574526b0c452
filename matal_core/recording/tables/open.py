"""Any file of rows and columns, for callers that want the table rather than a recording."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.progress import ignore
from matal_core.recording.formats import TABLES, naming, reader, reader_name
from matal_core.recording.options import ReadOptions
from matal_core.recording.tables.cells import decimal_mark, numbers, text
from matal_core.recording.tables.table import Table


def open_table(path: Path, options: ReadOptions) -> Table:
    name = reader_name(path, options)
    if name not in TABLES:
        raise MatalError("it is not a table. Give a CSV, Excel, Parquet or JSON Lines file.")
    return reader(name).read(path, options, ignore)


def read_table(path: str | Path, *, text_columns: tuple[str, ...] = (), **options: Any) -> pd.DataFrame:
    """A whole table, indexed by line. Columns of numbers are floats, unless named in `text_columns`.

    Raises:
        MatalError: If any row cannot be read.
    """
    path, chosen = Path(path), ReadOptions(**options)
    with naming(path.name):
        table = open_table(path, chosen)
        rows = table.whole()
        if dropped := table.intake.dropped:
            raise MatalError(f"{dropped[0].place}: {dropped[0].reason}. Correct or remove it.")
        mark = chosen.decimal or decimal_mark(rows.columns)
        columns = {}
        for name, cells in zip(table.names, rows.columns, strict=True):
            values, wordy = numbers(cells, mark)
            as_text = wordy.any() or name.casefold() in text_columns
            columns[name] = text(cells).to_pandas().array if as_text else values
        return pd.DataFrame(columns, index=pd.Index(np.asarray(rows.lines), name=table.unit))
