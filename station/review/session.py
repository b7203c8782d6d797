"""What the page is told. Labels are never remembered here: each answer comes from the station's files."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from common.classes import CLASSES, INTERFERENCE
from common.errors import InputError
from common.parallel import in_threads
from station.events.source import unicode_name
from station.events.tracking import Sighting
from station.inference.classifier import Classifier, model_mark
from station.inference.ensemble import Opinions
from station.learning.active import worth_asking
from station.monitor.database import Database, has_database, open_database
from station.recordings import Facts
from station.recordings.clock import utc_text
from station.recordings.spectrum import spread
from station.review import contradicted, edits
from station.review.candidates import Candidate, Candidates
from station.review.files import refusal_to_write
from station.review.labelled import LabelledFolder, Place, Statement
from station.review.passes import asked_passes
from station.review.verdicts import ALL, verdicts
from station.review.views import View, draw
from station.spectrogram import analyse

EVENTS_SHOWN, LABELS_SHOWN = 20_000, 40
CONTRADICTED_SHOWN = 10
EVENTS_WATCHED = 100  # Only the latest can still grow.
Json = dict[str, Any]


class Opinion(NamedTuple):
    votes: np.ndarray  # (members, classes)
    features: np.ndarray
    answer: str


class ReviewSession:
    opinions: dict[str, Opinion]  # by digest

    def __init__(self, run: Path, folder: Path, station: str | None, facts: Facts) -> None:
        self.run, self.station = run, station
        self.folder = LabelledFolder(folder.resolve(), facts)
        self.candidates = Candidates(self.folder)
        if not (self.folder.recordings or has_database(folder)):
            problem = f"{folder}: holds neither recordings nor a monitor's events: name a station's folder"
            raise InputError(next(iter(self.folder.problems), problem))
        self._load_model()
        for recording in list(self.folder.recordings.values())[:1]:
            self.classifier.check(recording)
        self.shown: dict[str, Candidate] = {}
        self._evidence: tuple[str, Sequence[tuple[Sighting, int | None]]] = "", []  # at a mark of the events
        self._verdicts: tuple[object, dict[int, str]] = None, {}  # at that mark and a reading of the labels

    def questions(self) -> list[Json]:
        """The snapshots most worth labelling, from the folder and the model as they are now."""
        self.folder.reopen()
        if model_mark(self.run, self.station) != self.model_mark:
            try:
                self._load_model()
            except InputError as error:
                self.folder.problems.append(str(error))
        pool = self._judged(self.candidates.unlabelled())
        self.opinions = {candidate.digest: self.opinions[candidate.digest] for candidate in pool}
        opinions, first = list(self.opinions.values()), self._second_looks() + self._passes()
        if not pool:
            return first
        votes, features, answers = zip(*opinions, strict=True)
        questions = worth_asking(Opinions(np.stack(votes, axis=1), np.array(features), np.array(answers)))
        rest = [self._card(pool[question.row], question.group) for question in questions]
        return first + [card for card in rest if all(card["id"] != shown["id"] for shown in first)]

    def evidence(self, event: int) -> list[Json]:
        if any(not each.place and (self.folder.path / each.file).exists() for each in self.candidates.evidence(event)):
            self.folder.reopen()  # Its recording has come or grown since.
        return [self._card(candidate) for candidate in self._judged(self.candidates.evidence(event))]

    def labelled(self, label: str | None, page: int) -> list[Json]:
        """Earlier labels, the newest first."""
        self.folder.refresh()
        statements = [each for each in reversed(self._given()) if label in (None, each.label)]
        candidates = self.candidates.labelled(statements[page * LABELS_SHOWN :][:LABELS_SHOWN])
        return [self._card(candidate) for candidate in self._judged(candidates)]

    def state(self) -> Json:
        """All that a label, another tab, an editor or the monitor can change."""
        self.folder.refresh()
        own = self.folder.settings.new_classes
        classes = dict.fromkeys([*CLASSES, *self.classifier.card.classes, *reversed(own), INTERFERENCE])
        counts = Counter(each.label for each in self._given())
        refusal, waiting = refusal_to_write(self.folder.table), self._waiting()
        return {
            "station": self.station or unicode_name(self.folder.path.name),
            "model": self.classifier.version,
            "round": self.classifier.card.round,
            "table": unicode_name(self.folder.table),
            "refusal": refusal and unicode_name(refusal),
            "problems": [unicode_name(problem) for problem in self.folder.problems],
            "classes": [{"name": name, "labels": counts[name], "own": name in own} for name in classes],
            "labels": {id: label for id, each in self.shown.items() if (label := self.candidates.label(each))},
            "contradicted": [id for id, each in self.shown.items() if each.place in waiting],
        } | self._about_events()

    def events(self) -> list[Json]:
        if not has_database(self.folder.path):
            return []
        with open_database(self.folder.path) as database:
            latest = database.latest_events(EVENTS_SHOWN)
        return [event.model_dump() | {"time": event.start_utc or utc_text(logged_s)} for event, logged_s in latest]

    def picture(self, id: str, view: View) -> bytes:
        candidate = self._candidate(id)
        return draw(self.candidates.clip(candidate).read(), candidate.receiver, view, self.classifier)

    def label(self, id: str, shown: str | None, label: str | None) -> None:
        edits.relabel(self.candidates, self._candidate(id), shown, label)

    def confirm(self, id: str, shown: str) -> None:
        """A contradicted label is right after all. From the next round it is trained on, as are those like it."""
        self.folder.refresh()
        if not (place := self._candidate(id).place) or self._waiting().get(place) != shown:
            raise InputError("this label no longer waits to be confirmed: load the page again")
        contradicted.confirm(self.folder, place, shown)

    def rename(self, old: str, new: str) -> str | None:
        """A file for whose sake the old name stays declared."""
        user = edits.rename(self.folder, old, new)
        return unicode_name(user) if user else None

    def _waiting(self) -> dict[Place, str]:
        return contradicted.waiting(self.run, self.station, self.folder)

    def _passes(self) -> list[Json]:
        asked = asked_passes(self.run, self.station, self.folder)
        middles = self._judged(self.candidates.at(asked))
        return [self._card(each) | {"pass_s": asked[each.place]} for each in middles if each.place]

    def _second_looks(self) -> list[Json]:
        places = list(self._waiting())
        chosen = [places[index] for index in spread(len(places), CONTRADICTED_SHOWN)] if places else []
        return [self._card(candidate) for candidate in self._judged(self.candidates.at(chosen))]

    def _given(self) -> list[Statement]:
        return [each for each in self.folder.statements if each.label and not each.test]

    def _about_events(self) -> Json:
        if not has_database(self.folder.path):
            return {"events_mark": "", "verdicts": {}}
        with open_database(self.folder.path) as database:
            if (mark := _events_mark(database)) != self._evidence[0]:
                self._evidence = mark, database.evidence(ALL)
            if (marks := (mark, self.folder.readings)) != self._verdicts[0]:
                self._verdicts = marks, verdicts(self.candidates, database, self._evidence[1])
        return {"events_mark": mark, "verdicts": self._verdicts[1]}

    def _judged(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that can be read, once the ensemble has an opinion of each."""

        def picture(candidate: Candidate) -> np.ndarray | None:
            with suppress(InputError, ValueError):  # gone, or no signal
                return analyse([self.candidates.clip(candidate).read()])[0]
            return None

        new = [candidate for candidate in candidates if candidate.digest not in self.opinions]
        if read := [each for each in zip(new, in_threads(picture, new), strict=True) if each[1] is not None]:
            classifier, receivers = self.classifier, [candidate.receiver for candidate, _ in read]
            found = classifier.opinions(classifier.inputs(np.array([views for _, views in read]), receivers))
            for row, (each, _) in enumerate(read):
                self.opinions[each.digest] = Opinion(found.votes[:, row], found.features[row], str(found.answers[row]))
        return [candidate for candidate in candidates if candidate.digest in self.opinions]

    def _card(self, candidate: Candidate, group: int | None = None) -> Json:
        self.shown[candidate.id] = candidate
        opinion, answers = self.opinions[candidate.digest], self.classifier.card.answers
        band_hz = None
        with suppress(InputError):
            band_hz = self.candidates.clip(candidate).band_hz
        return {
            "id": candidate.id,
            "file": candidate.file,
            "start_s": round(candidate.start_s, 9),
            "duration_s": candidate.duration_s,
            "time": candidate.utc_s and utc_text(candidate.utc_s),
            "band_hz": band_hz,
            "event": candidate.event,
            "group": group,
            "answer": opinion.answer,
            "votes": list(zip(answers, opinion.votes.T.astype(float).round(3).tolist(), strict=True)),
        }

    def _candidate(self, id: str) -> Candidate:
        if id not in self.shown:
            raise InputError("that snapshot has not been shown: load the page again")
        return self.shown[id]

    def _load_model(self) -> None:
        mark = model_mark(self.run, self.station)
        self.classifier, self.model_mark = Classifier(self.run, self.station), mark
        self.opinions = {}


def _events_mark(database: Database) -> str:
    """Changes whenever an event begins, grows or ends."""
    return f"{hash(tuple(database.latest_events(EVENTS_WATCHED))):x}"
