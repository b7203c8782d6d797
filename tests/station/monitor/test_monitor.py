import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from io import FileIO

import numpy as np
import pytest

from common.errors import InputError
from common.model.file import Model, load_model, save_model
from station.data.folder import read_station
from station.events.pipeline import Pipeline
from station.events.tracking import Rule
from station.monitor import folder_source, stream_source
from station.monitor.alerting import Outlets
from station.monitor.database import Database, Progress, open_database
from station.monitor.loop import monitor
from station.monitor.models import Models, roll_back, roll_forward
from station.recordings import Facts

DAY = "..+++.." + "." * 11 + "-----" + "." * 12 + "+.++++++" + "." * 12


def totals(folder):
    with open_database(folder) as database:
        return database.totals()


def test_events_are_kept_with_evidence_and_announced_once(watch, kept, folder, record):
    record("a", DAY[:20])
    assert [(event.label, event.ongoing) for event in watch()] == [("multitone", False)]
    record("b", DAY[20:], first_s=20)
    assert [(event.id, event.detections) for event in watch()] == [(2, 5), (3, 7)]
    assert watch() == []
    assert [event.file for event in kept()] == ["a.sigmf-meta", "a.sigmf-meta", "b.sigmf-meta"]
    with open_database(folder) as database:
        assert [len(database.evidence(9, event)) for event in (1, 2, 3)] == [1, 5, 1]
        ((sighting, _),) = database.evidence(9, 1)
        assert database.exhibit(sighting.serial).clip.data in (folder / "a.sigmf-data").read_bytes()
    assert len(read_station(folder).entries) == len(DAY)


def test_stopping_in_any_transaction_loses_and_repeats_nothing(run, watch, kept, folder, record, monkeypatch):
    for first in range(0, len(DAY), 20):
        record(f"part-{first}", DAY[first : first + 20], first)
    monkeypatch.setattr(folder_source, "CHUNK", 7)  # The floor begins from the first chunk.
    watch()
    expected = kept()
    shutil.rmtree(folder / ".jamwatch")
    really_record, calls = Database.record, iter(range(1000))

    def fail_midway(bookmarks):
        yield from bookmarks
        raise KeyboardInterrupt

    def record_every_second_time(database, pipeline, progress):
        failing = replace(progress, bookmarks=fail_midway(progress.bookmarks))
        really_record(database, pipeline, failing if next(calls) % 2 else progress)

    monkeypatch.setattr(Database, "record", record_every_second_time)
    announced, alerts = [], []
    for _ in range(7):
        with pytest.raises(KeyboardInterrupt):
            announced.extend(monitor(run, folder, folder, once=True, outlets=Outlets(on_alert=alerts.append)))
    announced += watch(outlets=Outlets(on_alert=alerts.append))
    assert [(alert.id, alert.kind) for alert in alerts] == list(enumerate(["began", "ended"] * 3, 1))
    assert kept() == announced == expected
    assert totals(folder) == (len(DAY), 0)


def test_a_file_is_followed_as_it_grows_and_when_it_is_renamed(watch, folder, samples, caplog):
    data, path = samples("...++++++..."), folder / "current.bin"
    (folder / "next.bin.part").write_bytes(samples("+++++"))
    (folder / ".jamwatch").mkdir()
    with open_database(folder, create=True) as database:
        batches, read = iter(folder_source.FolderSource(folder, folder, Facts(), database)), []
        for size in (0, 101, 5001, 8000, 44_001, len(data)):
            path.write_bytes(data[:size])
            batch = next(batches)
            read += (snapshot for _, snapshot in batch.items)
            database.record(Pipeline(None), Progress(bookmarks=batch.bookmarks))
    assert [(snapshot.index, snapshot.duration_s) for snapshot in read] == [(n, 1e-3) for n in range(12)]
    assert not caplog.text

    path.rename(folder / "old.bin")
    assert watch() == []
    path.write_bytes(samples("-" * 12))
    (event,) = watch()
    assert (event.label, event.clock, event.detections) == ("unknown", "modified", 12)


def test_bad_files_are_reported_once_and_the_rest_goes_on(watch, folder, record, samples, caplog):
    (folder / "empty.bin").touch()
    (folder / "broken.sigmf-meta").write_text("{")
    (folder / "dead.bin").write_bytes(samples(".") + bytes(3 * 8000) + samples("."))
    (folder / "other").mkdir()
    (folder / "other" / "station.toml").write_text("format = 'spectrogram-db'")
    np.save(folder / "other" / "waterfall.npy", np.random.default_rng(0).random((64, 64)))
    record("good", ".+++.")
    assert [event.file for event in watch()] == ["good.sigmf-meta"]
    assert watch() == []
    assert [caplog.text.count(name) for name in ("empty.bin", "broken.sigmf", "dead.bin", "waterfall")] == [1] * 4
    assert totals(folder) == (7, 4)


