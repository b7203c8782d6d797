"""Packed samples: by their format's name, by ION GNSS SDR metadata, and by PocketSDR's tag."""

import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import InputError
from station.recordings import Facts, find_recordings, open_recording
from station.recordings.clip import Clip
from station.recordings.clock import utc_text
from station.recordings.packing import levels
from station.recordings.spectrum import peaks


def numbers(recording, first=0, count=None):
    stored = recording.stored(0, first, count or recording.samples - first)
    return stored.ravel().view(recording.captures[0].stream.datatype.number).tolist()


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("ci2", [1, 3, -3, -1]),
        ("ci2_lsb", [-1, -3, 3, 1]),
        ("cu2", [-3, -1, 1, 3]),
        ("rm2", [1, 3, -1, -3]),
        ("ci4", [3, -9]),
        ("ci1", [1, 1, 1, -1, -1, 1, -1, -1]),
    ],
)
def test_one_byte_in_each_format(tmp_path, format, expected):
    (tmp_path / "a").write_bytes(bytes([0b00_01_10_11]))
    assert numbers(open_recording(tmp_path / "a", Facts(format=format, sample_rate_hz=1e6, if_hz=0))) == expected


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("TC", [0, 1, -2, -1]), ("OB", [-2, -1, 0, 1]), ("OGA", [-3, -1, 3, 1]), ("MSA", [1, -1, 3, -3])],
)
def test_the_other_encodings_of_two_bits(encoding, expected):
    assert levels(encoding, 2).tolist() == expected


def tags(**texts):
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in texts.items())


def stream(name="L1", **changes):
    texts = {"ratefactor": 1, "quantization": 2, "packedbits": 4, "format": "IQ", "encoding": "TCA"} | changes
    return f'<stream id="{name}">{tags(**texts)}<band id="L1"/></stream>'


