"""CSV, TSV and other delimited text."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlfast._kernels import table_text
from mlfast._messages import option
from mlfast.io._errors import BadFile, show
from mlfast.io._formats.columns import FileTable, Kind, TableCells
from mlfast.io._formats.csv_layout import find_layout
from mlfast.io._formats.csv_records import Record, Splitter
from mlfast.io._formats.numbers import as_value
from mlfast.io._matrix import narrow
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile, split_lines

_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_could_be_thousands = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}").fullmatch


class DelimitedTable(FileTable):
    """Delimited text, of which the first lines have been examined."""

    is_text = True

    def __init__(self, source: OpenFile, file: File) -> None:
        self.source = source
        self.file = file
        self.layout = find_layout(source.head, file)
        self.columns = self.layout.columns
        self.comment_names = self.layout.comment_names

    def load(self, numbers: list[int], others: list[int]) -> TableCells:
        """Read every row."""
        return _RowReader(self, numbers, others).read()


class _RowReader:
    """One pass over the rows. The cells of the text columns gather as the numbers are read."""

    def __init__(self, table: DelimitedTable, numbers: list[int], others: list[int]) -> None:
        layout, file = table.layout, table.file
        self._blocks = table.source.blocks(layout.skip)
        self._texts: dict[int, list[str]] = {place: [] for place in sorted(others)}
        self._lines = array("q")
        self._size = table.source.size
        self._columns = layout.columns
        self._delimiter = layout.delimiter
        self._numbers = numbers
        self._file = file
        self._width = len(layout.columns)
        self._splitter = Splitter(
            self._blocks, layout.delimiter, self._width, layout.skip, file.ragged_from
        )
        self._blank = [at for at, column in enumerate(layout.columns) if column.kind is Kind.BLANK]
        if not numbers or (file.label_names and layout.columns[0].name is not None):
            self._blank = []
        self._empty_rows: list[int] = []  # rows only if something follows them
        self._point_line = 0
        self._comma: tuple[str, int] | None = None
        self._comma_is_decimal = layout.delimiter == ";"

        roles = bytearray([table_text.SKIP]) * self._width
        for role, places in (
            (table_text.BLANK, self._blank),
            (table_text.NUMBER, numbers),
            (table_text.TEXT, others),
        ):
            for place in places:
                roles[place] = role
        self._roles = bytes(roles)
        self._can_be_plain = file.ragged_from is None and self._texts.keys().isdisjoint(numbers)
        self._order = np.argsort(np.argsort(numbers))
        self._in_order = numbers == sorted(numbers)

    def read(self) -> TableCells:
        values = np.empty((0, len(self._numbers)), np.float64 if self._file.scores else np.int8)
        n_rows = n_bytes = 0
        for block in self._blocks:
            part = self._plain_block(block)
            if part is None:
                part = self._any_block(block)
            if values.dtype != np.float64:
                part = narrow(part)
            dtype = np.promote_types(values.dtype, part.dtype)
            end = n_rows + len(part)
            n_bytes += len(block)
            if end > len(values) or dtype != values.dtype:
                # Room for the whole file, judging by what was read, spares a second copy.
                room = int(end * max(1.05 * self._size / n_bytes, 1.5))
                grown = np.empty((room, values.shape[1]), dtype)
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
        return TableCells(values[:n_rows], dict(self._texts), self._lines)

    def _rows(self, block: bytes) -> Iterator[Record]:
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
                    f"it in, or quote the cells that hold {show(self._delimiter)}. If each line "
                    f"is one list of labels, set {option('column', 0)}; if each cell from column "
                    f"N on is a label, {option('column', 'N..')} (counting from 0).",
                    line,
                )
            yield from self._take(line, cells)

    def _take(self, line: int, cells: list[str]) -> Iterator[Record]:
        if self._empty_rows and self._width > max(len(self._numbers) + len(self._blank), 1):
            raise BadFile(
                "this row is empty, so it could be a gap or an instance. Remove it or fill it in.",
                self._empty_rows[0],
            )
        waiting = [(number, [""] * self._width) for number in self._empty_rows]
        self._empty_rows.clear()
        for record in [*waiting, (line, cells)]:
            self._lines.append(record[0])
            for place, column in self._texts.items():
                column.append(record[1][place])
            yield record

    def _plain_block(self, block: bytes) -> NDArray[Any] | None:
        """Read a block of even rows and plain numbers quickly, or return None."""
        if self._empty_rows or not self._can_be_plain:
            return None
        swap = self._comma is not None and self._comma_is_decimal
        if swap and self._delimiter == ",":
            return None
        plain = block.translate(_SWAP_MARKS) if swap else block
        found = table_text.split_table(plain, ord(self._delimiter), self._roles)
        if found is None:
            return None
        n_rows, values, texts = found
        values = values.reshape(n_rows, len(self._numbers))
        first = self._splitter.line + 1
        if not swap and not self._point_line and b"." in block:
            for row in np.flatnonzero((values > np.floor(values)).any(axis=1))[:1]:
                self._point_line = first + int(row)
        self._splitter.line += n_rows
        self._lines.frombytes(np.arange(first, first + n_rows, dtype=np.int64).tobytes())
        cells = split_lines(texts.translate(_SWAP_MARKS) if swap else texts)
        for offset, column in enumerate(self._texts.values()):
            column.extend(map(str.strip, cells[offset :: len(self._texts)]))
        return values if self._in_order else values[:, self._order]

    def _any_block(self, block: bytes) -> NDArray[Any]:
        values: list[float] = []
        seen: dict[str, float] = {}
        n_above = len(self._lines)
        for line, cells in self._rows(block):
            for place in self._blank:
                if cells[place]:
                    raise BadFile(
                        f"{show(cells[place])} stands in column {place} (counting from 0), which "
                        "is empty above. Remove it, or give the column a name in a header.",
                        line,
                    )
            for place in self._numbers:
                cell = cells[place]
                if cell not in seen:
                    seen[cell] = self._number(cell, place, line)
                values.append(seen[cell])
        shape = len(self._lines) - n_above, len(self._numbers)
        return np.array(values, dtype=np.float64).reshape(shape)

    def _number(self, cell: str, place: int, line: int) -> float:
        number = as_value(cell.replace(",", "."))
        if number is None:
            name = self._columns[place].name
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