def test_a_file_is_tried_again_once_its_facts_are_known(watch, folder, samples):
    (folder / "station.toml").unlink()
    (folder / "a6_20250301T120000Z.cs8").write_bytes(samples(".+++++"))
    assert watch() == []
    (event,) = watch(facts=Facts(sample_rate_hz=4e6))
    assert (event.start_utc, event.clock) == ("2025-03-01T12:00:00.001000Z", "name")


@contextmanager
def piped(data):
    out, into = os.pipe()

    def write():
        with os.fdopen(into, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()
    with FileIO(out) as file:
        yield file


def test_a_stream_gives_events_with_the_time_of_arrival(watch, folder, samples):
    unsigned = (np.frombuffer(samples("." * 60 + "+" * 10 + "." * 70), np.uint8) ^ 128).tobytes()
    with piped(unsigned + b"\1") as pipe:
        (event,) = watch(pipe, facts=Facts(format="cu8"))
    assert (event.file, event.start_s, event.end_s, event.ongoing) == ("standard input", 0.06, 0.07, False)
    assert abs(np.datetime64(event.start_utc[:-1]) - np.datetime64("now")) < np.timedelta64(60, "s")
    assert totals(folder) == (140, 0)


def test_a_stream_that_outruns_the_monitor_is_counted(watch, folder, samples, monkeypatch, caplog):
    look = Pipeline.look
    monkeypatch.setattr(Pipeline, "look", lambda *arguments: time.sleep(0.2) or look(*arguments))
    monkeypatch.setattr(stream_source, "BACKLOG_S", 0)
    monkeypatch.setattr("station.monitor.loop.REPORT_S", 0)
    with piped(samples("." * 64) * 12) as pipe:
        watch(pipe)
    answered, skipped = totals(folder)
    assert answered + skipped == 768
    assert skipped > 0
    assert "cannot keep up: skipped" in caplog.text


def test_new_models_are_taken_up_and_can_be_rolled_back(run, folder, tmp_path, caplog):
    own = tmp_path / "run"
    shutil.copytree(run / "stations", own / "stations")
    path, model = own / "model.safetensors", load_model(run / "model.safetensors")
    save_model(model, path)
    (folder / ".jamwatch").mkdir()

    def publish(round_):
        save_model(Model(model.card.model_copy(update={"round": round_}), model.members), path)

    def settled_round(models):
        models.current()
        while models.loading:
            models.loading.exception()
            models.current()
        return models.current().card.round

    with open_database(folder, create=True) as database:
        models = Models(own, "west", database)
        with pytest.raises(InputError, match="no earlier model"):
            roll_back(database)
        publish(3)
        assert settled_round(models) == 3
        assert roll_back(database).startswith("r2-")
        assert settled_round(models) == 2
        assert settled_round(Models(own, "west", database)) == 2
        roll_forward(database)
        assert settled_round(models) == 3
        roll_back(database)
        path.write_bytes(b"cut")
        assert settled_round(models) == 2
        assert f"{path} is damaged" in caplog.text
        for round_ in (4, 5, 6):
            publish(round_)
            assert settled_round(models) == round_
    assert sorted(each.name[:2] for each in models.shelf.iterdir()) == ["r4", "r5", "r6"]


def test_mistakes_are_named(run, watch, folder, record):
    path = record("a", DAY)
    with pytest.raises(InputError, match="not a folder"):
        watch(path)
    with pytest.raises(InputError, match="did you mean 'west'"):
        watch(station="wets")
    with closing(monitor(run, folder, folder)) as first:
        next(first)
        with pytest.raises(InputError, match="another monitor"):
            watch()
    with closing(sqlite3.connect(database := folder / ".jamwatch" / "events.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="from a newer jamwatch"):
        watch()
    database.write_text("not a database" * 100)
    with pytest.raises(InputError, match="is damaged"):
        watch()


def test_an_event_is_announced_when_the_recorder_falls_silent_and_can_still_grow(run, watch, kept, folder, record):
    record("a", "..+++")
    with closing(monitor(run, folder, folder, rule=Rule(gap_s=1))) as running:
        event = next(running)
    assert (event.detections, event.ongoing) == (3, True)
    record("b", "++" + "." * 12, first_s=5)
    assert watch() == []
    assert [(event.detections, event.ongoing) for event in kept()] == [(5, False)]
