"""A real monitor's store on one side, the server's on the other, and no wire between."""

import csv
import json
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from typer.testing import CliRunner

from common.errors import InputError
from common.protocol import status_report
from jamwatch.cli import app
from server.network.store import accept, open_store
from station.reporting import sender
from station.reporting.reporter import Reporter

PASS = "..+++++" + "." * 12


@dataclass
class Server:
    store: Path
    reports: list = field(default_factory=list)
    lose_receipt: int = 0  # of the report with this number

    def deliver(self, report):
        self.reports.append(report)
        with open_store(self.store) as db:
            receipt = accept(db, "west", report, time.time())
        if len(self.reports) == self.lose_receipt:
            self.lose_receipt = 0
            raise ConnectionError
        return receipt

    def column(self, name, table="events"):
        with open_store(self.store) as db:
            return [row[0] for row in db.execute(f"SELECT {name} FROM {table}")]


@pytest.fixture
def server(tmp_path, record, watch, monkeypatch):
    """Its station has seen two passes, and a report holds one change."""
    monkeypatch.setattr(status_report, "MOST_CHANGES", 1)
    record("secret-name", PASS * 2)
    watch()
    return Server(tmp_path / "network.sqlite")


def test_each_event_arrives_once_through_a_lost_receipt_and_a_restart(server, folder, record, watch):
    reporter, server.lose_receipt = Reporter(folder), 2
    with pytest.raises(ConnectionError):
        reporter.catch_up(server.deliver)
    reporter.catch_up(server.deliver)
    assert (server.column("id"), server.column("minutes", "observed")) == ([1, 2], [0b1])
    assert "secret-name" not in "".join(each.model_dump_json() for each in server.reports)

    record("later", PASS, first_s=120)
    watch()
    server.reports.clear()
    Reporter(folder).catch_up(server.deliver)
    assert [event.id for each in server.reports for event in each.events] == [3]
    assert (server.column("id"), server.column("minutes", "observed")) == ([1, 2, 3], [0b101])


def test_an_event_that_goes_on_does_not_keep_the_link_busy(server, folder, record, watch, monkeypatch):
    monkeypatch.setattr(status_report, "MOST_CHANGES", 250)
    (reporter := Reporter(folder)).catch_up(server.deliver)
    server.reports.clear()

    def jam(report=None):
        assert len(server.reports) < 2
        record(f"parked-{len(server.reports)}-{bool(report)}", "+++++", first_s=60 + 5 * bool(report))
        watch()
        return report and server.deliver(report)

    jam()
    reporter.catch_up(jam)
    assert [[event.ongoing for event in each.events] for each in server.reports] == [[True]]


def test_either_side_may_lose_its_store(server, folder, watch):
    (reporter := Reporter(folder)).catch_up(server.deliver)
    server.store.unlink()
    reporter.catch_up(server.deliver)
    assert server.column("id") == [1, 2]
    shutil.rmtree(folder / ".jamwatch")
    reporter.catch_up(server.deliver)
    assert server.reports[-1].status.monitor == "absent"
    watch()
    reporter.catch_up(server.deliver)
    assert server.column("id") == [1, 2]
    (folder / ".jamwatch" / "events.sqlite").write_text("damaged" * 100)
    reporter.catch_up(server.deliver)
    assert server.reports[-1].status.monitor == "unreadable"


def test_labels_and_the_position_follow_the_stations_files(server, folder):
    (reporter := Reporter(folder)).catch_up(server.deliver)
    (folder / "labels.csv").write_text("file,label,start_s,end_s\nsecret-name,none,0,0.019\n")
    (folder / "station.toml").write_text("position_deg = [49.1, 11]")
    reporter.catch_up(server.deliver)
    assert (server.column("reviewed_as"), server.reports[-1].status.position_deg) == (["none", None], (49.1, 11))
    server.reports.clear()
    reporter.catch_up(server.deliver)
    assert [(each.events, each.verdicts) for each in server.reports] == [([], None)]
    (folder / "labels.csv").unlink()
    (folder / "station.toml").write_text("position_deg = [491, 11]")
    reporter.catch_up(server.deliver)
    assert (server.column("reviewed_as"), server.reports[-1].status.position_deg) == ([None, None], None)


@pytest.mark.parametrize(("error", "events"), [(ConnectionError, [1, 2]), (sender.UnwantedReport, [])])
def test_sending_goes_on_after_a_failure_but_does_not_insist(server, folder, monkeypatch, error, events):
    errors, pauses = [error], []

    def deliver(report):
        if report.events and errors:
            raise errors.pop()
        return server.deliver(report)

    def sleep(seconds):
        pauses.append(len(server.reports))
        if len(pauses) == 3:
            raise SystemExit

    monkeypatch.setattr(sender.time, "sleep", sleep)
    with pytest.raises(SystemExit):
        sender.keep_reporting(folder, deliver)
    assert pauses[0] < pauses[1] < pauses[2]  # Its health gets through all the while.
    assert server.column("id") == events


def test_the_commands_take_several_station_folders_and_a_period(server, folder, tmp_path):
    def jamwatch(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout.splitlines()

    other = shutil.copytree(folder, tmp_path / "east")
    listed = map(json.loads, jamwatch("events", folder, other, folder, "--json"))
    assert [(e["station"], e["id"]) for e in listed] == [("east", 1), ("station", 1), ("east", 2), ("station", 2)]
    (late,) = jamwatch("events", folder, "--since", "2025-03-01T12:00:10")
    assert late.startswith("event 2: ")
    early = jamwatch("events", folder, other, "--until", "2025-03-01T12:00:10")
    assert [line.split(": 2025")[0] for line in early] == ["east: event 1", "station: event 1"]

    for _ in range(2):  # An earlier summary is replaced.
        rows = csv.DictReader(jamwatch("network", folder, other, "--csv", "-", "--html", tmp_path / "week.html"))
        assert [(row["station"], row["passes"]) for row in rows] == [("east", "2"), ("station", "2")]
    with pytest.raises(InputError, match="not an earlier summary"):
        jamwatch("network", folder, "--html", folder / "station.toml")
    with pytest.raises(InputError, match="holds no events"):
        jamwatch("network", tmp_path)


def test_a_store_of_the_released_version_is_reported_whole(tmp_path, kept):
    mast = shutil.copytree(Path(__file__).parents[2] / "released" / "0.2.0" / "mast", tmp_path / "mast")
    before, server = [event.label for event in kept(mast)], Server(tmp_path / "network.sqlite")
    Reporter(mast).catch_up(server.deliver)
    assert server.column("label") == before != []
