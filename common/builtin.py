"""`builtin`: the model that comes with jamwatch, named wherever a run can be."""

from importlib.util import find_spec
from pathlib import Path

from common.run_folder import RunFolder

BUILTIN = Path("builtin")


def builtin_run() -> RunFolder:
    """It lies in the `jamwatch` package, which is installed even where Flower runs a copy of the others."""
    spec = find_spec("jamwatch")
    assert spec
    assert spec.origin
    return RunFolder(Path(spec.origin).with_name(BUILTIN.name))


def is_builtin(name: str | Path, base: Path = Path()) -> bool:
    """A user's own run of that name, in the folder `base`, comes first."""
    return Path(name) == BUILTIN and not RunFolder(base / BUILTIN).model.exists()


def named_run(name: str | Path) -> RunFolder:
    """The run whose model a user asks for, to be read and never written."""
    return builtin_run() if is_builtin(name) else RunFolder(Path(name))
