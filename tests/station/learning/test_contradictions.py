from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from common.classes import CLASSES
from common.errors import InputError
from common.model.file import ModelCard
from common.settings.scenario import StationSpec
from station.data.dataset import open_dataset
from station.learning.contradictions import CONFIRMED_FILE, Labelled, LabelList, contradictions, without
from station.spectrogram import WHOLE


def hears_tones(inputs, rows):
    spectra = inputs.views(rows)[:, WHOLE].astype(float).mean(axis=-1)
    jammed = spectra.max(axis=1) - np.median(spectra, axis=1) > 10
    return np.column_stack([~jammed, jammed]).astype(float)


CARD = ModelCard(classes=(*CLASSES, "comb"), width=1, input="iq")
ENSEMBLE = SimpleNamespace(model=SimpleNamespace(card=CARD), probabilities=hears_tones)


@pytest.fixture
def dataset(folder, record, tmp_path):
    """A snapshot a second, all labelled `none` but for those in `labels`, or only the first so many."""

    def make(pattern, labels=(), labelled=None):
        record("a", pattern)
        (folder / "station.toml").write_text("new_classes = ['comb']\n")
        rows = (f"a.sigmf-meta,{dict(labels).get(n, 'none')},{n / 1000},{(n + 1) / 1000}" for n in range(len(pattern)))
        (folder / "labels.csv").write_text("\n".join(["file,label,start_s,end_s", *islice(rows, labelled)]))
        return open_dataset(StationSpec(name="west", data=folder), 0, tmp_path / "cache")

    return make


def waiting(dataset):
    return [each.snapshot for each in contradictions(ENSEMBLE, dataset, dataset.labelled).waiting.labels]


@pytest.mark.parametrize(
    ("pattern", "snapshots"),
    [
        ("....+.......", [4]),
        ("....++++++......", [4, 5, 6, 7, 8, 9]),  # One pass is one occasion, however many rows it has.
        ("..+..+.+...++.....", []),  # An emitter comes again and again,
        ("..+..+.+...++....-....", [17]),  # and vouches for nothing else.
        ("..+..+.-...-.....", [2, 5, 7, 11]),
        ("..+..+.+...+..-..-..-....", [2, 5, 7, 11, 14, 17, 20]),  # Too many slips to believe the rest.
    ],
)
def test_which_none_labels_wait(dataset, pattern, snapshots):
    assert waiting(dataset(pattern)) == snapshots


@pytest.mark.parametrize(("later", "snapshots"), [("+", []), ("-", [2, 3, 4]), (".", [2, 3, 4])])
def test_labels_from_one_minute_teach_an_emitter_that_is_heard_again_and_again(dataset, later, snapshots):
    pattern = "..+++" + "." * 25 + (later * 8 + "." * 22) * 8
    assert waiting(dataset(pattern, labelled=20)) == snapshots


def test_a_jammer_label_on_plain_sky_waits_unless_it_is_of_a_new_class_or_one_of_many(dataset):
    assert waiting(dataset("." * 12 + "+", {1: "chirp", 3: "comb", 12: "pulsed"})) == [1]
    assert waiting(dataset("." * 12, dict.fromkeys([1, 3, 5, 7], "interference"))) == []


def test_a_confirmed_label_is_trained_on_with_those_like_it_and_counts_as_disputed(dataset, folder):
    LabelList(labels=(Labelled("a.sigmf-meta", 4, "none"),)).save(folder / CONFIRMED_FILE)
    station = dataset("....+++....-....")
    found = contradictions(ENSEMBLE, station, station.labelled)
    assert (found.waiting.labels, found.disputed) == ((("a.sigmf-meta", 11, "none"),), 3)
    rest = without(station, found.waiting)
    assert (len(rest.clean), len(rest.unlabelled), len(station.clean)) == (15, 0, 16)

    (folder / CONFIRMED_FILE).write_text("{")
    with pytest.raises(InputError, match=r"confirmed\.json is damaged"):
        waiting(station)
