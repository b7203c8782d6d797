"""`labels.csv` and `truth.csv`: read as spreadsheets save them, written, and added to with no other byte changed."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from common.errors import InputError
from common.files import write_text

REQUIRED, SPAN = ("file", "label"), ("start_s", "end_s")
INDEX = ("index", "idx", "snapshot", "snapshot_index", "frame", "frame_index")  # They may pick part of a file.
MAX_TABLE_BYTES = 2**28
MAX_TITLE_ROWS = 50
BYTE_ORDER_MARK = "\ufeff"
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
Cells = Mapping[str, str | float]  # by column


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


def read_table(path: Path, *extra: str) -> Iterator[Row]:
    """The rows with something in them, below the header. They hold the usual columns and the `extra` ones."""
    return _parse(path, read_text(path), *extra)


def write_table(path: Path, rows: Iterable[Mapping[str, str]], extra: str) -> None:
    """A new table with the usual columns and one `extra`."""
    columns = [*REQUIRED, *SPAN, extra]
    write_text(path, "".join([_line(columns), *(_line(row.get(name, "") for name in columns) for row in rows)]))


def edited(path: Path, text: str, changed: Mapping[int, Sequence[Cells]], added: Sequence[Cells] = ()) -> str:
    """The new text of the table, in its own delimiter, decimal mark and line ending.

    The row of each `Row.line` in `changed` gives way to copies of itself, one for each set of new cells.
    """
    mark, text = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK), text.removeprefix(BYTE_ORDER_MARK)
    text = text if text.strip() else ",".join(REQUIRED + SPAN) + "\n"
    before = list(_parse(path, text))
    number, delimiter = _find_header(path, text)
    lines = list(io.StringIO(text, newline=""))
    ending = next(iter(re.findall(r"\r\n|\r|\n", lines[number - 1])), "\n")
    pointed = delimiter != ";" or any("." in row.text(name) for row in before for name in SPAN)
    records = list(_records(lines[number - 1 :], delimiter))
    header, headings = records[0]
    columns = [_column_name(heading) for heading in headings]
    absent = [name for name in SPAN if name not in columns and any(name in c for c in chain(added, *changed.values()))]
    columns += absent

    def written(cells: Cells) -> dict[str, str]:
        return {name: _cell(name, value, pointed) for name, value in cells.items()}

    def row(old: list[str], cells: Cells) -> str:
        new, padded = written(cells), zip_longest(columns, old, fillvalue="")
        return _line((new.get(name, cell) for name, cell in padded), delimiter, ending)

    parts, bare = lines[: number - 1], header.rstrip("\r\n")
    for line, (record, old) in enumerate(records, number):
        if line in changed:
            parts += (row(old, cells) for cells in changed[line])
        elif record.rstrip("\r\n") == bare:  # Joined files repeat their header.
            parts.append(record.replace(bare, delimiter.join([bare, *absent])))
        else:
            parts.append(record)
    parts += [ending] * (bool(added) and not parts[-1].endswith(("\r", "\n")))
    text = "".join([*parts, *(row([], cells) for cells in added)])

    meant = [each.cells | written(cells) for each in before for cells in changed.get(each.line, [{}])]
    if [_filled(each.cells) for each in _parse(path, text)] != [*map(_filled, meant), *map(written, added)]:
        raise InputError(f"{path}: it cannot be edited without changing what it says: give it one plain header row")
    return mark + text


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's text, which may be several lines, and its cells."""
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for cells in reader:
        yield "".join(lines[start : reader.line_num]), cells
        start = reader.line_num


def _cell(column: str, value: str | float, pointed: bool) -> str:
    if isinstance(value, str):
        return _never_a_formula(value) if column == "file" else value
    return f"{value:.9f}".rstrip("0").rstrip(".").replace(".", "." if pointed else ",")


def _filled(cells: Mapping[str, str]) -> dict[str, str]:
    return {name: cell for name, cell in cells.items() if cell}


def can_name(file: str) -> bool:
    """Whether a table can refer to a file of this name."""
    return file.isprintable() and "\\" not in file and file == file.rstrip()


def _never_a_formula(file: str) -> str:
    """./=1+1.cs8 is the same file, and text to a spreadsheet."""
    return f"./{file}" if file.startswith(("=", "+", "-", "@", " ")) else file


def _line(cells: Iterable[str], delimiter: str = ",", ending: str = "\r\n") -> str:
    csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + ending


def _find_header(path: Path, text: str) -> tuple[int, str]:
    """The number of the header's line, from 1, and the delimiter."""
    top = list(islice(io.StringIO(text, newline=None), MAX_TITLE_ROWS + 1))
    for delimiter in ",;\t|":
        for line, heading in enumerate(top, 1):
            columns = [_column_name(cell) for cell in heading.split(delimiter)]
            if set(REQUIRED) <= set(columns):
                return line, delimiter
    raise InputError(f"{path}: no header row names the columns: begin the file with '{','.join(REQUIRED)}'")


def _parse(path: Path, text: str, *extra: str) -> Iterator[Row]:
    header_line, delimiter = _find_header(path, text)
    # A quotation mark left open would swallow the rows after it; it shows as a last row that is not this empty one.
    lines = chain(islice(io.StringIO(text, newline=None), header_line - 1, None), ["\n"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = header_line
    try:
        cells = headings = [cell.strip() for cell in next(reader)]
        places = _places(path, [_column_name(heading) for heading in headings], (*REQUIRED, *SPAN, *extra))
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
        if columns.count(name) > 1 and name not in INDEX:
            raise InputError(f"{path}: there are two '{name}' columns: remove or rename one")
        near = re.compile(name.removesuffix("_s") + "_?(s|sec|secs|seconds|ms|us|sample|time|time_s)?")
        if name.endswith("_s") and name not in columns and (column := next(filter(near.fullmatch, columns), None)):
            raise InputError(f"{path}: rename '{column}' to '{name}', in seconds into the file, or to 'remark'")
    return {name: columns.index(name) for name in wanted if name in columns}


def _column_name(heading: str) -> str:
    """'Start (s)' is start_s."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))
