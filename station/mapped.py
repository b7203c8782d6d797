"""Rows of a file that may be far larger than memory."""

import mmap
from pathlib import Path
from typing import Any

import numpy as np

from common.front_end import SHAPE


class MappedSpectrograms:
    """Indexed like an array (n, 3, ROWS, COLUMNS) of float16, but gives copies and keeps no page resident."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __getitem__(self, index: Any) -> np.ndarray:
        rows = np.frombuffer(self._map, np.float16).reshape(-1, *SHAPE)[index].copy()
        self._map.madvise(mmap.MADV_DONTNEED)
        return rows
