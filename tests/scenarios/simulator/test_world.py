from collections import Counter

import numpy as np
import pytest
import sigmf
from scipy import fft

from common.errors import InputError
from common.settings.scenario import Simulated
from common.signals import power, white_noise
from scenarios.simulator.jammers import Tones
from scenarios.simulator.receiver import Receiver
from scenarios.simulator.roadside import Roadside
from scenarios.simulator.world import Moment, Session, highway
from scenarios.simulator.writer import simulate_station
from station.data.folder import read_station, read_truth

SMALL = Simulated(unlabelled=50, test=50)


def as_iq(levels):
    return levels.astype(np.float32).view(np.complex64)


@pytest.mark.parametrize("jnr_db", [-10, 0, 10])
def test_the_stated_jnr_is_in_the_samples(jnr_db):
    session = Session("", "train", Receiver("", 20e6, 200_000, bits=12), [], Roadside(), 10, 1e-7)
    iq = as_iq(session.record(Moment("multitone", Tones((2e6,), (1,)), jnr_db), np.random.default_rng(0)))
    spectrum = np.abs(fft.fft(iq)) ** 2
    assert spectrum.argmax() == 20_000
    assert 10 * np.log10(spectrum.max() / (spectrum.sum() - spectrum.max())) == pytest.approx(jnr_db, abs=0.2)


@pytest.mark.parametrize(("bits", "kept"), [(1, 2 / np.pi), (2, 0.881), (8, 1)])
def test_few_bits_cost_what_theory_says(bits, kept):
    noise = white_noise(200_000, np.random.default_rng(0))
    iq = as_iq(Receiver("", 4e6, len(noise), bits=bits).digitise(noise))
    assert abs(np.mean(iq * noise.conj())) ** 2 / power(iq) / power(noise) == pytest.approx(kept, abs=0.01)


def test_the_passband_is_3_db_down_at_its_edge():
    receiver = Receiver("", 20e6, 2000, passband=0.5)
    assert (receiver.response[500] / receiver.response[0]) ** 2 == pytest.approx(0.5, rel=1e-3)


def test_a_highway_has_the_papers_labels_and_no_pass_in_two_splits():
    train, pool, test = highway(Simulated(), np.random.default_rng(0))
    assert Counter(moment.label == "none" for moment in train.moments) == {True: 61, False: 5}
    assert sum(moment.label != "none" for moment in test.moments) == 60
    assert -10 <= min(moment.jnr_db for moment in test.moments if moment.jammer) < -8
    cars = [{id(moment.jammer) for moment in session.moments if moment.jammer} for session in (train, pool, test)]
    assert len(set.union(*cars)) == sum(map(len, cars))


def test_a_simulated_station_is_an_ordinary_folder_of_valid_sigmf(tmp_path):
    simulate_station(tmp_path / "road", "highway", SMALL, seed=0)
    station = read_station(tmp_path / "road")
    assert Counter((entry.label is not None, entry.test) for entry in station.entries) == {
        (True, False): 66,
        (False, False): 50,
        (True, True): 50,
    }
    assert all(
        entry.label in (None, truth.label) for entry, truth in zip(station.entries, read_truth(station), strict=True)
    )
    sigmf.fromfile(tmp_path / "road" / "test.sigmf-meta").validate()
    with pytest.raises(InputError, match="exists already"):
        simulate_station(tmp_path / "road", "highway", SMALL, seed=0)


def test_seed_and_name_decide_the_samples(tmp_path):
    def samples(place, seed):
        simulate_station(tmp_path / place, "highway", SMALL, seed)
        return (tmp_path / place / "test.sigmf-data").read_bytes()

    assert samples("a/road", 0) == samples("b/road", 0)
    assert samples("c/road", 1) != samples("d/road", 0) != samples("d/lane", 0)
