"""The facts that recorders put in the names of their files."""

import re
from pathlib import Path

from station.recordings.facts import EXTENSIONS, MAX_HZ, Facts

_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_QUANTITY = re.compile(r"(?<![\da-z])(?<!\d\.)(\d{1,12}(?:\.\d{1,9})?) ?([kmg]?)(hz|sps|)(?![a-z\d])", re.IGNORECASE)
_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(?P<center_hz>\d+)_(?P<sample_rate_hz>\d+)_fc\.raw")
_RTL_433 = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)M_(\d+(?:\.\d+)?)k(?![A-Za-z\d])")
_URH_POINT = re.compile(r"(?<=-)(\d{1,3})_(?=\d+[kMG](Hz|Sps))")  # Universal Radio Hacker writes 1.5 as 1_5.


def facts_in_name(path: Path) -> Facts:
    """A lone '4MHz' may be a rate, a centre or a bandwidth, so a centre counts only beside a rate."""
    if gqrx := _GQRX.fullmatch(path.name):
        return Facts.parse({"format": "cf32_le", **gqrx.groupdict()}, path)
    rates_hz = _quantities(path, "sps")
    rate_hz = rates_hz.pop() if len(rates_hz) == 1 else None
    center_hz = center_in_name(path, rate_hz) if rate_hz else None
    return Facts(format=EXTENSIONS.get(path.suffix.lower()), sample_rate_hz=rate_hz, center_hz=center_hz)


def center_in_name(path: Path, sample_rate_hz: float) -> float | None:
    """The one frequency in the name that is too high to be the rate, a bandwidth or an IF."""
    high_hz = [hz for hz in _quantities(path, "hz") if hz > 2 * sample_rate_hz]
    return high_hz[0] if len(high_hz) == 1 else None


def _quantities(path: Path, unit: str) -> set[float]:
    name = _URH_POINT.sub(r"\1.", _RTL_433.sub(r"\1MHz_\2ksps", path.name))
    found = (
        round(float(number) * _PREFIXES[prefix.lower()], 3)
        for number, prefix, its_unit in _QUANTITY.findall(name)
        if its_unit.lower() == unit
    )
    return {value for value in found if 1 <= value <= MAX_HZ}
