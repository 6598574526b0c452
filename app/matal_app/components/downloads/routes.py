"""The files that a finished run offers."""

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from matal_app.server.site import workspace
from matal_core.export import labels_bytes

MODEL_FORMATS = {"model": ".matal", "onnx": ".onnx"}
_HEADERS = {
    "Content-Type": "application/octet-stream",
    "Content-Disposition": "attachment",
    "Cache-Control": "no-store",
}


def _download(request: Request) -> Response:
    run, format = request.path_params["run"], request.path_params["format"]
    results = workspace().results
    if format == "model":
        return FileResponse(results.model_path(run), headers=_HEADERS)
    if format == "onnx":
        return Response(_onnx(run), headers=_HEADERS)
    return Response(labels_bytes(results.labels(run), format, plan=results.plan(run)), headers=_HEADERS)


def _onnx(run: int) -> bytes:
    from matal_core import Localizer

    with workspace().scratch() as folder:
        Localizer.load(workspace().results.model_path(run)).export_onnx(folder / "model.onnx")
        return (folder / "model.onnx").read_bytes()


ROUTES = [Route("/api/runs/{run:int}/download/{format}", _download)]
