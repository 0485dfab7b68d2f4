"""Working out a delimited file's delimiter, title and header from its first lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mlfast._messages import option
from mlfast.io._errors import BadFile, check_line_cells, show
from mlfast.io._formats.columns import SAMPLE_ROWS, Column, Kind, is_list_name
from mlfast.io._formats.csv_header import is_header
from mlfast.io._formats.csv_records import Record, Splitter
from mlfast.io._formats.numbers import as_number, is_numeric
from mlfast.io._options import File
from mlfast.io._text.source import HEAD_LINES

SAMPLE_LINES = 2_000
SAMPLE_CELLS = 5_000
FEWEST_ROWS = 12
DELIMITERS = "\t;,| "

_has_other_comma = re.compile(rb"(?<![0-9]),|,(?![0-9])|,[0-9]+,").search


@dataclass
class TextLayout:
    """How a file is laid out. `skip` counts the lines above its first row."""

    delimiter: str
    skip: int
    columns: list[Column]
    comment_names: tuple[str, ...] | None = None


def find_layout(head: bytes, file: File) -> TextLayout:
    """Examine the first lines."""
    check_line_cells(head, (file.delimiter or DELIMITERS).encode())
    delimiter = file.delimiter
    if declared := re.match(rb'"?sep=([,;|\t])"?[,;|\t]*\n', head):
        delimiter, head = delimiter or declared[1].decode(), head[declared.end() - 1 :]
    delimiter = delimiter or _find_delimiter(head, file)
    records = _sample(head, delimiter, SAMPLE_ROWS, file.ragged_from)
    if not any(any(cells) for _, cells in records):
        for _ in Splitter(iter(()), delimiter).records(head):
            pass  # raises the fault that left the sample empty, if there is one
        raise BadFile("it holds no rows.")
    width = _usual_width(records)
    filled = [record for record in records if any(record[1])]

    def body(first: int) -> list[list[str]]:
        rows = [_fit(cells, width) for _, cells in filled[first:]]
        return [cells for cells in rows if len(cells) == width]

    def is_wide_comment(at: int) -> bool:
        """Tell a comment that happens to be as wide as the table from a header behind a #."""
        below = _fit(filled[at + 1][1], width)
        if not (filled[at][1][0].startswith("# ") and _is_comment(filled[at][1])):
            return False
        if below[0].startswith("# ") or len(below) != width:
            return _is_comment(below)
        return (
            is_header(
                _columns(below, body(at + 2)),
                replace(file, header=None, column=None, id_column=None, extra_columns=()),
            )
            is True
        )

    def is_above_table(at: int) -> bool:
        line, cells = filled[at]
        is_skipped = _is_title(cells, width) or is_wide_comment(at)
        return is_skipped and not (
            len(cells) == width and _is_quoted_header(head, line, cells, file)
        )

    start = 0
    while start < len(filled) - 1 and is_above_table(start):
        start += 1

    line, first = filled[start][0], _fit(filled[start][1], width)
    is_quoted = _is_quoted_header(head, line, first, file)
    if file.header is not False and start and _lacks_index_name(filled[start - 1][1], body(start)):
        return TextLayout(delimiter, line - 1, _columns(["", *filled[start - 1][1]], body(start)))
    if len(first) == width and (is_quoted or _is_header(first, body(start + 1), file, line)):
        if not is_quoted:
            first[0] = re.sub(r"^#\s+", "", first[0])  # as numpy.savetxt writes it
        skip = line + sum(cell.count("\n") for cell in filled[start][1][: file.ragged_from])
        first[-1] = first[-1] if file.ragged_from is None else first[-1].partition("\n")[0]
        return TextLayout(delimiter, skip, _columns(first, body(start + 1)))

    above = filled[start - 1][1] if start else [""]
    names = " ".join(above).removeprefix("#").replace(",", " ").split()
    comment_names = tuple(names) if above[0].startswith("#") and len(names) == width else None

    # Without a header, a line is a title only where it cannot be a row.
    if start and _columns(None, body(start))[0].kind is not Kind.NUMBERS:
        while start and _could_be_row(filled[start - 1], width, filled[start][0]):
            start -= 1
    elif start and len(_fit(above, 1)) > 1 and not _is_comment(above):
        raise BadFile(
            f"this line has {len(above)} cells where the rows have {width}. If it is a header, "
            "give it a name for each column; if it is a title, start it with #.",
            filled[start - 1][0],
        )
    elif start and (delimiter, width) == (",", 2) and len(above[0].split()) == 1:
        raise BadFile(
            "this could be a title above two columns, or the header of one column with decimal "
            "commas. Remove the title, or use decimal points.",
            filled[start - 1][0],
        )
    # Empty cells in a row of their own are a row, unless they only set off a title.
    skip = filled[start][0] - 1 if start else next(at for at, cells in records if cells) - 1
    if width == 1 and not start and not declared:
        skip = 0
    return TextLayout(delimiter, skip, _columns(None, body(start)), comment_names)


