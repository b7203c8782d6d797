import csv
import json
import shutil

import pytest
from fastapi.testclient import TestClient

from common.classes import CHANGE
from common.errors import InputError
from station.data.folder import read_station
from station.events.export import describe
from station.learning.active import Asked, Questions
from station.recordings import Facts
from station.recordings.facts import nearest_settings
from station.review.session import ReviewSession
from station.review.verdicts import verdict
from station.review.web import web_app

HEADER = "file,label,start_s,end_s\n"


@pytest.fixture
def start(run, folder):
    return lambda: ReviewSession(run, folder, None, Facts())


def ids(cards):
    return [card["id"] for card in sorted(cards, key=lambda card: card["start_s"])]


@pytest.fixture
def asked(start, record):
    """A session, and the snapshots of a recording without labels."""
    record("a", "+-.")
    session = start()
    return session, ids(session.questions())


@pytest.mark.parametrize("table", [b'file,label\n"b,none\n', b"file,label,start\n", b"no header\n"])
def test_a_table_that_cannot_be_read_is_left_alone(asked, folder, contents, table):
    session, (first, *_) = asked
    (folder / "labels.csv").write_bytes(table)
    before = contents()
    with pytest.raises(InputError, match=r"labels\.csv"):
        session.label(first, None, "spoofer")
    assert contents() == before


@pytest.mark.parametrize("text", ["", "new_classes = [ # ours\n  'old',\n]", "# a\r\n[label_map]\r\na = 'none'"])
def test_a_class_comes_with_its_first_label_and_goes_with_its_last(asked, folder, text):
    session, (first, second, _) = asked
    (folder / "station.toml").write_text(text)
    known = nearest_settings(folder).new_classes
    for id in (first, second):
        session.label(id, None, "étoile")
    session.label(first, "étoile", "chirp")
    assert nearest_settings(folder).new_classes == ("étoile", *known)
    session.label(second, "étoile", None)
    assert (folder / "station.toml").read_bytes().decode().split() == text.split()


@pytest.mark.parametrize("user", ["station/truth.csv", "other/labels.csv"])
def test_a_class_stays_while_another_file_needs_it(asked, folder, user):
    session, (first, *_) = asked
    (folder / "station.toml").rename(folder.parent / "station.toml")
    (folder.parent / "other").mkdir()
    session.label(first, None, "comb")
    (folder.parent / user).write_text("file,label\na,Comb\n")
    assert session.rename("comb", "brush") == str(folder.parent / user)
    assert nearest_settings(folder).new_classes == ("brush", "comb")


def test_a_shared_table_stays_a_link_and_keeps_its_permissions(asked, folder, tmp_path):
    session, (first, *_) = asked
    (shared := tmp_path / "shared.csv").write_text(HEADER)
    shared.chmod(0o660)
    (folder / "Labels.csv").symlink_to(shared)
    session.label(first, None, "none")
    assert (shared.read_text(), shared.stat().st_mode & 0o777) == (f"{HEADER}a.sigmf-meta,none,0,0.001\n", 0o660)


def test_labels_count_names_stay_text_and_removing_them_restores_every_byte(start, folder, record, labels, contents):
    record("=1+1 <b>", "..-")
    (folder / "labels.csv").write_text("file,label,start_s,end_s,split,who\n=1+1 <b>,none,0,0.001,,me\n")
    before, client = contents(), TestClient(web_app(start()))

    def give(id, shown, label):
        return client.post("/api/label", json={"id": id, "shown": shown, "label": label}).status_code

    clean, jammed = ids(client.get("/api/questions").json())
    assert client.get(f"/api/snapshots/{jammed}/close.png").content.startswith(b"\x89PNG")
    assert {give(clean, None, "none"), give(jammed, None, "chirp"), give(jammed, "chirp", " Spoofer")} == {200}
    assert labels() == ["none", "none", "spoofer"]
    assert (folder / "labels.csv").read_text().endswith("\n./=1+1 <b>.sigmf-meta,spoofer,0.002,0.003,,\n")
    assert {give(jammed, "spoofer", name) for name in ("=cmd()", "<i>", "unknown", CHANGE, " ")} == {400}
    assert client.get("/api/questions").json() == []
    assert {give(jammed, "spoofer", None), give(clean, "none", None)} == {200}
    assert contents() == before


def test_a_label_that_was_not_shown_is_never_replaced(asked, folder, labels):
    session, (first, second, _) = asked
    session.label(first, None, "chirp")
    with (folder / "labels.csv").open("a") as table:
        table.write("a,noise,0.001,0.002\n")
    with pytest.raises(InputError, match="labelled 'noise' meanwhile"):
        session.label(second, None, "none")
    session.label(first, "chirp", None)
    assert labels() == [None, "noise", None]


@pytest.mark.parametrize("table", ["labels.csv", "day/labels.csv"])
@pytest.mark.parametrize("label", ["none", None])
@pytest.mark.parametrize("index", [0, 1, 2])
def test_one_snapshot_of_a_longer_row_is_changed_alone(start, folder, record, labels, table, label, index):
    (folder / "day").mkdir()
    record("day/a", "+++")
    session = start()
    id = ids(session.questions())[index]
    (folder / table).write_text(f"file,label,who\n{'day/a' if table == 'labels.csv' else 'a'},chirp,me\n")
    session.questions()
    session.label(id, "chirp", label)
    assert labels() == [label if each == index else "chirp" for each in range(3)]
    assert {row["who"] for row in csv.DictReader((folder / table).read_text().splitlines())} == {"me"}


