import numpy as np
import pytest

from station.data.folder import read_station, survey
from station.learning.checks import MARGINS, MOST, Checks, compare
from station.recordings import Facts


def passed(clean=60, jammed=5, quiet=100, made=90):
    """So many of 60, 5, 100, 100 and 100 checks."""
    counts = zip((clean, jammed, quiet, made), (60, 5, 100, 100), strict=True)
    return {kind: np.arange(total) < count for kind, (count, total) in zip(MARGINS, counts, strict=True)}


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ({}, {"made": 79}, None),
        ({}, {"made": 77}, "the new model finds 77 of 100 made jammers, and the old one 90"),
        ({}, {"quiet": 95}, None),
        ({}, {"quiet": 94}, "the new model alarms at 6 of 100 quiet snapshots, and the old one 0"),
        ({}, {"clean": 56}, None),  # Four of four could be chance.
        ({}, {"clean": 55}, "the new model alarms at 5 of 60 clean labels, and the old one 0"),
        ({}, {"jammed": 0}, "the new model finds 0 of 5 labelled jammers, and the old one 5"),
        ({"clean": 42}, {"made": 75}, None),  # It has learned the site's emitter, at a price.
        ({"clean": 42}, {"made": 20}, "the new model finds 20 of 100 made jammers, and the old one 90"),
    ],
)
def test_what_is_clearly_worse(old, new, objection):
    assert compare(passed(**old), passed(**new)).objection == objection


def test_small_losses_add_up_and_gains_undo_them():
    first = compare(passed(), passed(made=82))
    assert first == (None, pytest.approx(0.08))
    second = compare(passed(made=82), passed(made=74), first.slip)
    assert second.slip == pytest.approx(0.9 * 0.08 + 0.08)
    assert second.objection.endswith("the old one 82, after losses in earlier rounds")
    assert compare(passed(made=82), passed(made=82), 0.5).objection is None
    assert compare(passed(made=82), passed(), first.slip) == (None, 0)


def test_checks_come_from_labels_and_quiet_sky_and_never_from_the_test(folder, record):
    record("a", "..+" + ".....+....")
    record("held-out", "++..")
    rows = ["a.sigmf-meta,none,0,0.002,", "a.sigmf-meta,multitone,0.002,0.003,", "held-out.sigmf-meta,chirp,,,test"]
    (folder / "labels.csv").write_text("\n".join(["file,label,start_s,end_s,split", *rows]))
    checks = Checks.in_folder(read_station(folder))
    assert [np.count_nonzero(checks.kinds == kind) for kind in MARGINS] == [2, 1, 9, MOST]
    assert not checks.marked(np.ones(len(checks.kinds), bool))["made jammers"].any()
    assert checks.marked(checks.kinds == "made jammers")["made jammers"].all()
    record("held-out", "----")
    assert Checks.in_folder(read_station(folder)).inputs.records.tobytes() == checks.inputs.records.tobytes()


def test_a_mast_that_has_heard_nothing_objects_to_nothing(folder):
    (folder / ".jamwatch").mkdir()
    nothing = Checks.in_folder(survey(folder, Facts(), lenient=True).station).marked(np.zeros(0, bool))
    assert compare(nothing, nothing) == (None, 0)
