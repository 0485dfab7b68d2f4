"""Which columns of a table hold labels, ids, or neither."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from mlfast.io._errors import BadFile, option, show, show_some
from mlfast.io._matrix import FileMatrix
from mlfast.io._numbers import is_missing, is_numeric, numbers_in
from mlfast.io._request import Request, check_distinct

SAMPLE_ROWS = 200
TRUTH_VALUES = frozenset([0, 1, -1, -100])  # the last two may mark unknown cells

_is_unnamed = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.1|#").fullmatch
_is_id_name = re.compile(
    r"(?i:(.*[ _.-])?(id|uid|uuid|guid|idx|index)|id[ _.-].*)|.*[a-z](Id|ID)"
).fullmatch
# These words also name labels and free text, so they count only in the first column.
_is_key_name = re.compile(
    r"(?i)(row|sample|instance|example|record|item|case|doc|document|image|img|file|f)"
    r"[ _.-]?(name|path|no|nr|number|id)?|name|path|key|no\.?|nr\.?"
).fullmatch
is_list_name = re.compile(
    r"(?i)((true|gold|pred|predicted)[ _.-]?)?(labels?|tags?|targets?|class(es)?|categor(y|ies)"
    r"|topics?|genres?|codes?|scores?|predictions?|probs?|probabilities|logits)"
    r"([ _.-]?(ids?|names?))?"
).fullmatch
is_id_list = re.compile(r"[\[({]?[0-9\s,;|]*[\])}]?").fullmatch
_MARKS = frozenset(["x", "y", "n", "t", "f", "-", "wahr", "falsch", "vrai", "faux", "\u2713"])


class Kind(Enum):
    """What a column's first cells look like."""

    NUMBERS = auto()
    TEXT = auto()
    LISTS = auto()
    BLANK = auto()


@dataclass
class Column:
    """A column's name, if the table has a header, and its first cells as stripped text."""

    name: str | None
    kind: Kind
    sample: Sequence[str]

    @classmethod
    def of_text(cls, name: str | None, sample: Sequence[str]) -> Column:
        """Judge by the majority, so that a typing error is refused and drops no label."""
        if not name and not any(sample):
            return cls(name, Kind.BLANK, sample)
        if all(map(is_numeric, set(sample))):
            return cls(name, Kind.NUMBERS, sample)
        filled = [cell for cell in sample if not is_missing(cell)]
        numeric = 2 * sum(map(is_numeric, filled)) >= len(filled)
        return cls(name, Kind.NUMBERS if numeric else Kind.TEXT, sample)

    def holds_values(self) -> bool:
        """Tell whether the cells are truth or scores, whatever the column's name suggests."""
        if self.kind is not Kind.NUMBERS:
            return False
        known = numbers_in(self.sample)
        if any(number % 1 for number in known):
            return True
        return len(known) > len(set(known)) and set(known) <= TRUTH_VALUES

    def is_id(self, first: bool) -> bool:
        """Tell whether the name says that this column identifies rows."""
        if self.name is None or self.kind in (Kind.BLANK, Kind.LISTS) or is_list_name(self.name):
            return False
        if first and (_is_unnamed(self.name) or self.name.lower() == "id"):
            return True
        if _is_unnamed(self.name) or _is_id_name(self.name):
            return not self.holds_values()
        return first and bool(_is_key_name(self.name)) and self.is_key()

    def is_key(self) -> bool:
        """Tell whether the cells could identify rows."""
        if self.kind is Kind.TEXT:
            return all(self.sample)
        distinct = len(set(self.sample)) == len(self.sample) > 2
        return distinct and all(map(str.isdigit, self.sample))

    def lists_ids(self) -> bool:
        """Tell whether the cells are lists of label ids, and not one label's 0 and 1."""
        cells = [cell.removesuffix(".0") for cell in self.sample]
        return all(map(is_id_list, cells)) and not set(cells) <= {"", "0", "1"}


@dataclass
class Plan:
    """The columns to read: a matrix or one column of lists, and candidates for the row ids."""

    names: Sequence[str | None]
    matrix: list[int]
    lists: int | None
    ids: list[int]
    ids_are_named: bool

    def finish(self, matrix: FileMatrix, texts: Mapping[int, list[str]]) -> FileMatrix:
        """Give a matrix its names and row ids."""
        names = [self.names[place] for place in self.matrix]
        if names and None not in names:
            if "" in names:
                raise BadFile(
                    f"column {self.matrix[names.index('')]} (counting from 0) holds numbers and "
                    f"has no name. Name it, or choose the columns with {option('labels')}."
                )
            matrix.label_names = tuple(map(str, names))
            check_distinct(matrix.label_names)
        distinct = [place for place in self.ids if len(set(texts[place])) == len(texts[place])]
        # A column that calls itself an id stays one when it repeats, so that this is reported.
        for place in (distinct or self.ids * self.ids_are_named)[:1]:
            ids = matrix.row_ids = texts[place]
            name = self.names[place]
            if name is not None and _is_unnamed(name) and ids[:1] in (["0"], ["1"]):
                start = int(ids[0])
                matrix.counted_rows = ids == list(map(str, range(start, start + len(ids))))
        return matrix


