"""The front door: from files to one Recording."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from matal_core.progress import OnProgress, ignore
from matal_core.recording.draft import Draft, finish
from matal_core.recording.join import join_recordings
from matal_core.recording.options import ReadOptions
from matal_core.recording.recording import Recording


def read_recording(
    paths: str | Path | Sequence[str | Path],
    *,
    sensor: str | None = None,
    progress: OnProgress = ignore,
    **options: Any,
) -> Recording:
    chosen, parts = ReadOptions(**options), []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        reader = "numpy_files" if path.suffix in (".npz", ".npy") else "text"
        found = import_module(f"matal_core.recording.readers.{reader}").read(path, chosen, progress)
        part = finish(found, path.name, chosen) if isinstance(found, Draft) else found
        if sensor:
            part = replace(part, sensor=sensor, intake=replace(part.intake, sensor_guessed=False))
        parts.append(part)
    return join_recordings(parts)
