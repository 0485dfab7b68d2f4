"""What the second stage of a read yields: a table's columns, known by name and first cells."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from mlfast._messages import option
from mlfast.io._errors import BadFile, show, show_some
from mlfast.io._formats.numbers import (
    TRUTH_LETTERS,
    TRUTH_VALUES,
    are_numeric,
    is_missing_word,
    is_numeric,
    numbers_in,
)

SAMPLE_ROWS = 200

is_unnamed = re.compile(
    r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__|\.\.\.1|#"
).fullmatch
is_id_name = re.compile(
    r"(?i:(.*[ _.-])?(id|uid|uuid|guid|idx|index)|id[ _.-].*)|.*[a-z](Id|ID)"
).fullmatch
# These words also name labels and free text, so they count only in the first column.
is_key_name = re.compile(
    r"(?i)(row|sample|instance|example|record|item|case|doc|document|image|img|file|f)"
    r"[ _.-]?(name|path|no|nr|number|id)?|name|path|key|no\.?|nr\.?"
).fullmatch
_is_counter_name = re.compile(r"(?i)row([ _.-]?(no|nr|number))?|no\.|nr\.?|level_0").fullmatch
_LIST_WORD = (
    r"(labels?|tags?|targets?|class(es)?|categor(y|ies)|topics?|genres?|codes?|scores?"
    r"|predictions?|probs?|probabilities|logits)([ _.-]?(ids?|names?))?"
)
is_list_name = re.compile(rf"(?i)((true|gold|pred|predicted)[ _.-]?)?{_LIST_WORD}").fullmatch
ends_in_list_name = re.compile(rf"(?i).*[ _.-]{_LIST_WORD}").fullmatch
is_score_name = re.compile(r"(?i)(.*[ _.-])?(score|prob|logit|conf)[a-z]*").fullmatch
names_predictions = re.compile(
    r"(?i)(^|[ _.-])(pred|output|guess|generat|answer|respons|hat$)"
).search
names_truth = re.compile(r"(?i)(^|[ _.-])(true|truth|gold|actual|expected|reference)").search
is_id_list = re.compile(r"[\[({]?[0-9\s,;|]*[\])}]?").fullmatch
_is_alternating = re.compile(
    r"[0-9]+ +-?[0-9]*\.[0-9]\S* +[0-9]+ +-?[0-9]*\.[0-9]|[0-9]+ +0\."
).match
has_digit = re.compile("[0-9]").search
_BITS = frozenset("01")
_TICKS = frozenset(["x", "y", "n", "t", "f", "-", "wahr", "falsch", "vrai", "faux", "\u2713"])
_OPPOSITES = ({"pos", "neg"}, {"positive", "negative"}, {"present", "absent"})


class Kind(Enum):
    """What a column's first cells look like."""

    NUMBERS = auto()
    TEXT = auto()
    LISTS = auto()
    BLANK = auto()


