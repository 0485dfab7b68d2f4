"""The third stage of a read: which columns hold labels, which identify rows, and which neither.

What another file of the call shows outranks a column's name or place.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from mlfast._messages import option
from mlfast.io._context import Context, stems
from mlfast.io._errors import BadFile, show, show_some
from mlfast.io._formats.columns import (
    Column,
    FileTable,
    Kind,
    is_key_name,
    is_list_name,
    is_score_name,
    is_unnamed,
    locate,
    names_predictions,
    title,
)
from mlfast.io._formats.numbers import TRUTH_VALUES
from mlfast.io._options import File
from mlfast.io._roles.list_choice import ListFinder
from mlfast.io._roles.list_samples import mostly

LONGEST_KEY = 200  # characters, past which a column is read only if it may be needed as the key

LONG_ADVICE = f"If a row has a line for each of its labels, set {option('format', 'long')}."


@dataclass
class Roles:
    """The places of the columns to read. The labels are a `matrix`, or stand in `lists`."""

    matrix: list[int] = field(default_factory=list)
    lists: list[int] = field(default_factory=list)  # several, if each holds one label
    scores: int | None = None  # those of the listed labels, in their order
    is_long: bool = False  # a row of the result has a line for each of its labels
    could_be_long: bool = False
    ids: list[int] = field(default_factory=list)  # the file's own candidates, the best first
    n_named_ids: int = 0  # the first so many of them say so by their names
    other_keys: list[int] = field(default_factory=list)  # which another file could confirm
    extra: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def choose_roles(table: FileTable, file: File, context: Context) -> Roles:
    """Decide what each column is for."""
    columns = table.columns
    names = [column.name for column in columns]
    roles = Roles(extra=[locate(names, key, "extra_columns") for key in file.extra_columns])
    if file.ragged_from is not None:
        roles.lists = list(range(locate(names, file.ragged_from, "column"), len(names)))
    elif file.column is not None:
        roles.lists = [locate(names, file.column, "column")]
    if file.id_column is not None and file.id_column is not False:
        roles.ids = [locate(names, file.id_column, "id_column")]
    elif table.own_key is not None and file.id_column is None:
        roles.ids = [table.own_key]
    taken = {*roles.lists, *roles.ids, *roles.extra}
    free = [at for at in range(len(names)) if at not in taken and not columns[at].is_index]
    if file.format == "long" or (context.has_long and not file.format and _looks_long(columns)):
        return _long_roles(columns, free, roles, file, context)

    named_ids = _named_ids(columns, free, file, context)
    free = [place for place in free if place not in named_ids]
    if not roles.lists:
        roles.matrix = _wanted_columns(columns, file, context)
    if not roles.matrix:
        finder = ListFinder(columns, free, file, context)
        roles.lists = roles.lists or finder.lists()
        roles.lists, roles.scores = finder.with_scores(roles.lists)
        roles.warnings += finder.warnings
    if not (roles.matrix or roles.lists):
        roles.matrix = _label_columns(columns, free, file, context)
        if not file.scores:
            roles.warnings += [
                f"column {title(columns, at)} holds {show_some(sorted(columns[at].words))}, and "
                "was left out. If it is a label, write it as 1 and 0; if not, name the labels "
                f"with {option('labels')}."
                for at in free
                if columns[at].holds_opposites()
            ]
    if file.id_column is None:
        _add_keys(columns, named_ids, roles, context)
    elif file.id_column is not False:
        roles.n_named_ids = 1
    if _looks_long(columns) and not file.weights and file.id_column is not False:
        if not (file.scores or roles.lists or any(column.could_be_truth() for column in columns)):
            raise BadFile(f"no column holds only 0 and 1. {LONG_ADVICE}")
        roles.could_be_long = bool(roles.ids or roles.lists or file.scores)
    return roles


def _named_ids(columns: list[Column], free: list[int], file: File, context: Context) -> list[int]:
    wanted = set(file.label_names or ())
    has_lists = any(is_list_name(c.heading) and c.kind is not Kind.NUMBERS for c in columns)

    def is_label(column: Column) -> bool:
        could_be = column.holds_values() or (column.could_be_truth() and not has_lists)
        return column.name in wanted or (could_be and context.knows(column.name))

    ids = [at for at in free if columns[at].is_id(first=at == 0) and not is_label(columns[at])]
    # "id" itself outranks "user_id", and both outrank an index.
    return sorted(
        ids, key=lambda at: (columns[at].heading.lower() != "id", columns[at].is_bare_index)
    )


def _wanted_columns(columns: list[Column], file: File, context: Context) -> list[int]:
    """Return the columns that `labels=` names, if it names any."""
    if not (file.vocabulary and file.label_names):
        return []
    exact = set(file.label_names)
    spelling = {context.form(name): name for name in file.label_names}
    given = [column.heading for column in columns]
    names = [name if name in exact else spelling.get(context.form(name), name) for name in given]
    return [] if exact.isdisjoint(names) else file.vocabulary.find(names)


def _label_columns(
    columns: list[Column], free: list[int], file: File, context: Context
) -> list[int]:
    """Return the columns of numbers, less those that cannot be labels as the others are."""
    for place in free:
        if columns[place].holds_ticks():
            raise BadFile(
                f"column {show(columns[place].name or place)} holds marks such as "
                f"{show(min(columns[place].words))}. Write a label as 1 and 0, or leave the "
                f"column out with {option('labels')}."
            )
    numeric = [place for place in free if columns[place].kind is Kind.NUMBERS]
    if not numeric:
        raise BadFile(
            f"no column holds numbers. {LONG_ADVICE if _looks_long(columns) else ''}".rstrip()
            + f" If one column lists all of a row's labels, choose it with {option('column')}; "
            f"if this is not a table, say what it is with {option('format')}."
        )
    if half := _own_half(columns, numeric, file):
        return half
    widths = {file.vocabulary.count} if file.vocabulary else context.widths
    by_name = any(context.declares(columns[place].name) for place in numeric)
    is_listed = any(context.knows(columns[place].name) for place in numeric)
    if file.weights or file.transpose or (file.scores and len(numeric) in widths and not by_name):
        return numeric
    is_label = Column.has_fractions if file.scores else Column.could_be_truth
    if not any(is_label(columns[place]) for place in numeric):
        return numeric

    def is_other(column: Column) -> bool:
        if is_label(column) or context.knows(column.name) or not column.numbers:
            return False
        n_odd = len(column.numbers - TRUTH_VALUES)
        if file.scores:
            return n_odd > 0 if by_name else column.is_key() and n_odd > 3
        if by_name:
            return n_odd > 0
        # A few odd values are mistakes or marks for unknown cells, and fractions may be scores.
        return 2 * n_odd > len(column.numbers) > 2 and (is_listed or not column.has_fractions())

    return [place for place in numeric if not is_other(columns[place])]


def _own_half(columns: list[Column], numeric: list[int], file: File) -> list[int]:
    """Return this role's columns, if each label has two, such as cat and prob_cat."""
    marks = [at for at in numeric if columns[at].could_be_truth()]
    truth = [at for at in marks if not names_predictions(columns[at].heading)]
    predicted = [at for at in numeric if columns[at].has_fractions()]
    if file.role == "pred" or not predicted:
        predicted = sorted({*marks} - {*truth})
    if not 1 < len(truth) == len(predicted) or columns[numeric[0]].name is None:
        return []
    ours, theirs = (stems([columns[at].heading for at in half]) for half in (truth, predicted))
    if set(ours) != set(theirs):
        return []
    return predicted if file.is_prediction else truth


