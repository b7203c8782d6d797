import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from common.errors import InputError
from station.data.folder import read_station
from station.data.table import with_row
from station.recordings import Facts
from station.recordings.facts import nearest_settings
from station.review.edits import give
from station.review.session import ReviewSession
from station.review.web import web_app


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".jamwatch" not in path.parts}


def labelled(folder):
    return [
        (each.recording.path.name, each.snapshot.index, each.label)
        for each in read_station(folder).entries
        if each.label
    ]


@pytest.fixture
def page(run, folder):
    return lambda: TestClient(web_app(ReviewSession(run, folder, None, Facts())), base_url="http://127.0.0.1:8157")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "file,label,start_s,end_s\na,chirp,0.5,1\n"),
        ("label,who,file\nnone,me,b", "label,who,file,start_s,end_s\nnone,me,b\nchirp,,a,0.5,1\n"),
        ("file\tlabel\tend_s\r", "file\tlabel\tend_s\tstart_s\ra\tchirp\t1\t0.5\r"),
        (
            "\ufeffMast 3;;;\r\nFile;Label;Start (s);End (s)\r\nb;none;0,25;2\r\n",
            "\ufeffMast 3;;;\r\nFile;Label;Start (s);End (s)\r\nb;none;0,25;2\r\na;chirp;0,5;1\r\n",
        ),
        ("file;label;start_s;end_s\nb;none;0.25;2\n", "file;label;start_s;end_s\nb;none;0.25;2\na;chirp;0.5;1\n"),
        ("file,label\nfile,label\n", "file,label,start_s,end_s\nfile,label,start_s,end_s\na,chirp,0.5,1\n"),
        ('file,label,"two\nlines"\n', 'file,label,"two\nlines",start_s,end_s\na,chirp,,0.5,1\n'),
    ],
)
def test_a_row_is_added_in_the_tables_own_style(before, after):
    assert with_row(Path("labels.csv"), before, "a", "chirp", (0.5, 1))[0] == after


@pytest.mark.parametrize(
    "table", [b'file,label\n"b,none\n', b"file,label,start\n", b"no header\n", b"file,label\n\xe9,\n"]
)
def test_a_table_that_cannot_be_read_is_left_alone(folder, table):
    (folder / "labels.csv").write_bytes(table)
    before = contents(folder)
    with pytest.raises(InputError, match=r"labels\.csv"):
        give(folder, "spoofer", ("a", 0, 1))
    assert contents(folder) == before


@pytest.mark.parametrize(
    "text", ["", "new_classes = []", "new_classes = [ # ours\n  'old',\n]", "[label_map]\na = 'none'"]
)
def test_a_new_class_is_declared_and_taken_back(folder, text):
    (folder / "station.toml").write_text(text)
    before, known = contents(folder), nearest_settings(folder).new_classes
    given = give(folder, "étoile", ("a", 0, 1))
    assert nearest_settings(folder).new_classes == ("étoile", *known)
    given.retract()
    assert contents(folder) == before


def test_a_shared_table_stays_a_link_and_keeps_its_permissions(folder, tmp_path):
    (shared := tmp_path / "shared.csv").write_text("file,label,start_s,end_s\n")
    shared.chmod(0o660)
    (folder / "Labels.csv").symlink_to(shared)
    give(folder, "none", ("a", 0, 1))
    assert (shared.read_text().splitlines()[1], shared.stat().st_mode & 0o777) == ("a,none,0,1", 0o660)


def test_labels_count_and_undo_restores_every_byte(page, folder, record):
    record("=1+1 <b>", "..-")
    (folder / "labels.csv").write_text("file,label,start_s,end_s,split,who\n=1+1 <b>,none,0,0.001,,me\n")
    before, client = contents(folder), page()
    cards = {card["start_s"]: card for card in client.get("/api/overview").json()["cards"]}
    assert sorted(cards) == [0.001, 0.002]
    assert client.get(f"/api/snapshots/{cards[0.002]['id']}/close.png").content.startswith(b"\x89PNG")
    for start_s, label in ((0.002, "chirp"), (0.001, "none"), (0.002, " Spoofer")):
        assert client.post("/api/label", json={"id": cards[start_s]["id"], "label": label}).is_success
    assert [label for *_, label in labelled(folder)] == ["none", "none", "spoofer"]
    assert (folder / "labels.csv").read_text().endswith("\n./=1+1 <b>.sigmf-meta,spoofer,0.002,0.003,,\n")
    for name in ("=cmd()", "<i>", "unknown", ""):
        assert client.post("/api/label", json={"id": cards[0.002]["id"], "label": name}).status_code == 400
    assert client.get("/api/overview").json()["cards"] == []
    assert [client.post("/api/undo").json()["label"] for _ in range(3)] == ["chirp", None, None]
    assert client.post("/api/undo").json()["detail"] == "there is nothing to undo"
    assert contents(folder) == before


def test_rows_written_meanwhile_are_kept_and_never_contradicted(page, folder, record):
    record("a", "+-")
    client = page()
    first, second = sorted(client.get("/api/overview").json()["cards"], key=lambda card: card["start_s"])
    client.post("/api/label", json={"id": first["id"], "label": "chirp"})
    with (folder / "labels.csv").open("a") as table:
        table.write("a,noise,0.001,0.002\n")
    assert "already has" in client.post("/api/label", json={"id": second["id"], "label": "none"}).json()["detail"]
    client.post("/api/undo")
    assert labelled(folder) == [("a.sigmf-meta", 1, "noise")]


def test_evidence_outlives_its_recording_and_is_not_found_again(page, watch, folder, record):
    path = record("a", ".+++.")
    receiver = read_station(folder).entries[0].snapshot.receiver
    watch()
    for file in (path, path.with_suffix(".sigmf-data")):
        file.unlink()
    before, client = contents(folder), page()
    (event,) = client.get("/api/overview").json()["events"]
    card = client.get(f"/api/events/{event['id']}").json()[0]
    client.post("/api/label", json={"id": card["id"], "label": "hopper"})
    (entry,) = read_station(folder).entries
    assert (entry.label, entry.snapshot.receiver) == ("hopper", receiver)
    assert watch() == []
    assert page().get(f"/api/events/{event['id']}").json()[0]["label"] == "hopper"
    client.post("/api/undo")
    assert contents(folder) == before


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.invalid:8157"},
        {"host": "127.0.0.1.example.invalid"},
        {"origin": "http://example.invalid"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(page, record, headers):
    record("a", "+")
    client = page()
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/api/events", headers={"origin": "http://127.0.0.1:8157"}).status_code == 200
    assert client.get("/api/events", headers=headers).status_code == 403
    assert client.post("/api/undo", headers=headers).status_code == 403


def test_a_folder_with_nothing_to_review_is_refused(page, folder):
    with pytest.raises(InputError, match="neither recordings nor"):
        page()
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="no such folder"):
        page()


@pytest.mark.parametrize(("threshold", "jammed"), [(0, True), (1, False)])
def test_cards_answer_at_the_stations_alarm_threshold(run, folder, record, threshold, jammed):
    record("drive", "..++--..")
    session = ReviewSession(run, folder, None, Facts())
    classifier = session.classifier
    classifier.calibration = classifier.calibration.model_copy(update={"threshold": threshold})
    assert {card["answer"] != "none" for card in session.overview()["cards"]} == {jammed}
