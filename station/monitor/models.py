"""The models that a monitor has used. It works from copies, because a federation replaces a run's model in place."""

import logging
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from common.errors import InputError
from station.events.detector import Detector, model_files, model_mark
from station.monitor.ledger import Ledger

log = logging.getLogger(__name__)

KEPT = 3
SETTLED_S = 1.0  # A model and its calibration arrive one after the other.


def in_use(ledger: Ledger) -> list[str]:
    """The versions that have not been rolled back, newest first."""
    return [row[0] for row in ledger.db.execute("SELECT version FROM models WHERE NOT refused ORDER BY place DESC")]


def roll_back(ledger: Ledger) -> str:
    """Refuse the model in use, and return the version before it."""
    with ledger.db as db:
        db.execute("BEGIN IMMEDIATE")
        if len(versions := in_use(ledger)) < 2:
            raise InputError(f"{ledger.home.parent}: its monitor has no earlier model to go back to")
        db.execute("UPDATE models SET refused = 1 WHERE version = ?", [versions[0]])
    return versions[1]


def roll_forward(ledger: Ledger) -> str:
    """Undo the last `roll_back`."""
    with ledger.db as db:
        if not db.execute(
            "UPDATE models SET refused = 0 WHERE place = (SELECT min(place) FROM models WHERE refused)"
        ).rowcount:
            raise InputError(f"{ledger.home.parent}: no model has been rolled back")
    return in_use(ledger)[0]


class Models:
    """Follows the run and the ledger. A model is loaded beside the watch, which goes on meanwhile."""

    def __init__(self, run: Path, station: str | None, ledger: Ledger) -> None:
        self.run, self.station, self.ledger, self.shelf = run, station, ledger, ledger.home / "models"
        self.shelf.mkdir(exist_ok=True)
        self.mark = self.last_mark = model_mark(run, station)
        self.marked_at = time.monotonic()
        self.loader = ThreadPoolExecutor(1)
        self.loading: Future[Detector] | None = None
        self.from_run = False
        own = ledger.db.execute("SELECT count(*) FROM models WHERE station IS ?", [station]).fetchone()[0]
        try:
            self.detector = self._shelve(self._fetch())
        except InputError as error:
            if not own:
                raise
            log.warning("%s", error)
            self.detector = self._from_shelf(in_use(ledger)[0])
        if (wanted := in_use(ledger)[0]) != self.detector.version:
            log.info("model %s has been rolled back", self.detector.version)
            self.detector = self._from_shelf(wanted)
        self.wanted = wanted

    def current(self) -> Detector:
        if self.loading and self.loading.done():
            self._take(self.loading)
            self.loading = None
        if (mark := model_mark(self.run, self.station)) != self.last_mark:
            self.last_mark, self.marked_at = mark, time.monotonic()
        if self.loading:
            return self.detector
        if mark != self.mark and time.monotonic() - self.marked_at >= SETTLED_S:
            self.mark, self.from_run, self.loading = mark, True, self.loader.submit(self._fetch)
        elif (wanted := in_use(self.ledger)[0]) != self.wanted:
            self.wanted, self.from_run, self.loading = wanted, False, self.loader.submit(self._from_shelf, wanted)
        return self.detector

    def _take(self, loaded: Future[Detector]) -> None:
        try:
            detector = self._shelve(loaded.result()) if self.from_run else loaded.result()
        except (InputError, OSError) as error:
            log.warning("going on with model %s: %s", self.detector.version, error)
            return
        if detector.version == in_use(self.ledger)[0]:
            news = "now using model %s" if detector.version != self.detector.version else "model %s is calibrated anew"
            self.detector, self.wanted = detector, detector.version
            log.info(news, detector.version)

    def _fetch(self) -> Detector:
        """Copy the run's model to the shelf. The copy is what gets loaded, so that the two cannot differ."""
        with TemporaryDirectory(dir=self.shelf) as scratch:
            copy = Path(scratch) / "run"
            try:
                for file in model_files(self.run, self.station):
                    (place := copy / file.relative_to(self.run)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, place)
                detector = Detector.load(copy, self.station)
            except (InputError, FileNotFoundError, NotADirectoryError) as error:
                Detector.load(self.run, self.station)  # The same complaint, about the user's own files.
                raise InputError(f"{self.run} changed while it was being read ({error})") from None
            for file in model_files(copy, self.station):
                (place := self.shelf / detector.version / file.relative_to(copy)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                file.replace(place)
        return detector

    def _from_shelf(self, version: str) -> Detector:
        return Detector.load(self.shelf / version, self.station)

    def _shelve(self, detector: Detector) -> Detector:
        """Make it the newest, unless it is the one that was rolled back, and clear away the oldest."""
        with self.ledger.db as db:
            db.execute("DELETE FROM models WHERE station IS NOT ?", [self.station])
            if not db.execute("SELECT * FROM models WHERE refused AND version = ?", [detector.version]).fetchone():
                db.execute("REPLACE INTO models (version, station) VALUES (?, ?)", [detector.version, self.station])
                newest = "SELECT place FROM models WHERE NOT refused ORDER BY place DESC LIMIT ?"
                db.execute(f"DELETE FROM models WHERE place NOT IN ({newest})", [KEPT])
            kept = {row[0] for row in db.execute("SELECT version FROM models")}
        for folder in self.shelf.iterdir():
            if folder.name not in kept:
                shutil.rmtree(folder)
        return detector
