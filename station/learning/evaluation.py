"""The gate's comparison, for the models of any runs on any station folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from common.builtin import named_run
from common.classes import suggestion
from common.errors import InputError
from common.files import unicode_name
from common.model.file import load_model
from station.data.folder import refuse, survey
from station.inference.classifier import INPUT_NAMES
from station.inference.ensemble import Ensemble
from station.learning.checks import Checks, Kind, Passed, alarms, compare
from station.recordings import Facts


class Evaluation(NamedTuple):
    run: str
    round: int
    alarms: dict[Kind, tuple[int, int]]  # at so many, of so many
    objection: str | None  # why it is clearly worse than the first


def evaluations(runs: Sequence[Path], folder: Path, facts: Facts, station: str | None = None) -> list[Evaluation]:
    names = sorted({name for run in runs for name in named_run(run).station_names()})
    if station is not None and station not in names:
        hint = suggestion(station, names) if names else "leave it out"
        raise InputError(f"--station {station}: none of these runs has such a station; {hint}")
    found = survey(folder, facts, lenient=True)
    refuse(folder, found.problems)
    checks = Checks.in_folder(found.station)
    if not len(checks.kinds):
        raise InputError(f"{folder}: holds no snapshot to check a model on. Those held out for testing are not used")
    results: list[Evaluation] = []
    first: Passed = {}
    for run in runs:
        ensemble = Ensemble(load_model(named_run(run).model_of(station)))
        if (card := ensemble.model.card).input != found.station.kind:
            held, read = INPUT_NAMES[found.station.kind], INPUT_NAMES[card.input]
            raise InputError(f"{folder} holds {held}, but the model of {run} learned from {read}")
        passed = checks.passed(ensemble)
        first = first or passed
        counts = {kind: (alarms(kind, passed), len(each)) for kind, each in passed.items()}
        objection = compare(first, passed).objection
        results.append(Evaluation(unicode_name(run), card.round, counts, objection))
    return results


def as_lines(found: Sequence[Evaluation]) -> Iterator[str]:
    """A column for each model, and then the verdicts."""
    rows = [["", *(each.run for each in found)], ["round", *(str(each.round) for each in found)]]
    for kind, (_, count) in found[0].alarms.items():
        heading = f"{'found of' if 'jammers' in kind else 'alarms at'} {count} {kind}"
        rows.append([heading, *(str(each.alarms[kind][0]) for each in found)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for heading, *cells in rows:
        yield "  ".join([heading.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
    for each in found[1:]:
        verdict = f"clearly worse than {found[0].run}: {each.objection}" if each.objection else "not clearly worse"
        yield f"{each.run} is {verdict}"
