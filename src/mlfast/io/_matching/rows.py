"""Which row of one file is which row of another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlfast._messages import Message, counted, option
from mlfast.io._errors import repeated, show_some
from mlfast.io._matrix import FileMatrix, RowKey, is_count, places_of, select_rows

BY_POSITION = option("by_position", True)


def _is_shuffled_count(key: RowKey) -> bool:
    """Tell whether the cells are a row counter in any order, which any two files could share."""
    start = 0 if "0" in key.distinct else 1
    return key.distinct.issuperset(map(str, range(start, start + len(key.cells))))


class KeyPair(NamedTuple):
    """A column of the truth and one of another file, which hold the same keys or most of them."""

    ours: RowKey
    theirs: RowKey
    is_whole: bool
    is_own: bool  # each file would take it by itself

    @property
    def is_informative(self) -> bool:
        """Whether the pair says more than where the rows stood when the files were saved."""
        keys = self.ours, self.theirs
        if any(key.is_index and _is_shuffled_count(key) for key in keys):
            return False
        return not all(is_count(key.cells) for key in keys)

    def order(self) -> NDArray[np.int64]:
        """Return the other file's row for each of the truth's, or -1."""
        return places_of(self.ours.cells, self.theirs.cells)


def _candidates(matrix: FileMatrix) -> list[RowKey]:
    return [key for key in matrix.keys if key.is_unique]


def _pairs(truth: FileMatrix, other: FileMatrix) -> list[KeyPair]:
    """Return the columns that could tie the files' rows together, the likeliest first."""
    pairs = []
    for ours, theirs in product(_candidates(truth), _candidates(other)):
        is_own = ours is truth.key and theirs is other.key
        n_shared = len(
            ours.cells if ours.cells == theirs.cells else ours.distinct & theirs.distinct
        )
        is_whole = n_shared == len(ours.cells) == len(theirs.cells)
        if 2 * n_shared <= min(len(ours.cells), len(theirs.cells)):
            continue
        if is_own or _share_name(ours, theirs) or not any(map(_is_shuffled_count, (ours, theirs))):
            pairs.append(KeyPair(ours, theirs, is_whole, is_own))
    if len(pairs) > 1:
        pairs.sort(
            key=lambda p: (p.is_informative, p.is_own, p.is_whole, _share_name(p.ours, p.theirs)),
            reverse=True,
        )
    return pairs


def _share_name(ours: RowKey, theirs: RowKey) -> bool:
    return ours.name == theirs.name and bool(ours.name) and not ours.is_index


def choose_keys(truth: FileMatrix, others: Sequence[FileMatrix]) -> list[FileMatrix]:
    """Give the truth and the files about its rows the ids that the values bear out."""
    chosen: RowKey | None = None
    matched = []
    for other in others:
        pairs = _pairs(truth, other)
        if not pairs or not (pairs[0].is_own or pairs[0].is_informative):
            pairs = _joined_pair(truth, other) or pairs
        if pairs and (pairs[0].is_own or not _keeps_places(pairs[0])):
            pair = pairs[0]
            chosen = chosen or pair.ours
            other = other.keyed(pair.theirs)
            if pair.ours is not chosen:
                as_chosen = dict(zip(pair.ours.cells, chosen.cells, strict=True))
                other.row_ids = [as_chosen.get(cell, cell) for cell in pair.theirs.cells]
        matched.append(other)
    return [truth.keyed(chosen) if chosen else truth, *matched]


def _keeps_places(pair: KeyPair) -> bool:
    """Tell whether the keys differ in some rows, and stand in the same rows in all others."""
    if pair.is_whole or len(pair.ours.cells) != len(pair.theirs.cells):
        return False
    return all(found in (row, -1) for row, found in enumerate(pair.order()))


def _shared_columns(truth: FileMatrix, other: FileMatrix) -> list[tuple[RowKey, RowKey]]:
    """Return the named columns that hold the same cells, in whatever order."""
    return [
        (ours, theirs)
        for ours, theirs in product(truth.keys, other.keys)
        if ours.name and theirs.name and not (ours.is_index or theirs.is_index)
        if ours.distinct == theirs.distinct and Counter(ours.cells) == Counter(theirs.cells)
    ]


