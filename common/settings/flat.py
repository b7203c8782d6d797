"""A scenario's settings by dotted key, as `--set` names them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from common.settings.scenario import Scenario


def flat(scenario: Scenario) -> dict[str, Any]:
    """All but `cache`, which changes no result."""
    values = scenario.model_dump(mode="json", exclude={"cache"})
    stations = {station.pop("name"): station for station in values["stations"]}
    for station in stations.values():
        if station["simulated"]:
            own = station["simulated"].items()
            station["simulated"] = {key: value for key, value in own if value != values["simulated"][key]}
            station["data"] = None
    return dict(_leaves(values | {"stations": stations}))


def unusual(scenario: Scenario) -> dict[str, Any]:
    """Those that its method would not have filled in, and the method if that is not the default."""
    bare = {"stations": [{"name": station.name} for station in scenario.stations], "method": scenario.method}
    usual = flat(Scenario.model_validate(bare)) | {"method": Scenario.model_fields["method"].default}
    return {key: value for key, value in flat(scenario).items() if value != usual.get(key)}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
