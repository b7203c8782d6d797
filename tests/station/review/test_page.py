"""The page in a browser, against a server in this process."""

import csv
import json
import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing
from itertools import pairwise

import numpy as np
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import jamwatch
from common.classes import CHANGE
from common.pages.guard import guarded_server, listen
from jamwatch.cli.station.events import events as list_events
from station.inference.classifier import Classifier
from station.inference.ensemble import Opinions
from station.learning.contradictions import CONFIRMED_FILE, Labelled, LabelList
from station.recordings import Facts
from station.recordings.clock import utc_text
from station.recordings.facts import nearest_settings
from station.review.session import ReviewSession
from station.review.web import web_app
from tests.browser import Page, chromium, needs_chromium

pytestmark = needs_chromium
NOON_S = 1_740_830_400
NONE_KEY = "#keys [title='none']"


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def page(driver):
    driver.switch_to.new_window("tab")
    yield Page(driver)
    first, *others = driver.window_handles
    for tab in others:
        driver.switch_to.window(tab)
        driver.close()
    driver.switch_to.window(first)
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def servers():
    with ExitStack() as running:
        yield running


@pytest.fixture
def serve(run, folder, servers, monkeypatch):
    """Starts a server whose cards have the certain answers of `run`, and gives its address."""
    real = Classifier.opinions

    def opinions(classifier, inputs):
        found = real(classifier, inputs)
        return Opinions(found.votes, found.features, np.array([each.label for each in classifier.decisions(inputs)]))

    monkeypatch.setattr(Classifier, "opinions", opinions)

    def start(run=run, folder=folder, station=None):
        listening = servers.enter_context(listen(0))
        address, server = guarded_server(web_app(ReviewSession(run, folder, station, Facts())), listening)
        (thread := threading.Thread(target=server.run, args=[[listening]])).start()
        servers.callback(thread.join)
        servers.callback(setattr, server, "should_exit", True)
        return address

    return start


@pytest.fixture
def given(labels):
    return lambda: sorted(filter(None, labels()))


def test_a_label_is_changed_and_removed_after_a_restart_and_enter_keeps_it(page, serve, servers, record, given):
    record("a", "+")
    page.open(serve()).press("1")
    servers.close()
    page.until(lambda: "has stopped" in page.find("#notice").text)
    assert page.texts("#keys [aria-disabled=false]") == []

    page.open(serve()).press("l")
    assert page.text("#answer") == "✓ chirpThe model says multitone"
    page.press("2", Keys.ENTER)
    assert (given(), page.text("#status")) == (["hopper"], "Kept as hopper.")
    page.press("x")
    assert given() == []
    page.driver.refresh()
    page.settle().press("u")
    assert given() == ["hopper"]


def test_a_contradicted_label_is_confirmed_by_its_own_key_and_not_by_enter(page, serve, run, folder, record, tmp_path):
    record("a", "+")
    (folder / "labels.csv").write_text("file,label\na.sigmf-meta,none\n")
    own = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("cache", "simulated"))
    waiting = LabelList(labels=(Labelled("a.sigmf-meta", 0, "none"),))
    waiting.save(own / "stations/west/contradicted.json")
    page.open(serve(own, station="west")).press(Keys.ENTER)
    assert "contradicts" in page.text("#topic")
    assert not (folder / CONFIRMED_FILE).exists()
    page.press("h")
    assert "contradicts" not in page.text("#topic")
    assert LabelList.load(folder / CONFIRMED_FILE) == waiting


def test_no_stray_class_is_left_and_a_class_is_renamed_and_deleted(page, serve, folder, record, given):
    record("a", "--")
    settings = (folder / "station.toml").read_text()
    page.open(serve()).name("pulse")
    page.press("u")
    assert (folder / "station.toml").read_text() == settings

    page.name("cmob")
    page.press(Keys.ENTER, Keys.LEFT)
    assert given() == ["cmob", "cmob"]
    page.name("comb")
    page.press("9")
    assert (given(), nearest_settings(folder).new_classes) == (["comb", "comb"], ("comb",))

    page.click("[aria-label='Rename comb']")
    page.press(f"Brush{Keys.ENTER}")
    assert (given(), nearest_settings(folder).new_classes) == (["brush", "brush"], ("brush",))
    page.click("[aria-label='Delete brush']")
    page.click("#agree")
    assert (given(), (folder / "station.toml").read_text()) == (["interference"] * 2, settings)


