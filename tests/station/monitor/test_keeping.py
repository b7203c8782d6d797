"""What a monitor keeps for its station to learn from."""

import shutil
from io import FileIO
from itertools import groupby

import numpy as np
import pytest

from common.settings.scenario import StationSpec
from station.data.dataset import open_dataset
from station.data.folder import read_station
from station.data.heard import HEARD, Eras, TimedClip
from station.events.source import Source
from station.inference.classifier import Decision
from station.monitor import loop
from station.monitor.database import open_database
from station.monitor.keeping import budget as budgets
from station.monitor.keeping.budget import WEEK_S, Budget
from station.monitor.keeping.keeper import Keeper
from station.recordings import Facts, open_recording
from station.recordings.clip import Clip
from tests.station.conftest import NOON_S


@pytest.fixture
def mast(tmp_path):
    (path := tmp_path / "mast").mkdir()
    return path


@pytest.fixture
def clip(record):
    recording = open_recording(record("one", "."))
    return Clip.of(recording, recording.snapshots[0])


def dataset_of(folder):
    return open_dataset(StationSpec(name="mast", data=folder), 0, folder.parent / "cache")


def seconds(folder, sort):
    """After noon, for each recording."""
    entries = (entry for entry in read_station(folder).entries if entry.kept == sort)
    return [[each.snapshot.utc_s - NOON_S for each in its] for _, its in groupby(entries, lambda e: e.recording)]


def test_a_pass_is_kept_whole_with_its_times_and_apart_from_the_quiet_sky(watch, record, mast):
    original = open_recording(record("a", "." * 60 + "+" * 10 + "." * 31 + "+" + "." * 40))
    watch(into=mast)
    assert seconds(mast, "passes") == [list(range(52, 78))]
    quiet = np.concatenate(seconds(mast, "quiet"))
    assert quiet.min() == 0
    assert quiet.max() > 130
    assert not set(quiet) & set(range(52, 78))
    assert 101 in np.concatenate([quiet, *seconds(mast, "doubtful")])
    dataset = dataset_of(mast)
    assert dataset.receivers == [original.snapshots[0].receiver]
    assert len(dataset.quiet) == len(dataset.unbiased) == len(quiet)
    for row in dataset.unlabelled:
        second = round(dataset.entry(row).snapshot.utc_s - NOON_S)
        np.testing.assert_array_equal(dataset.read(row), original.read(original.snapshots[second]))


def test_a_long_pass_is_thinned_evenly(watch, record, mast, monkeypatch):
    monkeypatch.setattr("station.monitor.folder_source.CHUNK", 16)
    record("a", "." * 20 + "+" * 400 + "." * 20)
    watch(into=mast)
    (times_s,) = seconds(mast, "passes")
    assert (times_s[0], times_s[-1]) == (12, 427)
    assert 40 <= len(times_s) <= 48
    assert np.diff(times_s).max() <= 2 * 415 / 47


def test_a_brief_jammer_in_a_stream_is_kept(watch, folder, samples, tmp_path):
    (tmp_path / "stream").write_bytes(samples("." * 60 + "+" * 10 + "." * 58))
    with FileIO(tmp_path / "stream") as stream:
        watch(stream)
    kept = [entry.recording.read(entry.snapshot) for entry in read_station(folder).entries if entry.kept == "passes"]
    assert sum(np.abs(np.fft.fft(each, norm="forward")).max() > 0.2 for each in kept) == 1


@pytest.mark.parametrize(("inside", "keep_mb"), [(True, 500), (False, 0)])
def test_nothing_is_copied_within_a_station_or_without_a_budget(watch, record, folder, mast, inside, keep_mb):
    record("a", "..+++..")
    watch(into=(into := folder if inside else mast), keep_mb=keep_mb)
    assert not (into / HEARD).exists()


@pytest.mark.parametrize(("options", "facts"), [({"if_hz": 1e6}, "ri8"), ({"mirrored": True}, "ci8")])
def test_what_is_kept_reads_as_it_was_heard(watch, folder, samples, options, facts):
    (path := folder.parent / "stream").write_bytes(samples("+"))
    stated = Facts(format=facts, sample_rate_hz=4e6, trust_format=True, **options)
    with FileIO(path) as stream:
        watch(stream, facts=stated)
    original, entry = open_recording(path, stated), read_station(folder).entries[0]
    assert entry.snapshot.receiver == original.snapshots[0].receiver
    np.testing.assert_array_equal(entry.recording.read(entry.snapshot), original.read(original.snapshots[0]))


