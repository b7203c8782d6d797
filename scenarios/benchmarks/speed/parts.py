"""The parts of the benchmark, by name."""

from collections.abc import Callable, Sequence

from scenarios.benchmarks.bench import Bench, check_only
from scenarios.benchmarks.speed import answering, commands, learning, shortcuts, station, streams
from scenarios.benchmarks.speed.clock import HEADINGS, TENFOLD_HEADINGS, Cells
from scenarios.benchmarks.trial import Trial

PARTS: dict[str, tuple[Callable[[Trial], list[Cells]], list[str]]] = {
    "adapting": (learning.adapting, HEADINGS),
    "round": (learning.one_round, HEADINGS),
    "classifying": (answering.classifying, HEADINGS),
    "spectrograms": (answering.front_end, HEADINGS),
    "streams": (streams.full_width, HEADINGS),
    "builtin": (streams.builtin, HEADINGS),
    "avx2": (streams.capped, HEADINGS),
    "rtl_sdr": (streams.rtl_sdr, HEADINGS),
    "shortcuts": (shortcuts.shortcuts, shortcuts.HEADINGS),
    "demo": (commands.demo, HEADINGS),
    "commands": (commands.quick_commands, HEADINGS),
    "gpu": (learning.on_gpu, HEADINGS),
    "station": (station.station_commands, TENFOLD_HEADINGS),
    "growth": (commands.growth, TENFOLD_HEADINGS),
    "large": (commands.large_inputs, TENFOLD_HEADINGS),
}


def speed(bench: Bench, seed: int, only: Sequence[str] = ()) -> str:
    """Each part has a table of its own, which is kept as soon as it is measured."""
    check_only(only, PARTS, "part")
    trial, chosen = Trial(bench, seed), {name: PARTS[name] for name in only or PARTS}
    return "\n".join(bench.publish(f"speed-{name}", headings, part(trial)) for name, (part, headings) in chosen.items())
