import shutil

import pytest

from common.model.file import Model, load_model, save_model
from station.inference.classifier import Classifier, Decision
from station.monitor.database import open_database
from station.monitor.models import Models, roll_forward

DEAF = (4, 5, 7)  # rounds


@pytest.fixture
def publish(run, tmp_path, monkeypatch):
    hearing, model = Classifier.decisions, load_model(run / "model.safetensors")
    shutil.copytree(run / "stations", tmp_path / "run/stations")

    def decisions(classifier, inputs):
        said = hearing(classifier, inputs)
        return [Decision("none", 1, 0)] * len(said) if classifier.card.round in DEAF else said

    def write(round_):
        later = Model(model.card.model_copy(update={"round": round_}), model.members)
        save_model(later, tmp_path / "run/model.safetensors")
        return tmp_path / "run"

    monkeypatch.setattr(Classifier, "decisions", decisions)
    return write


def round_in_use(models):
    models.current()
    while models.loading:
        models.loading.exception()
        models.current()
    return models.current().card.round


def test_a_monitor_keeps_its_model_when_the_new_one_is_worse_unless_it_is_told(publish, folder, record, caplog):
    record("a", "." * 12)
    (folder / ".jamwatch").mkdir()
    with open_database(folder, create=True) as database:
        models = Models(publish(3), "west", database)
        publish(4)
        assert round_in_use(models) == 3
        assert "the new model finds 0 of 96 made jammers" in caplog.text
        assert round_in_use(Models(publish(4), "west", database)) == 3
        assert round_in_use(models := Models(publish(5), "west", database)) == 3
        assert sorted(each.name[:2] for each in models.shelf.iterdir()) == ["r3", "r5"]
        publish(6)
        assert round_in_use(models) == 6
        publish(7)
        assert round_in_use(models) == 6
        roll_forward(database)
        assert round_in_use(models) == 7
        assert round_in_use(Models(publish(7), "west", database)) == 7