def _joined_pair(truth: FileMatrix, other: FileMatrix) -> list[KeyPair]:
    """Return the shared columns as one key, if only together they tell the rows apart."""
    shared = [pair for pair in _shared_columns(truth, other) if _share_name(*pair)]
    if len(shared) < 2:
        return []
    ours, theirs = (
        RowKey(
            " and ".join(key.title for key in keys),
            None,
            list(map(", ".join, zip(*(key.cells for key in keys), strict=True))),
        )
        for keys in zip(*shared, strict=True)
    )
    is_key = ours.is_unique and ours.distinct == theirs.distinct
    return [KeyPair(ours, theirs, is_whole=True, is_own=False)] if is_key else []


def other_with_ids(matrix: FileMatrix, others: Sequence[FileMatrix]) -> FileMatrix | None:
    """Return the matrix with as many rows and other ids, beside which a row counter is no key."""
    if not (matrix.key and matrix.key.counts_rows):
        return None
    for other in others:
        is_rival = other is not matrix and other.shape[0] == matrix.shape[0]
        if is_rival and other.row_ids is not None and matrix.key.distinct != set(other.row_ids):
            return other
    return None


def check_keys(truth: FileMatrix, other: FileMatrix) -> FileMatrix:
    """Add the warnings about how the rows of `other` are matched, or refuse to match them."""
    if truth.key is None or other.key is None:
        return _check_positions(truth, other)
    pair = KeyPair(truth.key, other.key, truth.key.distinct == other.key.distinct, True)
    if not (pair.is_whole and truth.key.is_unique) or (truth.key.is_given and other.key.is_given):
        return other
    is_moved = truth.key.cells != other.key.cells
    if is_moved and (truth.key.counts_rows or other.key.counts_rows):
        return other.with_warnings(
            f"its rows were matched with those of {truth.path} by ids that in one file only "
            f"count the rows. If both are in the same order, set {BY_POSITION}."
        )
    for rival in _pairs(truth, other):
        is_other = rival.theirs is not other.key and rival.is_whole and rival.is_informative
        if is_other and not np.array_equal(rival.order(), pair.order()):
            return other.with_warnings(
                f"its rows were matched by {other.key.title}, but {rival.theirs.title} would match "
                f"them otherwise. If that is the key, choose it {_in_both(truth, other)}."
            )
    if not pair.is_informative:
        return _check_positions(truth.keyed(None), other.keyed(None)).keyed(other.key)
    return other


def _in_both(*matrices: FileMatrix) -> str:
    return " and ".join(f"in {m.path} with {option('id_column', role=m.role)}" for m in matrices)


def _check_positions(truth: FileMatrix, other: FileMatrix) -> FileMatrix:
    if truth.shape[0] != other.shape[0]:
        return other
    for ours, theirs in _shared_columns(truth, other):
        if ours.cells == theirs.cells:
            continue
        cause = f"its column {theirs.title} holds the values of {truth.path}'s in another order"
        advice = f"Sort both files alike, or set {BY_POSITION} if they are."
        if ours.is_unique:
            advice = f"Choose it as the key {_in_both(truth, other)}, or set {BY_POSITION}."
        elif 2 * len(ours.distinct) > len(ours.cells):
            raise ValueError(
                other.message(
                    f"{cause}, but repeats {show_some(repeated(ours.cells))}, so it cannot match "
                    f"the rows. Make each unique. {advice}"
                )
            )
        return other.with_warnings(f"{cause}, yet rows are matched by position. {advice}")
    for keyed, bare in ((truth, other), (other, truth)):
        if keyed.key is not None and not keyed.key.counts_rows:
            naming = f"name its key with {option('id_column', role=bare.role)}, or "
            return other.with_warnings(
                f"only {keyed.path} has row keys ({keyed.key.title}), so rows are matched by "
                f"position. If {bare.path} is in another order, {naming if bare.unused else ''}"
                f"sort it; if not, {BY_POSITION} says so."
            )
    for ours, theirs in product(_candidates(truth), _candidates(other)):
        is_alike = _share_name(ours, theirs) or _is_respelled(ours, theirs)
        if is_alike and ours.distinct.isdisjoint(theirs.distinct):
            return other.with_warnings(
                f"its column {theirs.title} shares no value with {ours.title} of {truth.path}, so "
                f"rows are matched by position. If that is meant, {BY_POSITION} says so."
            )
    return other


