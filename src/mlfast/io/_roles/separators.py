"""What joins the labels in a cell of plain text, chosen with all the files of a call in view."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from mlfast._messages import option
from mlfast.io._errors import show
from mlfast.io._formats.numbers import as_number

MARKS = "|;,\n"  # the strongest first, so that names may hold the weaker ones
SPACE = " "
EVIDENCE_CELLS = 2_000

pieces = re.compile(r"[^\s,;|]+").findall
_is_numbers = re.compile(r"[-+0-9.eE:\s,;|]*").fullmatch
# Other punctuation stands in names as often as between them.
_other_marks = re.compile(r"[!#$%&*+/:<=>?@\\^~\t\xb7\u2022\u3001\u30fb\uff0c\uff1b]+| - ").findall


@dataclass
class ListTexts:
    """The distinct cells of a column of lists: plain text, and the names found in structures."""

    plain: Sequence[str]
    names: Collection[str]
    given: str | None = None  # the separator, if the caller chose it

    @cached_property
    def own_mark(self) -> str | None:
        """The separator that the column shows by itself, unless that is only a space."""
        return self.given or next((m for m in MARKS if any(m in text for text in self.plain)), None)

    def clear_names(self) -> Iterator[str]:
        """Yield the names that do not depend on what the other files show."""
        yield from self.names
        if mark := self.own_mark:
            yield from chain.from_iterable(split_at(text, mark) for text in self.plain)
        else:
            yield from (text for text in self.plain if not (SPACE in text or _other_marks(text)))


def _likeliest_marks(texts: Iterable[str]) -> list[str]:
    """Return the most frequent punctuation that could join labels."""
    return [mark for mark, _ in Counter(_other_marks("\n".join(texts))).most_common(4)]


def split_at(text: str, separator: str) -> list[str]:
    """Split a cell, and strip its names."""
    return list(filter(None, map(str.strip, text.split(None if separator == SPACE else separator))))


class ListSplitter:
    """Splits the cells of one column. A name that is known stays whole, whatever it holds."""

    def __init__(
        self,
        column: ListTexts,
        others: Sequence[ListTexts],
        declared: frozenset[str],
        known: frozenset[str],
        form: Callable[[str], str],
    ) -> None:
        self._form = form
        self._is_given = column.given is not None
        self._is_numbers = not self._is_given and all(map(_is_numbers, column.plain))
        self._declared = declared
        self._known = declared | known
        self.separator = column.given or column.own_mark or SPACE
        if column.plain and not (self._is_given or self._is_numbers):
            self._known |= {form(name) for other in others for name in other.clear_names()}
            self._known |= set(map(form, column.names))
            self.separator = self._choose(column, others)

    def _choose(self, column: ListTexts, others: Sequence[ListTexts]) -> str:
        """Take the call's separator, unless another splits this column into known names."""
        own = column.own_mark
        shown = {own, *(other.own_mark for other in others)}
        shared = next((mark for mark in MARKS if mark in shown), None)
        if shared is None:
            # Beside cells that hold a structure, plain text is one name.
            is_whole = column.names or any(SPACE in name for name in self._known)
            shared = MARKS[0] if is_whole else SPACE
        unknown = [text for text in column.plain[:EVIDENCE_CELLS] if not self._knows(text)]

        def share_known(mark: str) -> float:
            names = [name for text in unknown if mark in text for name in split_at(text, mark)]
            return sum(map(self._is_label_or_score, names)) / max(len(names), 1)

        if own and len(unknown) > len(column.plain) / 2:
            return own
        rare = _likeliest_marks(unknown if self._declared else ())
        # A colon joins a label to its score.
        best = own or max([SPACE, *(mark for mark in rare if mark != ":")], key=share_known)
        return best if share_known(best) > 0.5 else shared

    def _knows(self, name: str) -> bool:
        return bool(self._known) and self._form(name) in self._known

    def _is_label_or_score(self, name: str) -> bool:
        return as_number(name.rpartition(":")[2]) is not None or self._knows(name)

    def split(self, text: str) -> list[str]:
        """Return the names, ids or numbers in a cell."""
        if self._is_given:
            return split_at(text, self.separator)
        if self._is_numbers:
            return pieces(text)
        if self._knows(text):
            return [text]
        return [name for piece in split_at(text, self.separator) for name in self._refined(piece)]

    def _refined(self, piece: str) -> list[str]:
        """Split further where the labels are declared, and this gives nothing but labels."""
        if self._declared and not self._knows(piece):
            for names in (*(split_at(piece, mark) for mark in MARKS), pieces(piece)):
                if names and all(self._form(name) in self._declared for name in names):
                    return names
        return [piece]

    def warnings(self, rows: Iterable[Sequence[str]]) -> Iterator[str]:
        """Yield signs that undeclared names were split at the wrong places."""
        if self._is_given or self._is_numbers or self._declared:
            return
        rows = list(rows)
        counts = Counter(chain.from_iterable(rows))
        for mark in _likeliest_marks(counts):
            joined = {name: split_at(name, mark) for name in counts if mark in name.strip(mark)}
            n_parts = len(set(chain.from_iterable(joined.values())))
            for name, parts in joined.items():
                if n_parts < len(joined) or all(part in counts for part in parts):
                    yield (
                        f"{show(name)} was read as one label. If {show(mark)} joins labels, set "
                        f"{option('label_separator', mark)}."
                    )
                    break
        if self.separator == SPACE:
            for name in counts.keys() - {row[end] for row in rows if row for end in (0, -1)}:
                if name.isascii() and not any(map(str.isalnum, name)):
                    yield (
                        f"{show(name)} was read as a label. If it joins labels, set "
                        f"{option('label_separator', f' {name} ')}."
                    )
            neighbours = Counter(chain.from_iterable(map(pairwise, rows)))
            for (first, second), count in neighbours.items():
                if 2 < count == counts[first] == counts[second] and as_number(second) is None:
                    yield (
                        f"{show(first)} and {show(second)} were read as two labels, yet always "
                        f"stand together. If they are one, set {option('label_separator', '|')}."
                    )
                    break
