"""The models that a monitor has used. It works from copies, because a federation replaces a run's model in place."""

import logging
import os
import shutil
import sqlite3
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common.builtin import named_run
from common.errors import InputError
from station.data.folder import survey
from station.inference.classifier import Classifier, model_files, model_mark
from station.learning.checks import Checks, compare
from station.monitor.database import Database
from station.recordings import Facts

log = logging.getLogger(__name__)

KEPT = 3
SETTLED_S = 1.0  # A model and its calibration arrive one after the other.
Loaded = tuple[Classifier, str | None]  # and why it is not to be used


def in_use(database: Database) -> list[str]:
    """The versions that have not been rolled back, newest first."""
    return [row[0] for row in database.db.execute("SELECT version FROM models WHERE NOT refused ORDER BY place DESC")]


def roll_back(database: Database) -> str:
    """Refuse the model in use, and return the version before it."""
    with database.db as db:
        db.execute("BEGIN IMMEDIATE")
        if len(versions := in_use(database)) < 2:
            raise InputError(f"{database.home.parent}: its monitor has no earlier model to go back to")
        db.execute("UPDATE models SET refused = 1 WHERE version = ?", [versions[0]])
    return versions[1]


def roll_forward(database: Database) -> str:
    """Undo the last `roll_back`."""
    with database.db as db:
        if not db.execute(
            "UPDATE models SET refused = 0 WHERE place = (SELECT min(place) FROM models WHERE refused)"
        ).rowcount:
            raise InputError(f"{database.home.parent}: no model has been rolled back")
    return in_use(database)[0]


def objection(folder: Path, old: Classifier, new: Classifier) -> str | None:
    """Why `new` is clearly worse on what the station folder holds. With nothing to check it on, it is not."""
    try:
        found = survey(folder, Facts(), lenient=True).station
        if not found.entries or {old.card.input, new.card.input} != {found.kind}:
            return None
        checks = Checks.in_folder(found)
    except (InputError, OSError) as error:
        log.warning("model %s is not compared with the one before: %s", new.version, error)
        return None
    jammed = (np.array([said.interference for said in each.decisions(checks.inputs)]) for each in (old, new))
    before, after = map(checks.marked, jammed)
    return compare(before, after).objection


