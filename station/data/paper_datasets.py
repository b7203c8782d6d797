"""The split lists and label numbers of the paper's data sets, as they are downloaded."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from common.classes import NONE, suggestion
from common.errors import InputError
from station.data.labels import SPLITS
from station.data.table import read_text
from station.recordings import Facts, StationSettings
from station.recordings.facts import SPECTROGRAM_DB

CONTROLLED = "controlled-low-frequency"
DEFAULT_SPLIT_LIST = "jammer/random"  # The download holds the random lists. Other people's scripts make the rest.
_SPLITS_FOLDER = "info/splits"
_NAME_FIELD = 4
_CLASS_IN_NAME = {
    NONE: r"^none$",
    "noise": "noise",
    "chirp": "chirp",
    "hopper": "hop",
    "modulated": r"(?<!un)modulated",
    "multitone": r"multi.?tone",
    "pulsed": "puls",
}
_SWEEP_IN_NAME = "linear|parabolic|triang|sawtooth|sweep"  # Chirps are also named by their shape alone.


@dataclass(frozen=True)
class PaperDataset:
    facts: Facts
    labels: tuple[str | None, ...]  # By class number. None is outside the paper's task, and left out.


_HIGHWAY = Facts(format=SPECTROGRAM_DB, sample_rate_hz=62.5e6)
DATASETS = {
    "highway-1": PaperDataset(
        _HIGHWAY, (*[NONE] * 3, "pulsed", "pulsed", "multitone", "noise", "multitone", *["chirp"] * 3)
    ),
    "highway-2": PaperDataset(_HIGHWAY, (*[NONE] * 4, *["chirp"] * 3, None, None)),
    CONTROLLED: PaperDataset(
        Facts(format=SPECTROGRAM_DB), (NONE, "noise", "chirp", "hopper", "modulated", "multitone", "pulsed")
    ),
}


@dataclass(frozen=True, slots=True)
class Listed:
    """One line of a split list."""

    source: str
    path: Path
    label: str | None
    split: str


def dataset_named(name: str, folder: Path) -> PaperDataset:
    if name not in DATASETS:
        raise InputError(f"{folder}: unknown dataset '{name}': {suggestion(name, DATASETS)}")
    return DATASETS[name]


def refuse_unnamed_dataset(folder: Path) -> None:
    """Highway 1 and 2 look alike but number their classes differently, so the set is never guessed."""
    if (folder / _SPLITS_FOLDER).is_dir():
        names = f'"{CONTROLLED}"'
    elif all((folder / f"{split}.txt").is_file() for split in SPLITS):
        names = '"highway-1" or "highway-2"'
    else:
        return
    raise InputError(
        f"{folder}: looks like one of the paper's data sets: set dataset = {names} in the scenario or in "
        "station.toml, or give inspect --dataset"
    )


def read_lists(folder: Path, settings: StationSettings, problems: list[str], notes: list[str]) -> list[Listed]:
    """The training list, then the test list, of `settings.dataset`. Its `label_map` may rename class numbers."""
    name = str(settings.dataset)
    labels = {str(number): label for number, label in enumerate(dataset_named(name, folder).labels)}
    labels |= {word: label for word, label in settings.label_map.items() if word.isdigit()}
    listed = []
    left_out: Counter[str] = Counter()
    for split, path in zip(SPLITS, _list_files(folder, name, settings.split_list), strict=True):
        for line, text in enumerate(read_text(path).split("\n"), 1):
            if not text.strip():
                continue
            source = f"{path}, line {line}"
            file, number, *_ = fields = *map(str.strip, text.strip().split("\t" if "\t" in text.strip() else None)), ""
            jammer = "".join(fields[_NAME_FIELD : _NAME_FIELD + 1]) if name == CONTROLLED else ""
            relative = Path(file.replace("\\", "/"))
            if number not in labels:
                problems.append(f"{source}: expected a path, then a class of {name} ({', '.join(labels)})")
            elif relative.is_absolute() or ".." in relative.parts or "\0" in file:
                problems.append(f"{source}: '{file}' leads out of the data set: give its path from {folder}")
            elif number not in settings.label_map and (named := _classes_in(jammer)) and labels[number] not in named:
                problems.append(
                    f"{path}: class {number} is read as '{labels[number]}', but a jammer in it is named {jammer!r}: "
                    f'if the name is right, set label_map = {{ {number} = "{named[0]}" }} in station.toml'
                )
            elif labels[number] is None:
                left_out[number] += 1
            else:
                listed.append(Listed(source, folder / relative, labels[number] or None, split))
    notes += (
        f"{folder}: class {number} is left out, as in the paper ({count:,} listed): label_map can bring it in"
        for number, count in sorted(left_out.items())
    )
    return listed


def _classes_in(jammer: str) -> list[str]:
    """The classes that a jammer's name points to, if any."""
    named = [label for label, pattern in _CLASS_IN_NAME.items() if re.search(pattern, jammer, re.IGNORECASE)]
    return named or ["chirp"] * bool(re.search(_SWEEP_IN_NAME, jammer, re.IGNORECASE))


def _list_files(folder: Path, name: str, split_list: str | None) -> list[Path]:
    if name != CONTROLLED:
        return [folder / f"{split}.txt" for split in SPLITS]
    found = {
        f"{train.parent.name}/{suffix}": [train, train.with_name(f"test_{suffix}.txt")]
        for train in sorted((folder / _SPLITS_FOLDER).glob("*/train_*.txt"))
        for suffix in [train.stem.removeprefix("train_")]
    }
    if not found:
        raise InputError(f"{folder}: has no {_SPLITS_FOLDER}/GROUP/train_SUFFIX.txt: name the folder that holds info/")
    split_list = split_list or (next(iter(found)) if len(found) == 1 else DEFAULT_SPLIT_LIST)
    if split_list not in found:
        raise InputError(f"{folder}: has no split list '{split_list}': set split_list to one of {', '.join(found)}")
    return found[split_list]
