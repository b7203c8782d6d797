"""Timing, and the rows that come of it."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from common.errors import RunError
from scenarios.processes import child

HEADINGS = ["Work", "Baseline", "jamwatch", "Ratio", ""]
TENFOLD_HEADINGS = ["Work", "Once, s", "Ten times, s", "Once, GB", "Ten times, GB"]
REPEATS = 3
SAMPLE_S = 0.5
BIN = Path(sys.executable).parent
JAMWATCH = BIN / "jamwatch"
Cells = list[str]
Costs = Iterator[tuple[str, tuple[float, int]]]  # for each piece of work, its seconds and bytes


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def side_by_side(*works: Callable[[], object]) -> list[float]:
    """The median seconds of each. They take turns, after one turn to warm up."""
    turns = [[seconds(work) for work in works] for _ in range(REPEATS + 1)]
    return [median(times) for times in zip(*turns[1:], strict=True)]


def ratio(work: str, baseline_s: float, ours_s: float, remark: str = "") -> Cells:
    return [work, f"{baseline_s:.3g} s", f"{ours_s:.3g} s", f"{baseline_s / ours_s:.1f}", remark]


def timed(command: Sequence[object], **options: Any) -> float:
    words = list(map(str, command))
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True, **options))


def family(root: psutil.Process, measure: Callable[[psutil.Process], float]) -> dict[int, float]:
    """A measure of a process and of each descendant, by id. Those that end meanwhile are left out."""
    found = {}
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            found[process.pid] = measure(process)
    return found


def memory(root: psutil.Process) -> int:
    """The bytes that a process and its descendants hold, with shared pages counted once."""
    return int(sum(family(root, lambda process: process.memory_full_info().pss).values()))


def watched(command: Sequence[object], server: int | None = None, **options: Any) -> tuple[float, int]:
    """The seconds that a command takes, and the most memory that its processes, or its `server`'s, hold in bytes."""
    began, peak = time.perf_counter(), 0
    with child(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        root = psutil.Process(server or process.pid)
        while process.returncode is None:
            with suppress(psutil.Error):
                peak = max(peak, memory(root))
            with suppress(subprocess.TimeoutExpired):
                elapsed = time.perf_counter() - began  # Each look costs time, but a brief command needs many.
                process.wait(max(min(SAMPLE_S, elapsed / 5), elapsed / 50))
        took = time.perf_counter() - began
    if process.returncode:
        raise RunError(f"`{' '.join(map(str, command))}` ended with status {process.returncode}")
    return took, peak


def between_writes(file: Path, command: Sequence[object], **options: Any) -> tuple[int, np.ndarray]:
    """A command's peak memory, and its seconds of wall and CPU time from each write of `file` to the next."""
    peak, cpu_s, writes = 0, dict[int, float](), dict[int, tuple[float, float]]()
    with child(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            peak = max(peak, memory(root := psutil.Process(process.pid)))
            cpu_s |= family(root, lambda each: sum(each.cpu_times()[:2]))
            if file.exists():
                writes.setdefault(written_ns := file.stat().st_mtime_ns, (written_ns / 1e9, sum(cpu_s.values())))
            time.sleep(SAMPLE_S)
    if process.returncode or len(writes) < 2:
        raise RunError(f"`{' '.join(map(str, command))}` did not finish a round")
    return peak, np.diff(list(writes.values()), axis=0)


def tenfold(costs: Callable[[Path, int], Costs]) -> list[Cells]:
    both = []
    for times in (1, 10):
        with TemporaryDirectory(prefix="jamwatch-", dir="/tmp") as scratch:
            both.append(dict(costs(Path(scratch), times)))
    return [
        [name, *(f"{each[name][0]:.1f}" for each in both), *(f"{each[name][1] / 1e9:.2f}" for each in both)]
        for name in both[0]
    ]


def python(line: str) -> list[str]:
    return [sys.executable, "-c", f"import sys, jamwatch; {line}"]
