"""The page's requests. `common.pages.guard` decides who may make them."""

from pathlib import Path
from threading import Lock
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from common.errors import InputError, RunError
from station.events.source import unicode_name
from station.recordings.facts import Word
from station.review.session import Json, ReviewSession
from station.review.views import View


class Label(BaseModel):
    id: str
    shown: str | None  # the label that the person saw
    label: Word | None  # None removes it.


class Confirmation(BaseModel):
    id: str
    shown: str


class Renaming(BaseModel):
    old: str
    new: Word


def web_app(session: ReviewSession) -> FastAPI:
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from elsewhere.
    for error in (InputError, RunError, OSError):
        app.add_exception_handler(error, _complain)
    one_at_a_time = Lock()

    @app.get("/api/state")
    def state() -> Json:
        with one_at_a_time:
            return session.state()

    @app.get("/api/questions")
    def questions() -> list[Json]:
        with one_at_a_time:
            return session.questions()

    @app.get("/api/labelled")
    def labelled(label: str | None = None, page: Annotated[int, Query(ge=0)] = 0) -> list[Json]:
        with one_at_a_time:
            return session.labelled(label, page)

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
    def label(given: Label) -> None:
        with one_at_a_time:
            session.label(given.id, given.shown, given.label)

    @app.post("/api/confirm")
    def confirm(given: Confirmation) -> None:
        with one_at_a_time:
            session.confirm(given.id, given.shown)

    @app.post("/api/rename")
    def rename(renaming: Renaming) -> Json:
        with one_at_a_time:
            return {"kept_for": session.rename(renaming.old, renaming.new)}

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _complain(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": unicode_name(error)}, 400)
