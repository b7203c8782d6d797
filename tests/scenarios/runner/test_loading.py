import pytest

from common.errors import InputError
from scenarios.runner.loading import load_scenario, parse_overrides, preset_names


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_is_valid(name):
    assert load_scenario(name).stations


def test_a_method_fills_in_only_what_is_not_stated():
    scenario = load_scenario("indoor-to-highway", parse_overrides(["method=paper", "training.epochs = 3"]))
    assert (scenario.training.epochs, scenario.training.first_epochs, scenario.training.optimizer) == (3, 100, "sgd")


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "a.toml").write_text('stations = [{name = "x", data = "x"}, {name = "y", parts = 2}]')
    monkeypatch.chdir(tmp_path)
    stations = load_scenario("plans/a.toml", {"stations.y.data": "y"}).stations
    assert [(station.name, station.data) for station in stations] == [
        ("x", tmp_path / "plans" / "x"),
        ("y-1", tmp_path / "y"),
        ("y-2", tmp_path / "y"),
    ]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("roundz=3", "unknown key 'roundz': did you mean 'rounds'"),
        ("vote.gama=0.5", "vote: unknown key 'gama'"),
        ("rounds=-1", "rounds: Input should be greater"),
        ("method=papr", "method: Input should be 'tuned'"),
        ("rounds", "write KEY=VALUE"),
        ("stations.lba.data=x", "did you mean 'lab'"),
        ("stations.lab.name=../up", "name"),
        ("stations.lab.name=A6-WEST", "two stations are named"),
        ("vote.dropout_passes=5", "set `training.dropout`"),
        ("start_from=nowhere", "no such model"),
    ],
)
def test_a_mistake_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        load_scenario("indoor-to-highway", parse_overrides([setting]))


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'indoor-to-highway'"):
        load_scenario("indoor-to-hiway")
