"""Files that put each row, or each label, into a group."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlfast._files import PathLike
from mlfast._messages import warn
from mlfast.io._context import respellings
from mlfast.io._errors import BadFile, decoding, naming, show, show_some
from mlfast.io._formats.columns import Kind, fault_at
from mlfast.io._formats.csv import DelimitedTable
from mlfast.io._formats.json import read_value
from mlfast.io._formats.recognition import TABLES, recognise
from mlfast.io._formats.records import as_list, as_text
from mlfast.io._matrix import FileMatrix, RowKey, ids_are_names, is_count, is_id
from mlfast.io._options import File
from mlfast.io._per_row import rows_for, without_options
from mlfast.io._text.source import OpenFile, open_file

_GROUP_NAMES = ("group", "groups")


class TextColumns(NamedTuple):
    """A small table as text. Delimited text has no `names`: its first row may be a header."""

    names: list[str] | None
    columns: list[list[str]]
    lines: Sequence[int] | None

    def under_header(self) -> TextColumns:
        """Take the first row as the names."""
        names = [column[0] for column in self.columns]
        lines = None if self.lines is None else self.lines[1:]
        return TextColumns(names, [column[1:] for column in self.columns], lines)

    def group_column(self, candidates: list[int], advice: str) -> list[str]:
        """Return the only candidate, or the one that is called group."""
        names = self.names or [column[0] for column in self.columns]
        chosen = [at for at in candidates if names[at].lower() in _GROUP_NAMES] or candidates
        if len(chosen) != 1:
            raise BadFile(f"it is not clear which column holds the groups. {advice}")
        return self.columns[chosen[0]]


def check_group_names(groups: Sequence[str], lines: Sequence[int] | None) -> Sequence[str]:
    """Refuse an empty group, by its line, and warn of one that is spelled in two ways."""
    if "" in groups:
        cause = "the group is empty. Give it a name, such as 'unknown'."
        raise fault_at(cause, groups.index(""), lines)
    if pair := next(respellings(dict.fromkeys(groups)), None):
        warn(f"{pair[0]!a} and {pair[1]!a} count as two groups. If they are one, spell them alike.")
    return groups


def read_groups(path: PathLike, truth: FileMatrix) -> list[str]:
    """Read a group for each row of the truth: one on each line, alone or beside the row's key."""
    name = os.fsdecode(path)
    advice = "Write one group on each line, alone or after its row's id."
    with without_options(advice), naming(name), open_file(name) as source:
        table = _text_columns(source)
        if table.names is None and _starts_with_header(table, truth):
            table = table.under_header()
        known = [key.distinct for key in (truth.key, *truth.keys) if key and key.is_unique]
        places = list(range(len(table.columns)))
        keys = {}
        for place, cells in enumerate(table.columns if len(places) > 1 else ()):
            is_shared = any(2 * len(ids.intersection(cells)) > len(ids) for ids in known)
            if is_shared or (not place and len(set(cells)) == len(cells)):
                counts = is_count(cells)
                keys[place] = RowKey("", None, cells, is_index=counts, counts_rows=counts)
        groups = table.group_column([place for place in places if place not in keys], advice)
        rows = FileMatrix(np.empty((len(groups), 0))).changed(path=name, keys=(*keys.values(),))
        order = rows_for(truth, rows.keyed(rows.keys[-1] if keys else None), "group")
        lines = None if table.lines is None else [table.lines[row] for row in order]
        return list(check_group_names([groups[row] for row in order], lines))


def _starts_with_header(table: TextColumns, truth: FileMatrix) -> bool:
    """Tell a header by its word, or by there being one line too many and no other like it."""
    first, *rest = table.columns[-1]
    if first in rest or not rest:
        return False
    n_rows = truth.shape[0], len(truth.kept_rows if truth.kept_rows is not None else ())
    is_word_above_numbers = not is_id(first) and all(map(is_id, rest))
    return len(rest) in n_rows or first.lower() in _GROUP_NAMES or is_word_above_numbers


def read_label_groups(path: PathLike, labels: Sequence[str] | None) -> dict[str, list[Any]]:
    """Read a JSON object from each group to its labels, or a table of label and group."""
    name = os.fsdecode(path)
    advice = "Write a label and its group on each line, or a JSON object of lists of labels."
    with without_options(advice), naming(name), open_file(name) as source:
        if recognise(source, File(name)) == "json" and source.head.lstrip().startswith(b"{"):
            groups = read_value(source)
            if not all(isinstance(members, list) for members in groups.values()):
                raise BadFile(f"one of its members is not a list. {advice}")
        else:
            groups = _groups_of_table(_text_columns(source), labels, advice)
    names = set(labels or ())

    def as_label(member: Any) -> Any:
        if str(member) in names or ids_are_names(labels):
            return str(member)
        return int(member) if is_id(str(member)) else member

    return {group: list(map(as_label, members)) for group, members in groups.items()}


def _groups_of_table(
    table: TextColumns, labels: Sequence[str] | None, advice: str
) -> dict[str, list[str]]:
    names = set(labels or ())
    is_named = any(not names.isdisjoint(column) for column in table.columns)
    is_label = names.__contains__ if is_named else is_id
    n_labels = [len(set(filter(is_label, column))) for column in table.columns]
    if len(n_labels) < 2 or not max(n_labels):
        raise BadFile(
            f"it has no labels, such as {show_some(labels or '0', 2)}, beside groups. {advice}"
        )
    place = n_labels.index(max(n_labels))
    if table.names is None and not is_label(table.columns[place][0]):
        table = table.under_header()
    others = [at for at in range(len(n_labels)) if at != place]
    groups = defaultdict(list)
    named = check_group_names(table.group_column(others, advice), table.lines)
    for row, (label, group) in enumerate(zip(table.columns[place], named, strict=True)):
        if not is_label(label):
            twins = [name for name, last in respellings([*sorted(names), label]) if last == label]
            fix = f"If {label!a} is {twins[0]!a}, spell it so." if twins else "Remove it."
            raise fault_at(f"{show(label)} is not one of the labels. {fix}", row, table.lines)
        groups[group].append(label)
    return dict(groups)


def _text_columns(source: OpenFile) -> TextColumns:
    file = File(source.path, header=False)
    format = recognise(source, file)
    if format == "npy":
        with decoding(".npy"):
            array = np.load(source.binary(), allow_pickle=False)
            columns = array.reshape(len(array), -1).T.tolist()
        return TextColumns([""] * len(columns), list(map(_as_texts, columns)), None)
    table = TABLES.get(format, DelimitedTable)(source, file)
    is_spaced = isinstance(table, DelimitedTable) and table.layout.delimiter == " "
    if is_spaced and not table.columns[0].is_distinct:  # groups such as "site 1", and no ids
        table = DelimitedTable(source, replace(file, delimiter="\t"))
    places = [at for at, column in enumerate(table.columns) if column.kind is not Kind.BLANK]
    _, cells, lines = table.load([], places)
    columns = [as_list(cells[place]) for place in places]
    if len(columns) == len(columns[0]) == 1 and isinstance(columns[0][0], list):
        return TextColumns([""], [_as_texts(columns[0][0])], None)  # one list in JSON
    if table.is_text:
        return TextColumns(None, columns, lines)
    names = [table.columns[place].heading for place in places]
    return TextColumns(names, list(map(_as_texts, columns)), lines)


def _as_texts(cells: Sequence[Any]) -> list[str]:
    return [as_text(cell) if cell == cell else "" for cell in cells]
