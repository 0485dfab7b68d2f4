"""The arguments `groups` and `label_groups`, checked and numbered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import count
from typing import Any, Final, Literal, NamedTuple, TypeAlias

import numpy as np

from mlfast._kernels import Array, Ints

BY_FREQUENCY: Final = "frequency"
LabelGroups: TypeAlias = Mapping[str, Sequence[str | int]] | Literal["frequency"]


class RowGroups(NamedTuple):
    """The distinct group values, and the place of each row's among them."""

    values: list[Hashable]
    codes: Ints


def check_groups(groups: Any, n_rows: int, first_row: int = 0) -> RowGroups:
    if isinstance(groups, str | bytes | Mapping | Set) or not isinstance(groups, Iterable):
        raise TypeError(f"groups must hold one value per row, such as a list; got {groups!r:.80}.")
    items = as_group_items(groups)
    shape = items.shape if isinstance(items, np.ndarray) else (len(items),)
    if shape != (n_rows,):
        raise ValueError(
            f"groups has shape {shape}. Give one value per row: ({n_rows},). "
            "To group by several columns, make each value a tuple."
        )
    numbered = _number_array(items) if isinstance(items, np.ndarray) else _number_objects(items)
    if missing := [code for code, value in enumerate(numbered.values) if is_missing(value)]:
        row = first_row + int(np.isin(numbered.codes, missing).argmax())
        raise ValueError(
            f"groups has no value at row {row}. Give such rows a group of their own, "
            "such as 'unknown'."
        )
    return numbered


def as_group_items(groups: Any) -> Array | list[Any]:
    """Return the values as an array if they are plain numbers, and otherwise as Python objects."""
    if hasattr(groups, "to_pylist"):  # Arrow
        return list(groups.to_pylist())
    if isinstance(groups, np.ma.MaskedArray):
        return list(groups.tolist())
    if not hasattr(groups, "shape"):
        return list(groups)
    array = np.asarray(groups.cpu() if hasattr(groups, "cpu") else groups)
    if array.ndim != 1 or array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "mM" and isinstance(groups, np.ndarray):
        return list(array)  # `tolist` would turn nanoseconds into integers
    return list(groups.to_list() if hasattr(groups, "to_list") else array.tolist())


def _number_array(items: Array) -> RowGroups:
    low, high = items.min().item(), items.max().item()
    if items.dtype.kind in "iu" and high - low < len(items) and high < 2**63:  # spares a sort
        offsets = items.astype(np.int64, copy=False) - low
        present = np.bincount(offsets) > 0
        return RowGroups((np.flatnonzero(present) + low).tolist(), (present.cumsum() - 1)[offsets])
    values, codes = np.unique(items, return_inverse=True)
    return RowGroups(values.tolist(), codes.astype(np.int64, copy=False))


def _number_objects(items: list[Any]) -> RowGroups:
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, items), np.int64, len(items))
    except TypeError as error:
        raise TypeError(f"groups must hold hashable values, such as str; got {error}.") from None
    return RowGroups([_plain(value) for value in numbers], codes)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def is_missing(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(is_missing, value))
    equal = value == value  # false for NaN and NaT, and neither true nor false for pandas' NA
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def check_label_groups(label_groups: Any) -> LabelGroups | None:
    """Check what can be checked without the data."""
    if label_groups is None:
        return None
    if isinstance(label_groups, str) and label_groups == BY_FREQUENCY:
        return BY_FREQUENCY
    if not isinstance(label_groups, Mapping):
        raise TypeError(
            "label_groups must map each name to its labels, as in {'animals': ['cat', 'dog']}, "
            f"or be {BY_FREQUENCY!r}; got {label_groups!r:.80}."
        )
    checked = {}
    for name, labels in label_groups.items():
        if is_missing(name):
            raise ValueError(f"A group of label_groups is named {name!r}. Name it, as in 'other'.")
        several = isinstance(labels, Iterable) and not isinstance(labels, str)
        listed = labels.tolist() if hasattr(labels, "shape") and several else labels
        members = [_plain(label) for label in (listed if several else [labels])]
        if not members or any(type(label) not in (str, int) for label in members):
            raise ValueError(
                f"label_groups gives {name!r} the labels {labels!r:.80}. "
                "List one or more names or column numbers."
            )
        checked[_plain(name)] = members
    return checked


def label_columns(labels: Iterable[Any], columns_by_name: Mapping[str, int], n_labels: int) -> Ints:
    """Return the column of each label, which is given by name or by number."""
    columns = []
    for label in labels:
        if isinstance(label, str) and label in columns_by_name:
            columns.append(columns_by_name[label])
        elif np.issubdtype(type(label), np.integer) and 0 <= label < n_labels:
            columns.append(int(label))
        else:
            raise ValueError(
                f"There is no label {label!r:.80}. Give a column from 0 to {n_labels - 1}"
                + (" or a label's name." if columns_by_name else ", or pass label_names.")
            )
    return np.array(columns, np.int64)
