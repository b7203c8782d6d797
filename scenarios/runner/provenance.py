"""Noting in a run folder how the run was started."""

import platform
import shlex
import sys
from datetime import UTC, datetime
from hashlib import file_digest
from importlib.metadata import version
from pathlib import Path

from common.files import write_text
from common.provenance import DataSource, Provenance, Start
from common.run_folder import RunFolder
from common.settings.flat import unusual
from common.settings.scenario import Scenario, StationSpec
from station.data.folder import LABELS_FILE

LIBRARIES = ("flwr", "torch", "numpy")
LATEST_STARTS = 50  # are kept, beside the first


def command_line() -> str:
    """Another program's arguments are not ours to publish: they may hold a secret."""
    program, *arguments = sys.argv or [""]
    name = Path(program).name
    return shlex.join([name, *arguments]) if name == "jamwatch" else f"Python: {name or 'interactive'}"


def note_start(run: RunFolder, scenario: Scenario, command: str, deployed: bool) -> None:
    versions = {"jamwatch": version("jamwatch"), "Python": platform.python_version()}
    start = Start(
        utc=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        command=command.encode(errors="backslashreplace").decode(),  # A file's name may not be UTF-8.
        resumed=run.metrics.exists(),
        versions=versions | {name: version(name) for name in LIBRARIES},
        data={station.name: _source(station, deployed) for station in scenario.stations},
        settings=unusual(scenario),
    )
    first, *later = [*Provenance.load(run.provenance).starts, start]
    write_text(run.provenance, Provenance(starts=[first, *later[-LATEST_STARTS:]]).model_dump_json(indent=1))


def _source(station: StationSpec, deployed: bool) -> DataSource:
    if not station.data:
        return DataSource(origin="deployed" if deployed else "simulated")
    source = DataSource(origin="folder", folder=str(station.data))
    if (labels := station.data / LABELS_FILE).is_file():
        with labels.open("rb") as file:
            source.labels_sha256 = file_digest(file, "sha256").hexdigest()
    return source
