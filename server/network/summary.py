"""A period's summary as CSV: a row for each station."""

import csv
import re
from datetime import UTC, datetime
from io import StringIO

from common.pages.spreadsheet import inert
from server.network.overview import Overview

FORMAT_VERSION = 1
CSV_SIGNATURE = re.compile(rb"^format_version,station,since_utc,")
_HEADINGS = (
    "format_version station since_utc until_utc period_h observed_h passes passes_per_24_h harmless changes state model"
)


def summary_csv(overview: Overview) -> str:
    ends = [
        f"{datetime.fromtimestamp(s, UTC):%Y-%m-%dT%H:%M:%SZ}" for s in (overview.since_utc_s, overview.until_utc_s)
    ]
    classes, text = sorted(overview.by_class), StringIO()
    writer = csv.writer(text)
    writer.writerow([*_HEADINGS.split(), *(f"passes_{name}" for name in classes)])
    for row in overview.stations:
        health, rate = row.health, row.passes_a_day
        hours = round(overview.period_h, 2), round(row.observed_h.sum(), 2)
        counts = row.passes.sum(), rate and round(rate, 2), row.harmless, row.changes
        now = health.state, health.status and health.status.model
        writer.writerow(
            map(inert, [FORMAT_VERSION, health.name, *ends, *hours, *counts, *now, *map(row.by_class.get, classes)])
        )
    return text.getvalue()
