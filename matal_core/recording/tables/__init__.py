"""From rows and columns, whatever file held them, to frames."""

from matal_core.recording.tables.open import open_table, read_table

__all__ = ["open_table", "read_table"]
