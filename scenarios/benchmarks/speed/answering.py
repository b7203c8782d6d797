"""How long answering takes: spectrograms, and the ensemble."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import signal

from common.model.file import load_model
from common.model.front_end import FFT_LENGTHS
from common.parallel import cores, in_blocks
from common.run_folder import RunFolder
from common.seeds import generator
from common.settings.scenario import Simulated
from scenarios.benchmarks.speed.clock import Cells, ratio, side_by_side
from scenarios.benchmarks.trial import Trial
from scenarios.simulator.world import highway
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.inference.threshold import DEFAULT_THRESHOLD
from station.spectrogram import BLOCK, spectrograms

FAST_RATE_HZ = 62.5e6
DISTINCT = 200  # So many snapshots are simulated, and then repeated.
FAST_FACTS = ["--format", "ci8", "--sample-rate", FAST_RATE_HZ]


def wide_run(trial: Trial) -> RunFolder:
    """Four full-width members after one round."""
    settings = {"seed": trial.seed, "rounds": 1, "width": 1, "members": 4}
    trial.bench.run(place := f"{trial.path.name}/wide", [trial.lab, *trial.highways()], settings)
    return RunFolder(trial.bench.out / place)


def roadside_snapshots(jammed_share: float, seed: int, rate_hz: float = FAST_RATE_HZ) -> np.ndarray:
    """(DISTINCT, 2 * samples) as `ci8`."""
    *_, road = highway(Simulated(test=DISTINCT, jammed_share=jammed_share), rng := generator(seed, "fast"))
    receiver = replace(road.receiver, rate_hz=rate_hz, count=round(rate_hz / 1000), bits=8, agc=True)
    road = replace(road, receiver=receiver)
    return np.array([road.record(moment, rng) for moment in road.moments])


def front_end(trial: Trial) -> list[Cells]:
    """Both on all cores."""
    iq = list(roadside_snapshots(0.06, trial.seed).astype(np.float32).view(np.complex64))

    def scipys(block: Sequence[np.ndarray]) -> None:
        for length, overlap in zip(FFT_LENGTHS, (1 / 2, 1 / 4, 0), strict=True):
            options = {"nperseg": length, "noverlap": int(length * overlap), "detrend": False}
            signal.spectrogram(np.array(block), window="hann", return_onesided=False, **options)

    times = side_by_side(lambda: in_blocks(scipys, iq, BLOCK), lambda: in_blocks(spectrograms, iq, BLOCK))
    return [ratio(f"IQ to spectrograms, {DISTINCT} snapshots at 62.5 MS/s", times[0], times[1])]


def classifying(trial: Trial) -> list[Cells]:
    import torch

    from scenarios.benchmarks.speed import plain
    from station.training.network import from_flat

    model, station = load_model(wide_run(trial).model), trial.highways()[0]
    dataset, ensemble = trial.dataset(station), Ensemble(model)
    rows, images, networks = dataset.test, dataset.inputs.images(dataset.test), [plain.resnet() for _ in model.members]
    for network, flat in zip(networks, model.members, strict=True):
        member = from_flat(flat, model.card)
        network.add_module("details", member.details)
        network.load_state_dict(member.state_dict())
    details = dataset.inputs.details(rows)
    torch.set_num_threads(cores())
    found = {}

    def theirs() -> None:
        logits = torch.nn.functional.pad(plain.predict(networks, images, details), (0, 1))
        found["theirs"] = decide(logits.softmax(dim=2).mean(dim=0).numpy(), DEFAULT_THRESHOLD)

    def ours() -> None:
        found["ours"] = decide(ensemble.probabilities(dataset.inputs, rows), DEFAULT_THRESHOLD)

    theirs_s, ours_s = side_by_side(theirs, ours)
    jammed = np.array([dataset.entry(row).label != "none" for row in rows])
    counts = " and ".join(str(np.count_nonzero(found[side][jammed])) for side in ("theirs", "ours"))
    remark = f"{np.mean(found['theirs'] == found['ours']):.1%} the same; {counts} of {jammed.sum()} jammers found"
    return [ratio(f"Classifying {len(rows):,} snapshots", theirs_s, ours_s, remark)]
