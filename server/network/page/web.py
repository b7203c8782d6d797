"""The page's requests. `common.pages.guard` decides who may make them."""

from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from common.errors import InputError, RunError
from common.pages.period import Period
from server.network.overview import Network, Overview, Question
from server.network.page.render import HERE, render
from server.network.summary import summary_csv


def web_app(network: Network, since: str = "", until: str = "") -> FastAPI:
    """`since` and `until` are what the page opens with."""
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from elsewhere.
    for error in (InputError, RunError, OSError):
        app.add_exception_handler(error, _complain)

    def entries(since: str = since, until: str = until, station: str = "", label: str = "") -> dict[str, str]:
        return {"since": since, "until": until, "station": station, "label": label}

    def overview(form: dict[str, str]) -> Overview:
        period = Period.parse(form["since"], form["until"], network.zone)
        return network.overview(Question(period, form["station"] or None, form["label"] or None))

    @app.get("/")
    def page(form: Annotated[dict[str, str], Depends(entries)]) -> Response:
        return HTMLResponse(render(overview(form), form))

    @app.get("/summary.html")
    def as_html(form: Annotated[dict[str, str], Depends(entries)]) -> Response:
        return HTMLResponse(render(overview(form)), headers={"Content-Disposition": "attachment"})

    @app.get("/summary.csv")
    def as_csv(form: Annotated[dict[str, str], Depends(entries)]) -> Response:
        return Response(
            summary_csv(overview(form)), media_type="text/csv", headers={"Content-Disposition": "attachment"}
        )

    app.mount("/static", StaticFiles(directory=HERE / "static"))
    return app


def _complain(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="backslashreplace"), 400)
