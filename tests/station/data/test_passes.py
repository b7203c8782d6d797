import numpy as np
import pytest

from common.settings.scenario import StationSpec
from common.settings.simulated import Simulated
from scenarios.simulator.writer import simulate_station
from station.data.dataset import open_dataset
from station.data.folder import read_truth
from station.data.passes import find_passes, rises_and_falls

SECONDS = np.arange(400.0)


def found(strength_db, seed):
    noisy = 10 * np.log10(10 ** (strength_db / 10) + 0.1) + np.random.default_rng(seed).normal(0, 0.7, len(SECONDS))
    return list(rises_and_falls(noisy, SECONDS))


@pytest.mark.parametrize("seed", range(20))
def test_a_car_is_one_pass_down_to_its_faint_edges(seed):
    strength_db = 25 - 20 * np.log10(1 + ((SECONDS - 200) / 4) ** 2)
    [(whole, middle)] = found(strength_db, seed)
    assert set(np.flatnonzero(strength_db > -3)) <= set(whole) <= set(np.flatnonzero(strength_db > -30))
    assert abs(middle[0] - 200) <= 2


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    "on", [abs(SECONDS - 200) < 8, abs(SECONDS - 200) < 150, SECONDS % 17 == 0], ids=["switched", "staying", "singly"]
)
def test_what_is_switched_on_or_comes_singly_is_no_pass(on, seed):
    assert found(np.where(on, 10.0, -99), seed) == []


def station(folder, **size):
    simulate_station(folder / "east", "highway", Simulated(clean_labels=10, test=10, **size), seed=101)
    return open_dataset(StationSpec(name="east", data=folder / "east"), 0, folder / "cache")


def test_a_recording_with_a_clock_gives_its_passes_and_none_for_its_emitter(tmp_path):
    dataset = station(tmp_path, passes=4, unlabelled=200, emitter=True, drift=True)
    truths, timeline = read_truth(dataset.folder), find_passes(dataset)
    assert len(timeline.passes) >= 3
    assert all(truths[each.middle[0]].jnr_db > 0 for each in timeline.passes)
    assert not dataset.held_out[timeline.ordered].any()


def test_loose_snapshots_have_no_order(tmp_path):
    timeline = find_passes(station(tmp_path, unlabelled=40, jammed_share=0.5))
    assert (timeline.passes, len(timeline.ordered)) == ([], 0)
