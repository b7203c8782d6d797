"""The parts of the benchmark, by name."""

from collections.abc import Callable, Sequence

from scenarios.benchmarks.bench import Bench, check_only
from scenarios.benchmarks.speed import answering, commands, learning
from scenarios.benchmarks.speed.clock import HEADINGS, Cells
from scenarios.benchmarks.trial import Trial

PARTS: dict[str, Callable[[Trial], list[Cells]]] = {
    "adapting": learning.adapting,
    "round": learning.one_round,
    "classifying": answering.classifying,
    "spectrograms": answering.front_end,
    "streams": answering.streams,
    "demo": commands.demo,
    "commands": commands.quick_commands,
    "gpu": learning.on_gpu,
}
TENFOLD = {"growth": commands.growth, "large": commands.large_inputs}


def speed(bench: Bench, seed: int, only: Sequence[str] = ()) -> str:
    check_only(only, (*PARTS, *TENFOLD), "part")
    trial, tables = Trial(bench, seed), []
    if rows := [row for name, part in PARTS.items() if name in only or not only for row in part(trial)]:
        tables.append(bench.publish("speed", HEADINGS, rows))
    for name, part in TENFOLD.items():
        if name in only or not only:
            tables.append(bench.publish(name, commands.HEADINGS, part(trial)))
    return "\n".join(tables)
