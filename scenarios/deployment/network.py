"""What `jamwatch network` looks at: a server's store, or one of its own that it fills from station folders."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common.errors import InputError, RunError
from scenarios.deployment.folders import Folder, ServerFolder
from server.network.overview import Network
from server.network.store import accept, open_store
from station.monitor.database import has_database
from station.reporting.folders import by_name
from station.reporting.reporter import Reporter

log = logging.getLogger(__name__)


@contextmanager
def open_network(folders: Sequence[Path], zone: tzinfo) -> Iterator[Network]:
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
    if server := next((each for each in map(ServerFolder, folders) if each.admitted.is_dir()), None):
        if len(folders) > 1:
            raise InputError(f"{server.path} is a server's folder: name it alone, or only station folders")
        yield Network(server.network, lambda: [key.stem for key in server.admitted.glob("*.pub")], zone)
        return
    stations = by_name([_station_folder(folder) for folder in folders])
    if not any(map(has_database, stations.values())):
        mend = "name a deployment's server/ folder, or folders in which monitors keep their events"
        raise InputError(f"{folders[0]} holds no events: {mend}")
    with TemporaryDirectory() as scratch:
        store, reporters = Path(scratch, "network.sqlite"), {name: Reporter(path) for name, path in stations.items()}
        yield Network(store, partial(_collect, reporters, store), zone)


def _station_folder(path: Path) -> Path:
    """A station's folder of a deployment stands for its `data`."""
    deployed = Folder(path)
    return path / data if deployed.settings_file.exists() and (data := deployed.settings().data) else path


def _collect(reporters: Mapping[str, Reporter], store: Path) -> list[str]:
    """The reports that the stations would send, with no wire between."""
    with open_store(store) as db:
        for name, reporter in reporters.items():
            try:
                reporter.catch_up(lambda report, name=name: accept(db, name, report, time.time()))  # type: ignore[misc]
            except (InputError, RunError) as error:
                log.warning("%s is not up to date: %s", name, error)
    return list(reporters)
