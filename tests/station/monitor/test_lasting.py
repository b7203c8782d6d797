"""What months at a mast bring: files that come and go, recorders with habits, full disks and network shares."""

import errno
import shutil
import sqlite3
import time
from collections import namedtuple
from contextlib import closing

import numpy as np
import pytest

from common.errors import RunError
from station.data import live
from station.events.pipeline import Pipeline
from station.monitor import database as store
from station.monitor import file_state, folder_source, loop, models, schema
from station.monitor.alerting import Outlets
from station.monitor.database import Database, Progress, open_database
from station.monitor.folder_source import FolderSource
from station.recordings import Facts, open_recording

BYTES = 8000  # of a snapshot


def bookmarked(folder):
    with open_database(folder) as database:
        return sorted(row[0].rpartition("/")[2] for row in database.db.execute("SELECT name FROM files"))


def answered(folder):
    with open_database(folder) as database:
        return database.totals()[0]


def test_files_are_forgotten_a_day_after_they_have_gone(watch, folder, samples, tmp_path, monkeypatch):
    shutil.copytree(folder, other := tmp_path / "other")
    for path in (folder / "gone.bin", folder / "away.bin", folder / "stays.bin", other / "elsewhere.bin"):
        path.write_bytes(samples(".."))
    watch(other)
    watch()
    (folder / "gone.bin").unlink()
    (folder / "away.bin").rename(tmp_path / "away.bin")
    watch()
    assert len(bookmarked(folder)) == 4
    (tmp_path / "away.bin").rename(folder / "away.bin")
    monkeypatch.setattr(store, "FORGET_FILE_S", -1)
    watch()
    assert bookmarked(folder) == ["away.bin", "elsewhere.bin", "stays.bin"]
    assert answered(folder) == 8

    for path in folder.glob("*.bin"):  # as when a share is not mounted
        path.unlink()
    watch()
    assert len(bookmarked(folder)) == 3


@pytest.mark.parametrize("settled_s", [-1, 1e9])
def test_a_preallocated_file_is_read_as_it_is_filled(folder, samples, monkeypatch, settled_s):
    monkeypatch.setattr(live, "SETTLED_S", settled_s)
    monkeypatch.setattr(folder_source, "POLL_S", 0)
    data, path, read = samples("." * 12), folder / "made-first.bin", []
    (folder / ".jamwatch").mkdir()
    with open_database(folder, create=True) as database:
        chunks = iter(FolderSource(folder, folder, Facts(), database))
        for size in (0, 3 * BYTES, 3 * BYTES, 7 * BYTES + 5000 * (settled_s > 0), len(data)):
            time.sleep(0.02)  # A file's times move in ticks.
            path.write_bytes(data[:size].ljust(len(data), b"\0"))
            chunk = next(chunks)
            assert chunk.blank == ({"4 MS/s"} if not size else set())
            read.append([snapshot.index for _, snapshot in chunk.items])
            database.record(Pipeline(None), Progress(bookmarks=chunk.bookmarks))
    assert read == [[], [0, 1, 2], [], [3, 4, 5, 6], [7, 8, 9, 10, 11]]


@pytest.mark.parametrize("written", [0, 1, 7, 8, 9, 22, 39, 40])
def test_the_end_of_what_is_written_is_found_in_few_steps(folder, samples, monkeypatch, written):
    monkeypatch.setattr(file_state, "PROBES", 5)
    data = bytearray(samples("." * written).ljust(40 * BYTES, b"\0"))
    if written > 20:
        data[2 * BYTES : 12 * BYTES] = bytes(10 * BYTES)
    (path := folder / "long.bin").write_bytes(data)
    assert file_state.written_snapshots(open_recording(path), 0, 40, whole=True) == written


