"""Writers of small files in the formats that no library here writes."""

import binascii
import json
import struct

import numpy as np
import pytest


@pytest.fixture(scope="session")
def tone():
    """A tone in faint noise, at half of full scale."""

    def make(count, offset_hz=2e6, rate_hz=10e6):
        noise = np.random.default_rng(0).normal(0, 0.05, (count, 2)) @ [1, 1j]
        return (0.5 * np.exp(2j * np.pi * offset_hz / rate_hz * np.arange(count)) + noise).astype(np.complex64)

    return make


@pytest.fixture(scope="session")
def write_sigmf():
    def write(stem, data, captures=({"sample_start": 0},), annotations=(), **overall):
        def core(values):
            return {f"core:{key}": value for key, value in values.items() if value is not None}

        metadata = {
            "global": core({"datatype": "ci8", "sample_rate": 10e6, "version": "1.2.0"} | overall),
            "captures": [core(capture) for capture in captures],
            "annotations": [core(annotation) for annotation in annotations],
        }
        stem.with_suffix(".sigmf-data").write_bytes(bytes(data))
        stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
        return stem.with_suffix(".sigmf-meta")

    return write


@pytest.fixture(scope="session")
def sbf_block():
    def block(iq, rate_hz=10_000_000, lo_hz=1_584_000_000, antenna=0, time_ms=1500, number=4040, stated=None):
        i, q = (np.round(128 * part).astype(int) & 0xFF for part in (iq.real, iq.imag))
        body = struct.pack("<IHHB3xII", time_ms, 2000, stated or len(iq), antenna, rate_hz, lo_hz)
        body += (i << 8 | q).astype("<u2").tobytes()
        body += bytes(-len(body) % 4)
        checked = struct.pack("<HH", number, len(body) + 8) + body
        return b"$@" + struct.pack("<H", binascii.crc_hqx(checked, 0)) + checked

    return block