def test_a_contradiction_is_mended_by_a_label(asked, folder, labels):
    session, (first, *_) = asked
    (folder / "labels.csv").write_text(f"{HEADER}a,chirp,,\na,noise,0,0.001\n")
    assert "contradicts" in session.state()["problems"][0]
    session.label(first, "chirp", "hopper")
    assert (labels(), session.state()["problems"]) == (["hopper", "chirp", "chirp"], [])


def test_test_snapshots_and_annotations_are_left_alone(asked, folder, contents):
    session, (first, second, _) = asked
    (folder / "labels.csv").write_text("file,label,start_s,end_s,split\na,chirp,0,0.001,test\n")
    meta = json.loads((folder / "a.sigmf-meta").read_text())
    meta["annotations"] = [{"core:sample_start": 4000, "core:sample_count": 4000, "core:label": "noise"}]
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    before = contents()
    with pytest.raises(InputError, match="held out for testing"):
        session.label(first, "chirp", "none")
    with pytest.raises(InputError, match=r"an annotation in a\.sigmf-meta"):
        session.label(second, "noise", "none")
    assert contents() == before


@pytest.mark.parametrize("lock", [".~lock.labels.csv#", "~$labels.csv"])
def test_nothing_is_written_while_a_spreadsheet_has_the_table(asked, folder, contents, lock):
    session, (first, second, _) = asked
    session.label(first, None, "comb")
    (folder / lock).touch()
    before = contents()
    for edit in (lambda: session.label(second, None, "brush"), lambda: session.rename("comb", "brush")):
        with pytest.raises(InputError, match="open in a spreadsheet"):
            edit()
    assert contents() == before


def test_evidence_outlives_its_recording_and_is_not_found_again(start, watch, folder, record, contents):
    path = record("a", ".+++.")
    receiver = read_station(folder).entries[0].snapshot.receiver
    watch()
    for file in (path, path.with_suffix(".sigmf-data")):
        file.unlink()
    (folder / "labels.csv").write_text(HEADER)
    before, session = contents(), start()
    session.label(id := session.evidence(1)[0]["id"], None, "hopper")
    (entry,) = read_station(folder).entries
    assert (entry.label, entry.snapshot.receiver) == ("hopper", receiver)
    assert watch() == []
    later = start()
    assert later.evidence(1)[0]["id"] == id
    assert (later.state()["labels"], later.state()["verdicts"]) == ({id: "hopper"}, {1: "hopper"})
    later.label(id, "hopper", None)
    assert contents() == before
    assert session.state()["labels"] == {}


def test_a_copy_that_is_all_that_is_left_outlives_its_label(start, watch, folder, record, labels):
    path = record("a", ".+++.")
    watch()
    for file in (path, path.with_suffix(".sigmf-data")):
        file.unlink()
    session = start()
    session.label(session.evidence(1)[0]["id"], None, "hopper")
    shutil.rmtree(folder / ".jamwatch")
    session = start()
    (id,) = ids(session.labelled("hopper", 0))
    session.label(id, "hopper", None)
    assert labels() == [None]
    session.label(id, None, "noise")
    assert labels() == ["noise"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("none none", "none"),
        ("none none interference", "interference"),
        ("interference interference chirp", "chirp"),
        ("chirp noise noise", "noise"),
    ],
)
def test_an_event_is_harmless_only_if_no_label_says_otherwise(given, expected):
    assert verdict(given.split()) == expected


def test_an_ongoing_event_stays_reviewed_when_it_ends(start, watch, record, kept):
    record("a", ".+++++")
    watch()
    session = start()
    cards = session.evidence(1)
    session.label(cards[0]["id"], None, "none")
    record("b", "." * 15, first_s=6)
    watch()
    assert (len(cards), len(session.evidence(1)), kept()[0].ongoing) == (5, 1, False)
    assert session.state()["verdicts"] == {1: "none"}


def test_a_change_of_the_receiver_is_not_described_as_a_jammer(watch, record):
    record("a", ".+++.")
    (event,) = watch()
    assert "Z lasting change of the receiver for 2.001 s" in describe(event.model_copy(update={"label": CHANGE}))


def test_a_folder_with_nothing_to_review_is_refused(start, folder):
    with pytest.raises(InputError, match="neither recordings nor"):
        start()
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="no such folder"):
        start()


@pytest.mark.parametrize(("threshold", "jammed"), [(0, True), (1, False)])
def test_cards_answer_at_the_stations_alarm_threshold(start, record, threshold, jammed):
    record("drive", "..++--..")
    session = start()
    classifier = session.classifier
    classifier.calibration = classifier.calibration.model_copy(update={"threshold": threshold})
    assert {card["answer"] != "none" for card in session.questions()} == {jammed}


def test_a_pass_that_the_station_asked_about_comes_first_until_it_is_answered(run, folder, record, tmp_path):
    record("a", "..+++..")
    shutil.copytree(run, own := tmp_path / "run")
    asked = Asked(file="a.sigmf-meta", start_s=0.003, end_s=0.004, answer="unknown", group=None, pass_s=4)
    (own / "stations/west/questions.json").write_text(Questions(snapshots=[asked]).model_dump_json())
    session = ReviewSession(own, folder, "west", Facts())
    first, *rest = session.questions()
    assert (first["start_s"], first["pass_s"]) == (0.003, 4)
    assert first["id"] not in [card["id"] for card in rest]
    session.label(first["id"], None, "multitone")
    assert not any("pass_s" in card for card in session.questions())
