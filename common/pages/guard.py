"""A web page for one person on this machine: no other machine, user or page in the browser gets an answer.

The token is the first part of every path. Unlike a cookie, it is then never sent to another port of this machine.
"""

import secrets
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from common.errors import InputError

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")  # Any other name could be a stranger's, pointed at this machine.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}): choose another --port") from None


def guarded_server(page: FastAPI, listening: socket.socket) -> tuple[str, uvicorn.Server]:
    """The page's address, with a new token, and the server to `run([listening])`."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(guarded(page, token), log_level="warning", proxy_headers=False)
    return f"http://{LOOPBACK}:{listening.getsockname()[1]}/{token}/", uvicorn.Server(config)


def guarded(page: FastAPI, token: str) -> FastAPI:
    """`page` below /TOKEN/, so its own links must be relative."""
    app = FastAPI(openapi_url=None)
    app.mount(f"/{token}", page)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token)
        response = JSONResponse({"detail": refusal}, 403) if refusal else await answer(request)
        for header, value in HEADERS.items():
            response.headers.setdefault(header, value)
        return response

    return app


def _refusal(request: Request, token: str) -> str | None:
    host, headers = request.headers.get("host", ""), request.headers
    name, _, port = host.partition(":")
    if name not in HOSTS or not (port or "0").isdigit():
        return f"this page is served as {' and '.join(HOSTS)} only"
    offered, _, below = request.scope["path"].removeprefix("/").partition("/")
    if not secrets.compare_digest(offered.encode(), token.encode()):
        return "this address lacks the token: open the one that jamwatch printed when it last started"
    embedded = below and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "requests from other pages are refused"
    return None
