"""How long learning takes: to the paper's quality, for one round, and on a GPU."""

import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common.classes import CLASSES
from common.metrics import Score
from common.model.file import Model, load_model
from common.offline import private_environment
from common.protocol.messages import Members, Request, Response
from common.run_folder import RunFolder
from common.seeds import generator
from common.settings.method import Training, Vote
from scenarios.benchmarks.bench import Settings, slug
from scenarios.benchmarks.learning.quality import PAPER
from scenarios.benchmarks.speed.answering import wide_run
from scenarios.benchmarks.speed.clock import JAMWATCH, Cells, between_writes, ratio, side_by_side
from scenarios.benchmarks.trial import Trial
from scenarios.runner.folder import save_scenario
from scenarios.runner.run import in_process
from station.data.dataset import Dataset

LABELS_ALONE = {"inject": False, "transplant": False, "harmless": False, "odd_share": 0, "optimizer": "adamw"}
GPU_STEPS = 400


def adapting(trial: Trial) -> list[Cells]:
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

    def timed(outbox: deque[Request]) -> Iterator[Response]:
        if outbox and (task := outbox[0][0]).step in ("learn", "assess"):
            began.setdefault(task.round, time.perf_counter())
        return in_process(outbox)

    scenario = trial.scenario(trial.highways(), settings)
    logs = trial.run_afresh(slug(name), scenario, timed).stations.values()
    return [
        (began[number + 1] - began[1], Score.total(score for log in logs if (score := log.at(number).score)).errors)
        for number in range(1, scenario.rounds + 1)
    ]


def one_round(trial: Trial) -> list[Cells]:
    """Four full-width members, the default's steps on the stations' labels alone, through Flower on Ray."""
    from scenarios.benchmarks.speed import stock

    stations, bench = trial.highways("labels", unlabelled=0, test=0), trial.bench
    settings = {"width": 1, "rounds": stock.ROUNDS, "pretraining.steps": 1, "training": LABELS_ALONE}
    with TemporaryDirectory(prefix="jamwatch-", dir="/tmp") as scratch:
        folder = Path(scratch)
        for station in stations:
            images, labels = _labelled(trial.dataset(station))
            np.savez(folder / station["name"], images=images, labels=labels)
        environment = private_environment(folder)
        _, theirs = between_writes(folder / stock.MARK, [sys.executable, "-m", stock.__name__, folder], env=environment)
        save_scenario(bench.scenario("one round", stations, settings), folder / "plan.toml")
        run = RunFolder(folder / "run")
        _, ours = between_writes(run.model, [JAMWATCH, "run", folder / "plan.toml", "--out", run.path])
    # The clients start in the first round.
    return [ratio("One federated round", np.median(theirs[1:, 0]), np.median(ours[1:, 0]), f"{len(stations)} stations")]


def on_gpu(trial: Trial) -> list[Cells]:
    """Four full-width members on the indoor station's labels."""
    import torch

    from scenarios.benchmarks.speed import plain
    from station.inference.ensemble import Ensemble
    from station.learning.training_set import training_set_of
    from station.training.members import train
    from station.training.network import from_flat, to_device

    if not torch.cuda.is_available():
        return []
    model, dataset = load_model(wide_run(trial).model), trial.dataset(trial.lab)
    training, (images, labels) = Training(**LABELS_ALONE, steps=GPU_STEPS, frozen=()), _labelled(dataset)
    training_set = training_set_of(dataset, model.card, training, generator(0))
    trained: Members = []

    def theirs() -> None:
        for _ in model.members:
            plain.train(plain.resnet("cuda"), images, labels, training)
        torch.cuda.synchronize()

    def ours() -> None:
        rngs = [generator(0, index) for index in range(len(model.members))]
        trained[:] = train(model, rngs, training_set, dataset, training, Vote(), 1, lambda _: None)

    times, model = side_by_side(theirs, ours), Model(model.card, trained)
    ensemble = Ensemble(model)
    on_cpu = ensemble.logits(ensemble.features(dataset.inputs, dataset.labelled))[..., : len(CLASSES)].argmax(axis=2)
    with torch.no_grad():
        inputs = to_device(images), to_device(dataset.inputs.details(dataset.labelled))
        logits = torch.stack([from_flat(flat, model.card)(*inputs) for flat in model.members])
    on_cuda = logits[..., : len(CLASSES)].argmax(dim=2).cpu().numpy()
    work = f"Training the ensemble, {GPU_STEPS} steps, on {torch.cuda.get_device_name()}"
    return [ratio(work, times[0], times[1], f"{np.mean(on_cpu == on_cuda):.1%} of answers as on the processor")]


def _labelled(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return dataset.inputs.images(dataset.labelled), np.array(
        [CLASSES.index(name) for name in dataset.labels[dataset.labelled]]
    )
