"""Progress on standard error: bars on a terminal, and plain lines in a log."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta

from rich import progress
from rich.console import Console, RenderableType

from common.protocol.messages import Step, Task
from common.run_folder import RunFolder

TITLES: dict[Step, str] = {
    "prepare": "Making spectrograms",
    "pretrain": "Pre-training",
    "labels-only": "Labels-only baseline",
    "learn": "Learning",
    "assess": "Scoring",
}


class Progress(progress.Progress):
    """One bar for each step. It counts finished tasks, plus what stations on this machine say of running ones."""

    def __init__(self, console: Console) -> None:
        self._bars: dict[str, progress.TaskID] = {}
        self._running: list[Task] = []
        self._finished = 0
        super().__init__(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
            refresh_per_second=2,
            speed_estimate_period=600,
        )

    def begin(self, tasks: Sequence[Task]) -> None:
        if (first := tasks[0]).step not in TITLES:  # A check is brief, and belongs to its round.
            return
        rounds, before = (first.scenario.rounds, first.round - 1) if first.step == "learn" else (1, 0)
        self._finished = before * len(tasks)
        if (title := _title(first)) not in self._bars:
            self._bars[title] = self.add_task(title, total=rounds * len(tasks), completed=self._finished)
            self.advance(self._bars[title], 0)  # The first sample, from which speed is measured.
        self._running = list(tasks)

    def finish(self, task: Task, failed: bool) -> None:
        if task.step not in TITLES:
            return
        self._running = [other for other in self._running if other.station.name != task.station.name]
        self._finished += 1
        RunFolder(task.run).station(task.station.name).progress.unlink(missing_ok=True)
        self.update(self._bars[_title(task)], completed=self._finished + sum(map(_share_done, self._running)))
        if not self.console.is_terminal and not failed:
            bar = self.tasks[self._bars[_title(task)]]
            round_ = f", round {task.round} of {task.scenario.rounds}" if task.step == "learn" else ""
            left = f", {timedelta(seconds=bar.time_remaining)} left" if bar.time_remaining else ""
            self.console.out(f"{TITLES[task.step]}{round_}: {task.station.name} done{left}", highlight=False)

    def get_renderables(self) -> Iterable[RenderableType]:
        if running := self._running:
            self.update(self._bars[_title(running[0])], completed=self._finished + sum(map(_share_done, running)))
        return super().get_renderables() if self._bars and self.console.is_terminal else []


def _title(task: Task) -> str:
    alone = not task.scenario.federate and task.step in ("learn", "assess")
    return f"{TITLES[task.step]} at {task.station.name}" if alone else TITLES[task.step]


def _share_done(task: Task) -> float:
    with suppress(OSError, ValueError):
        return min(float(RunFolder(task.run).station(task.station.name).progress.read_text()), 0.99)
    return 0
