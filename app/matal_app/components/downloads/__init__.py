"""Downloads made on request. Streamlit's own button makes them all at once, or hides why one failed."""

from matal_storage import Run

from matal_app.components.downloads.routes import MODEL_FORMATS
from matal_app.components.mount import component
from matal_core.export import FORMATS

_DESCRIPTIONS = {
    "csv": ("Labels as CSV", "A row for each frame, with your edits"),
    "parquet": ("Labels as Parquet", "The same table, typed"),
    "tum": ("Trajectory as TUM", "For evo"),
    "geojson": ("Points as GeoJSON", "In the plan's metres"),
    "visits": ("Zone visits as CSV", "A row for each stay in a zone"),
    "html": ("Figure as HTML", "One page that works offline"),
    "model": ("Model", "For matal label and Localizer.load"),
    "onnx": ("Network as ONNX", "From features to a position"),
}


def downloads(run: Run) -> None:
    """Draw a button for each file that a finished run offers."""
    files = [
        {
            "url": f"/api/runs/{run.id}/download/{format}",
            "name": f"{run.name}{ending}",
            "title": _DESCRIPTIONS[format][0],
            "hint": _DESCRIPTIONS[format][1],
        }
        for format, ending in (FORMATS | MODEL_FORMATS).items()
    ]
    component("downloads")(key=f"downloads-{run.id}", data=files, width=340)
