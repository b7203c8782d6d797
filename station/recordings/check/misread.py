"""Whether bytes fit their stated format better than any other, from what is known of radio samples.

Samples are noise, with I and Q alike, and perhaps a jammer. Read rightly, they can be described in a few bits for each
byte. Read with a wrong width, sign or byte order, they look like louder noise, and take more.
"""

from dataclasses import dataclass

import numpy as np

from station.recordings.check import statistics
from station.recordings.check.statistics import distance, entropy, halves, noise_bits
from station.recordings.packing import PACKINGS, Packing, levels
from station.recordings.samples import DATATYPES, MAX_MAGNITUDE, Datatype

LEAST_BYTES = 2048
LIKELY_BITS, SURE_BITS = 0.25, 1.0  # for each byte, that another format must save
FEW_BITS = 2.0  # A format that needs no more than this has explained the bytes.
MANTISSA_BITS = 5.5  # Read as integers, floats are louder noise than this. A tone that looks like floats is not.
_INTEGERS = [DATATYPES[name] for name in ("ci8", "cu8", "ci16_le", "ci16_be", "cu16_le", "ci32_le")]
_FLOATS = [DATATYPES[name] for name in ("cf32_le", "cf32_be", "cf64_le", "cf64_be")]


@dataclass(frozen=True, slots=True)
class Misreading:
    text: str
    sure: bool = False


def misreading(rows: np.ndarray, stated: Datatype | Packing) -> Misreading | None:
    """`rows` are stretches of bytes, each a whole number of samples of any format."""
    if rows.size < LEAST_BYTES:
        return None
    with np.errstate(all="ignore"):
        floats = next((each for each in _FLOATS if statistics.are_floats(rows, each)), None)
        if isinstance(stated, Datatype) and stated.number.kind == "f":
            return _not_floats(rows, stated, floats) or _as_audio(rows, stated)
        if floats and noise_bits(rows, stated if isinstance(stated, Datatype) else _INTEGERS[0]) > MANTISSA_BITS:
            return _instead(stated, floats, sure=True)
        if isinstance(stated, Packing):
            return _not_packed(rows, stated)
        return _as_packed(rows, stated) or _as_integers(rows, stated) or _as_audio(rows, stated)


def _instead(stated: Datatype | Packing, fitting: Datatype | Packing, sure: bool) -> Misreading:
    name = ("r" if stated.real else "c") + fitting.name[1:]
    verdict = "are not" if sure else "are probably not"
    return Misreading(f"these {verdict} {stated.name} samples: they fit {name}, so state that format", sure)


def _cheapest(rows: np.ndarray, datatypes: list[Datatype]) -> tuple[float, Datatype]:
    return min(((noise_bits(rows, each), each) for each in datatypes), key=lambda pair: pair[0])


def _not_floats(rows: np.ndarray, stated: Datatype, floats: Datatype | None) -> Misreading | None:
    numbers = rows.ravel().view(stated.number)
    sizes, is_nan = np.abs(numbers[np.isfinite(numbers)]), np.isnan(numbers)
    junk = len(np.unique(numbers.view(f"u{numbers.itemsize}")[is_nan])) > 4  # A recorder writes one kind of NaN.
    absurd = (sizes > MAX_MAGNITUDE).sum() + is_nan.sum() * junk
    sure = bool(absurd > 0.1 * len(numbers) or 0 < sizes.max(initial=0) < 1e-30)
    halved = stated.number_bytes == 4 and not numbers[::2].any()  # Round doubles have nothing in one half.
    if floats and floats.number != stated.number and (sure or halved or stated.number_bytes == 8):
        return _instead(stated, floats, sure)
    if not sure:
        return None
    bits, fitting = _cheapest(rows, _INTEGERS)
    if bits < 8 - 2 * LIKELY_BITS:
        return _instead(stated, fitting, sure=True)
    return Misreading(f"these are not {stated.name} samples: their values are absurd, so check the format", sure=True)


