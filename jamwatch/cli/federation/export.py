"""`jamwatch export`."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch.cli.options import RunPath, Station


def export(
    run: RunPath,
    out: Annotated[Path, typer.Option(help="The file to write: .onnx, or .pt for state dicts.")] = Path(
        "jamwatch.onnx"
    ),
    station: Station = None,
) -> None:
    """Write a run's ensemble as ONNX or as torch state dicts, with its front-end settings."""
    from station.inference.classifier import open_model

    if out.suffix not in (".onnx", ".pt") or out.is_dir():
        raise InputError(f"--out {out}: name a file that ends in .onnx or .pt")
    if out.suffix == ".pt":
        from station.training.state_dicts import export_state_dicts as write
    else:
        from station.inference.export import export as write
    write(*open_model(Path(run), station), out)
    print(out)