def test_two_tabs_and_an_editor_see_one_file(page, serve, folder, record, given):
    record("a", "++")
    address, one = serve(), page.driver.current_window_handle
    page.open(address)
    page.driver.switch_to.new_window("tab")
    other = page.driver.current_window_handle
    # This tab's clock stands, so that it cannot hear of the other's label before its key is pressed.
    source = "const wait = setTimeout; setTimeout = (action, ms) => ms < 1000 && wait(action, ms)"
    page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    page.open(address)

    page.driver.switch_to.window(one)
    page.press("1")
    page.driver.switch_to.window(other)
    page.press("2")
    assert "labelled 'chirp' meanwhile" in page.text("#status")
    assert page.text("#answer strong") == "✓ chirp"
    page.press("u", Keys.RIGHT, "6")
    assert given() == ["chirp", "noise"]
    page.driver.switch_to.window(one)
    page.press("u")
    assert given() == ["noise"]

    (folder / "labels.csv").write_text("file,label\na,pulsed\n")
    page.until(lambda: page.texts("#queue span") == ["✓ pulsed"] * 2)
    page.driver.switch_to.window(other)
    page.press("u")
    assert given() == ["pulsed", "pulsed"]


def test_buttons_stay_in_place_and_a_double_click_is_one_label(page, serve, record, given):
    record("a", "+-+")
    page.open(serve())
    spots = "return [...document.querySelectorAll('#keys button')].map((key) => [key.offsetLeft, key.offsetTop])"
    before = page.script(spots)
    page.name("a class with a name of forty letters")
    assert page.script(spots)[:-1] == before
    page.press("u")

    # However late the second click of a double click comes, it is no label.
    spot = page.script("const { x, y } = arguments[0].getBoundingClientRect(); return { x, y }", page.find(NONE_KEY))
    for count in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            click = {"type": kind, "button": "left", "clickCount": count, "x": spot["x"] + 9, "y": spot["y"] + 9}
            page.driver.execute_cdp_cmd("Input.dispatchMouseEvent", click)
        page.settle()
    assert given() == ["none"]
    assert page.script(spots)[:-1] == before
    page.press(Keys.ENTER)  # It confirms, and does not press the clicked button again.
    assert given().count("none") == 1


def test_no_label_is_given_or_queued_while_pictures_load(page, serve, watch, record, given, monkeypatch):
    record("a", ".+++.")
    watch()
    page.open(serve())
    drawing, real = threading.Event(), ReviewSession.picture
    monkeypatch.setattr(ReviewSession, "picture", lambda *asked: drawing.wait(60) and real(*asked))
    page.find("#queue button:last-child").click()
    page.actions().send_keys("h", Keys.ENTER, "1").click(page.find(NONE_KEY)).perform()
    status, visible = page.text("#status"), page.find("#whole").is_displayed()
    drawing.set()
    page.settle()
    assert (status.startswith("Not"), visible, given()) == (True, False, [])


def test_a_name_stays_text_after_a_click_beside_it_and_a_lock_loses_nothing(page, serve, folder, record, given):
    record("a", "--")
    page.open(serve()).press("nh")
    page.actions().move_to_element(page.find("#close")).click().send_keys("uj 1").perform()
    assert (page.find("#name").get_property("value"), given()) == ("huj 1", [])

    (lock := folder / ".~lock.labels.csv#").touch()
    page.press(Keys.ENTER)
    assert "open in a spreadsheet" in page.text("#objection")
    assert "open in a spreadsheet" in page.find("#notice").text
    lock.unlink()
    page.press(Keys.ENTER)
    assert (given(), page.find("#notice").is_displayed()) == (["huj 1"], False)