@dataclass
class Column:
    """A column's name, if the table has a header, and its first cells.

    They are stripped text, except that a column of the kind LISTS may hold lists and mappings.
    A column that `is_index` was stored apart from the data, and is a label only if it is named.
    """

    name: str | None
    kind: Kind
    sample: Sequence[Any]
    is_index: bool = False
    has_fixed_size: bool = False  # the type of its lists says how long they are

    @classmethod
    def of_text(cls, name: str | None, sample: Sequence[str]) -> Column:
        """Judge by the majority, so that a typing error is refused and drops no label."""
        if not name and not any(sample):
            return cls(name, Kind.BLANK, sample)
        distinct = set(sample)
        if distinct <= _BITS:
            return cls(name, Kind.NUMBERS, sample)
        if any(" " in cell and _is_alternating(cell) for cell in sample[:3]):
            return cls(name, Kind.LISTS, sample)
        if are_numeric(distinct):
            return cls(name, Kind.NUMBERS, sample)
        filled = [cell for cell in sample if not is_missing_word(cell)]
        n_letters = sum(cell in TRUTH_LETTERS for cell in filled)
        are_letters = 4 * n_letters > 3 * len(filled) and (n_letters > 1 or filled[0].isupper())
        if are_letters and not is_list_name(name or ""):
            return cls(name, Kind.NUMBERS, [TRUTH_LETTERS.get(cell, cell) for cell in sample])
        numeric = 2 * sum(map(is_numeric, filled)) >= len(filled)
        return cls(name, Kind.NUMBERS if numeric else Kind.TEXT, sample)

    @property
    def heading(self) -> str:
        """The name, or nothing if the table has no header."""
        return self.name or ""

    @property
    def is_bare_index(self) -> bool:
        """Whether the header leaves it unnamed, as it does a data frame's index."""
        return self.name is not None and bool(is_unnamed(self.name))

    @cached_property
    def numbers(self) -> frozenset[float]:
        """The distinct known values of a column of numbers."""
        return frozenset(numbers_in(set(self.sample)) if self.kind is Kind.NUMBERS else ())

    @property
    def is_distinct(self) -> bool:
        """Whether no cell repeats."""
        return self.kind is not Kind.LISTS and len(set(self.sample)) == len(self.sample)

    @cached_property
    def _values(self) -> tuple[bool, bool]:
        """Whether there are fractions, and whether there are only marks. Most show it at once."""
        if self.kind is not Kind.NUMBERS or not self.sample:
            return False, False
        if _BITS.issuperset(self.sample):
            return False, True
        if any(number % 1 for number in numbers_in(self.sample[:1])):
            return True, False
        numbers = self.numbers
        return any(number % 1 for number in numbers), bool(numbers) and numbers <= TRUTH_VALUES

    def has_fractions(self) -> bool:
        """Tell whether some number is not whole."""
        return self._values[0]

    def could_be_truth(self) -> bool:
        """Tell whether the cells are one label's marks."""
        return self._values[1]

    def holds_values(self) -> bool:
        """Tell whether the cells are truth or scores, whatever the column's name suggests."""
        return not self.is_distinct if self.could_be_truth() else self.has_fractions()

    @property
    def words(self) -> set[str]:
        """The distinct cells of a column of text, in lower case."""
        return {cell.lower() for cell in self.sample} - {""} if self.kind is Kind.TEXT else set()

    def holds_ticks(self) -> bool:
        """Tell whether the cells are only ticks and crosses, or true and false in short."""
        return bool(self.words) and self.words <= _TICKS

    def holds_opposites(self) -> bool:
        """Tell whether the cells are such as pos and neg: one label's marks, or a category."""
        return bool(self.words) and any(self.words <= pair for pair in _OPPOSITES)

    def is_id(self, first: bool) -> bool:
        """Tell whether the name says that this column identifies rows."""
        if self.name is None or self.kind in (Kind.BLANK, Kind.LISTS) or is_list_name(self.name):
            return False
        if first and self.is_bare_index:
            return True
        if first and self.name.lower() == "id":
            is_label = len(self.numbers) > 1 and min(self.numbers) >= -1 and max(self.numbers) <= 1
            return not (is_label and self.holds_values())
        if self.is_bare_index or is_id_name(self.name):
            return not self.holds_values()
        if first and _is_counter_name(self.name) and tuple(self.sample) == ("0", "1"):
            return True  # the cells alone could be a label's
        return first and bool(is_key_name(self.name)) and self.is_key()

    def is_key(self) -> bool:
        """Tell whether the cells could identify rows."""
        if self.kind is not Kind.NUMBERS:
            return self.kind is Kind.TEXT and all(self.sample)
        return len(self.sample) > 2 and self.is_distinct and all(map(str.isdigit, self.sample))

    def lists_ids(self) -> bool:
        """Tell whether the cells are lists of label ids, and not one label's 0 and 1."""
        cells = [cell.removesuffix(".0") for cell in self.sample]
        return all(map(is_id_list, cells)) and not set(cells) <= {"", "0", "1"}


class TableCells(NamedTuple):
    """Some columns in full: a matrix of numbers, other cells by column, and each row's line."""

    numbers: Any
    cells: dict[int, Any]
    lines: Sequence[int] | None


class FileTable(ABC):
    """A table whose columns are known, and are read in full once they have roles."""

    columns: list[Column]
    is_text = False  # every cell is stripped text
    comment_names: tuple[str, ...] | None = None  # of the columns, if a comment is their header
    own_key: int | None = None  # the column that the file itself says identifies rows
    own_key_counts = False  # which only numbers them
    warning_without_key: str | None = None  # why the rows' order may mean nothing
    warnings: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # for the summary

    def check_filled(self, places: Iterable[int]) -> None:  # noqa: B027
        """Refuse rows that lack these columns, in a format whose rows can."""

    @abstractmethod
    def load(self, numbers: list[int], others: list[int]) -> TableCells:
        """Read the columns `numbers` as a matrix, and the `others` as they stand."""


def fault_at(cause: str, row: int, lines: Sequence[int] | None) -> BadFile:
    """Return a fault in a row: at its line, if the file has lines."""
    return BadFile(f"row {row}: {cause}") if lines is None else BadFile(cause, lines[row])


def title(columns: Sequence[Column], place: int) -> str:
    """Name a column in a message."""
    name = columns[place].name
    return show(name) if name else f"column {place}"


def locate(names: Sequence[str | None], key: str | int, what: str) -> int:
    """Find a column by its name, or by its number from 0."""
    if names.count(key) > 1:
        raise BadFile(f"several columns are named {show(key)}. Give {option(what)} a number.")
    if isinstance(key, str) and key in names:
        return names.index(key)
    if re.fullmatch("-?[0-9]{1,9}", str(key)) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    known = f"a number from 0 to {len(names) - 1}"
    if None not in names:
        known += f" or one of {show_some(names)}"
    raise BadFile(f"it has no column {show(key)}. Give {option(what)} {known}.")
