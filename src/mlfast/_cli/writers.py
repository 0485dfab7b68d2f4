"""Writes predictions, or a number per cell, in forms that the readers take back."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice, pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from scipy import sparse

from mlfast import _files
from mlfast._cli.console import binary_stdout, is_stdout
from mlfast._reporting.tables import escape_spreadsheet
from mlfast.io._formats.numbers import as_number, as_value
from mlfast.io._matrix import is_id, with_every_cell

_CELLS = 1 << 18  # of a matrix, turned into text at a time
_is_word = re.compile(r"[^\W\d]\w*").fullmatch


class Output(NamedTuple):
    """A dense or sparse matrix, of bool for predictions and otherwise of floats."""

    values: Any
    names: Sequence[str] | None
    ids: Any
    counted: bool  # the ids only number the rows

    @property
    def is_sets(self) -> bool:
        return bool(self.values.dtype == bool)

    def blocks(self) -> Iterator[Any]:
        n_rows = self.values.shape[0]
        step = max(1, _CELLS * n_rows // max(self.values.size, n_rows))
        return (self.values[start : start + step] for start in range(0, n_rows, step))

    def entries(self) -> Iterator[tuple[list[Any], list[Any]]]:
        """Yield each row's labels, by name if they have names, and their values."""
        for block in map(_as_sparse, self.blocks()):
            labels, values = block.indices.tolist(), block.data.tolist()
            if self.names:
                labels = [self.names[label] for label in labels]
            for start, stop in pairwise(block.indptr.tolist()):
                yield labels[start:stop], values[start:stop]

    def lists_look_like_values(self) -> bool:
        """Tell whether all rows list as many numbers, which a reader takes for a matrix."""
        lengths = np.diff(_as_sparse(self.values).indptr)
        if not 1 < lengths.min() == lengths.max():
            return False
        listed = {str(label) for labels, _ in self.entries() for label in labels}
        numbers = set(map(as_number, listed))
        return None not in numbers and (listed <= {"0", "1"} or not all(map(is_id, listed)))


def _as_sparse(values: Any) -> Any:
    """Keep every number of a dense matrix, since 0 is a margin like any other."""
    is_numbers = isinstance(values, np.ndarray) and values.dtype != bool
    return with_every_cell(values) if is_numbers else sparse.csr_array(values)


def _lines(stream: BinaryIO, lines: Iterable[str]) -> None:
    rest = iter(lines)
    while batch := list(islice(rest, 1000)):
        stream.write("\n".join([*batch, ""]).encode())


def _cell(text: str, quote: bool = False) -> str:
    text = escape_spreadsheet(text)
    return '"' + text.replace('"', '""') + '"' if quote or set(text) & set(',;|"') else text


def _matrix_rows(output: Output, delimiter: str) -> Iterator[str]:
    for block in output.blocks():
        if output.is_sets:
            text = np.full((len(block), 2 * block.shape[1]), ord(delimiter), np.uint8)
            text[:, ::2], text[:, -1] = block + np.uint8(ord("0")), ord("\n")
            yield from text.tobytes().decode().splitlines()
        else:
            yield from (delimiter.join(map(str, row)) for row in block.tolist())


def _table(output: Output, stream: BinaryIO, delimiter: str) -> None:
    header: Sequence[str] | None
    if isinstance(output.values, np.ndarray):
        header, rows = output.names, _matrix_rows(output, delimiter)
        if header is None and output.ids is not None:
            header = [f"label_{column}" for column in range(output.values.shape[1])]
    elif output.is_sets:
        # As a list in Python's spelling, a name may hold any separator.
        cells: Iterator[Any] = (labels for labels, _ in output.entries())
        if output.lists_look_like_values():
            cells = (dict.fromkeys(labels, 1) for labels in cells)
        header, rows = ["labels"], map(_cell, map(str, cells))
    else:
        raise ValueError("A table has no place for sparse values. Write .jsonl, .npz or .txt.")
    if header:
        # Quotes show that the names are a header, whatever they look like.
        quote = not all(_is_word(name) and as_value(name) is None for name in header)
        key = "" if output.counted else next(name for name in _id_names() if name not in header)
        header = [key, *header] if output.ids is not None else header
        _lines(stream, [delimiter.join(_cell(name, quote) for name in header)])
    if output.ids is not None:
        rows = map(delimiter.join, zip(map(_cell, output.ids), rows, strict=True))
    _lines(stream, rows)


def _id_names() -> Iterator[str]:
    return ("row_" * length + "id" for length in count())


def _json_lines(output: Output, stream: BinaryIO) -> None:
    records: Iterator[dict[str, Any]]
    if output.is_sets and output.lists_look_like_values():
        raise ValueError(
            "Every row would list as many numbers, which would be read back as a matrix. "
            "Write .csv or .npz."
        )
    if output.is_sets:
        records = ({"labels": labels} for labels, _ in output.entries())
    else:
        records = (
            {"scores": dict(zip(labels, map(_files.spell_number, values), strict=True))}
            for labels, values in output.entries()
        )
    if output.ids is not None:
        records = ({"id": name} | record for name, record in zip(output.ids, records, strict=True))
    _lines(stream, map(json.dumps, records))


def _sparse_text(output: Output, stream: BinaryIO) -> None:
    pair = "{}:1" if output.is_sets else "{}:{}"
    _lines(stream, [" ".join(map(str, output.values.shape))])
    rows = output._replace(names=None).entries()
    _lines(stream, (" ".join(map(pair.format, *row)) for row in rows))


def _npy(output: Output, stream: BinaryIO) -> None:
    if not isinstance(output.values, np.ndarray):
        raise ValueError("The scores are sparse, and a .npy file is dense. Write .npz.")
    # np.save asks a file for its position, which a pipe does not have.
    header = np.lib.format.header_data_from_array_1_0(output.values)
    np.lib.format.write_array_header_1_0(stream, header | {"fortran_order": False})
    stream.writelines(block.tobytes() for block in output.blocks())


def _npz(output: Output, stream: BinaryIO) -> None:
    sparse.save_npz(stream, _as_sparse(output.values))


WRITERS: dict[str, Callable[[Output, BinaryIO], None]] = {
    "csv": partial(_table, delimiter=","),
    "tsv": partial(_table, delimiter="\t"),
    "jsonl": _json_lines,
    "npy": _npy,
    "npz": _npz,
    "xmc": _sparse_text,
}
BARE = ("npy", "npz", "xmc")
_SUFFIXES = {"": "csv", ".txt": "xmc"} | {f".{form}": form for form in WRITERS}


def format_of_suffix(path: str | None) -> str:
    suffix = os.path.splitext(path or "")[1].lower()
    if suffix not in _SUFFIXES:
        raise ValueError(
            f"-o {path}: predict does not write {suffix} files. "
            f"End the name in one of {', '.join(filter(None, _SUFFIXES))}, or give --format."
        )
    return _SUFFIXES[suffix]


def write(output: Output, form: str, path: str | None) -> None:
    is_text = form not in ("npy", "npz")
    with binary_stdout(is_text) if is_stdout(path) else _files.atomic_writer(str(path)) as stream:
        WRITERS[form](output, stream)
