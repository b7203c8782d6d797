"""How long learning takes: to the paper's quality, for one round, and on a GPU."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from common.classes import CLASSES
from common.errors import RunError
from common.messages import Answer, Letter, Members
from common.method import Training, Vote
from common.metrics import Score
from common.model_file import Model, load_model
from common.offline import FLOWER, RAY, private_home
from common.run_folder import RunFolder
from common.seeds import generator
from scenarios.benchmarks.bench import Settings, slug
from scenarios.benchmarks.quality import PAPER
from scenarios.benchmarks.speed.answering import wide_run
from scenarios.benchmarks.speed.clock import JAMWATCH, Row, ratio, side_by_side
from scenarios.benchmarks.traffic import pre_trained_scenario, run_afresh
from scenarios.benchmarks.trial import Trial
from scenarios.processes import child
from scenarios.running import in_process, save_scenario
from station.site import Site

LABELS_ALONE = {"inject": False, "transplant": False, "harmless": False, "odd_share": 0, "optimizer": "adamw"}
GPU_STEPS = 400


def adapting(trial: Trial) -> list[Row]:
    """Both methods run through the same loop in this process, and are scored after every round."""
    *_, (paper_s, paper_errors) = _by_round(trial, "timed paper", PAPER)
    ours = _by_round(trial, "timed default", {})
    work = f"Adapting to the paper's final error, seed {trial.seed}"
    for round_, (ours_s, errors) in enumerate(ours, 1):
        if errors <= paper_errors:
            return [ratio(work, paper_s, ours_s, f"{paper_errors} errors; {errors} after round {round_}")]
    return [[work, f"{paper_s:.3g} s", "never", "-", f"{paper_errors} errors; {ours[-1][1]} at the end"]]


def _by_round(trial: Trial, name: str, settings: Settings) -> list[tuple[float, int]]:
    """The seconds from the start of round 1 to the end of each round, and the errors that it left."""
    began: dict[int, float] = {}

    def timed(outbox: deque[Letter]) -> Iterator[Answer]:
        if outbox and (task := outbox[0][0]).step in ("learn", "assess"):
            began.setdefault(task.round, time.perf_counter())
        return in_process(outbox)

    scenario = pre_trained_scenario(trial, trial.highways(), settings)
    logs = run_afresh(trial, slug(name), scenario, timed).stations.values()
    return [
        (began[number + 1] - began[1], Score.total(score for log in logs if (score := log.at(number).score)).errors)
        for number in range(1, scenario.rounds + 1)
    ]


def one_round(trial: Trial) -> list[Row]:
    """Four full-width members, the default's steps on the stations' labels alone, through Flower on Ray."""
    from scenarios.benchmarks.speed import stock

    stations, bench = trial.highways("labels", unlabelled=0, test=0), trial.bench
    settings = {"width": 1, "rounds": stock.ROUNDS, "pretraining.steps": 1, "training": LABELS_ALONE}
    with TemporaryDirectory(prefix="jamwatch-", dir="/tmp") as scratch:
        folder = Path(scratch)
        for station in stations:
            images, labels = _labelled(trial.site(station))
            np.savez(folder / station["name"], images=images, labels=labels)
        environment = os.environ | FLOWER | RAY | private_home(folder) | {"RAY_TMPDIR": scratch, "FLWR_HOME": scratch}
        theirs = _between_changes(folder / stock.MARK, [sys.executable, "-m", stock.__name__, folder], environment)
        save_scenario(bench.scenario("one round", stations, settings), folder / "plan.toml")
        run = RunFolder(folder / "run")
        ours = _between_changes(run.model, [JAMWATCH, "run", folder / "plan.toml", "--out", run.path], None)
    return [ratio("One federated round", theirs, ours, f"{len(stations)} stations")]


def _between_changes(file: Path, command: Sequence[object], environment: dict[str, str] | None) -> float:
    """The median seconds between two writes to `file`, leaving out the round in which the clients start."""
    written: dict[int, None] = {}
    with child(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            time.sleep(0.2)
            written |= {file.stat().st_mtime_ns: None} if file.exists() else {}
    if len(written) < 3:
        raise RunError(f"`{' '.join(map(str, command))}` did not finish two rounds")
    return float(median(np.diff(list(written))[1:])) / 1e9


def on_gpu(trial: Trial) -> list[Row]:
    """Four full-width members on the indoor station's labels."""
    import torch

    from scenarios.benchmarks.speed import plain
    from station.learning.ensemble import Ensemble
    from station.learning.network import from_flat, to_device
    from station.teaching import lesson_of, teach

    if not torch.cuda.is_available():
        return []
    model, site = load_model(wide_run(trial).model), trial.site(trial.lab)
    training, (images, labels) = Training(**LABELS_ALONE, steps=GPU_STEPS, frozen=()), _labelled(site)
    lesson = lesson_of(site, model.card.answers, training, generator(0))
    taught: Members = []

    def theirs() -> None:
        for _ in model.members:
            plain.train(plain.resnet("cuda"), images, labels, training)
        torch.cuda.synchronize()

    def ours() -> None:
        rngs = [generator(0, index) for index in range(len(model.members))]
        taught[:] = teach(model, rngs, lesson, site, training, Vote(), 1, lambda _: None)

    times, model = side_by_side(theirs, ours), Model(model.card, taught)
    ensemble = Ensemble(model)
    on_cpu = ensemble.logits(ensemble.features(site.pictures, site.labelled))[..., : len(CLASSES)].argmax(axis=2)
    with torch.no_grad():
        logits = torch.stack([from_flat(flat, model.card)(to_device(images)) for flat in model.members])
    on_cuda = logits[..., : len(CLASSES)].argmax(dim=2).cpu().numpy()
    work = f"Training the ensemble, {GPU_STEPS} steps, on {torch.cuda.get_device_name()}"
    return [ratio(work, times[0], times[1], f"{np.mean(on_cpu == on_cuda):.1%} of answers as on the processor")]


def _labelled(site: Site) -> tuple[np.ndarray, np.ndarray]:
    return site.pictures.images(site.labelled), np.array([CLASSES.index(name) for name in site.labels[site.labelled]])
