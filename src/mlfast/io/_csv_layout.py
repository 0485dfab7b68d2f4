"""Working out a delimited file's delimiter, title and header from its first lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from mlfast.io._columns import SAMPLE_ROWS, Column, Kind, is_list_name
from mlfast.io._csv_header import is_header
from mlfast.io._csv_records import Record, Splitter
from mlfast.io._errors import BadFile, show
from mlfast.io._numbers import as_number, is_numeric
from mlfast.io._request import Request
from mlfast.io._source import HEAD_LINES

SAMPLE_LINES = 2_000
SAMPLE_CELLS = 5_000
FEWEST_ROWS = 12


@dataclass
class Layout:
    """How a file is laid out. `skip` counts the lines above its first row."""

    delimiter: str
    skip: int
    columns: list[Column]


def find_layout(head: bytes, request: Request) -> Layout:
    """Examine the first lines."""
    if declared := re.match(rb'"?sep=([,;|\t])"?[,;|\t]*\n', head):
        delimiter, head = declared[1].decode(), head[declared.end() - 1 :]
    else:
        delimiter = _find_delimiter(head, request)
    records = _sample(head, delimiter, SAMPLE_ROWS)
    if not any(any(cells) for _, cells in records):
        for _ in Splitter(iter(()), delimiter).records(head):
            pass  # raises the fault that left the sample empty, if there is one
        raise BadFile("it holds no rows.")
    width = _usual_width(records)
    filled = [record for record in records if any(record[1])]
    start = 0
    while start < len(filled) - 1 and _is_title(filled[start][1], width):
        start += 1

    def body(first: int) -> list[list[str]]:
        rows = [_fit(cells, width) for _, cells in filled[first:]]
        return [cells for cells in rows if len(cells) == width]

    line, first = filled[start][0], _fit(filled[start][1], width)
    if (
        request.header is not False
        and start
        and _lacks_index_name(filled[start - 1][1], body(start))
    ):
        return Layout(delimiter, line - 1, _columns(["", *filled[start - 1][1]], body(start)))
    if len(first) == width and _is_header(first, body(start + 1), request, line):
        first[0] = re.sub(r"^#\s+", "", first[0])  # as numpy.savetxt writes it
        skip = line + sum(cell.count("\n") for cell in filled[start][1])
        return Layout(delimiter, skip, _columns(first, body(start + 1)))

    # Without a header, a line is a title only where it cannot be a row.
    if start and _columns(None, body(start))[0].kind is not Kind.NUMBERS:
        while start and _could_be_row(filled[start - 1], width, filled[start][0]):
            start -= 1
    elif start and len(_fit(filled[start - 1][1], 1)) > 1 and not _is_comment(filled[start - 1][1]):
        raise BadFile(
            f"this line has {len(filled[start - 1][1])} cells where the rows have {width}. If it "
            "is a header, give it a name for each column; if it is a title, start it with #.",
            filled[start - 1][0],
        )
    elif start and (delimiter, width) == (",", 2) and len(filled[start - 1][1][0].split()) == 1:
        raise BadFile(
            "this could be a title above two columns, or the header of one column with decimal "
            "commas. Remove the title, or use decimal points.",
            filled[start - 1][0],
        )
    # Empty cells in a row of their own are a row, unless they only set off a title.
    skip = filled[start][0] - 1 if start else next(at for at, cells in records if cells) - 1
    if width == 1 and not start and not declared:
        skip = 0
    return Layout(delimiter, skip, _columns(None, body(start)))


def _sample(head: bytes, delimiter: str, n_rows: int) -> list[Record]:
    """Return the first records, fewer if they are wide. Comments and gaps come on top."""
    lines = head.split(b"\n", SAMPLE_LINES)[:-1]
    widths = Counter(line.count(b"\t") + 1 for line in lines[: 2 * n_rows] if line)
    splitter = Splitter(iter(()), delimiter, max(widths, key=widths.__getitem__, default=None))
    records: list[Record] = []
    n_taken = n_cells = 0
    with suppress(BadFile):  # the sample may end inside a cell; a real fault is met again later
        for line, cells in splitter.records(b"\n".join([*lines, b""])):
            records.append((line, cells))
            n_taken += any(cells) and not _is_comment(cells)
            n_cells += len(cells)
            if n_taken >= n_rows or (n_cells > SAMPLE_CELLS and n_taken >= FEWEST_ROWS):
                break
    return records


def _telling_rows(records: Sequence[Record]) -> list[list[str]]:
    rows = [cells for _, cells in records if any(cells)]
    return [cells for cells in rows if not _is_comment(cells)] or rows


def _usual_width(records: Sequence[Record]) -> int:
    counts = Counter(map(len, _telling_rows(records)))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _find_delimiter(head: bytes, request: Request) -> str:
    """Prefer the delimiter that gives even rows, and then the one that leaves whole numbers."""
    top = head.lstrip()[:200].partition(b"\n")[0].decode(errors="replace").strip(' "')
    if top == request.column or (is_list_name(top) and not request.scores):
        return "\t"  # one column, whose commas separate labels
    best, best_merit = "\t", (0.0, 0.0)
    for delimiter in "\t;,| ":
        if delimiter.encode() not in head or (delimiter in "| " and best_merit[0] >= 0.5):
            continue
        records = _sample(head, delimiter, HEAD_LINES)
        width = _usual_width(records)
        rows = _telling_rows(records)
        even = [cells for cells in rows if len(cells) == width]
        if width == 1:
            continue
        cells = [cell for row in even[-5:] for cell in row[:50]]
        numeric = sum(as_number(cell.replace(",", ".")) is not None for cell in cells) / len(cells)
        if delimiter == " " and numeric < 0.5:
            continue
        merit = (len(even) / len(rows), numeric)
        if merit > best_merit:
            best, best_merit = delimiter, merit
    if str(request.column) == "0" and best_merit[0] < 0.8:
        return "\t"
    return best


def _fit(cells: list[str], width: int) -> list[str]:
    return cells[:width] if not any(cells[width:]) else cells


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(map(is_numeric, filter(None, cells[1:])))


def _is_title(cells: list[str], width: int) -> bool:
    if width == 1:
        return cells[0].startswith("# ")
    if len(_fit(cells, width)) != width:
        values = [cell for cell in cells if cell and is_numeric(cell)]
        return _is_comment(cells) or (not is_numeric(cells[0]) and 2 * len(values) <= len(cells))
    return not any(cells[1:]) and not is_numeric(cells[0])


def _could_be_row(record: Record, width: int, next_line: int) -> bool:
    """Tell whether a line with only its first cell could be an instance without labels."""
    line, cells = record
    is_comment = _is_comment(cells) and (len(cells) != width or width == 1)
    return next_line == line + 1 and not is_comment


def _lacks_index_name(header: list[str], rows: list[list[str]]) -> bool:
    """Tell whether a header starts at the second column, as R writes it."""
    if len(rows) < 2 or not (len(header) == len(rows[0]) - 1 > 1 and all(header)):
        return False
    first, second = _columns(None, rows)[:2]
    is_row = is_numeric(rows[0][1]) and second.kind is Kind.NUMBERS
    is_names = not (header[0].startswith("#") or any(map(is_numeric, header)))
    return is_row and is_names and first.is_key()


def _columns(names: list[str] | None, rows: list[list[str]]) -> list[Column]:
    samples = list(zip(*rows, strict=True)) or [()] * len(names or [None])
    return [Column.of_text(names[at] if names else None, cells) for at, cells in enumerate(samples)]


def _is_header(first: list[str], rows: list[list[str]], request: Request, line: int) -> bool:
    verdict = is_header(_columns(first, rows), request)
    if verdict is None:
        raise BadFile(
            f"{show(' '.join(first), 60)} could be a header or a row. Say which with "
            "header= (--header or --no-header).",
            line,
        )
    return verdict
