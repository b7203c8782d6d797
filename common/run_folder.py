"""Where a run keeps what."""

from dataclasses import dataclass
from pathlib import Path

from common.files import Inside


@dataclass(frozen=True)
class StationHome:
    """What belongs to one station. The station writes it; none of it travels in a message."""

    path: Path

    calibration = Inside("calibration.json")
    questions = Inside("questions.json")
    contradicted = Inside("contradicted.json")
    gallery = Inside("examples.json")
    examples = Inside("examples.png")  # as 0.2.0 drew them
    model = Inside("model.safetensors")  # only where it learns alone, or keeps an earlier model that it finds better
    residuals = Inside("remainders")
    progress = Inside("progress")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    scenario = Inside("scenario.toml")
    model = Inside("model.safetensors")
    metrics = Inside("metrics.json")
    provenance = Inside("provenance.json")
    tidy_rows = Inside("results.csv")
    report = Inside("report.html")
    log = Inside("flower.log")
    lock = Inside(".lock")
    cache = Inside("cache")
    stations_model = Inside("cache/model.safetensors")  # the newest that the simulated stations were sent
    offered = Inside("cache/offered.safetensors")  # the change that a station has last checked
    comparisons = Inside("comparisons")

    def simulated(self, name: str) -> Path:
        return self.path / "simulated" / name

    def station(self, name: str) -> StationHome:
        return StationHome(self.path / "stations" / name)

    def model_of(self, station: str | None) -> Path:
        """The station's own model where it learned alone, or else the federation's."""
        return own if station is not None and (own := self.station(station).model).exists() else self.model

    def station_names(self) -> list[str]:
        return sorted(home.name for home in self.path.glob("stations/*"))


def strategy_states(model: Path) -> Path:
    return model.with_name("strategy")


def server_residuals(model: Path) -> Path:
    return model.with_name("server-remainders")
