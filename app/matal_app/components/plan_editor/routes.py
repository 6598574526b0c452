"""What the plan editor asks of the server."""

import json
from collections.abc import Callable
from pathlib import Path

from anyio import to_thread
from matal_storage import Conflict
from shapely.geometry import mapping
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from matal_app.components.plan_editor.content import add_picture, editable, parse_content, picture_of
from matal_app.server.site import workspace
from matal_core.errors import MatalError
from matal_core.plan import collection
from matal_core.plan.checks import review
from matal_core.plan.features import Json, parse_json
from matal_core.plan.limits import check_file_size


def _route(path: str, method: str, answer: Callable[[int, Request, bytes], Json]) -> Route:
    """A route whose `answer` gets the plan's id and the whole body, and runs in a thread."""

    async def handle(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            check_file_size(len(body))
        try:
            result = await to_thread.run_sync(answer, request.path_params["id"], request, bytes(body))
        except Conflict as conflict:
            return PlainTextResponse(str(conflict), 409)
        # Escaped to ASCII, since a name may hold half of a surrogate pair.
        return Response(json.dumps(result), media_type="application/json")

    return Route(f"/api/plans/{{id:int}}{path}", handle, methods=[method])


def _load(plan_id: int, _: Request, __: bytes) -> Json:
    plan = workspace().plans.get(plan_id)
    return {"version": plan.version, "geojson": editable(plan.geojson), "background": plan.background}


def _save(plan_id: int, _: Request, body: bytes) -> Json:
    geojson, background, base = parse_content(body)
    return {"version": workspace().plans.save(plan_id, geojson, base=base, background=background).version}


def _copy(plan_id: int, _: Request, body: bytes) -> Json:
    geojson, background, _base = parse_content(body)
    store = workspace()
    original = store.plans.get(plan_id)
    copy = store.plans.create(original.project_id, f"{original.name[:190]} (copy)", geojson, background)
    if background:  # so that the picture outlives the original plan
        picture = store.files.path(background["file"])
        store.plans.add_image(copy.id, picture.read_bytes(), picture.suffix)
    return {"id": copy.id}


def _checks(plan_id: int, _: Request, __: bytes) -> Json:
    stored = workspace().plans.get(plan_id)
    plan, problems = review(stored.geojson)
    return {
        "usable": all(problem.severity != "error" for problem in problems),
        "area": plan.floor.area if plan else 0,
        "problems": [
            {
                "message": p.message,
                "severity": p.severity,
                "geometry": mapping(p.geometry) if p.geometry else None,
            }
            for p in problems
        ],
    }


def _picture(plan_id: int, request: Request, body: bytes) -> Json:
    from matal_core.plan.formats.picture import PICTURE_SUFFIXES, open_picture

    suffix = Path(request.query_params.get("name", "")).suffix.lower()
    if suffix not in PICTURE_SUFFIXES:
        raise MatalError("Choose a PNG, JPEG or PDF file. For other formats, use Import.")
    with workspace().scratch() as folder:
        (folder / f"picture{suffix}").write_bytes(body)
        image, _ = open_picture(folder / f"picture{suffix}")
    return {"file": add_picture(plan_id, image), "width": image.width, "height": image.height}


def _outline(_: int, __: Request, body: bytes) -> Json:
    from matal_core.plan.tracing import trace_picture

    return collection(trace_picture(picture_of(parse_json(body))))


ROUTES = [
    _route("", "GET", _load),
    _route("", "PUT", _save),
    _route("/copies", "POST", _copy),
    _route("/checks", "GET", _checks),
    _route("/pictures", "POST", _picture),
    _route("/outline", "POST", _outline),
]
