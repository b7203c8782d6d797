"""`jamwatch bench traffic`: what compression saves, and what it costs in errors."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from common.files import write_text
from common.protocol.messages import Request, Response
from common.settings.scenario import EXACT
from scenarios.benchmarks.bench import Bench, Settings, spread
from scenarios.benchmarks.trial import HIGHWAYS, WORLD, Trial, final_score
from scenarios.runner.run import in_process

NEW_TYPE = "staircase"
HEADINGS = ["", "Bits", "kB a station and round", "Times fewer", "Errors in 1,000", "New jammers named, %"]


@dataclass
class Meter:
    """An exchange that counts headers and payloads in both directions, after the first round."""

    turns: int = 0
    sent: int = 0
    stock: int = 0  # Stock FedAvg sends all floats down and up.

    def __call__(self, outbox: deque[Request]) -> Iterator[Response]:
        while outbox:
            down = outbox[0][1]
            [(task, reply, up)] = in_process(deque([outbox.popleft()]))
            if task.step in ("learn", "check") and task.round > 1:
                self.sent += sum(map(len, [task.model_dump_json(), reply.model_dump_json(), *down, *up]))
            if task.card and task.step == "learn" and task.round > 1:
                self.turns += 1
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


def _measured(trial: Trial, world: str, settings: Settings) -> dict[str, Any]:
    scenario = trial.scenario(_new_jammer(trial) if world == "new-jammer" else trial.highways(), settings)
    name = f"traffic-{world}-{scenario.link.bits}"
    if not (kept := trial.path / name / "traffic.json").exists():
        score = final_score(trial.run_afresh(name, scenario, meter := Meter()))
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