def test_spectrograms_are_kept_with_their_times(folder, mast):
    (folder / "station.toml").write_text("format = 'spectrogram-db'\nsample_rate_hz = 4e6\nsnapshot_s = 1")
    np.save(path := folder / "20250301T120000Z.npy", np.random.default_rng(0).random((3, 64, 64)))
    source, keeper = Source.of(recording := open_recording(path), "a"), Keeper(mast, 10)
    keeper.hear([(source, each) for each in recording.snapshots], [Decision("none", 1, 0)] * 3)
    keeper.close()
    for entry, snapshot in zip(read_station(mast).entries, recording.snapshots, strict=True):
        assert (entry.kept, entry.snapshot.receiver) == ("quiet", snapshot.receiver)
        assert Source.of(entry.recording, "").time_of(entry.snapshot)[0] == NOON_S + snapshot.index
        np.testing.assert_allclose(entry.recording.read(entry.snapshot), recording.read(snapshot), rtol=1e-5)


def test_a_small_budget_holds_and_still_has_quiet_sky_from_all_hours_of_a_week(folder, mast, samples):
    (path := folder / "a.bin").write_bytes(samples("."))
    recording, keeper = open_recording(path), Keeper(mast, 5)
    for minute in range(0, 21 * 24 * 60, 10):
        source = Source(recording, "a", NOON_S + 60 * minute, "arrival")
        keeper.hear([(source, recording.snapshots[0])], [Decision("none", 1, 0)])
        keeper.settle([])
    assert sum(file.stat().st_size for file in mast.rglob("*")) <= 0.4 * 5e6
    hours = np.concatenate(seconds(mast, "quiet")) / 3600
    assert 13.5 <= hours.min() / 24 <= 17
    assert len(set(hours % 24 // 2)) == 12


def test_old_passes_go_but_never_a_labelled_one(mast, clip, monkeypatch):
    monkeypatch.setattr(budgets, "FEWEST", 2)
    budget = Budget(mast, 1e6)

    def add(*times_s):
        for time_s in times_s:
            budget.add("passes", "rx", [TimedClip(NOON_S + time_s, clip)])

    add(0, 1, 2, 3)
    first = read_station(mast).entries[0].recording.path
    (mast / "labels.csv").write_text(f"file,label\n{first.relative_to(mast)},chirp")
    budget = Budget.resume(mast, 1e6)
    add(2 * WEEK_S)
    assert seconds(mast, "passes") == [[0], [2], [3], [2 * WEEK_S]]
    add(*range(2 * WEEK_S + 1, 2 * WEEK_S + 40))
    assert sum(each.size_bytes for each in budget.batches.values()) <= 0.5e6
    assert [times_s[0] for times_s in seconds(mast, "passes")][:2] == [0, 2 * WEEK_S + 16]  # 24 of five blocks


def test_a_start_clears_away_only_the_monitors_own_scraps(mast):
    theirs = ["20250301T120000Z", ".git"]
    for name in (*theirs, ".draft-a1b2c3d4", ".20250301T120000.000000Z-0123abcd"):
        (mast / HEARD / "quiet" / name).mkdir(parents=True)
    assert not Budget.resume(mast, 1).batches
    assert {path.name for path in (mast / HEARD / "quiet").iterdir()} == set(theirs)


def test_a_table_that_cannot_be_read_costs_no_pass_and_no_event(watch, record, mast, caplog):
    (mast / "labels.csv").write_bytes(b"\xff")
    for number in range(6):
        record(f"{number}", "..+++" + "." * 12, 100 * number)
    assert len(watch(into=mast, keep_mb=0.4)) == 6
    assert caplog.text.count("nothing more is kept") == 1
    (mast / "labels.csv").unlink()
    assert seconds(mast, "passes")[0][0] == 0


def test_a_receiver_that_has_changed_gets_a_new_floor(watch, record, mast):
    record("a", "." * 20)
    record("b", "." * 20, 1000)
    watch(into=mast)
    eras = Eras.load(mast)
    eras.begin(receiver := next(iter(eras.began_utc_s)), NOON_S + 500)
    eras.save(mast)
    dataset = dataset_of(mast)
    assert dataset.receivers == [receiver, receiver]
    later = [dataset.entry(row).snapshot.utc_s > NOON_S + 500 for row in dataset.unlabelled]
    assert dataset.inputs.receiver.tolist() == later


@pytest.mark.parametrize("station", [None, "west"])
def test_a_stream_takes_up_its_calibration_after_its_first_round(run, samples, tmp_path, monkeypatch, station):
    (own := tmp_path / "run").mkdir()
    shutil.copy(run / "model.safetensors", own)
    (path := tmp_path / "stream").write_bytes(samples("." * 64 * 4))
    monkeypatch.setattr("station.monitor.stream_source.BACKLOG_S", 0)
    save = loop.Monitor.save

    def save_and_finish_a_round(*arguments, **options):
        save(*arguments, **options)
        shutil.copytree(run / "stations", own / "stations", dirs_exist_ok=True)

    monkeypatch.setattr(loop.Monitor, "save", save_and_finish_a_round)
    with FileIO(path) as stream:
        list(loop.monitor(own, stream, tmp_path / "west", station, Facts(format="ci8", sample_rate_hz=4e6)))
    with open_database(tmp_path / "west") as database:
        assert [row[0] for row in database.db.execute("SELECT station FROM models")] == ["west"]
        assert database.totals() == (256, 0)