class Models:
    """Follows the run and the database. A model is loaded beside the watch, which goes on meanwhile."""

    def __init__(self, run: Path, station: str | None, database: Database) -> None:
        self.run, self.station, self.database, self.shelf = run, station, database, database.home / "models"
        self.shelf.mkdir(exist_ok=True)
        self.mark = self.last_mark = model_mark(run, station)
        self.marked_at = time.monotonic()
        self.loader = ThreadPoolExecutor(1)
        self.loading: Future[Loaded] | None = None
        self.from_run = False
        own = database.db.execute("SELECT count(*) FROM models WHERE station IS ?", [station]).fetchone()[0]
        try:
            self.classifier = self._shelve(*self._judged(self._versions() if own else []))
        except InputError as error:
            if not own:
                raise
            log.warning("%s", error)
            self.classifier = self._from_shelf(in_use(database)[0])
        if (wanted := in_use(database)[0]) != self.classifier.version:
            log.info("model %s has been rolled back or refused", self.classifier.version)
            self.classifier = self._from_shelf(wanted)
        self.wanted = wanted

    def current(self) -> Classifier:
        if self.loading and self.loading.done():
            self._take(self.loading)
            self.loading = None
        if (mark := model_mark(self.run, self.station)) != self.last_mark:
            self.last_mark, self.marked_at = mark, time.monotonic()
        if self.loading:
            return self.classifier
        if mark != self.mark and time.monotonic() - self.marked_at >= SETTLED_S:
            self.mark, self.from_run = mark, True
            self.loading = self.loader.submit(self._judged, self._versions(), self.classifier)
        elif (wanted := in_use(self.database)[0]) != self.wanted:
            self.wanted, self.from_run = wanted, False
            self.loading = self.loader.submit(lambda: (self._from_shelf(wanted), None))
        return self.classifier

    def _take(self, loaded: Future[Loaded]) -> None:
        try:
            classifier = self._shelve(*loaded.result()) if self.from_run else loaded.result()[0]
        except (InputError, OSError, sqlite3.OperationalError) as error:
            log.warning("going on with model %s: %s", self.classifier.version, error)
            return
        if classifier.version == in_use(self.database)[0]:
            news = (
                "now using model %s" if classifier.version != self.classifier.version else "model %s is calibrated anew"
            )
            self.classifier, self.wanted = classifier, classifier.version
            log.info(news, classifier.version)

    def _versions(self) -> list[str]:
        """All on the shelf, the one in use first."""
        return [row[0] for row in self.database.db.execute("SELECT version FROM models ORDER BY refused, place DESC")]

    def _judged(self, known: list[str], old: Classifier | None = None) -> Loaded:
        """The run's model. If it is new here, it must not be clearly worse than the one in use."""
        new = self._fetch()
        if not known or new.version in known:
            return new, None
        with suppress(InputError):  # Any model is better than a damaged one.
            return new, objection(self.database.home.parent, old or self._from_shelf(known[0]), new)
        return new, None

    def _fetch(self) -> Classifier:
        """A full disk costs the way back to this model, but not its use."""
        try:
            return self._copy()
        except OSError as error:
            if error.errno not in (ENOSPC, EDQUOT):
                raise
        classifier = Classifier(self.run, self.station)
        if not (self.shelf / classifier.version).exists():
            log.warning("%s has no room for a copy of model %s, which a rollback needs", self.shelf, classifier.version)
        return classifier

    def _copy(self) -> Classifier:
        """Copy the run's model to the shelf. The copy is what gets loaded, so that the two cannot differ."""
        with TemporaryDirectory(dir=self.shelf) as scratch:
            copy = Path(scratch) / "run"
            try:
                for file in model_files(self.run, self.station):
                    (place := copy / file.relative_to(named_run(self.run).path)).parent.mkdir(
                        parents=True, exist_ok=True
                    )
                    shutil.copyfile(file, place)
                classifier = Classifier(copy, self.station)
            except (InputError, FileNotFoundError, NotADirectoryError) as error:
                Classifier(self.run, self.station)  # The same complaint, about the user's own files.
                raise InputError(f"{self.run} changed while it was being read ({error})") from None
            shutil.copytree(copy, self.shelf / classifier.version, copy_function=os.replace, dirs_exist_ok=True)
        return classifier

    def _from_shelf(self, version: str) -> Classifier:
        return Classifier(copy if (copy := self.shelf / version).exists() else self.run, self.station)

    def _shelve(self, classifier: Classifier, objection: str | None) -> Classifier:
        """Make it the newest, unless it is worse or the one that was rolled back, and clear away the oldest."""
        with self.database.db as db:
            db.execute("DELETE FROM models WHERE station IS NOT ?", [self.station])
            for (version,) in db.execute("SELECT version FROM models").fetchall():
                if version != classifier.version and not (self.shelf / version).exists():
                    db.execute("DELETE FROM models WHERE version = ?", [version])
            if objection and (earlier := in_use(self.database)):
                advice = "`jamwatch rollback --undo` takes it all the same"
                log.warning("keeping model %s, not %s: %s. %s", earlier[0], classifier.version, objection, advice)
                db.execute("DELETE FROM models WHERE refused")
                refuse = "INSERT INTO models (version, station, refused) VALUES (?, ?, 1)"
                db.execute(refuse, [classifier.version, self.station])
            elif not db.execute("SELECT * FROM models WHERE refused AND version = ?", [classifier.version]).fetchone():
                db.execute("REPLACE INTO models (version, station) VALUES (?, ?)", [classifier.version, self.station])
                newest = "SELECT place FROM models WHERE NOT refused ORDER BY place DESC LIMIT ?"
                db.execute(f"DELETE FROM models WHERE place NOT IN ({newest})", [KEPT])
            kept = {row[0] for row in db.execute("SELECT version FROM models")}
        for folder in self.shelf.iterdir():
            if folder.name not in kept:
                shutil.rmtree(folder)
        return classifier
