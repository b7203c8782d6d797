"""Labels that training has set aside, since the ensemble contradicts them, until they are changed or confirmed."""

from pathlib import Path

from common.builtin import named_run
from common.errors import InputError
from station.data.live import labels_locked
from station.learning.contradictions import CONFIRMED_FILE, Labelled, LabelList
from station.review.labelled import LabelledFolder, Place


def waiting(run: Path, station: str | None, folder: LabelledFolder) -> dict[Place, str]:
    """Those of the latest round that still stand as they did."""
    if station is None:
        return {}
    try:
        listed = LabelList.load(named_run(run).station(station).contradicted).labels
        confirmed = set(LabelList.load(folder.path / CONFIRMED_FILE).labels)
    except InputError as error:
        folder.problems = list(dict.fromkeys([*folder.problems, str(error)]))
        return {}
    return {
        (each.file, each.snapshot): each.label
        for each in listed
        if each not in confirmed and any(row.label == each.label for row in folder.about((each.file, each.snapshot)))
    }


def confirm(folder: LabelledFolder, place: Place, label: str) -> None:
    with labels_locked(folder.path):
        earlier = LabelList.load(path := folder.path / CONFIRMED_FILE).labels
        LabelList(labels=(*earlier, Labelled(*place, label))).save(path)
