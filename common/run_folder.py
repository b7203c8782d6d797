"""Where a run keeps what."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StationHome:
    """What belongs to one station. The station writes it; none of it travels in a message."""

    path: Path

    @property
    def calibration(self) -> Path:
        return self.path / "calibration.json"

    @property
    def questions(self) -> Path:
        return self.path / "questions.json"

    @property
    def examples(self) -> Path:
        return self.path / "examples.png"

    @property
    def model(self) -> Path:
        """Only where stations learn alone."""
        return self.path / "model.safetensors"

    @property
    def remainders(self) -> Path:
        return self.path / "remainders"

    @property
    def progress(self) -> Path:
        return self.path / "progress"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def scenario(self) -> Path:
        return self.path / "scenario.toml"

    @property
    def model(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def log(self) -> Path:
        return self.path / "flower.log"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def stations_model(self) -> Path:
        """The newest model that the simulated stations were sent. They share one copy."""
        return self.cache / "model.safetensors"

    @property
    def comparisons(self) -> Path:
        return self.path / "comparisons"

    def simulated(self, name: str) -> Path:
        return self.path / "simulated" / name

    def station(self, name: str) -> StationHome:
        return StationHome(self.path / "stations" / name)

    def model_of(self, station: str | None) -> Path:
        """The station's own model where it learned alone, or else the federation's."""
        return own if station is not None and (own := self.station(station).model).exists() else self.model

    def station_names(self) -> list[str]:
        return sorted(home.name for home in self.path.glob("stations/*"))


def server_remainders(model: Path) -> Path:
    return model.with_name("server-remainders")
