"""A fit, matched with the columns of one input of scores."""

from __future__ import annotations

from itertools import product
from typing import NoReturn

import numpy as np

from mlfast._inputs import align
from mlfast._inputs.cells import Cells
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.scores import Scores
from mlfast._inputs.sparse import Sparse
from mlfast._kernels import Flags, Floats, Ints
from mlfast._thresholds import rows
from mlfast._thresholds.fitted import Fitted

WHOLE_ROWS = ("linear", "max_gap")  # the methods that do arithmetic on every score of a row


class Binding:
    """Applies a fit to the blocks of a data set."""

    def __init__(self, fitted: Fitted, dataset: Dataset) -> None:
        check_scores(dataset, fitted.goal.method)
        self.fitted = fitted
        self.dataset = dataset
        self.order = _match_labels(fitted, dataset)  # the rule's label for each column
        self.label_cuts = None if fitted.cuts is None else fitted.cuts[self.order]

    def cuts(self, scores: Scores) -> Floats:
        """Return the cut that applies to each cell."""
        goal = self.fitted.goal
        if self.label_cuts is not None:
            cuts = rows.by_label(scores, self.label_cuts)
        else:
            cuts = rows.by_row(scores, self._row_cuts(scores))
        if goal.min_labels:
            cuts = rows.at_least(scores, cuts, goal.min_labels)
        return cuts if goal.max_labels is None else rows.at_most(scores, cuts, goal.max_labels)

    def _row_cuts(self, scores: Scores) -> Floats:
        fitted = self.fitted
        if fitted.k is not None:
            return rows.top_k(scores, fitted.k)
        self._check(scores)
        if fitted.linear is None:
            return rows.max_gap(scores)
        return fitted.linear.cuts(scores.matrix.take(np.argsort(self.order), axis=1))

    def _check(self, scores: Scores) -> None:
        method = self.fitted.goal.method
        if method in WHOLE_ROWS and np.isinf(scores.values).any():
            check_finite(self.dataset, method)  # which can say where

    def decide(self, scores: Scores) -> Cells:
        goal = self.fitted.goal
        if self.label_cuts is not None and not goal.min_labels and goal.max_labels is None:
            return scores.above(self.label_cuts)
        return rows.as_cells(scores, self.passed(scores))

    def passed(self, scores: Scores) -> Flags:
        return rows.grid(scores) > self.cuts(scores)

    def margins(self, scores: Scores) -> Floats:
        values, cuts = rows.grid(scores), self.cuts(scores)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(values == cuts, 0.0, values - cuts)

    def chances(self, scores: Scores) -> Floats:
        assert self.fitted.maps is not None
        self._check(scores)
        shape = rows.grid(scores).shape
        labels = np.broadcast_to(rows.by_label(scores, self.order), shape).ravel()
        return self.fitted.maps.apply(scores.values, labels).reshape(shape)


def check_scores(dataset: Dataset, method: str) -> None:
    assert dataset.scores is not None
    dataset.scores.require_floats("A threshold rule")
    if method in WHOLE_ROWS and isinstance(dataset.scores.source, Sparse):
        raise ValueError(
            f"The method {method!r} needs a score for every label, and y_score is sparse. "
            "Pass dense scores, or fit another method."
        )


def check_finite(dataset: Dataset, method: str) -> None:
    assert dataset.scores is not None
    blocks = dataset.blocks()
    for block in map(blocks.read, range(len(blocks.sizes))):
        if (infinite := np.isinf(block.scores.values)).any():
            cell = int(infinite.argmax())
            where = dataset.scores.source.where(block.rows, *divmod(cell, block.n_labels))
            raise ValueError(
                f"y_score holds {block.scores.values[cell]} at {where}, and the method {method!r} "
                "needs finite scores. Clip them, or fit another method."
            )


def is_named(names: tuple[str, ...] | None) -> bool:
    """Tell names from none, and from the 0, 1, 2, ... of a frame that was given none."""
    return any(name != str(column) for column, name in enumerate(names or ()))


def _match_labels(fitted: Fitted, dataset: Dataset) -> Ints:
    assert dataset.scores is not None
    given = [names for names in (dataset.scores.source.label_names, dataset.label_names) if names]
    known = [names for names in (fitted.score_names, fitted.label_names) if names]
    for names, own in product(given, known):
        if not set(names).isdisjoint(own):
            order, _ = align.match_names(own, names, "the rule", "the data")
            return np.arange(len(own)) if order is None else order
    if dataset.n_labels != fitted.n_labels:
        _refuse_labels(f"{fitted.n_labels} labels", str(dataset.n_labels))
    if any(map(is_named, given)) and any(map(is_named, known)):
        _refuse_labels(f"the labels {align.some(known[-1])}", align.some(given[-1]))
    return np.arange(fitted.n_labels)


def _refuse_labels(known: str, given: str) -> NoReturn:
    raise ValueError(
        f"The rule was fitted on {known}, and the data have {given}. "
        "Give it scores for the same labels, or fit it again."
    )
