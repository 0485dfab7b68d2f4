"""Excel workbooks, through python-calamine. A sheet is read as the CSV that it would save as."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from dataclasses import replace
from typing import IO, Any

from mlfast._extras import require
from mlfast._messages import option
from mlfast.io._errors import BadFile, decoding, show, show_some
from mlfast.io._formats.csv import DelimitedTable
from mlfast.io._options import File
from mlfast.io._text.source import BLOCK_BYTES, OpenFile

MAX_SHEET_CELLS = 50_000_000

_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,10})"[^>/]*>')


def read(source: OpenFile, file: File) -> DelimitedTable:
    """Read the sheet that `variable` names, or the only one that holds anything."""
    calamine = require("python_calamine", "python-calamine", "Reading .xlsx")
    with decoding(".xlsx"):
        _check_size(source.binary())
        book = calamine.CalamineWorkbook.from_filelike(source.binary())
        names = [name for name in book.sheet_names if file.variable in (None, name)]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheets = [sheet for sheet in sheets if sheet.height]
        if len(sheets) != 1:
            cause = "it has several sheets" if sheets else "it has no such sheet that holds rows"
            raise BadFile(
                f"{cause}. Choose with {option('variable')} from {show_some(book.sheet_names, 30)}."
            )
        (sheet,) = sheets
        # Empty lines above keep a line's number that of its row.
        text = io.StringIO()
        text.write("\n" * sheet.start[0])
        csv.writer(text, lineterminator="\n").writerows(map(_whole_as_int, sheet.to_python()))
    saved = OpenFile(source.path, io.BytesIO(text.getvalue().encode()), encoding="utf-8")
    table = DelimitedTable(saved, replace(file, delimiter=","))
    table.details = (f"sheet {show(sheet.name)}",)
    return table


def _whole_as_int(row: list[Any]) -> list[Any]:
    return [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]


def _check_size(stream: IO[bytes]) -> None:
    """Refuse a stray cell far out, since the reader sets memory aside for all before it."""
    with zipfile.ZipFile(stream) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            n_rows = n_columns = 0
            with archive.open(name) as sheet:
                tail = b""
                while chunk := sheet.read(BLOCK_BYTES):
                    if cells := _CELL.findall(tail + chunk):
                        letters, rows = map(set, zip(*cells, strict=True))
                        n_rows = max(n_rows, *map(int, rows))
                        n_columns = max(n_columns, *map(_column_number, letters))
                    tail = chunk[-200:]
            if n_rows * n_columns > MAX_SHEET_CELLS:
                raise BadFile(
                    f"a sheet spans {n_rows:,} x {n_columns:,} cells, past the limit of "
                    f"{MAX_SHEET_CELLS:,}. Clear any stray cell, or save the sheet as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
