"""The page's server. It answers this machine's browser, and no other page in that browser."""

import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from threading import Lock

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from common.errors import InputError, RunError
from station.events.pipeline import unicode_name
from station.review.session import Json, ReviewSession
from station.review.views import View

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")  # Any other name could be a stranger's, pointed at this machine.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Label(BaseModel):
    id: str
    label: str


def web_app(session: ReviewSession) -> FastAPI:
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from elsewhere.
    app.middleware("http")(_guard)
    for error in (InputError, RunError, OSError):
        app.add_exception_handler(error, _complain)
    one_at_a_time = Lock()

    @app.get("/api/overview")
    def overview() -> Json:
        with one_at_a_time:
            return session.overview()

    @app.get("/api/events")
    def events() -> list[Json]:
        return session.events()

    @app.get("/api/events/{event}")
    def evidence(event: int) -> list[Json]:
        with one_at_a_time:
            return session.evidence(event)

    @app.get("/api/snapshots/{id}/{view}.png")
    def picture(id: str, view: View) -> Response:
        return Response(session.picture(id, view), media_type="image/png", headers={"Cache-Control": "max-age=86400"})

    @app.post("/api/label")
    def label(given: Label) -> Json:
        with one_at_a_time:
            return session.label(given.id, given.label)

    @app.post("/api/undo")
    def undo() -> Json:
        with one_at_a_time:
            return session.undo()

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    host, headers = request.headers.get("host", ""), request.headers
    name, _, port = host.partition(":")
    if name not in HOSTS or not (port or "0").isdigit():
        return JSONResponse({"detail": f"this page is served as {' and '.join(HOSTS)} only"}, 403)
    embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and request.url.path != "/"
    if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
        return JSONResponse({"detail": "requests from other pages are refused"}, 403)
    response = await answer(request)
    for header, value in HEADERS.items():
        response.headers.setdefault(header, value)
    return response


def _complain(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": unicode_name(error)}, 400)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}): choose another --port") from None


def serve(session: ReviewSession, listening: socket.socket) -> None:
    uvicorn.Server(uvicorn.Config(web_app(session), log_level="warning", proxy_headers=False)).run([listening])
