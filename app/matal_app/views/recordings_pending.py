"""Files that have arrived but are not stored yet, and the user's choices on how to read them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from matal_app.server.folders import check_offered
from matal_app.server.uploads import Upload
from matal_core.files import writing
from matal_core.progress import OnProgress
from matal_core.recording import Recording, preview_rows, read_recording
from matal_core.recording.folders import COMPANIONS

FEATURES_MODEL = "facebook/dinov2-small"


@dataclass
class Choices:
    """Kept in a file beside the upload, so that a reload finds them.

    Attributes:
        on_server: Paths in the server's folders, to read in place of uploaded files.
        options: The sensor kind and fields of `ReadOptions`, but for the two below, which are paths there.
        truth: The name of the one among the files that holds true positions.
        features: Whether a pretrained model's features replace the images.
    """

    name: str = ""
    on_server: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    truth: str | None = None
    features: bool = False


class Pending:
    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self._file = upload.home / "choices.json"
        self.choices = Choices(**json.loads(self._file.read_bytes()) if self._file.exists() else {})

    def save(self) -> None:
        with writing(self._file) as scratch:
            scratch.write_text(json.dumps(asdict(self.choices)))

    def set_options(self, **options: Any) -> None:
        """An option set to None goes back to its default."""
        merged = self.choices.options | options
        self.choices.options = {name: value for name, value in merged.items() if value is not None}
        self.save()

    def reset(self) -> None:
        self.choices = Choices(self.choices.name, self.choices.on_server)
        self.save()

    @property
    def paths(self) -> list[Path]:
        return [Path(path) for path in self.choices.on_server] or self.upload.paths

    @property
    def walks(self) -> list[Path]:
        """The paths, less true positions, pins and notes that came with a walk."""
        paths = [path for path in self.paths if path.name != self.choices.truth]
        return [path for path in paths if path.is_dir() or not COMPANIONS.fullmatch(path.stem)] or paths

    @property
    def default_name(self) -> str:
        first, *rest = self.walks
        return f"{first.stem} and {len(rest)} more" if rest else first.stem

    @property
    def reading(self) -> str:
        """Changes whenever `read` could give something else."""
        return repr((self.upload.batch, self.choices.options, self.choices.truth, self.choices.features))

    def first_rows(self) -> pd.DataFrame | None:
        """The start of the first file as text, if it is a table."""
        options = {name: value for name, value in self.choices.options.items() if name != "sensor"}
        return preview_rows(self._checked_walks()[0], **options)

    def read(self, progress: OnProgress) -> Recording:
        paths = {
            "truth": next((str(path) for path in self.paths if path.name == self.choices.truth), None),
            "features": FEATURES_MODEL if self.choices.features else None,
        }
        return read_recording(self._checked_walks(), progress=progress, **self.choices.options | paths)

    def _checked_walks(self) -> list[Path]:
        """The server may have been restarted with other folders since the paths were picked."""
        for path in self.choices.on_server:
            check_offered(Path(path))
        return self.walks
