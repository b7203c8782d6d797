"""One simulated vehicle passes three masts of a real deployment: SuperNodes, nginx, TLS, and `jamwatch network`."""

import re
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from rich.console import Console

from common.errors import InputError, RunError
from common.seeds import generator
from common.settings.scenario import Scenario
from scenarios.address import Address
from scenarios.benchmarks.federation.week import MONDAY_S, draw_masts
from scenarios.deployment.folders import Deployment
from scenarios.deployment.proxy import find_nginx
from scenarios.deployment.relay import Relay
from scenarios.deployment.services import healthy
from scenarios.deployment.writing import write_deployment
from scenarios.processes import child
from scenarios.simulator.channel import drive_by
from scenarios.simulator.jammers import Chirp
from scenarios.simulator.world import Moment
from scenarios.simulator.writer import write_recording
from station.inference.classifier import Classifier, Decision
from station.monitor.loop import monitor
from station.reporting.sender import Sender
from tests.reports import report
from tests.waiting import wait_until

JAMWATCH = Path(sys.executable).with_name("jamwatch")
RUN = Path(__file__).parents[1] / "released" / "0.2.0" / "run"
JAMMER, SPEED_M_S = Chirp(offset_hz=2e6, sweep_hz=25e6, period_s=9e-6, bend=0.5, flyback=0.1), 30


def drive_past(mast, folder, monkeypatch):
    """The real monitor tracks and measures. Only its model's answers are given, so that none need be trained."""
    levels = drive_by(-5, nearest_m=20, speed_m_s=SPEED_M_S, bandwidth_hz=mast.site.receiver.rate_hz)
    moments = [Moment("chirp", JAMMER, level) if level > 0 else Moment() for level in levels] + [Moment()] * 12
    start_s = MONDAY_S + 27_600 + round(mast.south_m / SPEED_M_S)
    write_recording(folder, mast.name, replace(mast.site, moments=moments), generator(0, mast.name), start_s)
    answers = (Decision(each.label, 1, float(bool(each.jammer))) for each in moments)
    monkeypatch.setattr(Classifier, "decisions", lambda _, inputs: [next(answers) for _ in inputs.receiver])
    assert len(list(monitor(RUN, folder, folder, once=True))) == 1


def test_one_vehicle_passes_three_masts_and_the_page_shows_one_journey(tmp_path, monkeypatch):
    try:
        find_nginx()
    except InputError:
        pytest.skip("nginx is not installed")
    masts, deployment, address = draw_masts(seed=0)[:3], Deployment(tmp_path / "deployment"), Address.free()
    server, nodes = deployment.server, [deployment.station(mast.name) for mast in masts]
    for mast in masts:
        (tmp_path / mast.name).mkdir()
        (tmp_path / mast.name / "station.toml").write_text(f"position_deg = {list(mast.position_deg)}")
    scenario = Scenario(stations=[{"name": mast.name, "data": tmp_path / mast.name} for mast in masts])
    write_deployment(scenario, deployment, address, Console(quiet=True))

    with Relay(address, 1e9) as link, ExitStack() as stack:
        stack.enter_context(child([JAMWATCH, "service", "server", server.path]))
        page = stack.enter_context(child([JAMWATCH, "network", server.path, "--port", 0], stdout=subprocess.PIPE))
        for mast in masts:
            drive_past(mast, tmp_path / mast.name, monkeypatch)
        url = page.stdout.readline().decode().strip()

        def shown(kind):
            return re.findall(rf'class="[^"]*\b{kind}\b[^"]*">([^<]*)<', httpx.get(url, trust_env=False).text)

        assert shown("state") == ["never reported"] * 3
        assert httpx.get(url.rsplit("/", 2)[0], trust_env=False).status_code == 403
        wait_until(lambda: healthy(server))
        link.carry(nodes[-1])
        link.stall()
        for node in nodes:
            stack.enter_context(child([JAMWATCH, "service", "station", node.path]))
        wait_until(lambda: shown("route") == [f"{masts[0].name} → {masts[1].name}"])
        assert shown("state").count("never reported") == 1
        link.resume()
        wait_until(lambda: shown("route") == [" → ".join(mast.name for mast in masts)])
        assert (shown("course"), shown("likely")) == (["north to south"], ["likely"])
        assert "never reported" not in shown("state")

        own, borrowed = (Sender.to(str(address), server.authority, masts[n].name, nodes[0].key) for n in (0, 1))
        assert own.deliver(report(after=None)).revision > 0
        (server.admitted / f"{masts[0].name}.pub").unlink()
        for sender in own, borrowed:
            with closing(sender.client), pytest.raises(RunError, match="401"):
                sender.deliver(report())
