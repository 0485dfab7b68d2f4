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
    shapes = [source.shape for source in sources]
    if len(first) == 2 and all(first) and shapes.count(first) == len(shapes):
        return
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
    return _positions(names, reference, who, whom, "label name"), None


class Alignment:
    """Which row and which column is which, as far as the inputs seen so far have said.

    The truth comes first. An input that has nothing in common with the earlier ones is taken by
    position, and later ones are matched with it. Data sets about the same truth may share one.
    """

    def __init__(self) -> None:
        self._namings: dict[tuple[str, ...], str] = {}  # names in column order -> whose they are
        self._row_ids: tuple[Any, str] | None = None

    def match_rows(self, value: Any, who: str, notes: list[str]) -> Any:
        """Return `value` with its rows in the order of the first ids seen, if it has ids."""
        if not isinstance(value, LabelMatrix) or value.row_ids is None:
            return value
        if self._row_ids is None or who == "y_true":
            self._row_ids = (value.row_ids, who)
            return value
        whom = _other(self._row_ids[1], who)
        ids, wanted = (list(map(str, ids)) for ids in (value.row_ids, self._row_ids[0]))
        order = _positions(ids, wanted, who, whom, "row id")
        if ids == wanted:
            return value
        notes.append(f"The rows of {who} were put in the order of {whom}'s, by their ids.")
        values, unknown = (
            (part.tocsr() if hasattr(part, "tocsr") else part)[order] if part is not None else None
            for part in (value.values, value.unknown)
        )
        return LabelMatrix(values, label_names=value.label_names, row_ids=wanted, unknown=unknown)

    def match_columns(
        self, sources: Sequence[Source], given: tuple[str, ...] | None, notes: list[str]
    ) -> tuple[str, ...] | None:
        """Put the columns of the sources in one order, and return the names to report."""
        named = [source for source in sources if source.label_names]
        if not (named or given):
            return None
        if named and named[0].name == "y_true":
            own = named[0].label_names or ()
            if given and given != own and set(given) == set(own):
                raise ValueError(
                    "label_names lists the names of y_true's columns in another order. "
                    "Leave it out, or reorder the columns."
                )
            self._namings.setdefault(own, "y_true")
        if given:
            self._namings.setdefault(given, "label_names")
        for source in named:
            if source.name != "y_true" and (note := self._match_source(source)):
                notes.append(note)
        if moved := [source.name for source in named if source.order is not None]:
            notes.extend(
                f"The columns of {moved[0]} were reordered by name, but {source.name} has no "
                "names, and was taken to be in the order of y_true."
                for source in sources[1:]
                if not source.label_names
            )
        return given or (named[0].label_names if named else None)

    def _match_source(self, source: Source) -> str | None:
        names, who = source.label_names or (), source.name
        if not self._namings:
            self._namings[names] = who
            return None
        reference = self._most_similar(names)
        whom = _other(self._namings[reference], who)
        order, note = match_names(names, reference, who, whom)
        if note:
            self._namings[names] = who
        elif order is not None:
            source.reorder(order)
            if whom not in ("y_true", "label_names"):
                note = f"The columns of {who} were put in the order of {whom}'s, by their names."
        return note

    def _most_similar(self, names: tuple[str, ...]) -> tuple[str, ...]:
        if names in self._namings:
            return names
        return max(self._namings, key=lambda naming: len(set(names).intersection(naming)))

    def namings(self) -> tuple[tuple[str, ...], ...]:
        """Return each set of names that the columns go by, in the columns' order."""
        return tuple(self._namings)

    def check_order(self, names: tuple[str, ...] | None, option: str) -> None:
        """Refuse an option with a value per label whose own names contradict the columns'."""
        if names and self._namings:
            reference = self._most_similar(names)
            if names != reference and not set(names).isdisjoint(reference):
                raise ValueError(
                    f"{option} is indexed by {some(names)}, but the labels are {some(reference)}. "
                    f"Put it in the order of {self._namings[reference]}, as with reindex()."
                )


def _other(whom: str, who: str) -> str:
    return f"an earlier {whom}" if whom == who else whom


def _positions(items: Sequence[str], wanted: Sequence[str], who: str, whom: str, what: str) -> Ints:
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
