"""`jamwatch bench traffic`: what compression saves, and what it costs in errors."""

import json
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console

from common.files import write_text
from common.messages import Answer, Exchange, Letter
from common.metrics import Metrics
from common.scenario import EXACT, Scenario
from scenarios.benchmarks.bench import Bench, Settings, spread
from scenarios.benchmarks.trial import HIGHWAYS, WORLD, Trial, final_score
from scenarios.running import conduct, in_process, run_folder

NEW_TYPE = "staircase"
HEADINGS = ["", "Bits", "kB a station and round", "Times fewer", "Errors in 1,000", "New jammers named, %"]


@dataclass
class Meter:
    """An exchange that counts headers and payloads in both directions, after the first round."""

    turns: int = 0
    sent: int = 0
    stock: int = 0  # Stock FedAvg sends all floats down and up.

    def __call__(self, outbox: deque[Letter]) -> Iterator[Answer]:
        while outbox:
            down = outbox[0][1]
            [(task, reply, up)] = in_process(deque([outbox.popleft()]))
            if task.card and task.step == "learn" and task.round > 1:
                self.turns += 1
                self.sent += sum(map(len, [task.model_dump_json(), reply.model_dump_json(), *down, *up]))
                self.stock += 2 * 4 * task.card.size * task.scenario.members
            yield task, reply, up


def traffic(bench: Bench, seeds: Sequence[int]) -> str:
    rows = []
    for world in ("indoor-to-highway", "new-jammer"):
        for settings in ({"link.bits": EXACT}, {}):
            runs = [_measured(Trial(bench, seed), world, settings) for seed in seeds]
            rows.append(
                [
                    world,
                    str(runs[0]["bits"]),
                    *(spread([run[key] for run in runs], digits) for key, digits in (("kB", 0), ("fewer", 1))),
                    *(spread([run[key] for run in runs]) for key in ("errors", "named")),
                ]
            )
    return bench.publish("traffic", HEADINGS, rows)


def pre_trained_scenario(trial: Trial, stations: Sequence[Settings], settings: Settings) -> Scenario:
    """The hall and `stations`, starting from the trial's ensemble."""
    start = f"{trial.path.name}/pre-trained"
    trial.bench.run(start, [trial.lab], {"seed": trial.seed, "rounds": 0})
    values = {"seed": trial.seed, "start_from": trial.bench.out / start, **settings}
    return trial.bench.scenario(trial.path.name, [trial.lab, *stations], values)


def run_afresh(trial: Trial, name: str, scenario: Scenario, exchange: Exchange) -> Metrics:
    Console(stderr=True).out(f"Running {trial.path.name}/{name}", highlight=False)
    shutil.rmtree(trial.path / name, ignore_errors=True)
    with run_folder(scenario, trial.path / name, Console(quiet=True)) as run:
        return conduct(run, exchange, Console(quiet=True))


def _measured(trial: Trial, world: str, settings: Settings) -> dict[str, Any]:
    scenario = pre_trained_scenario(trial, _new_jammer(trial) if world == "new-jammer" else trial.highways(), settings)
    name = f"traffic-{world}-{scenario.link.bits}"
    if not (kept := trial.path / name / "traffic.json").exists():
        score = final_score(run_afresh(trial, name, scenario, meter := Meter()))
        new = score.confusion.get(NEW_TYPE)
        figures = {
            "bits": scenario.link.bits,
            "kB": meter.sent / meter.turns / 1000 if meter.turns else None,
            "fewer": meter.stock / meter.sent if meter.turns else None,
            "errors": 1000 * score.errors / score.snapshots,
            "named": 100 * new.get(NEW_TYPE, 0) / sum(new.values()) if new else None,
        }
        write_text(kept, json.dumps(figures))
    return dict(json.loads(kept.read_text()))


def _new_jammer(trial: Trial) -> list[Settings]:
    """A new type passes both highways. The first has labelled it five times."""
    sizes = (trial.bench.size(**WORLD, new_type=NEW_TYPE, new_labels=labels) for labels in (5, 0))
    return [
        trial.bench.station(f"{trial.path.name}/traffic-new-jammer/{name}", "highway", size, trial.seed)
        for name, size in zip(HIGHWAYS, sizes, strict=True)
    ]
