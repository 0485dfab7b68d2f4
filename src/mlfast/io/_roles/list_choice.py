"""Finding the column of a table that lists each row's labels, if the table is not a matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from mlfast._messages import option
from mlfast.io._context import Context
from mlfast.io._errors import BadFile
from mlfast.io._formats.columns import (
    Column,
    Kind,
    ends_in_list_name,
    is_list_name,
    is_score_name,
    names_predictions,
    names_truth,
    title,
)
from mlfast.io._options import File
from mlfast.io._roles.list_samples import (
    EVIDENCE_ROWS,
    are_parallel,
    could_be_label,
    could_list,
    first_names,
    has_several,
    holds_one_pair,
    holds_scores,
    holds_structures,
    is_joined,
    is_listing,
    mostly,
    repeats_lists,
)


class ListFinder:
    """Weighs the `free` columns of one table. Other readings that it meets gather in `warnings`."""

    def __init__(
        self, columns: list[Column], free: list[int], file: File, context: Context
    ) -> None:
        self.warnings: list[str] = []
        self._columns = columns
        self._free = free
        self._file = file
        self._context = context

    def _those(self, test: Callable[[Column], object], among: list[int] | None = None) -> list[int]:
        return [at for at in (self._free if among is None else among) if test(self._columns[at])]

    def _titles(self, places: list[int]) -> str:
        return ", ".join(title(self._columns, place) for place in places[:8])

    def _hold_one_label_each(self, places: list[int]) -> bool:
        are_last = places == list(range(places[0], len(self._columns)))
        n_predicted = len(self._those(lambda c: names_predictions(c.heading), places))
        return are_last and n_predicted in (0, len(places)) and not self._those(is_joined, places)

    def _refuse(self, places: list[int]) -> NoReturn:
        advice = f"Choose with {option('column')}"
        if self._those(Column.holds_opposites, places) == places:
            advice += "; or, if each column is one label, write its cells as 1 and 0"
        elif self._hold_one_label_each(places):
            advice += f", or set {option('column', f'{places[0]}..')} if each holds one label"
        raise BadFile(f"any of {self._titles(places)} could list the labels. {advice}.")

    def lists(self) -> list[int]:
        """Return the column of lists, or none if the table is a matrix."""
        file, context = self._file, self._context
        if file.weights:
            return []
        found = self._those(is_listing) or self._those(holds_structures)
        numeric = [at for at in self._those(lambda c: c.kind is Kind.NUMBERS) if at not in found]
        values = self._those(Column.holds_values if file.scores else could_be_label, numeric)
        named = self._those(lambda column: context.knows(column.name), numeric)
        self._check_not_beside_truth(found, values)
        confirmed = self._those(self._lists_known_labels)
        if self._those(lambda column: column.could_be_truth() or column.has_fractions(), named):
            return self._matrix_beside(found, values)
        if file.scores and len(confirmed) == len(values) > 1:
            raise BadFile(
                f"{self._titles(values)} seem to score the labels in {self._titles(confirmed)}. "
                f"Write a line per row and label, and set {option('format', 'long')}; or, if each "
                f"column is one label's, name them with {option('labels')}."
            )
        if context.labels and confirmed and not (file.scores and values and not found):
            return self._one_of([at for at in found if at in confirmed] or confirmed)
        if file.scores:
            found = self._those(lambda c: c.kind is not Kind.NUMBERS or has_several(c), found)
            if values and not self._is_beside_its_score(found, values):
                return []
            if numeric and not values and not self._those(holds_scores, found):
                return []
        elif values:
            if found and len(values) == 1 and not self._lists_its_columns(found[0], numeric):
                raise BadFile(
                    f"the labels could be listed in {self._titles(found[:1])}, or be the one "
                    f"column {self._titles(values)}. Choose with {option('column')} or "
                    f"{option('labels')}."
                )
            return self._matrix_beside(found, values)
        if not (file.scores or self._those(is_listing) or set(found).isdisjoint(confirmed)):
            predicted = self._those(lambda column: names_predictions(column.heading))
            found = [at for at in found if at in (*confirmed, *predicted)]
        return self._one_of(found or self._without_a_name(numeric, confirmed))

    def _lists_its_columns(self, lists: int, numeric: list[int]) -> bool:
        """Tell whether the lists only repeat what a matrix beside them says."""
        names = {self._columns[place].name for place in numeric}
        return len(numeric) > 1 and not names.isdisjoint(first_names(self._columns[lists]))

    def _matrix_beside(self, found: list[int], values: list[int]) -> list[int]:
        """Take the matrix, with a warning if a column lists several other labels in a row."""
        lists = [
            at for at in self._those(has_several, found) if not self._lists_its_columns(at, values)
        ]
        if lists and values and not self._file.scores:
            self._warn(values, lists)
        return []

    def _without_a_name(self, numeric: list[int], confirmed: list[int]) -> list[int]:
        """Return the candidates of a table in which no column says that it lists labels."""
        texts = self._those(lambda column: column.kind is Kind.TEXT and not column.holds_ticks())
        if hinted := self._those(lambda column: ends_in_list_name(column.heading), texts):
            return hinted
        listing = self._those(repeats_lists, texts)
        ids = self._those(Column.lists_ids, numeric)
        if len(numeric) == len(ids) == 1 and not self._file.scores:
            if has_several(self._columns[ids[0]]):
                return ids
            rivals = self._those(
                lambda column: 1 < len(set(column.sample)) < len(column.sample), texts
            )
            if not listing and rivals and len(self._columns[ids[0]].sample) > 4:
                self._warn(ids, rivals)
            return [*ids, *listing]
        if self._those(Column.holds_values, numeric) or (numeric and not listing):
            return []
        named = self._those(lambda column: column.name is not None, texts)
        if numeric:
            return [*listing, *ids]
        if len(named) > 1:
            repeating = self._those(lambda column: not column.is_distinct, named)
            shared = [at for at in named if at in confirmed and at in repeating]
            return shared if len(shared) == len(repeating) == 1 else named
        return named

    def _warn(self, chosen: list[int], rivals: list[int]) -> None:
        self.warnings.append(
            f"the labels were taken from {self._titles(chosen)}. If {self._titles(rivals)} "
            f"lists them, choose it with {option('column')}."
        )

    def _one_of(self, found: list[int]) -> list[int]:
        if self._file.scores:
            found = self._those(holds_scores, found) or found
            if len(found) > 1 and self._those(holds_one_pair, found) == found:
                return found
        if len(found) > 1 and self._file.ranked and self._hold_one_label_each(found):
            return found
        if len(found) > 1:
            self._refuse(found)
        return self._against_rivals(found) if found else found

    def _against_rivals(self, found: list[int]) -> list[int]:
        """Check a choice by name, since one file often holds both truth and predictions."""
        chosen = self._columns[found[0]]
        is_truth = self._file.is_truth
        names_role = names_truth if is_truth else names_predictions
        if names_role(chosen.heading) or holds_scores(chosen):
            return found
        others = [at for at in self._those(could_list) if at not in found]
        if self._file.scores and (scored := self._those(holds_scores, others)):
            return self._one_of(scored)
        names = set(first_names(chosen))
        rivals = self._those(lambda c: mostly(first_names(c), names.__contains__), others)
        named = self._those(lambda column: names_role(column.heading), others)
        if is_truth and not names_predictions(chosen.heading):
            rivals = [at for at in rivals if at in named]
        elif set(named) & {*rivals, *self._those(holds_structures, others)}:
            self._refuse(sorted([*found, *named]))
        if rivals:
            self._warn(found, rivals)
        return found

    def _check_not_beside_truth(self, found: list[int], values: list[int]) -> None:
        """Refuse predictions in a column of lists beside the truth's own columns."""
        if not self._file.is_prediction or not values:
            return
        if len(self._those(Column.could_be_truth, values)) < len(values):
            return
        predicted = self._those(
            lambda column: (
                could_list(column)
                and column.kind is not Kind.NUMBERS
                and (
                    holds_scores(column)
                    or (names_predictions(column.heading) and self._lists_known_labels(column))
                )
            )
        )
        if predicted:
            raise BadFile(
                f"the predictions could be listed in {self._titles(predicted)}, or be the columns "
                f"{self._titles(values)}. Choose with {option('column')} or {option('labels')}."
            )

    def _lists_known_labels(self, column: Column) -> bool:
        context = self._context
        if not (context.labels or context.listed) or not could_list(column):
            return False
        if column.kind is Kind.NUMBERS:
            return False
        whole = [cell for cell in column.sample[:EVIDENCE_ROWS] if isinstance(cell, str) and cell]
        return mostly(first_names(column), context.knows) or mostly(whole, context.knows)

    def _is_beside_its_score(self, found: list[int], values: list[int]) -> bool:
        """Tell whether each row has one predicted label and its score."""
        if len(found) != 1 or len(values) != 1:
            return False
        label, score = self._columns[found[0]], self._columns[values[0]]
        is_single = label.kind is Kind.TEXT and not has_several(label)
        return is_single and bool(is_score_name(score.heading)) and 1 not in self._context.widths

    def _names_labels(self, column: Column) -> bool:
        name = column.heading
        is_named = is_list_name(name) or ends_in_list_name(name) or names_predictions(name)
        is_known = holds_structures(column) or self._lists_known_labels(column)
        return could_list(column) and bool(is_named or is_known)

    def with_scores(self, lists: list[int]) -> tuple[list[int], int | None]:
        """Find labels and scores that stand side by side, if `lists` is either of them."""
        if len(lists) != 1 or not self._file.scores:
            return lists, None
        chosen = self._columns[lists[0]]
        others = [at for at in self._those(self._names_labels) if at not in lists]
        is_scores = is_score_name(chosen.heading) or holds_scores(chosen)
        labels = self._those(lambda column: is_scores and are_parallel(column, chosen), others)
        labels = self._those(lambda column: names_predictions(column.heading), labels) or labels
        if len(labels) > 1:
            labels = self._those(lambda column: is_list_name(column.heading), labels) or labels
        if len(labels) > 1:
            self._refuse(labels)
        if labels:
            return labels, lists[0]
        others = [at for at in self._free if is_score_name(self._columns[at].heading)]
        scores = self._those(lambda column: are_parallel(chosen, column), others)
        return lists, next((at for at in scores if at not in lists), None)
