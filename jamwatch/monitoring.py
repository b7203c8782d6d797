"""`jamwatch monitor`."""

import typer

app = typer.Typer()
