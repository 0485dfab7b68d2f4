"""What the other files of a call say, as evidence for reading one of them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from mlfast._reporting.tables import escape_spreadsheet


def exact_form(name: str) -> str:
    """Return what a name has in common with its spelling in a table that mlfast wrote."""
    is_plain = name[:1].isalnum() and name.isprintable()  # as nearly all are, which is quick to see
    return (name if is_plain else escape_spreadsheet(name)).strip()


def caseless_form(name: str) -> str:
    """Return what names have in common whatever their case, outer space and Unicode form."""
    return exact_form(unicodedata.normalize("NFKC", name).strip()).casefold()


def respellings(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of names that differ only as `caseless_form` allows, or by a final period."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(caseless_form(name.rstrip(".")), name)) != name:
            yield other, name


def stems(names: Sequence[str]) -> list[str]:
    """Return the names less the whole words that all start or end with."""

    def shared(texts: Sequence[str]) -> int:
        first, last = min(texts), max(texts)
        common = first[: len(list(takewhile(bool, map(str.__eq__, first, last))))]
        return max(common.rfind(mark) for mark in "_ .-:/()\0") + 1

    names = [re.sub("(?<=[a-z])(?=[A-Z])", "\0", name) for name in names]  # as in probCat
    start, end = shared(names), shared([name[::-1] for name in names])
    return [name[start : len(name) - end].replace("\0", "") for name in names]


@dataclass(frozen=True)
class Context:
    """The evidence. Names are held, and compared, in the form that `form` gives them."""

    form: Callable[[str], str] = exact_form
    labels: frozenset[str] = frozenset()  # that the other files declare
    widths: frozenset[int] = frozenset()  # the numbers of labels that they declare
    listed: frozenset[str] = frozenset()  # the names in their first lists
    columns: frozenset[str] = frozenset()  # the names of their tables' columns
    has_texts: bool = False  # one has a column of distinct texts, which could be a key
    has_long: bool = False  # one of them was said to be a long table
    keeps_highest: bool = False  # of a label's several scores, as closing in a hierarchy will

    def declares(self, name: str | None) -> bool:
        """Tell whether another file has a label of this name."""
        return bool(name and self.labels and self.form(name) in self.labels)

    def knows(self, name: str | None) -> bool:
        """Tell whether another file declares or lists a label of this name."""
        return self.declares(name) or bool(name and self.listed and self.form(name) in self.listed)