def _as_integers(rows: np.ndarray, stated: Datatype) -> Misreading | None:
    lanes, saving, fitting = statistics.i_and_q(rows, stated), 0.0, stated
    if all(statistics.wraps(lane, stated) for lane in lanes) and noise_bits(rows, stated) > FEW_BITS:
        fitting = DATATYPES["c" + {"i": "u", "u": "i"}[stated.number.kind] + stated.name[2:]]
        saving = noise_bits(rows, stated) - noise_bits(rows, fitting)
    if not _fit_anything(lanes) and (own_bits := statistics.least_bits(rows, stated)) > FEW_BITS:
        unlike = [each for each in _INTEGERS if each.name[2:] != stated.name[2:]]
        bits, other = _cheapest(rows, unlike)
        # The low bytes of wider numbers are all equally common, unless the numbers are small.
        low_bytes = np.bincount(rows.ravel()[other.name.endswith("_be") :: 2] >> 4, minlength=16)
        doubtful = stated.number_bytes == 1 and bits > 3.5 and distance(low_bytes) > 0.06
        if bits < 8 - LIKELY_BITS and own_bits - bits > max(saving - LIKELY_BITS, SURE_BITS * doubtful):
            saving, fitting = own_bits - bits, other
    return _instead(stated, fitting, saving > SURE_BITS) if saving > LIKELY_BITS else None


def _fit_anything(lanes: np.ndarray) -> bool:
    """Numbers that cling to the rails fit many formats, and so do those of a made signal with no Q of its own."""
    clipped = [lane for lane in lanes if statistics.is_clipped(lane)]
    if len(clipped) == 2 or any(len(np.unique(lane)) > 16 for lane in clipped):
        return True
    return bool(max((lanes[0] == lanes[1]).mean(), *((lane == np.median(lane)).mean() for lane in lanes)) > 0.9)


def _as_packed(rows: np.ndarray, stated: Datatype) -> Misreading | None:
    """The halves of a byte are alike only if they are different samples. Clipping makes 0x00 and 0xFF, so omit them."""
    packed, flat = [], []
    for lane in rows.reshape(-1, 2).T:
        counts = np.bincount(lane, minlength=256)
        flat.append(entropy(counts) > 7.9 - 200 / len(lane) and distance(*halves(counts)) < 0.03 + 2 / len(lane) ** 0.5)
        counts[[0, 255]] = 0
        high, low = halves(counts)
        varied = np.count_nonzero(counts) > 24 and counts.sum() > len(lane) / 2
        packed.append(varied and distance(low) > max(0.06, 4 / len(lane) ** 0.5, 2.5 * distance(high, low)))
    doubt = f"these are probably not {stated.name} samples"
    if all(packed):
        formats = ", ".join(("r" if stated.real else "c") + each for each in ("i2", "m2", "i4", "i1"))
        return Misreading(f"{doubt}, but packed ones: state which ({formats}, ...)")
    if all(flat) and noise_bits(rows, stated) > 8:
        return Misreading(f"{doubt}: every byte is equally common, as in compressed data and packed 1-bit samples")
    return None


def _not_packed(rows: np.ndarray, stated: Packing) -> Misreading | None:
    numbers = stated.unpack(lambda *_: rows.ravel(), 0, rows.size * stated.chunk_samples).view(np.int8)
    lines = np.sort(np.abs(np.fft.fft(numbers.astype(np.float32).reshape(len(rows), -1).view(np.complex64))) ** 2)
    if lines[:, -8:].sum() > 0.5 * lines.sum():
        return None  # A strong tone makes any pattern of bytes.
    byte_counts = np.bincount(rows.ravel(), minlength=256)
    by_code = np.array([np.count_nonzero(numbers == level) for level in levels(stated.encoding, stated.bits)])
    if distance(*halves(byte_counts)) > 0.15:
        bits, fitting = _cheapest(rows, _INTEGERS)
        if FEW_BITS < bits < min(entropy(by_code) * 8 / stated.bits - 2 * LIKELY_BITS, entropy(byte_counts) + 1.5):
            return _instead(stated, fitting, sure=False)

    def lopsidedness(packing: Packing) -> float:
        """Samples are as often negative as positive."""
        ordered = by_code[np.argsort(levels(packing.encoding, packing.bits))]
        return distance(ordered, ordered[::-1])

    other = min((PACKINGS[stated.name[0] + kind + stated.name[2:]] for kind in "im"), key=lopsidedness)
    return _instead(stated, other, sure=False) if lopsidedness(stated) > 0.2 and lopsidedness(other) < 0.03 else None


def _as_audio(rows: np.ndarray, stated: Datatype) -> Misreading | None:
    if stated.real or not statistics.is_audio(rows, stated):
        return None
    return Misreading("this is probably audio, not IQ: its two channels are alike, and hold no receiver noise")
