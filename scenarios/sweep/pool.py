"""Jobs that depend on each other, done in this process or on Ray. One that fails stops only those that need it."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from common.errors import InputError, RunError
from common.parallel import cores
from scenarios.runner.launcher import launch


@dataclass(frozen=True)
class Job:
    work: Callable[[], Any]
    stage: str  # The cores are divided among the jobs of one stage.
    after: tuple[str, ...] = ()  # the titles of earlier jobs


@dataclass(frozen=True)
class Pool:
    at_once: int | None = None  # By default, as many as there are cores. With 1, jobs are done in this process.
    ray_address: str | None = None
    quiet: bool = False

    def do(self, jobs: Mapping[str, Job], log: Path) -> dict[str, Any]:
        """Each job's result by its title, or the error that stopped it."""
        if jobs and (self.ray_address or min(self.at_once or cores(), len(jobs)) > 1):
            from ray import cloudpickle

            log.parent.mkdir(parents=True, exist_ok=True)
            packed = {title: (cloudpickle.dumps(job.work), job.stage, job.after) for title, job in jobs.items()}
            return dict(launch("scenarios.sweep.on_ray", (packed, self.at_once), log, self.quiet, self.ray_address))
        outcomes: dict[str, Any] = {}
        for title, job in jobs.items():
            outcomes[title] = attempt(job.work, *(outcomes[earlier] for earlier in job.after))
            announce(Console(stderr=True, quiet=self.quiet), title, outcomes, len(jobs))
        return outcomes


def attempt(work: Callable[[], Any], *earlier: object) -> Any:
    if failure := next((outcome for outcome in earlier if isinstance(outcome, Exception)), None):
        return failure
    try:
        return work()
    except (InputError, RunError) as error:
        return error
    except Exception:  # It may be the user's own code, and the other jobs may be hours of work.
        return RunError(traceback.format_exc(limit=-3).strip())


def announce(console: Console, title: str, outcomes: Mapping[str, Any], count: int) -> None:
    verdict = "failed" if isinstance(outcomes[title], Exception) else "done"
    console.out(f"{len(outcomes)} of {count}: {title} {verdict}", highlight=False)


def raise_failures(outcomes: Mapping[str, Any]) -> None:
    """One error that names each cause once, with the jobs that it stopped."""
    failures = {title: outcome for title, outcome in outcomes.items() if isinstance(outcome, Exception)}
    stopped: dict[str, list[str]] = {}
    for title, error in failures.items():
        stopped.setdefault(str(error), []).append(title)
    if failures:
        kind = InputError if all(isinstance(error, InputError) for error in failures.values()) else RunError
        raise kind("\n".join(f"{'; '.join(titles)}: {cause}" for cause, titles in stopped.items()))