def test_by_keyboard_an_event_is_marked_harmless_here_and_in_exports(page, serve, watch, folder, record, capsys):
    record("a", ".+++." + "." * 12 + "+++")
    watch()
    page.open(serve())
    for _ in range(60):
        if page.script("return document.activeElement.ariaLabel") != "Open event 1":
            page.actions().send_keys(Keys.TAB).perform()
    page.press(Keys.ENTER, "h", Keys.ESCAPE)
    assert page.script("return document.activeElement.ariaLabel") == "Open event 1"
    assert page.texts("#events td:nth-child(4)") == ["–", "none"]  # noqa: RUF001
    assert page.texts("#legend > span") == ["1 multitone", "1 none"]
    page.click("#classes button")
    assert page.text("#topic") == "Labelled none 1 of 1 labelled"

    list_events([folder], csv=(table := folder.parent / "events.csv"), jsonl=(lines := folder.parent / "events.jsonl"))
    rows = csv.DictReader(table.read_text().splitlines())
    assert [(row["label"], row["reviewed_as"]) for row in rows] == [("multitone", "none"), ("multitone", "")]
    assert [json.loads(line)["reviewed_as"] for line in lines.read_text().splitlines()] == ["none", None]
    list_events([folder])
    assert ["reviewed as none" in line for line in capsys.readouterr().out.splitlines()] == [True, False]


def test_at_390_px_the_pictures_and_every_key_fit_on_the_screen(page, serve, watch, record, given):
    record("a long name " * 8, ".+++.")
    watch()
    size = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    page.open(serve()).click("#timeline g")
    assert page.script("return document.documentElement.scrollWidth") <= 390
    assert page.find("header").size["height"] < 80
    covered = """return [...document.querySelectorAll('#views img, #keys button')].filter((node) => {
        const { x, y, width, height } = node.getBoundingClientRect();
        return width < 60 || !node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    })"""
    assert page.script(covered) == []
    page.script("scrollTo(0, document.body.scrollHeight)")
    page.press("h")
    assert (given(), page.text("#status")) == ([], "Not saved: the snapshot was out of sight.")
    page.click(NONE_KEY)
    assert given() == ["none"]


def test_1300_events_have_dates_zoom_and_a_filter(page, serve, watch, folder, record):
    record("a", ".+++.")
    watch()
    with closing(sqlite3.connect(folder / ".jamwatch" / "events.sqlite")) as db, db:
        db.row_factory = sqlite3.Row
        first = dict(db.execute("SELECT * FROM events").fetchone())
        for id in range(2, 1301):
            label = CHANGE if id == 700 else "chirp"
            row = first | {"id": id, "label": label, "start_utc": utc_text(NOON_S + 200 * id)}
            db.execute(f"INSERT INTO events VALUES ({', '.join('?' * len(row))})", [*row.values()])
    page.open(serve())
    assert page.text("#count") == "1300"
    assert {"2025-03-02", "2025-03-03", "2025-03-04"} <= set(page.texts("#timeline > text"))
    heads = page.script("return [...document.querySelectorAll('.head')].map((head) => head.getBoundingClientRect())")
    assert all(left["right"] < right["left"] for left, right in pairwise(heads))

    for _ in range(2):
        page.click("#timeline g:nth-of-type(3)")
    number = page.text("#timeline g:nth-of-type(2) title").removeprefix("Event ").partition(":")[0]
    page.click("#timeline g:nth-of-type(2)")
    assert page.text("#topic").strip() == f"Evidence of event {int(number)}"

    page.click("#all")
    Select(page.find("#kind")).select_by_value(CHANGE)
    assert page.texts("#events td")[:3] == ["700", "2025-03-03 02:53:20", "change (of the receiver)"]
    page.click("#all")
    page.script("since.value = '2025-03-02T00:00'; until.value = '2025-03-02T23:59'; until.onchange()")
    assert page.text("#count") == f"{86_400 // 200} of 1300"
    page.click("#older")
    assert page.text("#rows") == "26 to 50 of 432"


def test_a_label_given_in_the_page_counts_in_the_next_round(page, serve, tiny, tiny_run, tmp_path):
    run = jamwatch.open_run(shutil.copytree(tiny_run.path, tmp_path / "run"))
    page.open(serve(run.path, run.simulated("west"))).name("comb")
    run = jamwatch.run(tiny, run.path, resume=True, flower=False, quiet=True, rounds=3)
    before, after = (each.results.stations["west"].holdings.labels for each in (tiny_run, run))
    assert after == before | {"comb": 1}
