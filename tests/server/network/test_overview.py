import csv
import time
from threading import Thread

import pytest

from common.errors import InputError
from common.pages.guard import guarded_server, listen
from common.pages.period import Period
from server.network import overview
from server.network.health import judge
from server.network.overview import Network, Question
from server.network.page.render import render
from server.network.page.web import web_app
from server.network.store import accept, open_store
from server.network.summary import summary_csv
from tests.browser import Page, chromium, needs_chromium
from tests.reports import MONDAY_S, POSITIONS, event, report, status

HOUR, MARKUP = MONDAY_S // 3600, "=<img src=x>"


def tell(network, name, *events, **other):
    with open_store(network.store) as db:
        accept(db, name, report(*events, status=status(position_deg=POSITIONS.get(name)), **other), time.time())


@pytest.fixture
def network(tmp_path):
    """A vehicle drives south at midnight. `north` observes that hour and half of the next, and has other events."""
    network = Network(tmp_path / "network.sqlite", lambda: [*POSITIONS, "new"])
    for number, name in enumerate(POSITIONS):
        tell(network, name, event(1, 200 * number))
    others = event(2, 4000, label=MARKUP), event(3, 4100), event(4, 4200, label="change"), event(5, start_utc_s=None)
    tell(network, "north", *others, hours={HOUR: 2**60 - 1, HOUR + 1: 2**30 - 1}, verdicts={3: "none"})
    return network


def summary(network, since=None, until=None, **question):
    text = summary_csv(network.overview(Question(Period.parse(since, until), **question)))
    return {row["station"]: row for row in csv.DictReader(text.splitlines())}


def test_the_summary_counts_passes_and_the_hours_that_were_observed(network):
    rows = summary(network, "2025-03-03", "2025-03-03")
    assert rows["north"] == {
        **{"format_version": "1", "station": "north", "state": "ok", "model": ""},
        **{"since_utc": "2025-03-03T00:00:00Z", "until_utc": "2025-03-04T00:00:00Z", "period_h": "24.0"},
        **{"observed_h": "1.5", "passes": "2", "passes_per_24_h": "32.0", "harmless": "1", "changes": "1"},
        **{"passes_chirp": "1", f"passes_{MARKUP}": "1"},
    }
    assert [rows["new"][key] for key in ("state", "observed_h", "passes_per_24_h")] == ["never reported", "0.0", ""]
    part = summary(network, "2025-03-03T00:45", "2025-03-03T01:15")["north"]
    assert (part["observed_h"], part["passes"]) == ("0.5", "1")
    assert summary(network, label="chirp")["north"]["passes"] == "1"
    assert list(summary(network, station="south")) == ["south"]
    with pytest.raises(InputError, match="did you mean 'south'"):
        summary(network, station="suoth")


def test_the_overview_follows_the_store_and_its_replacement(network):
    assert summary(network)["north"]["passes"] == "2"
    tell(network, "north", event(6, 5000), verdicts={}, hours={HOUR + 1: 2**59})
    assert [summary(network)["north"][key] for key in ("passes", "harmless", "observed_h")] == ["4", "0", "1.52"]
    network.store.unlink()
    for _ in range(9):
        tell(network, "=gone", event())
    rows = summary(network)
    assert (rows["north"]["passes"], rows["'=gone"]["passes"], rows["'=gone"]["state"]) == ("0", "1", "removed")


def test_a_page_says_when_it_has_not_linked_all(network, monkeypatch):
    monkeypatch.setattr(overview, "MOST_LINKED", 3)
    shown = network.overview()
    assert shown.linked_since_utc_s == MONDAY_S + 200
    assert "passes are linked: choose a shorter period" in render(shown)


@pytest.mark.parametrize(("since", "until"), [(None, None), ("1970-01-01", None), ("1m", None), (None, "1970-01-01")])
def test_any_period_can_be_drawn_and_a_summary_needs_no_other_file(network, tmp_path, since, until):
    for each in network, Network(tmp_path / "empty", list):
        html = render(each.overview(Question(Period.parse(since, until))))
        assert "Stations working" in html
        assert not any(text in html for text in ("<script", "<link", "<img", "nan"))


def test_silence_is_never_good_news():
    now_s = time.time()
    assert judge(status(), now_s, now_s)[0] == "ok"
    assert judge(status(), now_s, now_s + 600) == ("unreachable", "no report for 10 min")
    assert judge(status(sent_utc_s=1e9, updated_utc_s=1e9), now_s, now_s)[0] == "wrong clock"
    cases = {
        "stopped": status(updated_utc_s=now_s - 90),
        "dead": status("dead"),
        "silent": status("silent"),
        "waiting": status(receivers={}),
        "no monitor": status(updated_utc_s=None),
        "unreadable": status(monitor="unreadable"),
    }
    assert [judge(each, now_s, now_s)[0] for each in cases.values()] == list(cases)


@needs_chromium
def test_the_page_filters_keeps_names_as_text_fits_a_phone_and_says_when_it_is_stale(network):
    with listen(0) as listening, chromium() as driver:
        address, server = guarded_server(web_app(network), listening)
        (thread := Thread(target=server.run, args=[[listening]], daemon=True)).start()
        page, phone = Page(driver), {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        driver.get(address)
        assert page.texts(".route") == ["north → middle → south"]
        assert sorted(page.texts("#sketch .name")) == sorted(POSITIONS)
        assert MARKUP in page.text("#legend")
        assert page.script("return document.documentElement.scrollWidth") == 390

        page.find("[name=station]").send_keys("south")
        page.until(lambda: page.texts("#stations b") == ["south"])
        assert "station=south" in page.find("#totals a").get_attribute("href")
        assert driver.get_log("browser") == []
        page.find("[name=since]").send_keys("soon\n")
        page.until(lambda: "'soon' is no time" in page.find("#notice").text)
        server.should_exit = True
        thread.join()
        page.find("[name=since]").send_keys("\n")
        page.until(lambda: "has stopped" in page.find("#notice").text)
