"""An overview as HTML. Names come from the stations, so the template escapes everything."""

import re
from datetime import datetime
from functools import partial
from math import exp, isnan
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from server.network.health import OK, REMOVED, lasting
from server.network.linking.habits import course, habits
from server.network.linking.journeys import Journey
from server.network.linking.signature import Signature
from server.network.overview import MOST_LINKED, MOST_LISTED, Overview
from server.network.page import charts
from server.network.positions import Position, distances_m

HTML_SIGNATURE = re.compile(rb"^<!doctype html>\n<!-- jamwatch network summary")
HERE = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters["n"] = "{:,.0f}".format


def render(overview: Overview, form: dict[str, str] | None = None) -> str:
    """With the `form`'s entries it is the served page. Without, it needs no other file and has no script."""
    recurring = [device for device in overview.devices if len(device.journeys) > 1]
    numbers = {id(journey): n for n, device in enumerate(recurring[:MOST_LISTED], 1) for journey in device.journeys}
    station, positions = overview.question.station, overview.positions
    journeys = [each for device in overview.devices for each in device.journeys if len(each.passes) > 1]
    journeys = sorted((each for each in journeys if station in (None, *each.route)), key=lambda j: -j.start_utc_s)
    return _TEMPLATES.get_template("page.html").render(
        vars(overview),
        overview=overview,
        form=form,
        recurring=recurring,
        journeys=journeys,
        device_of=lambda journey: numbers.get(id(journey)),
        working=sum(row.health.state == OK for row in overview.stations),
        admitted=sum(row.health.state != REMOVED for row in overview.stations),
        passes=sum(row.passes.sum() for row in overview.stations),
        observed_h=sum(row.observed_h.sum() for row in overview.stations),
        highest=np.max(sum(overview.by_class.values())),
        most_passes=max((row.passes.max() for row in overview.stations), default=0),
        when=lambda utc_s, form="%Y-%m-%d %H:%M": f"{datetime.fromtimestamp(utc_s, overview.zone):{form}}",
        course=partial(course, positions=positions),
        habits=partial(habits, positions=positions, zone=overview.zone),
        pace=partial(_pace, positions=positions),
        signature_of=Signature.of,
        described=_described,
        lasting=lasting,
        charts=charts,
        most_listed=MOST_LISTED,
        most_linked=MOST_LINKED,
    )


def _described(signature: Signature) -> str:
    facts = [] if isnan(signature.log_period) else [f"period {exp(signature.log_period) * 1e6:.2f} µs"]
    if not isnan(signature.low_hz):
        low, high = (f"{edge_hz / 1e6:.1f}" for edge_hz in (signature.low_hz, signature.high_hz))
        band = f"{low} MHz" if low == high else f"{low} to {high} MHz"
        facts.append(band + " or wider" * (signature.low_cut or signature.high_cut))
    return ", ".join(facts)


def _pace(journey: Journey, positions: dict[str, Position]) -> str:
    time_s = journey.end_utc_s - journey.start_utc_s
    length_m = distances_m([positions.get(name) for name in journey.route]).diagonal(1).sum()
    return lasting(time_s) + (f", {3.6 * length_m / time_s:.0f} km/h" if length_m > 1000 and time_s else "")
