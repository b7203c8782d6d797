"""Other kinds of file. Any few bytes turn up in samples too, so each sign is weighed against that chance."""

import re

import numpy as np
import puremagic

from station.recordings.check.statistics import distance, halves

CHANCE = 1e-9  # The most that a signature may be expected among the file's own bytes.
CHANCE_IF_COMPRESSED = 1e-6  # gzip's and bzip2's have three bytes.
TEXT_BYTES = 8192
_NOT_IN_PUREMAGIC = {b"\x89HDF\r\n\x1a\n": "HDF5", b"MATLAB ": "MATLAB", b"PAR1\x15": "Parquet"}
_COMPRESSED = re.compile(r"zip|compress|archive|x-xz|x-tar", re.IGNORECASE)
_CONVERT = "save the samples as SigMF, raw IQ, WAV or .npy, or move it away"


def foreign_kind(start: bytes) -> str | None:
    """What the file that begins with `start` is in place of samples, and the mend."""
    if _is_text(start[:TEXT_BYTES]):
        return "this is text, not samples: if it should be a recording, copy it again; if not, move it away"
    for signature, name in _NOT_IN_PUREMAGIC.items():
        if start.startswith(signature):
            return f"{name} files are not read: {_CONVERT}"
    try:
        matches = puremagic.magic_string(start)
    except puremagic.PureError:
        return None
    shares = np.bincount(np.frombuffer(start, np.uint8), minlength=256) / len(start)
    telling = [each for each in matches if each.offset >= 0 and len(set(each.byte_match)) > 2]
    for match in sorted(telling, key=lambda each: not _COMPRESSED.search(each.mime_type)):
        chance = shares[list(match.byte_match)].prod()
        if _COMPRESSED.search(match.mime_type + match.name) and chance < _allowed(match.byte_match, match.offset):
            return f"this is compressed or an archive ({match.name}), not samples: unpack it"
        if chance < CHANCE:
            return f"this is another kind of file ({match.name or match.extension}), not bare samples: {_CONVERT}"
    return None


def _allowed(signature: bytes, offset: int) -> float:
    return CHANCE_IF_COMPRESSED if offset == 0 and signature.startswith((b"\x1f\x8b", b"BZh", b"PK")) else CHANCE


def _is_text(start: bytes) -> bool:
    """A tone at 0 Hz can be all printable bytes too. But it has no lines, and I and Q each make one smooth hump."""
    wide = start[:2] in (b"\xff\xfe", b"\xfe\xff") and start.count(0) > 0.4 * len(start)
    text = start.decode("utf-16" if wide else "utf-8", "replace")
    codes = np.minimum(np.frombuffer(text.encode("utf-32-le"), "<u4"), 255)
    counts = np.bincount(codes, minlength=256)
    controls = counts[:7].sum() + counts[14:27].sum() + counts[28:32].sum() + counts[127]
    if controls + text.count("\ufffd") > 0.05 * len(text) or np.count_nonzero(counts) < 3:
        return False
    if lines := counts[ord("\n")]:
        return bool(lines > 4 * (controls + counts[11] + counts[12]) and counts[33:].sum() > 0.1 * len(text))
    lanes = [np.bincount(codes[first::2], minlength=256) for first in (0, 1)]
    steps = [(np.abs(np.diff(lane, prepend=0, append=0)).sum(), lane) for lane in lanes]
    rough = all(total > max(2.8 * lane.max(), 0.2 * lane.sum()) for total, lane in steps)
    # A packed tone at 0 Hz is rough as well, but the halves of its bytes are independent.
    linked = distance(counts, np.outer(*halves(counts)).ravel()) > 0.15
    return bool(rough and linked and not controls and np.count_nonzero(counts) > (8 if " " in text else 16))
