"""The dashboard's files. They hold no data, so they need no key; the calls that they make do."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from leadtime.http.access import open_to_everyone

FOLDER = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
@open_to_everyone
async def dashboard(request: Request) -> Response:
    return await dashboard_file(request, "index.html")


@router.get("/dashboard/{path:path}")
@open_to_everyone
async def dashboard_file(request: Request, path: str) -> Response:
    response = await StaticFiles(directory=FOLDER).get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response
