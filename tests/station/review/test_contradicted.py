import shutil

import pytest
from fastapi.testclient import TestClient

from common.run_folder import RunFolder
from station.learning.contradictions import CONFIRMED_FILE, Labelled, LabelList
from station.recordings import Facts
from station.review.session import ReviewSession
from station.review.web import web_app

WRONG = tuple(Labelled("a.sigmf-meta", index, "none") for index in (0, 1))


@pytest.fixture
def session(run, folder, record, tmp_path):
    record("a", "++..")
    (folder / "labels.csv").write_text("file,label,start_s,end_s\na.sigmf-meta,none,0,0.003\n")
    own = RunFolder(shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("cache", "simulated")))
    LabelList(labels=WRONG).save(own.station("west").contradicted)
    return ReviewSession(own.path, folder, "west", Facts())


def test_contradicted_labels_come_first_until_they_are_confirmed_or_changed(session, folder, labels):
    first, second, unlabelled = session.questions()
    assert [card["start_s"] for card in (first, second, unlabelled)] == [0, 0.001, 0.003]
    assert session.state()["contradicted"] == [first["id"], second["id"]]

    client = TestClient(web_app(session))
    assert client.post("/api/confirm", json={"id": first["id"], "shown": "none"}).status_code == 200
    session.label(second["id"], "none", "multitone")
    assert session.state()["contradicted"] == []
    assert [card["id"] for card in session.questions()] == [unlabelled["id"]]
    assert LabelList.load(folder / CONFIRMED_FILE).labels == WRONG[:1]
    assert labels() == ["none", "multitone", "none", None]
    assert client.post("/api/confirm", json={"id": second["id"], "shown": "none"}).status_code == 400
