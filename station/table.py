"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from common.errors import InputError

MAX_TABLE_BYTES = 2**28
MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # Stripped, under lower-case column names.
    surplus: bool  # Whether it has values past the last column.
    delimiter: str

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        """A number with a decimal point or comma, or None for an empty cell. Raises ValueError for anything else."""
        if not (text := self.text(column).replace("\N{MINUS SIGN}", "-")):
            return None
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{column} '{text}' is not a plain number: write it like 12.5")
        if self.delimiter != ";" and _MAYBE_THOUSANDS.fullmatch(text):
            raise ValueError(
                f"{column} '{text}' is ambiguous: write {text.replace(',', '.')} or {text.replace(',', '')}"
            )
        return float(text.replace(",", "."))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: past the limit of {MAX_TABLE_BYTES >> 20} MiB: split it between subfolders")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text: save it as 'CSV UTF-8'") from None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    """The rows with something in them, below the first row that names the `required` columns."""
    text = read_text(path)
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        for _, cells in islice(rows, MAX_TITLE_ROWS + 1):
            columns = [_column(cell) for cell in cells]
            if set(required) <= set(columns):
                if twice := [name for name in (*required, *optional) if columns.count(name) > 1]:
                    raise InputError(f"{path}: there are two '{twice[0]}' columns: remove or rename one")
                return (
                    Row(line, dict(zip(columns, cells, strict=False)), any(cells[len(columns) :]), delimiter)
                    for line, cells in rows
                    if list(map(_column, cells)) != columns  # Joined files repeat their header.
                )
    raise InputError(f"{path}: no header row names the columns: begin the file with '{','.join(required)}'")


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}: look for a quotation mark left open") from None


def _column(heading: str) -> str:
    """'Start (s)' is start_s."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))
