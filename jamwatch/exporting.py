"""`jamwatch export`."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch.options import RunPath, Station


def export(
    run: RunPath,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("jamwatch.onnx"),
    station: Station = None,
) -> None:
    """Write a run's ensemble as ONNX, with its front-end settings."""
    from station import exporting
    from station.classifier import open_model

    if out.suffix != ".onnx" or out.is_dir():
        raise InputError(f"--out {out}: name a file that ends in .onnx")
    exporting.export(*open_model(Path(run), station), out)
    print(out)
