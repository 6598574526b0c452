"""Writing a file so that it is either whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matal_core.errors import MatalError


@contextmanager
def writing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces `path` once the block ends without error."""
    path = Path(path)
    scratch = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as problem:
        raise MatalError(f"Could not write {path}: {problem.strerror or problem}.") from problem
    finally:
        if scratch.exists():
            scratch.unlink()
