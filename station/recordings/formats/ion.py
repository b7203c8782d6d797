"""Samples that ION GNSS SDR metadata describes. Each of a file's streams is a channel.

A lane's blocks hold chunks of words, a chunk holds lumps, and a lump holds some samples of each stream. They are laid
from the top bit of the first word on, as in the standard's own converter.
"""

import re
from dataclasses import replace
from pathlib import Path

from station.recordings.clock import utc_from_numbers
from station.recordings.facts import Facts
from station.recordings.formats.ion_xml import Node, read_files
from station.recordings.iq import (
    MAX_CHANNELS,
    Capture,
    IqRecording,
    chosen_channel,
    count_samples,
    describe_stream,
    iq_recording,
)
from station.recordings.packing import ENCODINGS, MAX_BITS, Packing
from station.recordings.recording import checked_size
from station.recordings.samples import DATATYPES, Datatype

MAX_CHUNK_WORDS = 1024
MAX_BYTES_PER_SAMPLE = 64  # with the other streams, headers and footers: this bounds what one snapshot reads
_CHIP_RATE_HZ = 1_023_000  # GNSS carriers are multiples of it.
_FORMAT = re.compile(r"IFn?|In?Qn?|Qn?In?")
_PLAIN_KINDS = {"TC": "i", "INT8": "i", "INT16": "i", "OB": "u", "FP": "f"}


def open_metadata(path: Path, facts: Facts) -> IqRecording:
    """The streams of all its files count as its channels."""
    return open_described([(path.with_name(file.file_name), file) for file in read_files(path)], path, facts)


def open_described(files: list[tuple[Path, Node]], path: Path, facts: Facts) -> IqRecording:
    streams = [(data_path, file, place) for data_path, file in files for place in range(len(_streams(file)))]
    channel = chosen_channel(path, facts, [_streams(file)[place].name for _, file, place in streams])
    data_path, file, place = streams[channel]
    node = _streams(file)[place]
    band, system = node.one("band"), file.one("lane").one("system")
    if (base_hz := system.hertz("freqbase") or 0) < 1:
        raise file.refusal(f"the sample rate is not stated: <system id={system.name!r}> needs a <freqbase>")
    own = Facts(snapshot_s=facts.snapshot_s, center_hz=facts.center_hz, mirrored=band.says("inverted", "true"))
    stream = describe_stream(
        path,
        own.model_copy(update={"if_hz": facts.if_hz if (hz := band.hertz("translatedfreq")) is None else hz}),
        _layout(file, place),
        sample_rate_hz=base_hz * node.count("ratefactor", 1, 8 * MAX_CHUNK_WORDS, 1),
        center_hz=_center_hz(band),
        hardware=" ".join(node.name.split()),
    )
    offset = file.count("offset", 0, 2**62, 0)
    samples = count_samples(data_path, stream, checked_size(data_path) - offset, may_be_cut=True)
    capture = Capture(stream, offset, samples, utc_s=utc_from_numbers(file.text("timestamp")))
    return iq_recording(path, stream.format, [capture], data_path=data_path, channel=channel, sidecar=file.path)


def _center_hz(band: Node) -> float:
    """The frequency at <translatedfreq>. Some writers put the LO in <centerfreq>, and a carrier shows it."""
    center_hz, if_hz = abs(band.hertz("centerfreq") or 0), band.hertz("translatedfreq") or 0
    carriers = (hz for hz in (center_hz, center_hz + if_hz) if hz > 1e9 and round(hz) % _CHIP_RATE_HZ == 0)
    return next(carriers, center_hz)


def _streams(file: Node) -> list[Node]:
    streams = file.one("lane").one("block").one("chunk").one("lump").all("stream")
    if not 0 < len(streams) <= MAX_CHANNELS:
        raise file.refusal(f"a <lump> needs 1 to {MAX_CHANNELS} of <stream>, not {len(streams):,}")
    return streams


