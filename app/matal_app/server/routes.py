"""Our routes beside Streamlit's."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from matal_app.components.downloads.routes import ROUTES as DOWNLOAD_ROUTES
from matal_app.components.plan_editor.routes import ROUTES as PLAN_ROUTES
from matal_app.components.timeline.routes import ROUTES as TIMELINE_ROUTES
from matal_app.server.site import workspace
from matal_app.server.uploads import abandon_upload, receive_upload
from matal_core.errors import MatalError

COMPONENTS = Path(__file__).parents[1] / "components"
IMAGE_SUFFIXES = (".png", ".jpg", ".webp")


def all_routes() -> list[BaseRoute]:
    return [
        Mount("/assets", StaticFiles(directory=COMPONENTS, check_dir=False)),
        Route("/api/files/{name}", _stored_image),
        Route("/api/uploads/{batch}/{name:path}", receive_upload, methods=["PUT"]),
        Route("/api/uploads/{batch}", abandon_upload, methods=["DELETE"]),
        *PLAN_ROUTES,
        *TIMELINE_ROUTES,
        *DOWNLOAD_ROUTES,
    ]


def _stored_image(request: Request) -> FileResponse:
    path = workspace().files.path(request.path_params["name"])
    if path.suffix not in IMAGE_SUFFIXES:
        raise MatalError("That stored file is not an image.")
    return FileResponse(path, headers={"Cache-Control": "private, max-age=31536000, immutable"})
