"""The Flower ServerApp."""

from collections.abc import Callable

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from common.protocol.flower_internals import InMemoryGrid
from server.transport.grid import GridExchange


def server_app(conduct: Callable[[GridExchange, Context], None], at_once: int | None = None) -> ServerApp:
    """A ServerApp that hands `conduct` the way to its stations, simulated or deployed."""
    app = ServerApp()

    @app.main()
    def main(grid: Grid, context: Context) -> None:
        conduct(GridExchange(grid, not isinstance(grid, InMemoryGrid), at_once), context)

    return app
