"""`jamwatch review`."""

import typer

app = typer.Typer()
