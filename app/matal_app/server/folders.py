"""The server's own files, of which the browser may read only those in folders named at start."""

from pathlib import Path

from matal_app.server.site import site
from matal_core.errors import MatalError
from matal_core.recording.truth import truth_beside


def is_offered(path: Path) -> bool:
    """Whether a path lies in a named folder, once links are followed."""
    return any(path.resolve().is_relative_to(folder) for folder in site().folders)


def offered_in(folder: Path) -> list[Path]:
    """What the browser may see in a folder: its folders first, then its files."""
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(".") and is_offered(path)]
    except OSError as problem:
        raise MatalError(f"Could not list {folder}: {problem.strerror}.") from problem
    return sorted(entries, key=lambda path: (not path.is_dir(), path.name))


def check_offered(path: Path) -> None:
    """Refuse a path outside the named folders, and a folder that holds a link to the outside."""
    # Reading a recording also reads the true positions that lie beside it.
    if not is_offered(path) or not is_offered(truth_beside(path) or path):
        raise MatalError(
            "That path, or its file of true positions, is outside the folders given to --folder."
        )
    for link in filter(Path.is_symlink, path.rglob("*") if path.is_dir() else []):
        # Links to folders are refused outright, as the search above does not enter them.
        if link.is_dir() or not is_offered(link):
            raise MatalError(
                f"{link.name} in {path.name} is a link to another place. Pick the files themselves."
            )
