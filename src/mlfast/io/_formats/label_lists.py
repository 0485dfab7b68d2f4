"""The sparse matrix of rows that list their labels, with or without values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from mlfast._messages import option
from mlfast.io._context import Context
from mlfast.io._errors import MAX_LABELS, BadFile, show
from mlfast.io._formats.columns import fault_at
from mlfast.io._formats.numbers import as_value, as_values
from mlfast.io._formats.structures import RowLabels
from mlfast.io._matrix import FileMatrix, ids_are_names, is_id, listed_matrix
from mlfast.io._options import File

_is_whole = re.compile(r"(0|[1-9][0-9]*)\.0").fullmatch
FASTTEXT_PREFIX = "__label__"


def from_rows(
    rows: Sequence[RowLabels],
    lines: Sequence[int] | None,
    file: File,
    context: Context,
    *,
    is_text: bool = False,
    by_name: bool = False,
) -> FileMatrix:
    """Build the matrix of lists of labels, or of mappings from label to value.

    Lists that were split from plain text (`is_text`) are checked for stray words. Whole numbers
    are label ids, unless `by_name`.
    """
    items = list(chain.from_iterable(rows))
    indptr = np.cumsum([0, *map(len, rows)])

    def fault(cause: str, entry: int) -> BadFile:
        return fault_at(cause, int(np.searchsorted(indptr, entry, "right")) - 1, lines)

    types = set(map(type, items))
    are_quoted = not is_text and types == {str}
    if not types <= {str, int} or "" in items:
        for entry, item in enumerate(items):
            if type(item) not in (str, int, float) or item != item or item == "":
                raise fault(f"{show(item)} is not a label's name or id.", entry)
    listed = list(map(str, items))
    distinct = dict.fromkeys(listed)
    values = _values(rows, fault) if any(isinstance(row, dict) for row in rows) else None
    is_own = values is None and len(distinct) == len(listed) == len(rows) > 50
    if is_own and is_text and not (file.vocabulary or context.knows(listed[0])):
        raise BadFile(
            "every row lists a label of its own, so this column holds ids or text. "
            f"Check {option('column')}, which counts from 0, or give {option('labels')}."
        )

    known = frozenset(file.label_names or ())

    def is_name(name: str) -> bool:
        return are_quoted or name in known or context.declares(name)

    # A data frame writes a column of single ids with gaps as 3.0, 1.0, ...
    ids = {name: name[:-2] if _is_whole(name) and not is_name(name) else name for name in distinct}
    ids = _without_prefix(ids, context)
    numbered = not by_name and all(map(is_id, ids.values())) and not ids_are_names(known)
    if numbered and (large := [name for name in ids if int(ids[name]) >= MAX_LABELS]):
        numbered = False
        if not is_name(large[0]):
            raise fault(
                f"label id {large[0]} is past the limit of {MAX_LABELS:,}. If the ids are codes, "
                f"list them all with {option('labels')}.",
                listed.index(large[0]),
            )
    if not (known or numbered):
        if stray := _stray(listed, distinct, is_name):
            raise fault(stray[1], listed.index(stray[0]))
        ids = {name: name if _is_whole(name) else ids[name] for name in distinct}
    names = None if numbered else sorted(set(ids.values()))
    column = {name: at for at, name in enumerate(names or ())}
    place = {name: int(ids[name]) if numbered else column[ids[name]] for name in distinct}

    indices = np.fromiter(map(place.__getitem__, listed), np.int64, len(listed))
    n_labels = max(place.values(), default=-1) + 1
    return listed_matrix(indices, indptr, n_labels, values, file).changed(
        label_names=None if names is None else tuple(names),
        lists_labels=True,
        lines=lines,
        omits_keys=values is not None and 0 in values and len(values) < len(rows) * len(distinct),
    )


def _without_prefix(ids: dict[str, str], context: Context) -> dict[str, str]:
    """Remove what Transformers or fastText put before each label, if other files lack it."""
    for prefix in ("LABEL_", FASTTEXT_PREFIX):
        if all(name.startswith(prefix) and not context.knows(name) for name in ids):
            bare = {name: name.removeprefix(prefix) for name in ids}
            are_columns = context.widths and all(map(is_id, bare.values()))
            if are_columns or any(map(context.knows, bare.values())):
                return bare
    return ids


def _values(rows: Sequence[Any], fault: Callable[[str, int], BadFile]) -> Any:
    """Return the value of each entry. Among mappings, a list has labels without one."""
    cells = (row.values() if isinstance(row, dict) else [[item] for item in row] for row in rows)
    items = list(chain.from_iterable(cells))
    if (values := as_values(items)) is None:
        entry = list(map(as_value, items)).index(None)
        raise fault(f"{show(items[entry])} is not a label's value. Give each a number.", entry)
    return values


def _stray(
    listed: list[str], distinct: dict[str, None], is_name: Callable[[str], bool]
) -> tuple[str, str] | None:
    """Find padding or a lone word among ids, which would otherwise turn them all into names."""
    words = [name for name in distinct if name.strip("0123456789.")]
    for name in words:
        if name[0] == "-" and re.fullmatch("-[0-9]+", name) and not is_name(name):
            return name, f"label id {name} is negative. Leave padding out of the lists."
    is_lone = len(words) == 1 and len(distinct) > 2 and listed.count(words[0]) == 1
    if is_lone and not is_name(words[0]):
        return words[0], (
            f"{show(words[0])} is the only label that is not a number. Correct it, or give the "
            f"names with {option('labels')}."
        )
    return None
