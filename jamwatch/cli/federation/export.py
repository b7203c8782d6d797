"""`jamwatch export`."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch.cli.options import RunPath, Station


def export(
    run: RunPath,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("jamwatch.onnx"),
    station: Station = None,
) -> None:
    """Write a run's ensemble as ONNX, with its front-end settings."""
    from station.inference.classifier import open_model
    from station.inference.export import export as write_onnx

    if out.suffix != ".onnx" or out.is_dir():
        raise InputError(f"--out {out}: name a file that ends in .onnx")
    write_onnx(*open_model(Path(run), station), out)
    print(out)
