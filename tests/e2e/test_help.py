import pytest


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("classify", "Facts that a file does not state"),
        ("run", "runs/SCENARIO-TIME"),
        ("bench quality", "1, 2, 3, 4, 5"),
    ],
)
def test_help_shows_groups_and_defaults_without_markup(cli, command, shown):
    text = cli(*command.split(), "--help").stdout
    assert shown in text
    assert "\\[" not in text