def _sample(
    head: bytes, delimiter: str, n_rows: int, ragged_from: int | None = None
) -> list[Record]:
    """Return the first records, fewer if they are wide. Comments and gaps come on top."""
    lines = head.split(b"\n", SAMPLE_LINES)[:-1]
    widths = Counter(line.count(b"\t") + 1 for line in lines[: 2 * n_rows] if line)
    width = max(widths, key=widths.__getitem__, default=None)
    splitter = Splitter(iter(()), delimiter, width, ragged_from=ragged_from)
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


def _data_rows(records: Sequence[Record]) -> list[list[str]]:
    rows = [cells for _, cells in records if any(cells)]
    return [cells for cells in rows if not _is_comment(cells)] or rows


def _usual_width(records: Sequence[Record]) -> int:
    counts = Counter(map(len, _data_rows(records)))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _find_delimiter(head: bytes, file: File) -> str:
    """Prefer the delimiter that gives even rows, and then the one that leaves whole numbers."""
    top = head.lstrip()[:200].partition(b"\n")[0].decode(errors="replace").strip(' "')
    if top == file.column or (is_list_name(top) and not file.scores):
        return "\t"  # one column, whose commas separate labels
    marks = [mark for mark in DELIMITERS if mark.encode() in head]
    if file.ragged_from is not None:
        return max(marks, key=lambda mark: _ragged_fit(head, mark), default="\t")
    marks = [mark for mark in marks if mark != file.label_separator or mark in "\t,;"]
    best, best_fit = "\t", (0.0, 0.0)
    for delimiter in marks:
        if delimiter in "| " and best_fit[0] >= 0.5:
            continue
        if delimiter == "," and best_fit[0] == 1 and not _has_other_comma(head[:100_000]):
            continue  # they are decimal commas
        records = _sample(head, delimiter, HEAD_LINES)
        width = _usual_width(records)
        rows = _data_rows(records)
        even = [cells for cells in rows if len(cells) == width]
        if width == 1:
            continue
        cells = [cell for row in even[-5:] for cell in row[:50]]
        numeric = sum(as_number(cell.replace(",", ".")) is not None for cell in cells) / len(cells)
        if delimiter == " " and numeric < 0.5 and file.format != "long":
            continue
        fit = (len(even) / len(rows), numeric)
        if fit > best_fit:
            best, best_fit = delimiter, fit
    if str(file.column) == "0" and best_fit[0] < 0.8:
        return "\t"
    return best


def _ragged_fit(head: bytes, delimiter: str) -> tuple[bool, int]:
    """Rows of any width fit, so prefer the delimiter that most lines hold, and then no space."""
    rows = _data_rows(_sample(head, delimiter, HEAD_LINES))
    n_split = sum(len(cells) > 1 for cells in rows)
    return delimiter != " " and 2 * n_split >= len(rows), n_split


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
    columns = _columns(None, rows)
    first, second = columns[:2]
    if is_list_name(header[-1]) and columns[-2].kind is Kind.TEXT:
        return False  # the labels take a cell each
    is_row = is_numeric(rows[0][1]) and second.kind is Kind.NUMBERS
    is_names = not (header[0].startswith("#") or any(map(is_numeric, header)))
    return is_row and is_names and first.is_key()


def _columns(names: list[str] | None, rows: list[list[str]]) -> list[Column]:
    samples = list(zip(*rows, strict=True)) or [()] * len(names or [None])
    return [Column.of_text(names[at] if names else None, cells) for at, cells in enumerate(samples)]


def _is_quoted_header(head: bytes, line: int, first: list[str], file: File) -> bool:
    """Tell names in quotes above numbers without, as writers that quote all text leave them."""
    top, below = (*head.split(b"\n", line + 1)[line - 1 : line + 1], b"")[:2]
    all_quoted = top.count(b'"') >= 2 * len(first) and top.endswith(b'"')
    return file.header is None and all_quoted and bool(re.search(rb"(^|[,\t])[-0-9.e]+$", below))


def _is_header(first: list[str], rows: list[list[str]], file: File, line: int) -> bool:
    verdict = is_header(_columns(first, rows), file)
    if verdict is None:
        raise BadFile(
            f"{show(' '.join(first), 60)} could be a header or a row. Say which with "
            f"{option('header', True)} or {option('header', False)}.",
            line,
        )
    return verdict
