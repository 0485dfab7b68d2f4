"""Makes the inputs agree on their shape, and on which row and which column is which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mlfast._inputs.containers import LabelMatrix
from mlfast._inputs.source import Source
from mlfast._kernels import Ints


def check_shapes(sources: Sequence[Source]) -> None:
    first = sources[0].shape
    if len(first) == 2 and all(first) and all(other.shape == first for other in sources):
        return
    shapes = [source.shape for source in sources]
    if any(len(shape) == 1 and shape[0] for shape in shapes):
        advice = (
            "Each must be a matrix with a row per instance and a column per label: use "
            "reshape(1, -1) for one instance, or reshape(-1, 1) for one label."
        )
    elif any(0 in shape for shape in shapes):
        advice = "At least one row and one label are needed."
    elif any(len(shape) != 2 for shape in shapes):
        advice = "Each must be a matrix with a row per instance and a column per label."
    elif first[::-1] in shapes:
        advice = "One is the other's transpose: rows must be instances, and columns labels."
    else:
        advice = "Give them the same rows (instances) and the same columns (labels)."
    found = " and ".join(f"{source.name} has shape {source.shape}" for source in sources)
    raise ValueError(f"{found}. {advice}")


def some(names: Iterable[str]) -> str:
    """Quote the first few names."""
    names = list(names)
    return ", ".join(map(repr, names[:3])) + (f" and {len(names) - 3} more" * (len(names) > 3))


def match_names(
    names: Sequence[str], reference: Sequence[str], who: str, whom: str
) -> tuple[Ints | None, str | None]:
    """Return the place in `names` of each of `reference` (None: by position), and any note."""
    if names == reference:
        return None, None
    if set(names).isdisjoint(reference):
        return None, f"{whom} and {who} share no label name, so columns were matched by position."
    return _places(names, reference, who, whom, "label name"), None


def match_rows(value: Any, reference: Any, who: str) -> Any:
    """Return `value` with its rows in the order of the truth's ids, if both have ids."""
    if not (isinstance(value, LabelMatrix) and isinstance(reference, LabelMatrix)):
        return value
    if value.row_ids is None or reference.row_ids is None:
        return value
    ids, wanted = (list(map(str, ids)) for ids in (value.row_ids, reference.row_ids))
    order = _places(ids, wanted, who, "y_true", "row id")
    if ids == wanted:
        return value
    values, unknown = (
        (part.tocsr() if hasattr(part, "tocsr") else part)[order] if part is not None else None
        for part in (value.values, value.unknown)
    )
    return LabelMatrix(values, label_names=value.label_names, row_ids=wanted, unknown=unknown)


def _places(items: Sequence[str], wanted: Sequence[str], who: str, whom: str, what: str) -> Ints:
    places = {item: place for place, item in enumerate(items)}
    distinct = set(wanted)
    for owner, listed, count in ((who, items, len(places)), (whom, wanted, len(distinct))):
        if count < len(listed):
            repeated = some(item for item, count in Counter(listed).items() if count > 1)
            raise ValueError(f"{owner} repeats the {what} {repeated}. Make each one unique.")
    if places.keys() != distinct:
        sides = {
            whom: some(item for item in wanted if item not in places),
            who: some(item for item in items if item not in distinct),
        }
        faults = " and ".join(f"only {side} has {extra}" for side, extra in sides.items() if extra)
        raise ValueError(f"The {what}s do not match: {faults}. Give both the same {what}s.")
    return np.fromiter(map(places.__getitem__, wanted), np.int64, len(wanted))
