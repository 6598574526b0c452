"""Files that the browser fetches from the workspace."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from matal_storage.archive import export_project
from starlette.requests import Request
from starlette.responses import FileResponse, StreamingResponse

from matal_app.server.site import workspace
from matal_core.errors import MatalError

IMAGE_SUFFIXES = (".png", ".jpg", ".webp")


def stored_image(request: Request) -> FileResponse:
    path = workspace().files.path(request.path_params["name"])
    if path.suffix not in IMAGE_SUFFIXES:
        raise MatalError("That stored file is not an image.")
    return FileResponse(path, headers={"Cache-Control": "private, max-age=31536000, immutable"})


def project_archive(request: Request) -> StreamingResponse:
    """Streamed from disk, since Streamlit's download button would hold all of it in memory."""
    number = request.path_params["id"]
    with workspace().scratch() as folder:
        export_project(workspace(), number, folder / "project.zip")
        size = (folder / "project.zip").stat().st_size
        archive = (folder / "project.zip").open("rb")  # stays readable once its folder is gone
    headers = {
        "Content-Disposition": f'attachment; filename="matal-project-{number}.zip"',
        "Content-Length": str(size),
    }
    return StreamingResponse(_chunks(archive), headers=headers, media_type="application/zip")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 2**20), b"")