def _is_respelled(*keys: RowKey) -> bool:
    """Tell whether a key such as img7 stands in another row of the other, as data/img7.png."""
    short, long = sorted((key.cells for key in keys), key=lambda cells: len(cells[0]))
    first, text = short[:5], "\n".join(long)
    are_within = all(cell in text and not cell.isdigit() for cell in first)
    return are_within and not all(map(str.__contains__, long, short))


def settle_missing(
    truth: FileMatrix, others: Sequence[FileMatrix], rule: str
) -> tuple[FileMatrix, list[FileMatrix]]:
    """Make the files that have ids hold the truth's rows, as `missing_rows` says."""
    if truth.row_ids is None:
        return truth, list(others)
    wanted = list(truth.row_ids)
    orders = [_order(truth, other, rule) for other in others]
    complete = [order >= 0 for order in orders if order is not None]
    kept = np.all(complete, axis=0) if rule == "drop" and complete else np.ones(len(wanted), bool)
    rows = np.flatnonzero(kept)
    if not rows.size:
        raise ValueError(f"No row of {truth.path} has a prediction in every file.")
    settled = []
    for other, order in zip(others, orders, strict=True):
        if order is None and not kept.all() and other.shape[0] == len(wanted):
            order = places_of(wanted, other.row_ids) if other.row_ids else np.arange(len(wanted))
        if order is not None:
            n_empty, n_unused = (order[rows] < 0).sum(), other.shape[0] - (order >= 0).sum()
            other = select_rows(other, order[rows])
            other.row_ids = other.row_ids and [wanted[row] for row in rows]
            if n_empty:
                other = other.with_note(f"{counted(n_empty, 'row')} of the truth got no label.")
            if n_unused:
                other = other.with_note(
                    f"left out {counted(n_unused, 'row')} that the truth lacks."
                )
        settled.append(other)
    if not kept.all():
        n_dropped = counted(len(wanted) - len(rows), "row")
        truth = select_rows(truth, rows).with_note(f"left out {n_dropped} without a prediction.")
        truth.kept_rows = kept
    return truth, settled


def _order(truth: FileMatrix, other: FileMatrix, rule: str) -> NDArray[np.int64] | None:
    """Return the row of `other` for each of the truth's, if some are missing or left over."""
    if truth.row_ids is None or other.row_ids is None:
        return None
    if truth.key and truth.key.is_unique and truth.row_ids == other.row_ids:
        return None
    ours, theirs = set(truth.row_ids), set(other.row_ids)
    for matrix, distinct in ((truth, ours), (other, theirs)):
        if len(distinct) < matrix.shape[0]:
            ids = show_some(repeated(matrix.row_ids or ()), 3)
            raise ValueError(
                matrix.message(
                    f"it repeats the row id {ids}. Make each one unique, choose the key with "
                    f"{option('id_column')}, or set {BY_POSITION} if the files are in one order."
                )
            )
    if ours == theirs:
        return None
    if truth.counted_rows and other.counted_rows:
        return None  # they cannot tell which rows are missing
    if rule != "error" and not ours.isdisjoint(theirs):
        return places_of(truth.row_ids, other.row_ids)
    raise _mismatch(truth, other, ours, theirs)


def _mismatch(truth: FileMatrix, other: FileMatrix, ours: set[str], theirs: set[str]) -> ValueError:
    """Return the refusal of two files whose row ids differ."""
    faults = " and ".join(
        f"only {matrix.path} has {show_some(extra, 3)}"
        for matrix, known in ((truth, theirs), (other, ours))
        if (extra := [id for id in matrix.row_ids or () if id not in known])
    )
    if ours == set(other.label_names or ()) or theirs == set(truth.label_names or ()):
        advice = f"{transpose_advice(truth, other)}."
    elif ours.isdisjoint(theirs):
        advice = (
            f"Choose the key {_in_both(truth, other)}, or set {BY_POSITION} if the files are in "
            "one order."
        )
    else:
        advice = (
            f"Set {option('missing_rows', 'empty')} to count a row without a prediction as one "
            f"with no label, or {option('missing_rows', 'drop')} to leave it out."
        )
    return ValueError(Message(f"The row ids do not match: {faults}. {advice}", other.role))


def transpose_advice(*matrices: FileMatrix) -> str:
    """Begin the advice for files of which one is transposed."""
    flags = " or ".join(option("transpose", True, matrix.role) for matrix in matrices)
    return f"Say which one has a row per label, with {flags}"