def _layout(file: Node, place: int) -> Datatype | Packing:
    block, streams = file.one("lane").one("block"), _streams(file)
    chunk, stream = block.one("chunk"), streams[place]
    format, encoding, bits = stream.text("format"), stream.text("encoding").upper(), _bits(stream)
    if not _FORMAT.fullmatch(format):
        raise file.refusal(f"the sample format {format!r} is not read: use IF, IQ or QI, with n after a negated part")
    real, word_bytes = format.startswith("IF"), chunk.count("sizeword", 1, 8)
    header_bytes, footer_bytes = (block.count(tag, 0, 2**32, 0) for tag in ("sizeheader", "sizefooter"))
    cycles = block.count("cycles", 0, 2**62, 0) if header_bytes or footer_bytes else 0
    fields = _fields(chunk, streams, place)

    order = "_be" if chunk.says("endian", "big") else "_le"
    plain = DATATYPES.get(f"{'r' if real else 'c'}{_PLAIN_KINDS.get(encoding)}{bits}{order * (bits > 8)}")
    in_order = [bit // 8 // word_bytes for bit, *_ in fields] == list(range(chunk.count("countwords", 1, 2**16, 1)))
    if plain and bits == 8 * word_bytes and in_order and not (header_bytes or footer_bytes):
        return replace(plain, q_first=not real and format.startswith("Q") != (format.count("n") == 1))

    encoding = "TC" if encoding.startswith("INT") else encoding
    if encoding not in ENCODINGS or bits > MAX_BITS:
        raise file.refusal(
            f"the encoding {encoding!r} at {bits} bits is not read in this layout: "
            f"use one of {', '.join(ENCODINGS)} with up to {MAX_BITS} bits"
        )
    if format.startswith("Q"):
        fields = [fields[number ^ 1] for number in range(len(fields))]
    name = f"ion-{format}-{bits}-bit-{encoding}"
    negated = "In" in format or format == "IFn", "Qn" in format
    chunk_bytes = word_bytes * chunk.count("countwords", 1, MAX_CHUNK_WORDS, 1)
    packing = Packing(name, real, encoding, chunk_bytes, tuple(fields), negated, cycles, header_bytes, footer_bytes)
    if (packing.block_bytes / cycles if cycles else chunk_bytes) > MAX_BYTES_PER_SAMPLE * packing.chunk_samples:
        raise file.refusal(f"its blocks are past the limit of {MAX_BYTES_PER_SAMPLE} bytes for each sample")
    return packing


def _fields(chunk: Node, streams: list[Node], place: int) -> list[tuple[int, ...]]:
    """The bits of each number of one stream, as `Packing` counts them. The samples are in order of time."""
    word_bytes, words = chunk.count("sizeword", 1, 8), chunk.count("countwords", 1, MAX_CHUNK_WORDS, 1)
    stored = [
        8 * (word * word_bytes + byte) + bit
        for word in _ordered(words, chunk.says("wordshift", "right"))
        for byte in _ordered(word_bytes, not chunk.says("endian", "big"))
        for bit in _ordered(8, True)
    ]
    stream, widths = streams[place], [_packed_bits(each) for each in streams]
    lumps, padding = divmod(len(stored), sum(widths))
    bits, numbers, samples = _bits(stream), _numbers(stream), stream.count("ratefactor", 1, len(stored), 1)
    spare = widths[place] - samples * numbers * bits
    if not lumps or spare < 0:
        raise chunk.refusal(f"the samples of stream {stream.name!r} do not fit its <packedbits>, or those its <chunk>")
    first = padding * chunk.says("padding", "head") + sum(widths[:place]) + spare * stream.says("alignment", "right")
    starts = (
        first + lump * sum(widths) + (sample * numbers + number) * bits
        for lump in _ordered(lumps, chunk.one("lump").says("shift", "right"))
        for sample in _ordered(samples, stream.says("shift", "right"))
        for number in range(numbers)
    )
    return [tuple(stored[start : start + bits]) for start in starts]


def _ordered(count: int, backwards: bool) -> range:
    return range(count)[:: -1 if backwards else 1]


def _bits(stream: Node) -> int:
    return stream.count("quantization", 1, 64)


def _numbers(stream: Node) -> int:
    return 1 if stream.text("format").startswith("IF") else 2


def _packed_bits(stream: Node) -> int:
    return stream.count("packedbits", 1, 64 * MAX_CHUNK_WORDS)
