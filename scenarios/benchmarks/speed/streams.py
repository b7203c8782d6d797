"""Whole commands on a stream of samples, against the clock."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from common.builtin import BUILTIN
from common.errors import RunError
from scenarios.benchmarks.speed.answering import DISTINCT, FAST_FACTS, roadside_snapshots, wide_run
from scenarios.benchmarks.speed.clock import JAMWATCH, REPEATS, Cells, ratio, timed
from scenarios.benchmarks.trial import Trial
from scenarios.processes import child

USUAL_SHARE = 0.06  # jammed
STREAM_S = 4
# ONNX Runtime has no such setting, so the members still run with all that the processor has.
AVX2 = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
RTL_RATE_HZ, RTL_WRITE_BYTES = 2.048e6, 2**18
RTL_START_S, RTL_SPAN_S = 5, 10


def full_width(trial: Trial) -> list[Cells]:
    run = wide_run(trial).path
    return [row for share in (USUAL_SHARE, 1) for row in _fast(trial, run, "full width", share, {})]


def builtin(trial: Trial) -> list[Cells]:
    return [row for share in (USUAL_SHARE, 1) for row in _fast(trial, BUILTIN, "`builtin`", share, {})]


def capped(trial: Trial) -> list[Cells]:
    return list(_fast(trial, wide_run(trial).path, "full width, NumPy, BLAS and Numba at AVX2", USUAL_SHARE, AVX2))


def _fast(trial: Trial, run: Path, model: str, share: float, variables: dict[str, str]) -> Iterator[Cells]:
    """What STREAM_S more seconds of stream cost, which leaves the start out."""
    samples, turns = roadside_snapshots(share, trial.seed).tobytes(), count()
    with TemporaryDirectory() as scratch:
        short, long = Path(scratch, "short.bin"), Path(scratch, "long.bin")
        short.write_bytes(samples)
        with long.open("wb") as stream:
            stream.writelines([samples] * (STREAM_S * 1000 // DISTINCT + 1))
            os.fsync(stream)  # Writing it out later would take a core.
        command = partial(timed, env=os.environ | variables)

        def classify(file: Path) -> float:
            return command([JAMWATCH, "classify", run, file, *FAST_FACTS])

        def monitor(file: Path) -> float:
            with file.open("rb") as stream:
                into = Path(scratch, f"events-{next(turns)}")
                return command([JAMWATCH, "monitor", run, "-", "--into", into, *FAST_FACTS], stdin=stream)

        classify(short)  # Numba compiles on first use.
        for work in (classify, monitor):
            start_s, whole_s = _medians(work, short, long)
            name = f"`{work.__name__}`, {STREAM_S} s at 62.5 MS/s, {share:.0%} jammed, {model}"
            yield ratio(name, STREAM_S, whole_s - start_s, f"and {start_s:.1f} s to start")


def _medians(work: Callable[[Path], float], *files: Path) -> list[float]:
    return [median(times) for times in zip(*(map(work, files) for _ in range(REPEATS)), strict=True)]


def rtl_sdr(trial: Trial) -> list[Cells]:
    """A monitor that is fed at an rtl_sdr's pace, and in its portions. The baseline is a fifth of one core."""
    samples = roadside_snapshots(USUAL_SHARE, trial.seed, RTL_RATE_HZ).view(np.uint8).ravel() ^ 0x80
    write_s, spent_s = RTL_WRITE_BYTES / 2 / RTL_RATE_HZ, []
    writes = np.resize(samples, (round((RTL_START_S + REPEATS * RTL_SPAN_S) / write_s), RTL_WRITE_BYTES))
    with TemporaryDirectory() as into:
        command = [JAMWATCH, "monitor", BUILTIN, "-", "--into", into, "--format", "cu8", "--sample-rate", RTL_RATE_HZ]
        with child(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as monitor:
            assert monitor.stdin
            process, began, peak = psutil.Process(monitor.pid), time.monotonic(), 0
            for number, write in enumerate(writes):
                time.sleep(max(began + number * write_s - time.monotonic(), 0))
                monitor.stdin.write(write.data)
                spent_s.append(sum(process.cpu_times()[:2]))
                peak = max(peak, process.memory_info().rss)
            log = monitor.communicate()[1].decode()
    if not (tally := re.search(r"answered .* skipped .*", log)):
        raise RunError(f"the monitor failed: {log}")
    spans_s = np.diff(spent_s[round(RTL_START_S / write_s) - 1 :: round(RTL_SPAN_S / write_s)])
    cpu_s = float(np.median(spans_s))
    remark = f"{cpu_s / RTL_SPAN_S:.2f} of a core, {peak / 1e6:.0f} MB; {tally[0]}"
    return [ratio(f"`monitor builtin`, {RTL_SPAN_S} s of an rtl_sdr at 2.048 MS/s", RTL_SPAN_S / 5, cpu_s, remark)]
