"""Adding a row to a person's labels.csv, and taking it out again. Every other byte stays as they saved it."""

import csv
import io
import re
from pathlib import Path

from common.errors import InputError
from station.table import BYTE_ORDER_MARK, Row, column_name, find_header, parse_table

REQUIRED, SPAN = ("file", "label"), ("start_s", "end_s")


def with_row(path: Path, text: str, file: str, label: str, span_s: tuple[float, float] | None) -> tuple[str, str]:
    """The new text of the table, and the row that was added, in the table's own delimiter and line ending."""
    mark, text = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK), text.removeprefix(BYTE_ORDER_MARK)
    text = text if text.strip() else ",".join(REQUIRED + SPAN) + "\n"
    before = _rows(path, text)
    number, delimiter = find_header(path, text, REQUIRED)
    lines = list(io.StringIO(text, newline=""))
    ending = next(iter(re.findall(r"\r\n|\r|\n", lines[number - 1])), "\n")
    reader = csv.reader(lines[number - 1 :], delimiter=delimiter, skipinitialspace=True)
    columns = [column_name(heading) for heading in next(reader)]

    cells = {"file": _never_a_formula(file), "label": label}
    if span_s:
        pointed = delimiter != ";" or any("." in row.text(name) for row in before for name in SPAN)
        for name, seconds in zip(SPAN, span_s, strict=True):
            cells[name] = f"{seconds:.9f}".rstrip("0").rstrip(".").replace(".", "." if pointed else ",")
    if absent := [name for name in cells if name not in columns]:
        header = lines[number + reader.line_num - 2].rstrip("\r\n")  # Joined files repeat it.
        wider = delimiter.join([header, *absent])
        lines = [line.replace(header, wider) if line.rstrip("\r\n") == header else line for line in lines]
    writer = csv.writer(out := io.StringIO(), delimiter=delimiter)
    writer.writerow(cells.get(name, "") for name in columns + absent)
    row = out.getvalue().removesuffix("\r\n") + ending
    text = "".join(lines) + ending * (not text.endswith(("\r", "\n"))) + row

    *kept, added = (_said(each) for each in _rows(path, text))
    if kept != [_said(each) for each in before] or added != cells:
        raise InputError(f"{path}: a row cannot be added without changing what it says: give it one plain header row")
    return mark + text, row


def without_row(path: Path, text: str, row: str) -> str:
    lines = list(io.StringIO(text, newline=""))
    places = [place for place, line in enumerate(lines) if line.rstrip("\r\n") == row.rstrip("\r\n")]
    if not places:
        raise InputError(f"{path}: the row {row.strip()!r} has been changed since: mend it there")
    del lines[places[-1]]
    return "".join(lines)


def can_name(file: str) -> bool:
    """Whether a table can refer to a file of this name."""
    return file.isprintable() and "\\" not in file and file == file.rstrip()


def _never_a_formula(file: str) -> str:
    """./=1+1.cs8 is the same file, and text to a spreadsheet."""
    return f"./{file}" if file.startswith(("=", "+", "-", "@", " ")) else file


def _rows(path: Path, text: str) -> list[Row]:
    return list(parse_table(path, text, REQUIRED, SPAN))


def _said(row: Row) -> dict[str, str]:
    return {name: cell for name, cell in row.cells.items() if cell}