def _add_keys(columns: list[Column], named: list[int], roles: Roles, context: Context) -> None:
    used = {*roles.matrix, *roles.lists, roles.scores, *roles.ids, *named}
    unused = [at for at, column in enumerate(columns) if at not in used and column.sample]

    def those(test: Callable[[Column], object]) -> list[int]:
        return [place for place in unused if test(columns[place])]

    roles.ids += named
    roles.n_named_ids = len(roles.ids)
    if all(is_unnamed(columns[place].heading) for place in roles.ids):
        roles.ids += [
            place
            for place in those(lambda column: _holds_single_words(column) and not column.is_index)
            if place == 0 or columns[place].name is None or is_key_name(columns[place].heading)
        ]
    any_length = context.has_texts and not roles.ids
    for place in those(lambda column: column.kind in (Kind.TEXT, Kind.NUMBERS)):
        column = columns[place]
        could_be_key = (
            column.is_distinct
            and (any_length or max(map(len, column.sample)) <= LONGEST_KEY)
            and not column.has_fractions()
        )
        if place not in roles.ids and (could_be_key or column.name in context.columns):
            roles.other_keys.append(place)


def _holds_single_words(column: Column) -> bool:
    if column.kind is Kind.NUMBERS:
        return column.name is None and column.is_key()
    is_text = column.kind is Kind.TEXT and len(column.sample) > 1
    return is_text and all(len(cell.split()) == 1 for cell in column.sample)


