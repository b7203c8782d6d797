"""The Flower ServerApp."""

from collections.abc import Callable
from functools import partial

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from common.messages import Exchange
from server.grid import exchange


def server_app(conduct: Callable[[Exchange, Context], None], at_once: int | None = None) -> ServerApp:
    """A ServerApp that hands `conduct` the way to its stations."""
    app = ServerApp()

    @app.main()
    def main(grid: Grid, context: Context) -> None:
        conduct(partial(exchange, grid, at_once), context)

    return app
