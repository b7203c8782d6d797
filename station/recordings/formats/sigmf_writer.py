"""SigMF as jamwatch writes it: one channel, with no header, in a datatype that every reader knows."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from station.recordings.clock import utc_text
from station.recordings.samples import Datatype

Keys = Mapping[str, Any]


def portable_format(datatype: Datatype) -> str:
    return datatype.name.replace("24", "32")


def portable(stored: np.ndarray, datatype: Datatype) -> bytes:
    """Bytes (samples, sample_bytes) in `portable_format`, with no change of value."""
    numbers = stored.reshape(len(stored), -1, datatype.number_bytes)
    if datatype.number_bytes == 3:
        numbers = np.pad(numbers, [(0, 0), (0, 0), (1, 0)])
    return (numbers[:, ::-1] if datatype.q_first else numbers).tobytes()


def capture_keys(first_sample: int, center_hz: float | None, utc_s: float | None) -> Keys:
    return {"sample_start": first_sample, "frequency": center_hz, "datetime": utc_s and utc_text(utc_s)}


def metadata(
    format: str,
    sample_rate_hz: float,
    hardware: str,
    captures: Iterable[Keys],
    annotations: Iterable[Keys] = (),
    *,
    recorder: str,
) -> str:
    """The text of a .sigmf-meta file, from keys without their `core:`."""

    def core(keys: Keys) -> Keys:
        return {f"core:{key}": value for key, value in keys.items() if value not in (None, "")}

    overall = {"recorder": recorder, "version": "1.2.0", "datatype": format, "sample_rate": sample_rate_hz}
    sections = {
        "global": core(overall | {"hw": hardware}),
        "captures": [core(capture) for capture in captures],
        "annotations": [core(each) for each in sorted(annotations, key=lambda each: each["sample_start"])],
    }
    return json.dumps(sections, indent=1)
