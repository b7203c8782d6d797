"""`jamwatch sweep`: one run for every combination of the values of some settings."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from common.errors import InputError
from common.files import exclusive, write_text
from common.run_folder import RunFolder
from common.settings.flat import as_text
from scenarios.runner.extensions import checked_extensions
from scenarios.runner.folder import check_folders
from scenarios.runner.loading import load_scenario, parse_value, split_setting
from scenarios.sweep.pool import Pool, raise_failures
from scenarios.sweep.sharing import run_all
from server.report.side_by_side import Entrant, SideBySide

FORMAT_VERSION = 1
MOST_RUNS = 10_000
SEED = "seed"


def sweep(
    source: str | Path, vary: Mapping[str, Iterable[Any]], settings: Mapping[str, Any], out: Path, pool: Pool
) -> SideBySide:
    """Every scenario is checked before any runs. If some fail, the table of the others is written all the same."""
    points = {folder_name(point): point for point in _points(vary, settings)}
    plans = {name: load_scenario(source, {**settings, **point}) for name, point in points.items()}
    out = out.resolve()
    for plan in {plan.stations: plan for plan in plans.values()}.values():
        check_folders(plan, RunFolder(out))
    for plan in {repr((plan.strategy, plan.vote.rule, plan.network)): plan for plan in plans.values()}.values():
        checked_extensions(plan)
    _claim(out)
    with exclusive(out / ".lock", f"{out} is in use by another sweep: let that finish, or stop it"):
        outcomes = run_all(plans, out, out / "shared", pool)
        entrants = [
            Entrant(name, _varied(points[name]), plans[name].seed, metrics)
            for name, metrics in outcomes.items()
            if not isinstance(metrics, Exception)
        ]
        (found := SideBySide(entrants)).write(out)
    raise_failures(outcomes)
    return found


def default_folder(source: str | Path) -> Path:
    return Path("runs") / f"{Path(source).stem}-sweep"


def parse_vary(options: Iterable[str]) -> dict[str, list[Any]]:
    """KEY=A,B texts. Each value is read like one of --set, and a comma inside brackets or quotes belongs to it."""
    varied: dict[str, list[Any]] = {}
    for option in options:
        key, text = split_setting("--vary", option, "seed=1,2,3")
        values, begun = varied.setdefault(key, []), ""
        for piece in text.split(","):
            value = parse_value(begun := f"{begun},{piece}" if begun else piece.strip())
            if value != begun or not begun.startswith(("[", "{", '"', "'")):
                values.append(value.strip() if value == begun else value)
                begun = ""
        if begun or "" in values:
            raise InputError(f"--vary {option}: a value is empty, or leaves a bracket or a quotation mark open")
    return varied


def folder_name(point: Mapping[str, Any]) -> str:
    """Such as vote.rule=off/seed=1, whatever the order of the keys."""
    keys = sorted(point, key=lambda key: (key == SEED, key))
    return "/".join(_safe(f"{key}={as_text(point[key])}") for key in keys)


def _safe(text: str) -> str:
    plain = re.sub(r"[^\w.=+-]+", "_", text)[:80]
    return plain if plain == text else f"{plain}-{sha256(text.encode()).hexdigest()[:6]}"


def _points(vary: Mapping[str, Iterable[Any]], settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Seed by seed, so that a sweep that is cut short has every setting."""
    if not vary:
        raise InputError("nothing is varied: give --vary KEY=A,B, such as --vary seed=1,2,3")
    values: dict[str, Sequence[Any]] = {}
    for key in sorted(vary, key=lambda key: key != SEED):
        own = vary[key]
        values[key] = [] if isinstance(own, str | Mapping) or not isinstance(own, Iterable) else list(own)
        if not values[key]:
            raise InputError(f"`{key}` needs a list of values to vary over")
        if key in settings:
            raise InputError(f"`{key}` is both set and varied: leave out one")
    if (count := prod(map(len, values.values()))) > MOST_RUNS:
        raise InputError(f"that is {count:,} runs, and a sweep takes at most {MOST_RUNS:,}: vary less")
    return [dict(zip(values, point, strict=True)) for point in product(*values.values())]


def _varied(point: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key != SEED}


def _claim(out: Path) -> None:
    """Results are written into no folder but a sweep's own."""
    marker, content = out / "sweep.json", json.dumps({"format_version": FORMAT_VERSION})
    if marker.is_file():
        if marker.read_text(errors="replace") != content:
            raise InputError(f"{marker} is damaged or from a newer jamwatch")
    elif out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} exists already and holds no sweep: choose another --out")
    else:
        write_text(marker, content)
