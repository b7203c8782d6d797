"""`jamwatch service run --every`: rounds for ever."""

import logging
import re
import time
from collections.abc import Callable
from typing import NoReturn

from common.errors import InputError, RunError
from common.run_folder import RunFolder
from common.settings.scenario import Scenario
from common.settings.strict import read_toml
from station.recordings.clock import utc_text

log = logging.getLogger(__name__)

UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
FIRST_RETRY_S = 60


def parse_period_s(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3})([smhdw])", text.strip())):
        raise InputError(f"--every {text}: write a whole number and a unit, such as 30m, 6h, 1d or 1w")
    return int(found[1]) * UNITS_S[found[2]]


def rounds_begun(run: RunFolder) -> int:
    return read_toml(run.scenario).get("rounds", 0) if run.scenario.exists() else 0


def extended(scenario: Scenario, run: RunFolder, rounds: int) -> Scenario:
    """With at least so many rounds, and with all that a schedule has added to `run`."""
    return scenario.model_copy(update={"rounds": max(scenario.rounds, rounds_begun(run), rounds)})


def run_on_schedule(run_up_to: Callable[[int], object], run: RunFolder, period_s: int) -> NoReturn:
    """Finish the scenario, and add a round whenever the time is a multiple of the period, so a restart adds none.

    What fails is tried again, ever more rarely. Only a mistake that is there from the start ends it.
    """
    rounds, retry_s = 0, FIRST_RETRY_S
    while True:
        try:
            run_up_to(rounds)
        except (InputError, RunError, OSError) as error:
            if isinstance(error, InputError) and not rounds:
                raise
            log.warning("%s. It is tried again in %d s.", str(error).rstrip("."), wait_s := min(retry_s, period_s))
            time.sleep(wait_s)
            retry_s *= 2
            continue
        rounds, retry_s, due_s = rounds_begun(run) + 1, FIRST_RETRY_S, (time.time() // period_s + 1) * period_s
        log.warning("Round %d is due at %sZ.", rounds, utc_text(due_s)[:19])
        time.sleep(max(due_s - time.time(), 0))
