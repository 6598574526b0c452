"""Uploads stream to a folder in the workspace, where they wait to be stored or discarded."""

import re
import shutil
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from anyio import from_thread, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from matal_app.server.site import workspace
from matal_core.errors import MatalError
from matal_core.files import writing
from matal_core.recording.folders import natural_key

MAX_UPLOAD_BYTES = 64 * 2**30
SPARE_DISK_BYTES = 256 * 2**20  # so that an upload never leaves the database without room
MAX_FOLDER_DEPTH = 16


@dataclass(frozen=True)
class Upload:
    """The files and folders of one drop, which the browser names by a random `batch`."""

    batch: str

    @property
    def home(self) -> Path:
        """Holds `folder`, and any notes of ours about it."""
        return workspace().uploads / self.batch

    @property
    def folder(self) -> Path:
        # Loose images become a walk that is named after their folder.
        return self.home / "upload"

    @property
    def paths(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*"), key=lambda path: (natural_key(path), path))

    def discard(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)


def _is_batch(batch: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", batch) is not None


def new_upload() -> Upload:
    upload = Upload(uuid.uuid4().hex)
    upload.folder.mkdir(parents=True)
    return upload


def find_upload(batch: str) -> Upload | None:
    return Upload(batch) if _is_batch(batch) and Upload(batch).folder.is_dir() else None


async def receive_upload(request: Request) -> Response:
    """Write the request's body to its batch's folder, holding only a chunk in memory."""
    target = _target(request.path_params["batch"], request.path_params["name"])
    # The HTTP server ends a body at its declared length, so that is all that needs checking.
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        return PlainTextResponse("An upload must state its length.", 411)
    size = int(request.headers["content-length"])
    if size > MAX_UPLOAD_BYTES:
        return PlainTextResponse(
            f"{target.name} is over the limit of {MAX_UPLOAD_BYTES // 2**30} GiB for one file. Split it.", 413
        )
    if size > shutil.disk_usage(workspace().path).free - SPARE_DISK_BYTES:
        return PlainTextResponse(f"The workspace's disk has no room for {target.name}. Free some space.", 507)
    try:
        await to_thread.run_sync(_write, target, request.stream())
    except ClientDisconnect:
        return Response(status_code=400)
    return Response(status_code=204)


def abandon_upload(request: Request) -> Response:
    if upload := find_upload(request.path_params["batch"]):
        upload.discard()
    return Response(status_code=204)


def _target(batch: str, name: str) -> Path:
    parts = name.split("/")
    folder = Upload(batch).folder
    if (
        not _is_batch(batch)
        or len(parts) > MAX_FOLDER_DEPTH
        # Names that start with a dot are files still arriving, or lead upwards.
        or not all(re.fullmatch(r"(?!\.)[^\\\x00-\x1f]+", part) for part in parts)
        or not folder.joinpath(*parts).is_relative_to(folder)  # a Windows drive letter
    ):
        raise MatalError(f"{name!r} cannot be the name of an upload. Rename the file.")
    return folder.joinpath(*parts)


def _write(target: Path, chunks: AsyncIterator[bytes]) -> None:
    async def next_chunk() -> bytes:
        return await anext(chunks)

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise MatalError(f"Could not make a folder for {target.name}: {problem.strerror}.") from problem
    with writing(target) as scratch, scratch.open("wb") as file:
        while chunk := from_thread.run(next_chunk):
            file.write(chunk)
