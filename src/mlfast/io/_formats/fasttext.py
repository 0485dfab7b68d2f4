"""fastText's data files, and what its predict and predict-prob commands print."""

from __future__ import annotations

import re

from mlfast.io._context import Context
from mlfast.io._errors import BadFile
from mlfast.io._formats.label_lists import FASTTEXT_PREFIX, from_rows
from mlfast.io._formats.numbers import as_number
from mlfast.io._formats.structures import RowLabels
from mlfast.io._matrix import FileMatrix
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile

_has_label = re.compile(rb"(?:^|[ \t])__label__\S").search


def resembles(head: bytes, *, is_table: bool) -> bool:
    """Tell whether the first lines hold labels, as no header of a table would leave them."""
    lines = [line[:10_000] for line in head.split(b"\n", 50)[:50] if line.strip()]
    if not lines or (is_table and not lines[0].startswith(FASTTEXT_PREFIX.encode())):
        return False
    return bool(_has_label(lines[0])) and 2 * sum(map(bool, map(_has_label, lines))) > len(lines)


def read(source: OpenFile, file: File) -> FileMatrix:
    """Read the labels of each line, and their probabilities if nothing else stands beside them."""
    labels: list[list[str]] = []
    scored: list[RowLabels] | None = [] if file.is_prediction else None
    n_filled = 0
    for number, line in source.lines(b" \t"):
        words = line.split()
        names = [w.removeprefix(FASTTEXT_PREFIX) for w in words if w.startswith(FASTTEXT_PREFIX)]
        labels.append(names)
        n_filled = number if words else n_filled
        if scored is None:
            continue
        numbers = list(map(as_number, words[1::2])) if len(words) == 2 * len(set(names)) else [None]
        if None not in numbers:
            scored.append(dict(zip(names, numbers, strict=True)))
        elif any(scored) and file.scores:
            raise BadFile(
                "the lines above give each label one probability, and this one does not. "
                "Check that the file is whole.",
                number,
            )
        else:
            scored = None
    if not any(labels):
        raise BadFile(f"no word starts with {FASTTEXT_PREFIX}. Mark the labels as fastText does.")
    rows = (scored or labels)[:n_filled]
    matrix = from_rows(rows, range(1, n_filled + 1), file, Context(), by_name=True)
    return matrix.changed(n_blank_lines=len(labels) - n_filled)
