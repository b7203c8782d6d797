"""What users have stored with released versions. Each folder here was written by the version that it is named after."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import jamwatch
from common.model.file import load_model
from station.monitor.database import open_database
from station.monitor.loop import monitor


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("0.2.0"), tmp_path / "moved")


def test_a_run_folder_opens_answers_and_reports(stored, cli):
    run = jamwatch.open_run(stored / "run")
    assert run.results.stations["west"].final.snapshots == 20
    assert run.settings.stations[1].data == stored / "run" / "simulated" / "west"
    answers = jamwatch.classify(run.path, stored / "mast" / "20250301T120000Z.cs8")
    assert [answer.label for answer in answers] == ["none"] * 4 + ["unknown"] * 6 + ["none"] * 4
    assert len(list(jamwatch.classify(run.path, stored / "mast", station="west"))) == 24
    assert cli("report", run.path).returncode == 0
    assert "<h2>west</h2>" in run.report.read_text()


def test_a_run_folder_resumes_where_it_now_lies(stored):
    before = load_model(stored / "run" / "model.safetensors")
    run = jamwatch.run(
        stored / "run" / "scenario.toml", stored / "run", resume=True, flower=False, quiet=True, rounds=2
    )
    after = load_model(run.model)
    assert after.card == before.card.model_copy(update={"round": 2})
    assert 0 < np.linalg.norm(after.members[0] - before.members[0]) < np.linalg.norm(before.members[0])
    assert (run.simulated("west") / "labels.csv").exists()
    assert len(run.results.stations["west"].rounds) == 2


def test_an_event_store_is_read_and_its_monitor_goes_on(stored):
    mast = stored / "mast"
    with open_database(mast) as database:
        events = [(event.start_utc, event.detections, event.ongoing) for event in database.events()]
        assert events == [("2025-03-01T12:00:00.004000Z", 6, False), ("2025-03-01T13:00:00.004000Z", 6, True)]
        [(sighting, _), *others] = database.evidence(10, event=1)
        assert len(others) == 4
        assert database.exhibit(sighting.serial).measurement.jnr_db == pytest.approx(13, abs=3)
    shutil.copy(mast / "20250301T120000Z.cs8", mast / "20250301T130005Z.cs8")
    list(monitor(stored / "run", mast, mast, once=True))
    with open_database(mast) as database:
        assert [event.detections for event in database.events()] == [6, 12]
        assert database.totals() == (38, 0)
