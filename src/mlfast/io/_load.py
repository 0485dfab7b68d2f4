"""The three stages of a read, taken by all the files of a call together."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from mlfast._messages import counted, option
from mlfast.io._context import Context, exact_form
from mlfast.io._errors import BadFile, naming
from mlfast.io._formats.arrow import read_folder
from mlfast.io._formats.columns import Column, FileTable, Kind
from mlfast.io._formats.label_lists import from_rows
from mlfast.io._formats.recognition import MATRICES, TABLES, recognise
from mlfast.io._matching.labels import mark_absent
from mlfast.io._matrix import FileMatrix, RowKey, narrow, select_entries, stored
from mlfast.io._options import File
from mlfast.io._roles.choice import choose_roles
from mlfast.io._roles.list_samples import first_names
from mlfast.io._roles.separators import ListTexts
from mlfast.io._roles.tables import LoadedTable
from mlfast.io._roles.vectors import could_list_ids
from mlfast.io._text.source import OpenFile, open_file


def load(
    files: Sequence[File],
    *,
    form: Callable[[str], str] = exact_form,
    other_names: Iterable[str] = (),
    keeps_highest: bool = False,
    progress: bool = False,
) -> list[FileMatrix]:
    """Read each file with the others as evidence. `other_names` may be listed, too."""
    with ExitStack() as stack:
        readers = [_FileReader(file, stack, progress, is_first=file is files[0]) for file in files]
        shown = [reader.evidence(form) if len(files) > 1 else Context(form) for reader in readers]
        for place, reader in enumerate(readers):
            context = _joined([*shown[:place], *shown[place + 1 :]], form)
            reader.load(replace(context, keeps_highest=keeps_highest))
    known = frozenset(map(form, other_names))
    return [
        reader.matrix([other.texts for other in readers if other is not reader], known)
        for reader in readers
    ]


def _joined(parts: Sequence[Context], form: Callable[[str], str]) -> Context:
    def union(sets: Iterable[frozenset[Any]]) -> frozenset[Any]:
        return frozenset(chain.from_iterable(sets))

    return Context(
        form,
        labels=union(part.labels for part in parts),
        widths=union(part.widths for part in parts),
        listed=union(part.listed for part in parts),
        columns=union(part.columns for part in parts),
        has_texts=any(part.has_texts for part in parts),
        has_long=any(part.has_long for part in parts),
    )


class _FileReader:
    """One file on its way through the stages."""

    def __init__(self, file: File, stack: ExitStack, progress: bool, is_first: bool) -> None:
        self.texts = ListTexts([], [])
        # The labels of a transposed file are its rows, which the readers know nothing of.
        self._file = file = replace(file, labels=None if file.transpose else file.vocabulary)
        self._context = Context()
        self._source: OpenFile | None = None
        self._content: FileMatrix | FileTable | LoadedTable
        with naming(file.name, file.role):
            try:
                self._open(file, stack, progress)
            except BadFile:
                # ARFF finds its labels by their names, yet a later file may have other names.
                if is_first or not file.label_names or not os.path.isfile(file.name):
                    raise
                self._open(replace(file, labels=None), stack, progress)

    def _open(self, file: File, stack: ExitStack, progress: bool) -> None:
        if os.path.isdir(file.name):
            self._format, self._content = "folder of Parquet", read_folder(file.name, file)
            return
        opening = open_file(
            file.name, encoding=file.encoding, member=file.variable, progress=progress
        )
        self._source = source = stack.enter_context(opening)
        named = None if file.format == "long" else file.format
        self._format = named or recognise(source, file)
        if self._format in TABLES:
            self._content = TABLES[self._format](source, file)
            return
        for name, is_given in (
            ("column", file.column is not None),
            ("extra_columns", file.extra_columns),
            ("format", file.format == "long"),
        ):
            if is_given:
                raise BadFile(
                    f"{option(name)} is for tables, and this is {self._format}. Leave it out."
                )
        self._content = MATRICES[self._format](source, file)

    def evidence(self, form: Callable[[str], str]) -> Context:
        """Return what this file, taken by itself, tells the others."""
        content, file = self._content, self._file
        names: Iterable[str | None] = file.label_names or ()
        listed: Iterable[str] = ()
        columns: Sequence[Column] = ()
        width = file.vocabulary.count if file.vocabulary else 0
        if isinstance(content, FileMatrix) and content.lists_labels:
            listed = content.label_names or ()
        elif isinstance(content, FileMatrix) and not file.vocabulary:
            width = content.shape[0 if file.transpose else 1]
            names = content.label_names or ()
        elif isinstance(content, FileTable) and not file.transpose:
            columns = content.columns
            with suppress(BadFile):  # the others may help, or it is met again
                roles = choose_roles(content, file, Context(form))
                matrix = [content.columns[place] for place in roles.matrix]
                # Numbers of other kinds beside these may be keys or other facts.
                whole = [c for c in matrix if not c.has_fractions()]
                likely = [c for c in whole if c.could_be_truth() or not c.numbers]
                scored = [c for c in matrix if c.has_fractions() and file.scores]
                are_labels = likely + scored if scored or not file.scores else matrix
                names = [*names, *(column.name for column in are_labels)]
                width = width or len(are_labels)
                listed = [name for at in roles.lists for name in first_names(content.columns[at])]
        return Context(
            form,
            labels=frozenset(map(form, filter(None, names))),
            widths=frozenset([width] if width else []),
            listed=frozenset(map(form, listed)),
            columns=frozenset(column.name for column in columns if column.name),
            has_texts=any(c.kind is Kind.TEXT and c.is_distinct for c in columns),
            has_long=file.format == "long",
        )

    def load(self, context: Context) -> None:
        """Give a table's columns their roles, and read them."""
        self._context = context
        if isinstance(table := self._content, FileTable):
            with naming(self._file.name, self._file.role):
                roles = choose_roles(table, self._file, context)
                self._content = LoadedTable(table, roles, self._file, context)
            self.texts = self._content.texts

    def matrix(self, others: Sequence[ListTexts], known: frozenset[str]) -> FileMatrix:
        """Return the matrix, with as much settled as the file's own options can."""
        file, context, content = self._file, self._context, self._content
        assert not isinstance(content, FileTable)
        with naming(file.name, file.role):
            if isinstance(content, LoadedTable):
                own = frozenset(map(context.form, file.label_names or ()))
                matrix = content.matrix(others, own or context.labels, known)
            else:
                matrix = content
            if file.transpose:
                matrix = _transposed(matrix)
            if not matrix.shape[0] or not (matrix.shape[1] or matrix.lists_labels):
                raise BadFile("it holds no rows." if not matrix.shape[0] else "it holds no labels.")
            if file.ranked and file.scores:
                matrix = _ranked(matrix, file, context)
        format = matrix.format or self._format
        encoding = self._source and self._source.encoding
        if encoding and not encoding.startswith("utf-8"):
            format += f" in {encoding}"
            matrix.encoding_is_guess = file.encoding is None and not encoding.startswith("utf")
        if matrix.weights is not None:
            matrix.details += ("row weights",)
        matrix = matrix.changed(path=file.name, role=file.role, format=format)
        if file.scores:
            return matrix
        if isinstance(content, LoadedTable) or file.blank is not None:
            matrix = _with_blanks(matrix, file)
        return mark_absent(matrix)


