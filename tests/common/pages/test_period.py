import time
from zoneinfo import ZoneInfo

import pytest

from common.errors import InputError
from common.pages.period import Period
from tests.reports import MONDAY_S


def test_a_date_counts_whole_and_a_time_is_exact():
    assert Period.parse("2025-03-03", "2025-03-03") == (MONDAY_S, MONDAY_S + 86400)
    assert Period.parse("2025-03-03T01:00+01:00", "2025-03-03 00:30") == (MONDAY_S, MONDAY_S + 1800)
    assert Period.parse("36h", None).since_utc_s == pytest.approx(time.time() - 36 * 3600, abs=600)
    since_s, until_s = Period.parse("2025-03-30", "2025-03-30", ZoneInfo("Europe/Berlin"))
    assert until_s - since_s == 23 * 3600  # Summer time begins.


@pytest.mark.parametrize(("since", "until"), [("monday", None), (None, "9999-12-31"), ("2025-03-04", "2025-03-03")])
def test_what_is_no_period_is_named(since, until):
    with pytest.raises(InputError, match=since or until):
        Period.parse(since, until)
