"""CSV, TSV and other delimited text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlfast._kernels import sparse_text
from mlfast.io._columns import Kind, Plan, plan
from mlfast.io._csv_layout import Layout, find_layout
from mlfast.io._csv_records import Record, Splitter
from mlfast.io._errors import BadFile, option, show
from mlfast.io._lists import read_lists
from mlfast.io._matrix import FileMatrix, narrow
from mlfast.io._numbers import as_number
from mlfast.io._request import Request
from mlfast.io._source import Source, split_lines

_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_could_be_thousands = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}").fullmatch


def read(source: Source, request: Request) -> FileMatrix:
    """Read a matrix, or a column of label lists."""
    layout = find_layout(source.head, request)
    chosen = plan(layout.columns, request)
    table = _Table(source, layout, chosen, request)
    if chosen.lists is None:
        matrix = FileMatrix(table.numbers())
    else:
        lines = [line for block in table.blocks for line, _ in table.rows(block)]
        if not lines:
            raise BadFile("it holds no rows.")
        matrix = read_lists(table.texts[chosen.lists], lines, request)
    return chosen.finish(matrix, table.texts)


class _Table:
    """The rows of a file. The cells of its text columns gather in `texts` as they are read."""

    def __init__(self, source: Source, layout: Layout, chosen: Plan, request: Request) -> None:
        self.blocks = source.blocks(layout.skip)
        kept = {*chosen.ids, chosen.lists}
        self.texts: dict[int, list[str]] = {
            place: [] for place in range(len(layout.columns)) if place in kept
        }
        self._size = source.size
        self._layout = layout
        self._chosen = chosen
        self._scores = request.scores
        self._width = len(layout.columns)
        self._splitter = Splitter(self.blocks, layout.delimiter, self._width, layout.skip)
        self._blank = [at for at, column in enumerate(layout.columns) if column.kind is Kind.BLANK]
        if chosen.lists is not None or (request.names and chosen.names[0] is not None):
            self._blank = []
        self._empty_rows: list[int] = []  # rows only if something follows them
        self._point_line = 0
        self._comma: tuple[str, int] | None = None
        self._comma_is_decimal = layout.delimiter == ";"

        roles = bytearray([sparse_text.SKIP]) * self._width
        for role, places in (
            (sparse_text.BLANK, self._blank),
            (sparse_text.NUMBER, chosen.matrix),
            (sparse_text.TEXT, self.texts),
        ):
            for place in places:
                roles[place] = role
        self._roles = bytes(roles)
        self._order = np.argsort(np.argsort(chosen.matrix))
        self._in_order = chosen.matrix == sorted(chosen.matrix)

    def numbers(self) -> NDArray[Any]:
        """Read the whole matrix."""
        values = np.empty((0, len(self._order)), dtype=np.float64 if self._scores else np.int8)
        n_rows = n_bytes = 0
        for block in self.blocks:
            part = self._plain_block(block)
            if part is None:
                part = self._any_block(block)
            if values.dtype == np.int8:
                part = narrow(part)
            end = n_rows + len(part)
            n_bytes += len(block)
            if end > len(values) or part.dtype != values.dtype:
                # Room for the whole file, judging by what was read, spares a second copy.
                room = int(end * max(1.05 * self._size / n_bytes, 1.5))
                grown = np.empty((room, values.shape[1]), dtype=part.dtype)
                grown[:n_rows] = values[:n_rows]
                values = grown
            values[n_rows:end] = part
            n_rows = end
        if not n_rows:
            raise BadFile("it holds no rows.")
        if self._comma and (self._point_line or not self._comma_is_decimal):
            cell, line = self._comma
            cause = "could have a decimal comma or a thousands separator"
            if self._point_line:
                cause = f"has a comma, but line {self._point_line} has a decimal point"
            raise BadFile(
                f"{show(cell)} {cause}. Write plain numbers with decimal points; or, if the "
                f"column lists labels, choose it with {option('column')}.",
                line,
            )
        return values[:n_rows]

    def rows(self, block: bytes) -> Iterator[Record]:
        """Yield the rows that start in a block, each of the table's width."""
        for line, cells in self._splitter.records(block):
            if not any(cells):
                if self._width == 1 and cells:  # a quoted empty cell
                    yield from self._take(line, cells)
                elif self._width == 1 or cells:
                    self._empty_rows.append(line)
                continue
            if len(cells) < self._width and self._blank[-1:] == [len(cells)] == [self._width - 1]:
                cells.append("")
            if len(cells) < self._width or any(cells[self._width :]):
                raise BadFile(
                    f"this row has {len(cells)} cells where the others have {self._width}. Fill "
                    f"it in, or quote the cells that hold {show(self._layout.delimiter)}. If each "
                    f"line is one list of labels, set {option('column')} to 0.",
                    line,
                )
            yield from self._take(line, cells)

    def _take(self, line: int, cells: list[str]) -> Iterator[Record]:
        if self._empty_rows and self._width > max(len(self._order) + len(self._blank), 1):
            raise BadFile(
                "this row is empty, so it could be a gap or an instance. Remove it or fill it in.",
                self._empty_rows[0],
            )
        waiting = [(number, [""] * self._width) for number in self._empty_rows]
        self._empty_rows.clear()
        for record in [*waiting, (line, cells)]:
            for place, column in self.texts.items():
                column.append(record[1][place])
            yield record

    def _plain_block(self, block: bytes) -> NDArray[Any] | None:
        """Read a block of even rows and plain numbers quickly, or return None."""
        if self._empty_rows or not self.texts.keys().isdisjoint(self._chosen.matrix):
            return None
        delimiter = self._layout.delimiter.encode()
        swap = self._comma is not None and self._comma_is_decimal
        if swap and delimiter == b",":
            return None
        plain = block.translate(_SWAP_MARKS) if swap else block
        found = sparse_text.split_table(plain, delimiter[0], self._roles)
        if found is None:
            return None
        n_rows, values, texts = found
        values = values.reshape(n_rows, -1)
        if not swap and not self._point_line and b"." in block:
            for row in np.flatnonzero((values != np.trunc(values)).any(axis=1))[:1]:
                self._point_line = self._splitter.line + int(row) + 1
        self._splitter.line += n_rows
        cells = split_lines(texts.translate(_SWAP_MARKS) if swap else texts)
        for offset, column in enumerate(self.texts.values()):
            column.extend(map(str.strip, cells[offset :: len(self.texts)]))
        return values if self._in_order else values[:, self._order]

    def _any_block(self, block: bytes) -> NDArray[Any]:
        values: list[float] = []
        seen: dict[str, float] = {}
        for line, cells in self.rows(block):
            for place in self._blank:
                if cells[place]:
                    raise BadFile(
                        f"{show(cells[place])} stands in column {place} (counting from 0), which "
                        "is empty above. Remove it, or give the column a name in a header.",
                        line,
                    )
            for place in self._chosen.matrix:
                cell = cells[place]
                if cell not in seen:
                    seen[cell] = self._number(cell, place, line)
                values.append(seen[cell])
        return np.array(values, dtype=np.float64).reshape(-1, len(self._order))

    def _number(self, cell: str, place: int, line: int) -> float:
        number = as_number(cell.replace(",", "."))
        if number is None:
            name = self._chosen.names[place]
            raise BadFile(
                f"{show(cell)} in column {show(name) if name else f'{place} (counting from 0)'} "
                f"is not a plain number. Correct it, name the label columns with "
                f"{option('labels')}, or choose a column of label lists with {option('column')}.",
                line,
            )
        if "," in cell:
            self._comma = self._comma or (cell, line)
            self._comma_is_decimal |= not _could_be_thousands(cell)
        elif "." in cell:
            self._point_line = self._point_line or line
        return number
