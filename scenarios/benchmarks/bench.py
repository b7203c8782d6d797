"""What all benchmarks share: a folder of runs that are made once, and tables of their results."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from common.classes import suggestion
from common.errors import InputError
from common.files import write_text
from common.metrics import Metrics, Score
from common.protocol.messages import Exchange
from common.run_folder import RunFolder
from common.settings.scenario import Scenario, Simulated, StationKind
from scenarios.runner.folder import is_finished
from scenarios.runner.loading import build_scenario
from scenarios.runner.run import in_process
from scenarios.simulator.writer import simulate_station
from scenarios.sweep.pool import Job, Pool, raise_failures
from scenarios.sweep.sharing import finish, run_all
from server.report.side_by_side import MEASURES, markdown, over_seeds, spread

__all__ = ["Bench", "Settings", "check_only", "slug", "spread"]

Settings = Mapping[str, Any]
IN_THIS_PROCESS = Pool(at_once=1)


@dataclass(frozen=True)
class Bench:
    """Whatever is already finished in `out` is kept, so a stopped benchmark goes on where it was."""

    out: Path
    overrides: Settings = field(default_factory=dict)  # the user's, for every run
    pool: Pool = IN_THIS_PROCESS

    def size(self, **world: Any) -> Simulated:
        """The benchmark's world, under any `simulated` overrides."""
        values = {"stations": [{"name": "any"}], "simulated": world}
        own = {key: value for key, value in self.overrides.items() if key.startswith("simulated")}
        return build_scenario(values, own, "--set").simulated

    def station(self, place: str, kind: StationKind, size: Simulated, seed: int) -> dict[str, Any]:
        folder = self.out / place
        if not folder.exists():
            simulate_station(folder, kind, size, seed)
        return {"name": folder.name, "kind": kind, "data": folder}

    def scenario(self, place: str, stations: Sequence[Settings], settings: Settings) -> Scenario:
        values = {"stations": [dict(station) for station in stations], "width": 0.25, "baselines": False}
        return build_scenario(values | {"cache": self.out / "cache"}, {**self.overrides, **settings}, place)

    def run(self, place: str, stations: Sequence[Settings], settings: Settings) -> Metrics:
        """Stations take turns in this process, which gives the same weights as Flower and starts sooner."""
        return self.finish(place, self.scenario(place, stations, settings), in_process)

    def finish(self, place: str, scenario: Scenario, exchange: Exchange) -> Metrics:
        if is_finished(scenario, run := RunFolder(self.out / place)):
            return Metrics.load(run.metrics)
        Console(stderr=True).out(f"Running {place}", highlight=False)
        return finish(scenario, run, exchange)

    def sweep(
        self, place: str, stations: Sequence[Settings], arms: Mapping[str, Settings], seeds: Sequence[int]
    ) -> dict[str, list[Metrics]]:
        """Each arm's runs by seed, as `jamwatch sweep` makes them. They lie in PLACE/ARM/seed-N."""
        names = {(arm, seed): f"{place}/{slug(arm)}/seed-{seed}" for seed in seeds for arm in arms}
        plans = {
            name: self.scenario(name, stations, {**arms[arm], "seed": seed}) for (arm, seed), name in names.items()
        }
        raise_failures(outcomes := run_all(plans, self.out, self.out / "shared", self.pool))
        return {arm: [outcomes[names[arm, seed]] for seed in seeds] for arm in arms}

    def each[Result](self, work: Callable[[int], Result], seeds: Sequence[int]) -> list[Result]:
        """Any work, for all seeds at once. It may run in another process, so only its result and its files count."""
        jobs = {f"seed {seed}": Job(partial(work, seed), "seed") for seed in seeds}
        raise_failures(outcomes := self.pool.do(jobs, self.out / "ray.log"))
        return list(outcomes.values())

    def tabulate(self, name: str, scores: Mapping[str, Sequence[Score]]) -> str:
        """Publish the usual figures of each row's scores, one for each seed."""
        return self.publish(name, ["", *MEASURES], ([row, *over_seeds(found)] for row, found in scores.items()))

    def publish(self, name: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        """A Markdown table, also saved as NAME.md."""
        write_text(self.out / f"{name}.md", table := markdown(headings, rows))
        return table


def check_only(wanted: Iterable[str], choices: Collection[str], noun: str) -> None:
    for name in wanted:
        if name not in choices:
            raise InputError(f"--only {name}: no such {noun}; {suggestion(name, choices)}")


def slug(name: str) -> str:
    return "-".join("".join(letter if letter.isalnum() or letter == "." else " " for letter in name).split())