def _transposed(matrix: FileMatrix) -> FileMatrix:
    def flip(cells: Any) -> Any:
        return cells.T if isinstance(cells, np.ndarray) else cells.T.tocsr()

    flipped = FileMatrix(
        flip(matrix.values),
        label_names=None if matrix.row_ids is None or matrix.counted_rows else list(matrix.row_ids),
        unknown=None if matrix.unknown is None else flip(matrix.unknown),
    ).changed(details=("transposed",), raw_notes=matrix.raw_notes)
    if matrix.label_names is None:
        return flipped
    key = RowKey("the names", None, matrix.label_names)
    return flipped.changed(keys=(key,)).keyed(key)


def _ranked(matrix: FileMatrix, file: File, context: Context) -> FileMatrix:
    """Read a matrix of whole numbers, such as argsort gives, as each row's best labels' ids."""
    values = matrix.values
    if isinstance(values, np.ndarray) and values.max() > 1 and could_list_ids(values):
        rows = [[label for label in row if label >= 0] for row in values.astype(np.int64).tolist()]
        listed = from_rows(rows, matrix.lines, file, context)
        return matrix.changed(
            values=listed.values,
            label_names=listed.label_names,
            raw_notes=listed.raw_notes,
            lists_labels=True,
            warnings=(),
        )
    return matrix


def _with_blanks(matrix: FileMatrix, file: File) -> FileMatrix:
    """Give the empty cells of truth the meaning that `blank` says."""
    values = matrix.values
    if values.dtype.kind != "f" or not (blank := np.isnan(stored(values))).any():
        return matrix
    if file.blank is None:
        return matrix.changed(has_blanks=True)
    if isinstance(values, np.ndarray):
        known, unknown = narrow(np.where(blank, 0, values)), blank
    else:
        known, unknown = select_entries(values, ~blank), select_entries(values, blank).astype(bool)
    meaning = "unknown" if file.blank_is_unknown else "0"
    matrix = matrix.changed(
        values=known, unknown=unknown if file.blank_is_unknown else matrix.unknown
    )
    return matrix.with_note(f"took {counted(blank.sum(), 'empty cell')} as {meaning}.")
