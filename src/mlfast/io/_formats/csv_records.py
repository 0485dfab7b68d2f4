"""Splitting delimited text into records."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain

from mlfast.io._errors import BadFile, check_line_cells
from mlfast.io._text.source import split_lines

Record = tuple[int, list[str]]

RAGGED_SEPARATOR = "\n"  # joins the last cells of a ragged row into one

_is_quoted = re.compile(r'"(?:[^"]|"")*+"').fullmatch
_opening_quote = re.compile(r' *"').match
_quoted_text = re.compile(r'(?:[^"]++|"")*+').match


class Splitter:
    """Splits blocks into records, drawing on the next block when a quoted cell runs into it."""

    def __init__(
        self,
        blocks: Iterator[bytes],
        delimiter: str,
        width: int | None = None,
        line: int = 0,
        ragged_from: int | None = None,
    ) -> None:
        self.line = line  # the last one taken
        self._blocks = blocks
        self._delimiter = delimiter
        self._width = width
        self._ragged_from = ragged_from
        self._waiting: deque[str] = deque()
        self._taken: list[str] = []
        self._reader = csv.reader(
            self._lines(), delimiter=delimiter, skipinitialspace=True, strict=True
        )

    def records(self, block: bytes) -> Iterator[Record]:
        """Yield the first line and the stripped cells of each record. A blank line has none."""
        self._wait_for(block)
        start = self._ragged_from
        while self._waiting:
            first = self.line + 1
            cells = self._split(self._waiting[0])
            if cells is None:
                cells = self._split_quoted()
            else:
                self._waiting.popleft()
                self.line += 1
            cells = [cell.strip() for cell in cells]
            if start is not None and len(cells) >= max(start, 1):
                cells[start:] = [RAGGED_SEPARATOR.join(filter(None, cells[start:]))]
            yield first, cells

    def _wait_for(self, block: bytes) -> None:
        check_line_cells(block, self._delimiter.encode(), self.line)
        self._waiting.extend(split_lines(block))

    def _split(self, line: str) -> list[str] | None:
        if not line.strip(" "):
            return []
        cells = line.split(None if self._delimiter == " " else self._delimiter)
        if '"' not in line:
            return cells
        # Many TSV files quote nothing, and there a lone quote must not swallow the next rows.
        if self._delimiter == "\t" and len(cells) == self._width:
            cells = [cell.strip() for cell in cells]
            return [cell[1:-1].replace('""', '"') if _is_quoted(cell) else cell for cell in cells]
        return None

    def _split_quoted(self) -> list[str]:
        first = self.line + 1
        self._taken.clear()
        try:
            return next(self._reader)
        except csv.Error:
            cells = self._split_slowly(chain(self._taken[:], self._lines()))
        if cells is None:
            raise BadFile(
                "a quoted cell is not closed where it should be. Close it, and write each quote "
                "inside it twice.",
                first,
            )
        return cells

    def _split_slowly(self, lines: Iterator[str]) -> list[str] | None:
        """Take what the csv module refuses: padding after a quote, and cells past its size limit.

        That limit belongs to the whole process, so it is not ours to raise.
        """
        cells: list[str] = []
        line, start = next(lines), 0
        while start < len(line):
            pieces = []
            if opening := _opening_quote(line, start):
                start = opening.end()
                while (inside := _quoted_text(line, start)) and inside.end() == len(line):
                    pieces.append(inside[0])
                    line, start = next(lines, ""), 0
                    if not line:
                        return None
                assert inside
                pieces.append(inside[0])
                start = inside.end() + 1
            end = line.find(self._delimiter, start) % len(line)
            if pieces and line[start:end].strip():
                return None
            cells.append("".join(pieces).replace('""', '"') if pieces else line[start:end])
            start = end + 1
        return cells

    def _lines(self) -> Iterator[str]:
        while True:
            if not self._waiting:
                self._wait_for(next(self._blocks, b""))
            if not self._waiting:
                return
            self.line += 1
            self._taken.append(self._waiting.popleft().strip(" ") + "\n")
            yield self._taken[-1]
