"""The recordings in a folder or a ZIP archive."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matal_core.errors import MatalError
from matal_core.recording import limits
from matal_core.recording.formats import SUFFIXES, is_image

COMPANIONS = re.compile(r"(.*[-_.])?(truth|groundtruth|pins)|readme|licen[cs]e|notes|case", re.IGNORECASE)


def natural_key(path: Path) -> list[list[tuple[str, int]]]:
    """Sorts img2 before img10."""
    pieces = (re.findall(r"(\D*)(\d*)", part.casefold()) for part in (*path.parent.parts, path.stem))
    return [[(letters, int(digits or -1)) for letters, digits in part] for part in pieces]


def is_bag(folder: Path) -> bool:
    return (folder / "metadata.yaml").is_file()


def contents(folder: Path) -> list[Path]:
    """A folder's images if it holds mostly images, or else its recordings: at any depth, in natural order."""
    found = []
    for count, path in enumerate(folder.rglob("*"), 1):
        limits.check_limit("files", count, limits.MAX_ARCHIVE_FILES)
        if any(part.startswith((".", "__MACOSX", "~$")) for part in path.relative_to(folder).parts):
            continue
        if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
            raise MatalError(
                f"{path.name} is a link to somewhere outside the folder. Put the file itself there."
            )
        if is_bag(path.parent):
            found.append(path.parent)
        elif (
            path.is_file()
            and path.suffix.lower() in set(SUFFIXES) - {".zip"}
            and not COMPANIONS.fullmatch(path.stem)
        ):
            found.append(path)
    found = sorted(set(found), key=lambda path: (natural_key(path), path))
    images = [path for path in found if is_image(path)]
    if not found:
        raise MatalError(f"it holds no recording. matal reads files that end in {', '.join(SUFFIXES)}.")
    return images if 2 * len(images) > len(found) else [path for path in found if not is_image(path)]


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with an archive's files. `zipfile` makes no links, and no name escapes it."""
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        members = archive.infolist()
        limits.check_limit("files", len(members), limits.MAX_ARCHIVE_FILES)
        limits.check_unpacked(sum(member.file_size for member in members), path.stat().st_size)
        archive.extractall(folder)
        yield Path(folder)
