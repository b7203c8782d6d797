"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from common.errors import InputError

MAX_TABLE_BYTES = 2**28
MAX_TITLE_ROWS = 50
BYTE_ORDER_MARK = "\ufeff"
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # Stripped, and only of the columns asked for.
    surplus: bool  # Whether it has values past the last column.
    delimiter: str

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        """A number with a decimal point or comma, or None for an empty cell. Raises ValueError for anything else."""
        if not (text := self.text(column).replace("\N{MINUS SIGN}", "-")):
            return None
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{column} {text!r} is not a plain number: write it like 12.5")
        if self.delimiter != ";" and _MAYBE_THOUSANDS.fullmatch(text):
            raise ValueError(
                f"{column} '{text}' is ambiguous: write {text.replace(',', '.')} or {text.replace(',', '')}"
            )
        return float(text.replace(",", "."))


def read_text(path: Path) -> str:
    return io.StringIO(read_verbatim(path).removeprefix(BYTE_ORDER_MARK), newline=None).read()


def read_verbatim(path: Path) -> str:
    """With its own line endings, and any byte-order mark."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: past the limit of {MAX_TABLE_BYTES >> 20} MiB: split the station")
        return path.read_bytes().decode()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text: save it as 'CSV UTF-8'") from None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    """The rows with something in them, below the first row that names the `required` columns."""
    return parse_table(path, read_text(path), required, optional)


def parse_table(path: Path, text: str, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    return _rows(path, text, *find_header(path, text, required), (*required, *optional))


def find_header(path: Path, text: str, required: Sequence[str]) -> tuple[int, str]:
    """The number of the header's line, from 1, and the delimiter."""
    top = list(islice(io.StringIO(text, newline=None), MAX_TITLE_ROWS + 1))
    for delimiter in ",;\t|":
        for line, heading in enumerate(top, 1):
            columns = [column_name(cell) for cell in heading.split(delimiter)]
            if set(required) <= set(columns):
                return line, delimiter
    raise InputError(f"{path}: no header row names the columns: begin the file with '{','.join(required)}'")


def _rows(path: Path, text: str, header_line: int, delimiter: str, wanted: Sequence[str]) -> Iterator[Row]:
    # A quotation mark left open would swallow the rows after it; it shows as a last row that is not this empty one.
    lines = chain(islice(io.StringIO(text, newline=None), header_line - 1, None), ["\n"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = header_line
    try:
        cells = headings = [cell.strip() for cell in next(reader)]
        places = _places(path, [column_name(heading) for heading in headings], wanted)
        for cells in reader:
            line += 1
            values = [cell.strip() for cell in cells]
            if any(values) and values != headings:  # Joined files repeat their header.
                named = {name: values[place] for name, place in places.items() if place < len(values)}
                yield Row(line, named, any(values[len(headings) :]), delimiter)
    except csv.Error as error:
        raise InputError(f"{path}, row {line + 1}: {error}: look for a quotation mark left open") from None
    if cells:
        raise InputError(f"{path}, row {line}: a quotation mark is left open: close it")


def _places(path: Path, columns: list[str], wanted: Sequence[str]) -> dict[str, int]:
    """Where the `wanted` columns are. Ignoring 'start' or 'start_ms' would put its row's label on a whole file."""
    for name in wanted:
        if columns.count(name) > 1:
            raise InputError(f"{path}: there are two '{name}' columns: remove or rename one")
        near = re.compile(name.removesuffix("_s") + "_?(s|sec|secs|seconds|ms|us|sample|time|time_s)?")
        if name.endswith("_s") and name not in columns and (column := next(filter(near.fullmatch, columns), None)):
            raise InputError(f"{path}: rename '{column}' to '{name}', in seconds into the file, or to 'remark'")
    return {name: columns.index(name) for name in wanted if name in columns}


def column_name(heading: str) -> str:
    """'Start (s)' is start_s."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))
