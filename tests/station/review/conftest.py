import pytest

from station.data.folder import read_station


@pytest.fixture
def labels(folder):
    """Every snapshot's label, as a round would read it."""
    return lambda: [entry.label for entry in read_station(folder).entries]


@pytest.fixture
def contents(folder):
    def read():
        files = (path for path in folder.rglob("*") if path.is_file() and ".jamwatch" not in path.parts)
        return {path: path.read_bytes() for path in files}

    return read