def metadata(lump, url="a.dat", block="", center_mhz=1575.42, if_khz=0, **chunk):
    return f"""\t<?xml version="1.0"?><metadata xmlns="http://www.ion.org/standards/sdrwg/schema/metadata.xsd">
    <lane id="only"><system id="box"/><block>{block}
      <chunk>{tags(**{"sizeword": 1, "countwords": 1} | chunk)}<lump>{lump}</lump></chunk></block></lane>
    <system id="box"><freqbase format="MHz">4</freqbase></system>
    <band id="L1"><centerfreq format="MHz">{center_mhz}</centerfreq>
      <translatedfreq format="kHz">{if_khz}</translatedfreq></band>
    <file><url>{url}</url><timestamp>2015-04-08T17:30:0.5Z</timestamp><lane id="only"/></file></metadata>"""


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(
    streams=st.lists(
        st.tuples(st.sampled_from([1, 2, 3, 4, 8, 12]), st.integers(1, 3), st.integers(0, 3)), min_size=1, max_size=3
    ),
    format=st.sampled_from(["IF", "IFn", "IQ", "IQn", "QI", "QnI", "InQn"]),
    word_bytes=st.sampled_from([1, 2, 4, 8]),
    sides=st.tuples(*[st.booleans()] * 6),
    block=st.tuples(st.integers(1, 5), st.integers(0, 3), st.integers(0, 3)),
    first=st.integers(0, 9),
)
def test_any_layout_reads_back_what_was_packed(tmp_path_factory, streams, format, word_bytes, sides, block, first):
    """The writer joins bits as text, in the words of the standard."""
    rng, parts = np.random.default_rng(0), 1 if format.startswith("IF") else 2
    aligned_right, samples_right, lumps_right, words_right, head, big = sides
    widths = [bits * rate * parts + spare for bits, rate, spare in streams]
    words = -(-sum(widths) // (8 * word_bytes)) + 1
    chunk_bits, (cycles, header, footer) = 8 * word_bytes * words, block
    data, expected = b"", []
    for number in range(12):
        lumps = []
        for _ in range(chunk_bits // sum(widths)):
            lump = ""
            for (bits, rate, _), width in zip(streams, widths, strict=True):
                codes = rng.integers(0, 2**bits, (rate, parts))
                text = "".join(f"{code:0{bits}b}" for code in codes[:: -1 if samples_right else 1].ravel())
                lump += text.rjust(width, "1") if aligned_right else text.ljust(width, "1")
            values = (2 * codes - 2**bits + 1) * [-1 if "n" in part else 1 for part in re.findall("[IQ]F?n?", format)]
            expected += values[:, :: -1 if format.startswith("Q") else 1].ravel().tolist()
            lumps.append(lump)
        text = "".join(lumps[:: -1 if lumps_right else 1])
        text = text.rjust(chunk_bits, "1") if head else text.ljust(chunk_bits, "1")
        cells = np.frombuffer(int(text, 2).to_bytes(chunk_bits // 8), np.uint8).reshape(words, word_bytes)
        data += (
            b"H" * header * (number % cycles == 0) + cells[:: -1 if words_right else 1, :: 1 if big else -1].tobytes()
        )
        data += b"F" * footer * (number % cycles == cycles - 1)

    side, folder = {True: "Right", False: "Left"}, tmp_path_factory.getbasetemp()
    shared = {"format": format, "encoding": "OBA", "alignment": side[aligned_right], "shift": side[samples_right]}
    lump = tags(shift=side[lumps_right]) + "".join(
        stream(quantization=bits, ratefactor=rate, packedbits=width, **shared)
        for (bits, rate, _), width in zip(streams, widths, strict=True)
    )
    chunk = {"wordshift": side[words_right], "padding": "Head" if head else "Tail", "endian": "B" if big else "L"}
    described = tags(cycles=cycles, sizeheader=header, sizefooter=footer)
    name = f"layout-{len(list(folder.glob('layout-*.sdrx')))}"
    (folder / f"{name}.sdrx").write_text(
        metadata(lump, f"{name}.dat", described, sizeword=word_bytes, countwords=words, **chunk)
    )
    (folder / f"{name}.dat").write_bytes(data)
    recording = open_recording(folder / f"{name}.dat", Facts(channel=len(streams) - 1, trust_format=True))
    assert numbers(recording, first) == expected[first * parts :]
    assert recording.sample_rate_hz == 4e6 * streams[-1][1]


@pytest.mark.parametrize(("format", "offset_hz"), [("IQ", 0.38e6), ("IQn", -1.22e6), ("QIn", 0.38e6)])
@pytest.mark.parametrize("center_mhz", [1575.42, 1575])
def test_metadata_under_any_name_gives_every_fact(tmp_path, tone, format, offset_hz, center_mhz):
    (tone(8_000, 0.8e6, 4e6).view(np.float32) * 2_000).astype("<i2").tofile(tmp_path / "a.dat")
    lump = stream(quantization=16, packedbits=32, encoding="TC", format=format)
    text = metadata(lump, "C:\\data\\a.dat", "", center_mhz, 420, sizeword=2, countwords=2)
    (tmp_path / "campaign.xml").write_text(text)
    (tmp_path / "other.xml").write_text("<settings/>")
    assert find_recordings(tmp_path) == [tmp_path / "a.dat"]
    for name in ("a.dat", "campaign.xml"):
        recording = open_recording(tmp_path / name, Facts(format="ci8"))
        (peak,) = peaks(recording).values()
        assert (recording.center_hz, peak.offset_hz) == (1575.42e6, pytest.approx(offset_hz, abs=200))
        assert utc_text(recording.snapshots[0].utc_s) == "2015-04-08T17:30:00.500000Z"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (metadata(stream(encoding="FP")), "encoding 'FP' at 2 bits is not read"),
        (metadata(stream(format="IQQ")), "format 'IQQ' is not read"),
        (metadata(stream() + "</lump><lump>" + stream()), "<chunk> with 2 of <lump> is not read"),
        (metadata(stream(packedbits=3)), "do not fit"),
        (metadata(stream(), countwords=10**9), "<countwords> must be a whole number from 1 to 1,024"),
        (metadata(stream(), block=tags(cycles=1, sizeheader=10**9)), "past the limit of 64 bytes"),
        (metadata(stream() + stream("L5")), "give --channel.*0 is L1, 1 is L5"),
        (metadata(stream())[:-9], "not valid XML"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_a_layout_that_is_not_read_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "a.sdrx").write_text(text)
    (tmp_path / "a.dat").write_bytes(bytes(8_000))
    with pytest.raises(InputError, match=message):
        open_recording(tmp_path / "a.dat", Facts(format="ci8", sample_rate_hz=4e6))


ODD = st.sampled_from(
    ["", "0", "1", "3", "8", "-1", "1e400", "9" * 30, "nan", "x", "1,2", "²", "RAW8", "2025/13/01 0:0"]
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(tagged=st.booleans(), edits=st.dictionaries(st.integers(0, 15), ODD, max_size=2))
def test_odd_values_never_give_a_traceback(tmp_path_factory, tagged, edits):
    folder, places = tmp_path_factory.mktemp("odd"), iter(range(99))
    (folder / "a.dat").write_bytes(np.random.default_rng(0).bytes(8_000))
    if tagged:
        lines = {"FMT": "RAW16", "F_S": 4, "F_LO": "1575.42,1227.6", "IQ": "2,1", "BITS": "2,3", "TIME": ""}
        text = "".join(f"{key} = {edits.get(next(places), value)}\n" for key, value in lines.items())
    else:
        good = metadata(stream(), block=tags(cycles=9, sizeheader=1))
        text = re.sub(r">([^<\s]+)<", lambda found: f">{edits.get(next(places), found[1])}<", good)
    (folder / ("a.dat.tag" if tagged else "a.sdrx")).write_text(text)
    with suppress(InputError):
        recording = open_recording(folder / "a.dat", Facts(channel=int(tagged)))
        assert np.isfinite(recording.read(recording.snapshots[-1])).all()


def test_pocketsdr_stores_minus_q(tmp_path, tone):
    (tone(8_000, 0.7e6, 4e6).conj().view(np.float32) * 60).astype(np.int8).tofile(tmp_path / "L1.bin")
    tag = "PROG = pocket_dump\nTIME = 2025/03/01 12:00:00.250\nFMT  = INT8X2\nF_S  = 4\nF_LO = 1575.42\nIQ   = 2\n"
    (tmp_path / "L1.bin.tag").write_text(tag)
    recording = open_recording(tmp_path / "L1.bin")
    (peak,) = peaks(recording).values()
    assert recording.center_hz + peak.offset_hz == pytest.approx(1576.12e6, abs=200)
    assert utc_text(recording.snapshots[0].utc_s) == "2025-03-01T12:00:00.250000Z"
    (tmp_path / "L1.bin.tag").write_text(tag.replace("INT8X2", "RAW16I"))
    with pytest.raises(InputError, match="layout 'RAW16I' is not read"):
        open_recording(tmp_path / "L1.bin")


@pytest.mark.parametrize(
    ("channel", "expected", "center_hz"), [(0, [3, 1], 1575.42e6), (1, [-3], 1227.6e6), (2, [7], 1176.45e6)]
)
def test_pocketsdrs_raw_channels(tmp_path, channel, expected, center_hz):
    (tmp_path / "raw.bin").write_bytes(bytes([0b0011_1001, 0b0000_1001]))
    tag = "FMT = RAW16\nF_S = 24\nF_LO = 1575.42,1221.6,1170.45,1278.75\nIQ = 2,1,1,2\nBITS = 2,2,3,2"
    (tmp_path / "raw.bin.tag").write_text(tag)
    recording = open_recording(tmp_path / "raw.bin", Facts(channel=channel))
    assert (numbers(recording), recording.center_hz) == (expected, center_hz)


@pytest.mark.parametrize(("format", "if_hz"), [("ci2", 0), ("ci2", 0.5e6), ("ri2", 1e6)])
def test_a_mirrored_packed_recording_and_its_clip(tmp_path, tone, format, if_hz):
    iq = tone(8_004, if_hz + 0.3e6, 4e6)
    codes = np.clip(np.floor(3 * (iq.real if format == "ri2" else iq.conj().view(np.float32))), -2, 1).astype(int) & 3
    (codes.reshape(-1, 4) << [6, 4, 2, 0]).sum(axis=1).astype(np.uint8).tofile(tmp_path / "a")
    facts = Facts(format=format, sample_rate_hz=4e6, if_hz=if_hz, mirrored=True, snapshot_s=2_001 / 4e6)
    recording = open_recording(tmp_path / "a", facts)
    (peak,) = peaks(recording).values()
    assert peak.offset_hz == pytest.approx(-0.3e6 if format == "ri2" else 0.3e6, abs=200)
    snapshot = recording.snapshots[1]
    np.testing.assert_array_equal(Clip.of(recording, snapshot).read(), recording.read(snapshot))
