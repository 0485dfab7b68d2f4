"""Splitting delimited text into records."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterator

from mlfast.io._errors import MAX_LINE_BYTES, BadFile
from mlfast.io._source import split_lines

Record = tuple[int, list[str]]

_is_quoted = re.compile(r'"(?:[^"]|"")*+"').fullmatch


class Splitter:
    """Splits blocks into records, drawing on the next block when a quoted cell runs into it."""

    def __init__(
        self, blocks: Iterator[bytes], delimiter: str, width: int | None = None, line: int = 0
    ) -> None:
        self.line = line  # the last one taken
        self._blocks = blocks
        self._delimiter = delimiter
        self._width = width
        self._waiting: deque[str] = deque()
        self._padding = re.compile(f'(?<=")[ \t]+(?={re.escape(delimiter)}|$)')
        self._taken: list[str] = []
        self._reader = self._parser(self._lines())
        # The csv module has one limit for the whole process, and its default is a short essay.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

    def records(self, block: bytes) -> Iterator[Record]:
        """Yield the first line and the stripped cells of each record. A blank line has none."""
        self._waiting.extend(split_lines(block))
        while self._waiting:
            first = self.line + 1
            cells = self._split(self._waiting[0])
            if cells is None:
                cells = self._split_quoted()
            else:
                self._waiting.popleft()
                self.line += 1
            yield first, [cell.strip() for cell in cells]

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
            pass
        try:
            (cells,) = self._parser(iter([self._padding.sub("", line) for line in self._taken]))
        except (csv.Error, ValueError):
            raise BadFile(
                "a quoted cell is not closed where it should be. Close it, and write each quote "
                "inside it twice.",
                first,
            ) from None
        return cells

    def _parser(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)

    def _lines(self) -> Iterator[str]:
        while True:
            if not self._waiting:
                self._waiting.extend(split_lines(next(self._blocks, b"")))
            if not self._waiting:
                return
            self.line += 1
            self._taken.append(self._waiting.popleft().strip(" ") + "\n")
            yield self._taken[-1]