def test_files_are_read_again_when_their_format_is_corrected_and_only_then(watch, folder, samples):
    (folder / "a.bin").write_bytes(samples("..++++++.."))
    settings = folder / "station.toml"
    settings.write_text("format = 'cu8'\nsample_rate_hz = 4e6\ntrust_format = true")
    watch()
    settings.write_text("format = 'ci8'\nsample_rate_hz = 4e6")
    watch()
    assert answered(folder) == 20
    settings.write_text("format = 'ci8'\nsample_rate_hz = 2e6")
    watch()
    assert answered(folder) == 40
    settings.write_text("format = 'ci8'\nsample_rate_hz = 2e6\ncenter_hz = 1575.42e6\nnew_classes = ['radar']")
    assert watch() == []
    assert answered(folder) == 40


def test_a_monitor_starts_with_no_room_for_a_copy_of_its_model(watch, folder, record, monkeypatch, caplog):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    record("a", "..+++..")
    with monkeypatch.context() as full:
        full.setattr(models.shutil, "copyfile", no_room)
        assert len(watch()) == 1
    assert "no room for a copy of model r2-" in caplog.text
    watch()
    assert len(list((folder / ".jamwatch" / "models").iterdir())) == 1


def test_a_monitor_says_that_its_disk_is_full_and_loses_nothing(run, folder, record, kept, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_S", 0)
    really_record, limits, alerts = Database.record, iter([1, 1, 1]), []

    def record_in_little_room(database, *arguments):
        database.db.execute(f"PRAGMA max_page_count = {next(limits, 10**6)}")
        really_record(database, *arguments)

    monkeypatch.setattr(Database, "record", record_in_little_room)
    record("a", "..+++" + "." * 12)
    with closing(loop.monitor(run, folder, folder, outlets=Outlets(on_alert=alerts.append))) as running:
        event = next(running)
        record("b", "+++" + "." * 12, first_s=17)
        next(running)
    assert kept()[0] == event
    assert [alert.kind for alert in alerts] == ["began", "ended", "stalled", "resumed", "began", "ended"]
    assert "disk is full" in alerts[2].text
    with open_database(folder) as database:
        assert database.alerts(after=0) == alerts


def test_a_store_that_cannot_be_opened_on_a_full_disk_says_so(watch, folder, monkeypatch):
    (folder / ".jamwatch" / "events.sqlite").mkdir(parents=True)
    monkeypatch.setattr(store, "LEAST_FREE_BYTES", 2**62)
    with pytest.raises(RunError, match="free some room on its disk"):
        watch()


def test_a_store_on_a_network_share_has_no_write_ahead_log(watch, kept, folder, record, monkeypatch):
    def journal():
        with closing(sqlite3.connect(folder / ".jamwatch" / "events.sqlite")) as db:
            return db.execute("PRAGMA journal_mode").fetchone()[0]

    mount = namedtuple("Mount", "mountpoint fstype")
    mounts = [mount("/", "ext4"), mount(f"{folder}-2", "cifs")]
    monkeypatch.setattr(schema.psutil, "disk_partitions", lambda all: mounts)
    record("a", "..+++" + "." * 12)
    watch()
    assert journal() == "wal"

    mounts += [mount(str(folder.parent), "autofs"), mount(str(folder.parent), "nfs4")]
    monkeypatch.setattr(store, "BUSY_S", 0)
    monkeypatch.setattr(store, "PAGE", 1)
    record("b", "+++" + "." * 12, first_s=17)
    watch()
    assert journal() == "delete"
    with open_database(folder) as reader:  # One that takes its time must not lock the monitor out.
        next(events := reader.events())
        record("c", "+++" + "." * 12, first_s=32)
        watch()
        assert [event.id for event in events] == [2, 3]


def test_a_preallocated_stack_of_spectrograms_ends_where_its_zeros_begin(folder):
    stack = np.zeros((6, 64, 64), np.float32)
    stack[:4] = np.random.default_rng(0).normal(size=(4, 64, 64))
    np.save(path := folder / "stack.npy", stack)
    assert file_state.written_snapshots(open_recording(path, Facts(format="spectrogram-db")), 1, 6, whole=False) == 4
