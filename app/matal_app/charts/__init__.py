"""Plotly figures that only the app draws. Those that exports share are in `matal_core.export.figures`."""
