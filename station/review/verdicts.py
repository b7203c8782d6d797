"""What people say an event was. It follows from the labels of its evidence, and is stored nowhere else."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from common.classes import INTERFERENCE, NONE
from common.errors import InputError
from station.data.folder import LABELS_FILE
from station.events.event import Event, ReviewedEvent
from station.events.tracking import Sighting
from station.monitor.database import Database
from station.recordings import Facts
from station.recordings.finding import walk
from station.review.candidates import Candidates
from station.review.labelled import LabelledFolder

log = logging.getLogger(__name__)

ALL = 2**62


def verdict(labels: Sequence[str]) -> str:
    """One jammed snapshot outweighs any number of clean ones, and a class outweighs `interference`."""
    counts = Counter(labels)
    return max(sorted(counts), key=lambda label: (label != NONE, label != INTERFERENCE, counts[label]))


def verdicts(
    candidates: Candidates, database: Database, evidence: Sequence[tuple[Sighting, int | None]]
) -> dict[int, str]:
    """By event."""
    labels = defaultdict(list)
    for candidate in candidates.labelled_evidence(database, evidence):
        if candidate.event and (label := candidates.label(candidate)):
            labels[candidate.event].append(label)
    return {event: verdict(given) for event, given in labels.items()}


def read_verdicts(folder: Path, database: Database) -> dict[int, str]:
    """Those of a station folder. A fault in its labels is reported, and hides no event."""
    try:
        if not any(file.name.lower() == LABELS_FILE for file in walk(folder)):
            return {}  # without opening every recording
        labelled = LabelledFolder(folder.resolve(), Facts())
    except InputError as error:
        log.warning("labels are left out: %s", error)
        return {}
    if labelled.problems:
        log.warning("some labels may be left out: %s", labelled.problems[0])
    return verdicts(Candidates(labelled), database, database.evidence(ALL))


def reviewed(events: Iterable[Event], verdicts: Mapping[int, str]) -> Iterator[ReviewedEvent]:
    return (ReviewedEvent(**dict(event), reviewed_as=verdicts.get(event.id)) for event in events)
