"""Labels in the formats that other tools read. Figures are in `matal_core.export.figures`."""

from matal_core.export.formats import FORMATS, format_of, labels_bytes, read_labels, write_labels
from matal_core.export.spreadsheet import csv_bytes
from matal_core.export.visits import zone_visits

__all__ = ["FORMATS", "csv_bytes", "format_of", "labels_bytes", "read_labels", "write_labels", "zone_visits"]
