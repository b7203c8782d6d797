from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from scenarios.benchmarks.federation.network import linking, page_times, score
from scenarios.benchmarks.federation.week import draw_masts, week
from server.network.linking.habits import habits
from server.network.linking.links import link
from server.network.positions import direction, distances_m
from tests.reports import POSITIONS, event

SOUTHBOUND, DAY_S = list(POSITIONS), 86400


def trip(start_s, route=SOUTHBOUND, leg_s=200, **signature):
    return [(name, event(start_s + n, start_s + leg_s * n, **signature)) for n, name in enumerate(route)]


def journeys(events, positions=POSITIONS):
    return [journey for device in link(events, positions) for journey in device.journeys]


def test_distances_and_directions_hold_across_the_date_line():
    assert distances_m([(0, 179.5), (0, -179.5)])[0, 1] == pytest.approx(111_195, abs=1)  # a 360th of the equator
    assert direction((0, 179.5), (0, -179.5)) == "west to east"
    assert direction((60, 11), (59.5, 10)) == "north-east to south-west"  # Here a degree east is half as long.


@pytest.mark.parametrize("positions", [POSITIONS, {}])
def test_two_vehicles_that_meet_are_told_apart_by_their_periods(positions):
    found = journeys(trip(0) + trip(20, SOUTHBOUND[::-1], period_us=10.5), positions)
    assert [each.route for each in found] == [("north", "middle", "south"), ("south", "middle", "north")]


def test_a_convoy_of_one_make_is_no_more_than_possible_and_never_one_device():
    assert [each.certainty for each in journeys(trip(0))] == ["likely"]
    devices = link(trip(0) + trip(15), POSITIONS)
    assert [(len(each.journeys), each.doubt) for each in devices] == [(1, "1 more looks much alike")] * 2
    assert {each.journeys[0].certainty for each in devices} == {"possible"}


@pytest.mark.parametrize("other", [{"leg_s": 20}, {"leg_s": 5000}, {"duration_s": 3600}], ids=str)
def test_what_is_too_fast_too_slow_or_parked_is_no_journey(other):
    assert all(len(each.passes) == 1 for each in journeys(trip(0, **other)))


def test_a_band_that_a_narrow_receiver_cuts_is_the_same_band():
    wide = {"offset_hz": 3e6, "bandwidth_hz": 10e6, "receiver": "40 MS/s"}  # -2 to 8 MHz
    narrow = {"offset_hz": 1e6, "bandwidth_hz": 6e6}  # -2 to 4 MHz
    for receiver, devices in ("10 MS/s", 1), ("40 MS/s", 2):
        assert len(link(trip(0, **wide) + trip(DAY_S, **narrow, receiver=receiver), POSITIONS)) == devices


def test_a_class_alone_makes_no_device():
    bare = {"label": "noise", "period_us": None, "offset_hz": None, "bandwidth_hz": None}
    assert len(link(trip(0, **bare) + trip(DAY_S, **bare), POSITIONS)) == 2


@pytest.mark.parametrize(
    ("days", "zone", "habit"),
    [
        (range(5), UTC, ["every weekday at about 07:40, north to south"]),
        ([0, 1, 2, 3, 4, 8], ZoneInfo("Europe/Berlin"), ["on 6 weekdays at about 08:40, north to south"]),
        (range(7), UTC, ["every day at about 07:40, north to south"]),
        ([0, 1], UTC, []),
    ],
)
def test_a_commuter_is_one_device_with_a_habit(days, zone, habit):
    events = [each for day in days for each in trip(day * DAY_S + 27_570 + 10 * day, period_us=10 + day % 2 / 50)]
    commuter, other = link(events + trip(50_000, period_us=12), POSITIONS)
    assert (len(commuter.journeys), commuter.look_alikes, len(other.journeys)) == (len(days), 0, 1)
    assert habits(commuter.journeys, POSITIONS, zone) == habit


def test_the_benchmark_counts_pairs():
    (journey,) = journeys(trip(0))
    assert score([journey.passes], {0: "a", 1: "a", 2: "b"}) == (1 / 3, 1)
    assert score([journey.passes[:2]], {0: "a", 1: "a", 2: "a"}) == (1, 1 / 3)


def test_the_benchmark_links_a_small_week_and_times_its_page():
    heard = list(week(masts := draw_masts(0), devices=3, seed=0))
    right, made = dict(linking(masts, heard, 0))["In a journey"]
    assert right > 0.9
    assert made > 0.8
    assert f"5 stations and {len(heard)} events" in page_times(masts, heard, stations=5, events=1)[0][0]