def _looks_long(columns: list[Column]) -> bool:
    """Tell whether keys repeat, each time beside another single label."""
    if columns[0].is_bare_index:
        columns = columns[1:]
    if not 2 <= len(columns) <= 4 or Kind.LISTS in (columns[0].kind, columns[1].kind):
        return False
    keys, labels = columns[:2]
    if keys.is_distinct or keys.could_be_truth() or keys.has_fractions() or labels.holds_values():
        return False
    if sum(column.holds_values() for column in columns) > 1:
        return False
    if any(mark in cell for cell in labels.sample for mark in "|;,["):
        return False
    pairs = list(zip(keys.sample, labels.sample, strict=False))
    return len(set(pairs)) == len(pairs) > len(set(labels.sample))


def _long_roles(
    columns: list[Column], free: list[int], roles: Roles, file: File, context: Context
) -> Roles:
    """Give the first columns, in order, the roles that neither options nor names give to others."""
    free = [at for at in free if not columns[at].is_bare_index]
    if roles.lists and file.scores and is_score_name(columns[roles.lists[0]].heading):
        roles.scores, roles.lists = roles.lists[0], []
    free.sort(key=lambda at: bool(is_score_name(columns[at].heading)))
    known = [
        at
        for at in free
        if columns[at].kind is Kind.TEXT and mostly(columns[at].sample, context.knows)
    ]
    called = [
        at
        for at in free[:3]
        if is_list_name(name := columns[at].heading) and not is_score_name(name)
    ]
    if not roles.lists and (labels := known or called):
        roles.lists = [free.pop(free.index(labels[0]))]
    if not roles.ids and (named := [at for at in free if columns[at].heading.lower() == "id"]):
        roles.ids = [free.pop(free.index(named[0]))]
    for places in (roles.ids, roles.lists):
        if not (places or free):
            raise BadFile(
                "a long table needs a column of row keys and one of labels. "
                f"Check {option('delimiter')}."
            )
        places[:] = places or [free.pop(0)]
    numeric = [at for at in free if columns[at].kind is Kind.NUMBERS and columns[at].numbers]
    if file.is_truth:
        numeric = [at for at in numeric if columns[at].could_be_truth()]
    if roles.scores is None and numeric:
        roles.scores = max(numeric, key=lambda at: _fit_as_values(columns[at], file))
    roles.is_long, roles.n_named_ids = True, 1
    return roles


def _fit_as_values(column: Column, file: File) -> tuple[bool, ...]:
    """Rank the numbers of a long table, which may also hold ranks, or truth beside predictions."""
    name = column.heading
    is_for_role = bool(names_predictions(name)) == file.is_prediction
    is_scores = bool(is_score_name(name)), column.has_fractions()
    ranks = (*is_scores, is_for_role) if file.scores else (is_for_role, *is_scores)
    return *ranks, len(column.numbers) > 1
