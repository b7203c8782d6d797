"""From a scenario's name or file, and overrides, to a checked scenario with absolute paths."""

import copy
import tomllib
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from common.builtin import is_builtin, named_run
from common.classes import suggestion
from common.errors import InputError
from common.model.file import load_model
from common.settings.method import METHODS
from common.settings.scenario import Scenario, StationSpec
from common.settings.strict import read_toml
from common.user_code import anchor_code

PRESETS = Path(__file__).parents[1] / "presets"


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_scenario(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """`overrides` has dotted keys, such as `vote.gamma` or `stations.lab.data`.

    Paths in a user's file are relative to that file. Those in overrides and presets are relative to where we are.
    """
    is_preset = str(source) in preset_names()
    path = PRESETS / f"{source}.toml" if is_preset else Path(source)
    if not path.is_file():
        hint = "" if path.suffix else f"; {suggestion(str(source), preset_names())}"
        raise InputError(f"{source}: no such scenario file or built-in scenario{hint}")
    values = read_scenario(path, Path() if is_preset else path.parent)
    _reopen_defaults(values, overrides or {})
    return build_scenario(values, overrides or {}, source)


def read_scenario(path: Path, base: Path) -> dict[str, Any]:
    """The file's values, with its paths taken from `base`."""
    values = read_toml(path)
    for station in _stations(values):
        # A run folder may state where it simulated a station. That place moves with the folder.
        data = Path(str(station.get("data")))
        if "simulated" in station and data.is_absolute() and data.parts[-2:] == ("simulated", station.get("name")):
            del station["data"]
    _anchor(values, base)
    return values


def _reopen_defaults(values: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """A run's scenario.toml states what `method` and `simulated` filled in. Overriding them must fill it in anew."""
    if not all(key in values for key in ("method", "simulated", "pretraining", "labels_only", "link", "federate")):
        return
    if overrides.get("method", values["method"]) != values["method"]:
        methods = [tables for name, tables in METHODS.items() if name in (values["method"], overrides["method"])]
        for section, table in chain(*(tables.items() for tables in methods)):
            values[section] = {key: own for key, own in values.get(section, {}).items() if key not in table}
    if any(key.split(".")[0] == "simulated" for key in overrides):
        for station in _stations(values):
            if station.get("simulated") == values["simulated"]:
                del station["simulated"]


def build_scenario(values: dict[str, Any], overrides: Mapping[str, Any], source: object) -> Scenario:
    for key, value in overrides.items():
        _override(values, key, copy.deepcopy(value))
    _anchor(values, Path())
    scenario = _fitted_to_start(Scenario.parse(values, source), source)
    stations = [part.model_dump() for station in scenario.stations for part in _parts(station)]
    return Scenario.parse(scenario.model_dump() | {"stations": stations}, source)


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE texts."""
    return {key: parse_value(text) for key, text in (split_setting("--set", each, "rounds=3") for each in settings)}


def split_setting(option: str, setting: str, example: str) -> tuple[str, str]:
    key, equals, text = map(str.strip, setting.partition("="))
    if not equals:
        raise InputError(f"{option} {setting}: write KEY=VALUE, such as {example}")
    if (top := key.split(".")[0]) not in Scenario.model_fields:
        raise InputError(f"{option} {setting}: unknown key '{top}': {suggestion(top, Scenario.model_fields)}")
    return key, text


def parse_value(text: str) -> Any:
    """TOML, except that a plain word needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _override(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    table: Any = values
    for section in sections:
        if isinstance(table, list):
            named = {item.get("name"): item for item in table if isinstance(item, dict)}
            if section not in named:
                raise InputError(f"{key}: no station is named '{section}': {suggestion(section, map(str, named))}")
            table = named[section]
        elif isinstance(table, dict):
            if section == "strategy" and isinstance(table.get(section), str):
                table[section] = {"name": table[section]}
            table = table.setdefault(section, {})
    if not isinstance(table, dict):
        raise InputError(f"{key}: '{sections[-1]}' is not a table of settings")
    both_tables = isinstance(value, dict) and isinstance(table.get(last), dict)
    table[last] = table[last] | value if both_tables else value


def _anchor(values: dict[str, Any], base: Path) -> None:
    anchor_code(values, base)
    for table in (values, *_stations(values)):
        for key in ("data", "start_from", "cache"):
            if isinstance(table.get(key), str | Path) and not (key == "start_from" and is_builtin(table[key], base)):
                table[key] = (base / table[key]).resolve()


def _stations(values: dict[str, Any]) -> list[dict[str, Any]]:
    stations = values.get("stations")
    return [each for each in stations if isinstance(each, dict)] if isinstance(stations, list | tuple) else []


def _fitted_to_start(scenario: Scenario, source: object) -> Scenario:
    """An earlier run's model decides the width and, unless fewer are asked for, the number of members."""
    if not scenario.start_from:
        return scenario
    stated = scenario.model_dump(include=scenario.model_fields_set & {"width", "members"})
    start = named_run(scenario.start_from)
    if len(stated) == 2 and not start.path.exists():  # A run that has begun can go on without it.
        return scenario
    model = load_model(start.model)
    own = {"width": model.card.width, "members": len(model.members)}
    if stated.get("width", own["width"]) != own["width"] or stated.get("members", 0) > own["members"]:
        raise InputError(
            f"{source}: start_from has {own['members']} members of width {own['width']}: "
            "leave out `members` and `width`"
        )
    return scenario.model_copy(update=own | stated)


def _parts(station: StationSpec) -> list[StationSpec]:
    if station.parts == 1 or station.part:
        return [station]
    numbers = range(1, station.parts + 1)
    return [station.model_copy(update={"name": f"{station.name}-{part}", "part": part}) for part in numbers]
