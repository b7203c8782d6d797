"""The passes that the station asked about after its latest run. One key labels the middle, and that covers the pass."""

from bisect import bisect_left
from pathlib import Path

from common.builtin import named_run
from common.errors import InputError
from station.learning.active import Questions
from station.review.labelled import LabelledFolder, Place

ROUNDING_S = 1e-8


def asked_passes(run: Path, station: str | None, folder: LabelledFolder) -> dict[Place, float]:
    """The middle and the length of each that is still in the folder, and has no answer yet."""
    try:
        asked = Questions.load(named_run(run).station(station).questions).snapshots if station else []
    except InputError as error:
        folder.problems = list(dict.fromkeys([*folder.problems, str(error)]))
        return {}
    passes = {}
    for each in asked:
        if each.pass_s is not None and (recording := folder.recordings.get(each.file)):
            index = bisect_left(recording.snapshots, each.start_s - ROUNDING_S, key=lambda snapshot: snapshot.start_s)
            if not any(row.label or row.test for row in folder.about((each.file, index))):
                passes[each.file, index] = each.pass_s
    return passes
