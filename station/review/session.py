"""One person's sitting: the questions, the labels given, and the way back."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from common.classes import INTERFERENCE
from common.errors import InputError
from common.files import change_mark
from common.parallel import in_threads
from station.data.table import can_name
from station.events.pipeline import unicode_name
from station.inference.classifier import Classifier, model_mark
from station.inference.ensemble import Opinions
from station.learning.active import worth_asking
from station.monitor.database import has_database, open_database
from station.recordings import Facts
from station.recordings.clip import Clip
from station.recordings.clock import utc_text
from station.recordings.facts import nearest_settings
from station.review.candidates import Candidate, Candidates
from station.review.edits import Given, give, prepare, table_path
from station.review.views import View, draw
from station.spectrogram import spectrogram

EVENTS_SHOWN = 1000
Json = dict[str, Any]


class Opinion(NamedTuple):
    votes: np.ndarray  # (members, classes)
    features: np.ndarray
    answer: str


class ReviewSession:
    pool: Candidates
    table_mark: tuple[int, ...] | None  # labels.csv as `pool` and `given` know it
    opinions: dict[str, Opinion]

    def __init__(self, run: Path, folder: Path, station: str | None, facts: Facts) -> None:
        self.run, self.folder, self.station, self.facts = run, folder.resolve(), station, facts
        self._read_folder()
        if not (self.pool.station.recordings or has_database(folder)):
            problem = f"{folder}: holds neither recordings nor a monitor's events: name a station's folder"
            raise InputError(next(iter(self.pool.problems), problem))
        self._load_model()
        for recording in self.pool.station.recordings[:1]:
            self.classifier.check(recording)
        self.shown: dict[str, Candidate] = {}
        self.given: dict[str, Given] = {}
        self.history: list[tuple[str, str | None]] = []  # each snapshot that was labelled, and its label before

    def overview(self) -> Json:
        """The events and the next questions, from the folder and the model as they are now."""
        self._read_folder()
        if model_mark(self.run, self.station) != self.model_mark:
            try:
                self._load_model()
            except InputError as error:
                self.pool.problems.append(str(error))
        pool = self._judged(self.pool.candidates())
        self.opinions = {candidate.id: self.opinions[candidate.id] for candidate in pool}
        cards = []
        if pool:
            votes, features, answers = zip(*self.opinions.values(), strict=True)
            questions = worth_asking(Opinions(np.stack(votes, axis=1), np.array(features), np.array(answers)))
            cards = [self._card(pool[question.row], question.group) for question in questions]
        return {
            "station": self.station or unicode_name(self.folder.name),
            "model": self.classifier.version,
            "table": unicode_name(table_path(self.folder)),
            "problems": [unicode_name(problem) for problem in self.pool.problems],
            "cards": cards,
            "events": self.events(),
        } | self._choices()

    def events(self) -> list[Json]:
        if not has_database(self.folder):
            return []
        with open_database(self.folder) as database:
            latest = database.latest_events(EVENTS_SHOWN)
        return [event.model_dump() | {"time": event.start_utc or utc_text(logged_s)} for event, logged_s in latest]

    def evidence(self, event: int) -> list[Json]:
        return [self._card(candidate, None) for candidate in self._judged(self.pool.evidence(event))]

    def picture(self, id: str, view: View) -> bytes:
        candidate = self._candidate(id)
        return draw(self.pool.clip(candidate).read(), candidate.receiver, view, self.classifier)

    def label(self, id: str, label: str) -> Json:
        candidate, label = self._candidate(id), label.strip().lower()
        prepare(self.folder, label)  # A bad name must fail before the earlier label is taken back.
        if self._table_mark() != self.table_mark:
            self._read_folder()
        if id not in self.given and (said := self._said(candidate)):
            raise InputError(f"{table_path(self.folder)} already has this snapshot as '{said}': change it there")
        earlier = self.given[id].label if id in self.given else None
        self._set(candidate, label)
        self.history.append((id, earlier))
        return {"id": id, "label": label} | self._choices()

    def undo(self) -> Json:
        if not self.history:
            raise InputError("there is nothing to undo")
        id, earlier = self.history.pop()
        self._set(self.shown[id], earlier)
        return {"id": id, "label": earlier} | self._choices()

    def _set(self, candidate: Candidate, label: str | None) -> None:
        in_step = self._table_mark() == self.table_mark
        place = self._place(candidate) if label else None
        if earlier := self.given.pop(candidate.id, None):
            earlier.retract()
            in_step = in_step and not self.pool.said(candidate)
        if label and place:
            self.given[candidate.id] = give(self.folder, label, place, candidate.utc_s)
        if in_step:
            self.table_mark = self._table_mark()
        else:
            self._read_folder()

    def _place(self, candidate: Candidate) -> tuple[str, float, float] | Clip:
        """In its own recording where that is still there, and otherwise as a copy."""
        if candidate.entry and can_name(candidate.file) and self.pool.in_folder(candidate):
            return candidate.file, candidate.start_s, candidate.start_s + candidate.duration_s
        return self.pool.clip(candidate)

    def _said(self, candidate: Candidate) -> str | None:
        return self.given[candidate.id].label if candidate.id in self.given else self.pool.said(candidate)

    def _judged(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that can be read, once the ensemble has an opinion of each."""

        def picture(candidate: Candidate) -> np.ndarray | None:
            with suppress(InputError, ValueError):  # gone, or no signal
                return spectrogram(self.pool.clip(candidate).read()).astype(np.float16)
            return None

        new = [candidate for candidate in candidates if candidate.id not in self.opinions]
        if read := [each for each in zip(new, in_threads(picture, new), strict=True) if each[1] is not None]:
            classifier, receivers = self.classifier, [candidate.receiver for candidate, _ in read]
            found = classifier.opinions(classifier.inputs(np.array([views for _, views in read]), receivers))
            for row, (candidate, _) in enumerate(read):
                self.opinions[candidate.id] = Opinion(found.votes[:, row], found.features[row], str(found.answers[row]))
        return [candidate for candidate in candidates if candidate.id in self.opinions]

    def _card(self, candidate: Candidate, group: int | None) -> Json:
        self.shown[candidate.id] = candidate
        opinion, answers = self.opinions[candidate.id], self.classifier.card.answers
        band_hz = None
        with suppress(InputError):
            band_hz = self.pool.clip(candidate).band_hz
        return {
            "id": candidate.id,
            "file": candidate.file,
            "start_s": candidate.start_s,
            "duration_s": candidate.duration_s,
            "time": candidate.utc_s and utc_text(candidate.utc_s),
            "band_hz": band_hz,
            "event": candidate.event,
            "group": group,
            "answer": opinion.answer,
            "votes": list(zip(answers, opinion.votes.T.astype(float).round(3).tolist(), strict=True)),
            "label": self._said(candidate),
        }

    def _choices(self) -> Json:
        """The classes in the order of their keys: a new one never moves the others."""
        own = reversed(nearest_settings(self.folder).new_classes)
        classes = dict.fromkeys([*self.classifier.card.classes, *own])
        return {"classes": [name for name in classes if name != INTERFERENCE], "undoable": len(self.history)}

    def _candidate(self, id: str) -> Candidate:
        if id not in self.shown:
            raise InputError("that snapshot is not one of this sitting: load the page again")
        return self.shown[id]

    def _read_folder(self) -> None:
        self.table_mark = self._table_mark() if self.folder.is_dir() else None
        self.pool = Candidates(self.folder, self.facts)

    def _table_mark(self) -> tuple[int, ...] | None:
        path = table_path(self.folder)
        return change_mark(path) if path.exists() else None

    def _load_model(self) -> None:
        mark = model_mark(self.run, self.station)
        self.classifier, self.model_mark = Classifier(self.run, self.station), mark
        self.opinions = {}