def plan(columns: Sequence[Column], request: Request) -> Plan:
    """Decide what each column is for."""
    names = [column.name for column in columns]
    wanted = set(request.names or ())
    lists = None if request.column is None else locate(names, request.column, "column")
    free = [place for place in range(len(names)) if place != lists]
    ids = [at for at in free if names[at] not in wanted and columns[at].is_id(first=at == 0)]
    # "id" itself outranks "user_id", and both outrank an index.
    ids.sort(key=lambda at: (str(names[at]).lower() != "id", bool(_is_unnamed(str(names[at])))))
    free = [place for place in free if place not in ids]
    if request.id_column is not None and request.id_column is not False:
        ids = [locate(names, request.id_column, "id_column")]
        free = [place for place in free if place not in ids]

    matrix: list[int] = []
    if lists is None and request.labels and not wanted.isdisjoint(names):
        matrix = request.labels.find([name or "" for name in names])
    elif lists is None:
        lists = _list_column(columns, free, request)
        if lists is None:
            matrix = _numeric_columns(columns, free)

    named = bool(ids)
    if request.id_column is False:
        ids = []
    elif request.id_column is None and all(_is_unnamed(names[place] or "") for place in ids):
        taken = {lists, *matrix}
        ids += [
            place
            for place in free
            if place not in taken
            and columns[place].kind is Kind.TEXT
            and all(len(cell.split()) == 1 for cell in columns[place].sample)
            and len(columns[place].sample) > 1
            and (place == 0 or names[place] is None or _is_key_name(str(names[place])))
        ]
    return Plan(names, matrix, lists, ids, named)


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


def _list_column(columns: Sequence[Column], free: list[int], request: Request) -> int | None:
    """Find the column that lists labels, unless the table is a matrix."""

    def those(test: Callable[[Column], object]) -> list[int]:
        return [place for place in free if test(columns[place])]

    found = those(_is_listing) or those(lambda column: column.kind is Kind.LISTS)
    numeric = [at for at in those(lambda column: column.kind is Kind.NUMBERS) if at not in found]
    if not (request.scores or found) and len(numeric) == 1 and columns[numeric[0]].lists_ids():
        return numeric[0]
    if found and len(numeric) == 1 and columns[numeric[0]].holds_values() and not request.scores:
        raise BadFile(
            f"the labels could be listed in {show(columns[found[0]].name)}, or be the one column "
            f"{show(columns[numeric[0]].name)}. Choose with {option('column')} or "
            f"{option('labels')}."
        )
    if request.weights or any(columns[place].holds_values() for place in numeric):
        return None
    if request.scores and (numeric or any(columns[at].kind is Kind.NUMBERS for at in found)):
        return None
    if not found and not numeric:
        found = those(lambda column: column.kind is Kind.TEXT and column.name is not None)
    if len(found) > 1:
        raise BadFile(
            f"any of {show_some(columns[place].name for place in found)} could list the labels. "
            f"Choose with {option('column')}."
        )
    return found[0] if found else None


def _is_listing(column: Column) -> bool:
    if not is_list_name(column.name or ""):
        return False
    several = any(len(cell.split()) > 1 for cell in column.sample)
    return column.kind is not Kind.NUMBERS or several or column.lists_ids()


def _numeric_columns(columns: Sequence[Column], free: list[int]) -> list[int]:
    for place in free:
        marks = {cell.lower() for cell in columns[place].sample} - {""}
        if columns[place].kind is Kind.TEXT and marks <= _MARKS:
            raise BadFile(
                f"column {show(columns[place].name or place)} holds marks such as "
                f"{show(min(marks))}. Write a label as 1 and 0, or leave the column out with "
                f"{option('labels')}."
            )
    numeric = [place for place in free if columns[place].kind is Kind.NUMBERS]
    if not numeric:
        raise BadFile(
            f"no column holds numbers. If one lists labels, choose it with {option('column')}; "
            f"if this is not a table, say what it is with {option('format')}."
        )
    return numeric
