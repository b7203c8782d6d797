"""Whole commands: how soon the small ones answer, and how long the demo takes."""

import shutil
from statistics import median

from scenarios.benchmarks.speed.answering import FAST_FACTS, fast_snapshots, wide_run
from scenarios.benchmarks.speed.clock import JAMWATCH, REPEATS, Row, ratio, timed, watched
from scenarios.benchmarks.trial import Trial

SMALL_FILE_SNAPSHOTS = 10


def quick_commands(trial: Trial) -> list[Row]:
    """The baseline is the time that each should take at most."""
    run, file = wide_run(trial).path, trial.path / "small.bin"
    fast_snapshots(1, trial.seed)[:SMALL_FILE_SNAPSHOTS].tofile(file)
    commands: dict[str, tuple[float, list[object]]] = {
        "`--help`": (0.3, ["--help"]),
        "`inspect`, one small file": (1, ["inspect", file, *FAST_FACTS]),
        "`classify`, one small jammed file": (3, ["classify", run, file, *FAST_FACTS]),
    }
    return [
        ratio(work, limit_s, median(timed([JAMWATCH, *words]) for _ in range(REPEATS)))
        for work, (limit_s, words) in commands.items()
    ]


def demo(trial: Trial) -> list[Row]:
    shutil.rmtree(out := trial.path / "demo", ignore_errors=True)
    took, peak = watched([JAMWATCH, "run", "indoor-to-highway", "--out", out])
    return [ratio("The demo", 300, took, f"{peak / 1e9:.1f} GB")]
