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
from mlfast.io._formats.csv_records import RAGGED_SEPARATOR, Record, Splitter
from mlfast.io._formats.numbers import as_number, is_numeric
from mlfast.io._options import File
from mlfast.io._text.source import HEAD_LINES

SAMPLE_LINES = 2_000
SAMPLE_CELLS = 5_000
FEWEST_ROWS = 12
DELIMITERS = "\t;,| "

_ends_in_number = re.compile(rb"(^|[,\t])[-0-9.e]+$").search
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
    top = _TopRecords(head, records, delimiter, file)
    start = top.n_titles()
    return top.with_header(start) or top.without_header(start, is_declared=bool(declared))


class _TopRecords:
    """The first records that are not empty: titles or comments, perhaps a header, and rows."""

    def __init__(self, head: bytes, records: list[Record], delimiter: str, file: File) -> None:
        self._head = head
        self._delimiter = delimiter
        self._file = file
        self._width = _usual_width(records)
        self._first_line = next(line for line, cells in records if cells)
        self._records = [record for record in records if any(record[1])]

    def _rows(self, start: int) -> list[list[str]]:
        rows = [_fit(cells, self._width) for _, cells in self._records[start:]]
        return [cells for cells in rows if len(cells) == self._width]

    def n_titles(self) -> int:
        """Count the records that stand above the table. The last one never does."""
        for at, (line, cells) in enumerate(self._records[:-1]):
            if not (_is_title(cells, self._width) or self._is_wide_comment(at)):
                return at
            if len(cells) == self._width and self._is_quoted_header(line, cells):
                return at
        return len(self._records) - 1

    def _is_wide_comment(self, at: int) -> bool:
        """Tell a comment that happens to be as wide as the table from a header behind a #."""
        cells, below = self._records[at][1], _fit(self._records[at + 1][1], self._width)
        if not (cells[0].startswith("# ") and _is_comment(cells)):
            return False
        if below[0].startswith("# ") or len(below) != self._width:
            return _is_comment(below)
        file = replace(self._file, header=None, column=None, id_column=None, extra_columns=())
        return is_header(_columns(below, self._rows(at + 2)), file) is True

    def _is_quoted_header(self, line: int, cells: list[str]) -> bool:
        """Tell names in quotes above numbers without, as writers that quote all text leave them."""
        top, below = (*self._head.split(b"\n", line + 1)[line - 1 : line + 1], b"")[:2]
        all_quoted = top.count(b'"') >= 2 * len(cells) and top.endswith(b'"')
        return self._file.header is None and all_quoted and bool(_ends_in_number(below))

    def with_header(self, start: int) -> TextLayout | None:
        """Return the layout if the table, which starts at this record, has a header."""
        file, (line, cells) = self._file, self._records[start]
        if start and file.header is not False:
            above, rows = self._records[start - 1][1], self._rows(start)
            if _lacks_index_name(above, rows):
                return TextLayout(self._delimiter, line - 1, _columns(["", *above], rows))
        names = _fit(cells, self._width)
        if len(names) != self._width:
            return None
        columns = _columns(names, self._rows(start + 1))
        is_quoted = self._is_quoted_header(line, names)
        verdict = is_quoted or is_header(columns, file)
        if verdict is None:
            raise BadFile(
                f"{show(' '.join(names), 60)} could be a header or a row. Say which with "
                f"{option('header', True)} or {option('header', False)}.",
                line,
            )
        if not verdict:
            return None
        if not is_quoted:
            names[0] = re.sub(r"^#\s+", "", names[0])  # as numpy.savetxt writes it
        if file.ragged_from is not None:
            names[-1] = names[-1].partition(RAGGED_SEPARATOR)[0]
        if names != [column.name for column in columns]:
            columns = _columns(names, self._rows(start + 1))
        skip = line + sum(cell.count("\n") for cell in cells[: file.ragged_from])
        return TextLayout(self._delimiter, skip, columns)

    def without_header(self, start: int, is_declared: bool) -> TextLayout:
        """Return the layout of bare rows, above which a line is a title only if it is no row."""
        records, width = self._records, self._width
        above = records[start - 1][1] if start else [""]
        names = " ".join(above).removeprefix("#").replace(",", " ").split()
        comment_names = tuple(names) if above[0].startswith("#") and len(names) == width else None
        if start and _columns(None, self._rows(start))[0].kind is not Kind.NUMBERS:
            while start and _could_be_row(records[start - 1], width, records[start][0]):
                start -= 1
        elif start and len(_fit(above, 1)) > 1 and not _is_comment(above):
            raise BadFile(
                f"this line has {len(above)} cells where the rows have {width}. If it is a header, "
                "give it a name for each column; if it is a title, start it with #.",
                records[start - 1][0],
            )
        elif start and (self._delimiter, width) == (",", 2) and len(above[0].split()) == 1:
            raise BadFile(
                "this could be a title above two columns, or the header of one column with decimal "
                "commas. Remove the title, or use decimal points.",
                records[start - 1][0],
            )
        # Empty cells in a row of their own are a row, unless they only set off a title.
        skip = (records[start][0] if start else self._first_line) - 1
        if width == 1 and not start and not is_declared:
            skip = 0
        return TextLayout(self._delimiter, skip, _columns(None, self._rows(start)), comment_names)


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
