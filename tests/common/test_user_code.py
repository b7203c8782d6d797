import random
import sys

import pytest

from common.errors import InputError
from common.settings.scenario import Scenario
from common.user_code import anchored, confined, load


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_a_file_beside_the_scenario_is_found_from_anywhere_and_shadows_nothing(tmp_path):
    (tmp_path / "neighbour_of_mine.py").write_text("ANSWER = 7")
    (tmp_path / "random.py").write_text("from neighbour_of_mine import ANSWER\ndef rule(): return ANSWER")
    assert load(anchored("random:rule", tmp_path))() == 7
    assert sys.modules["random"] is random
    assert load(anchored("math:sqrt", tmp_path))(9) == 3


def test_an_edited_file_is_read_again(tmp_path):
    for answer in (1, 2):
        (tmp_path / "mine.py").write_text(f"def rule(): return {answer}")
        assert load(anchored("mine.py:rule", tmp_path))() == answer


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("absent:rule", "put absent.py beside the scenario"),
        ("absent.py:rule", "FileNotFoundError"),
        ("mine:rul", "did you mean 'rule'"),
        ("broken:rule", "ZeroDivisionError"),
    ],
)
def test_code_that_cannot_be_loaded_is_named_with_the_cause(reference, cause, tmp_path):
    (tmp_path / "mine.py").write_text("def rule(): pass")
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(InputError, match=cause):
        load(anchored(reference, tmp_path))


def test_confined_code_comes_from_the_one_folder_or_not_at_all(tmp_path):
    (allowed := tmp_path / "code").mkdir()
    (allowed / "mine.py").write_text("def rule(): return 'allowed'")
    for name in ("mine.py", "other.py"):
        (tmp_path / name).write_text("def rule(): return 'elsewhere'")
    for reference in ("mine:rule", f"{tmp_path}/mine.py:rule", "../mine.py:rule"):
        assert load(confined(reference, allowed))() == "allowed"
    for reference in ("math:sqrt", f"{tmp_path}/other.py:rule", "../other.py:rule"):
        with pytest.raises(InputError, match="its operator must allow that"):
            confined(reference, allowed)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"strategy": "FedAdm"}, "did you mean 'FedAdam'"),
        ({"strategy": {"name": "QFedAvg"}}, "QFedAvg cannot be used"),
        ({"network": "resnet34"}, "module:function"),
        ({"classes": ["a", "none"]}, "must begin with 'none'"),
        ({"classes": ["none", "a", "a"]}, "'a' is taken"),
        ({"classes": ["none", "unknown"]}, "'unknown' is taken"),
    ],
)
def test_a_scenario_refuses_what_it_cannot_use(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        Scenario.parse({"stations": [{"name": "a"}]} | settings, "plan.toml")
