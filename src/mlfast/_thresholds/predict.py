"""Apply a rule's parameters to scores."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any, NoReturn

import numpy as np

from mlfast import _parallel
from mlfast._hierarchy.dataset import ClosedDataset, open_dataset
from mlfast._inputs import align
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.scores import Scores
from mlfast._inputs.sparse import Sparse
from mlfast._kernels import Array, Flags, Floats, Ints
from mlfast._thresholds import cuts
from mlfast._thresholds.parameters import RuleParameters

NEED_DENSE = ("linear", "max_gap")  # the methods that do arithmetic on every score of a row


class Predictor:
    """A rule's parameters, matched with the columns of one data set."""

    def __init__(self, fitted: RuleParameters, dataset: Dataset) -> None:
        check_scores(dataset, fitted.options.method)
        self.fitted = fitted
        self.dataset = dataset
        self.order = _match_labels(fitted, dataset)  # the rule's label for each column
        self.label_cuts = None if fitted.cuts is None else fitted.cuts[self.order]

    def _cell_cuts(self, scores: Scores) -> Floats:
        """Return the cut that applies to each cell."""
        options = self.fitted.options
        if self.label_cuts is not None:
            found = cuts.by_label(scores, self.label_cuts)
        else:
            found = cuts.by_row(scores, self._row_cuts(scores))
        if options.min_labels:
            found = cuts.at_least(scores, found, options.min_labels)
        if options.max_labels is not None:
            found = cuts.at_most(scores, found, options.max_labels)
        return found

    def _row_cuts(self, scores: Scores) -> Floats:
        fitted = self.fitted
        if fitted.k is not None:
            return cuts.top_k(scores, fitted.k)
        self._check(scores)
        if fitted.linear is None:
            return cuts.max_gap(scores)
        return fitted.linear.apply(scores.matrix.take(np.argsort(self.order), axis=1))

    def _check(self, scores: Scores) -> None:
        method = self.fitted.options.method
        if method in NEED_DENSE and np.isinf(scores.values).any():
            check_finite(self.dataset, method)  # which can say where

    def decide(self, scores: Scores) -> Cells:
        options = self.fitted.options
        if self.label_cuts is not None and not options.min_labels and options.max_labels is None:
            return scores.above(self.label_cuts)
        return cuts.as_cells(scores, self.passed(scores))

    def passed(self, scores: Scores) -> Flags:
        return cuts.cell_scores(scores) > self._cell_cuts(scores)

    def margins(self, scores: Scores) -> Floats:
        values, own = cuts.cell_scores(scores), self._cell_cuts(scores)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(values == own, 0.0, values - own)

    def probabilities(self, scores: Scores) -> Floats:
        assert self.fitted.confidence is not None
        self._check(scores)
        shape = cuts.cell_scores(scores).shape
        labels = np.broadcast_to(cuts.by_label(scores, self.order), shape).ravel()
        return self.fitted.confidence.apply(scores.values, labels).reshape(shape)


def apply(
    fitted: RuleParameters,
    compute: Callable[[Predictor, Scores], Array],
    dtype: type,
    y_score: Any,
    workers: int | None,
) -> Any:
    """Compute a value for each score: an array for dense scores, and CSR for sparse ones."""
    workers = _parallel.check_workers(workers)
    closure = fitted.closure
    options, names = (closure.options, closure.column_names) if closure else (None, None)
    dataset = open_dataset(options, None, y_score, needs_truth=False, label_names=names)
    predictor, blocks = Predictor(fitted, dataset), dataset.blocks()
    shape = (dataset.n_rows, dataset.n_labels)
    if blocks.dense:
        out: Array = np.empty(shape, dtype)

        def fill(block: Block) -> None:
            out[block.rows.numbers] = compute(predictor, block.scores)

        blocks.each(fill, None, workers)
        return out

    from scipy.sparse import csr_array

    def stored_values(block: Block) -> tuple[Array, Ints, Ints]:
        values, cells = compute(predictor, block.scores), block.scores.stored
        assert cells is not None
        if dtype is bool:
            values, cells = values[values], cells.select(values)
        return values, cells.columns, np.diff(cells.starts)

    parts = blocks.collect(stored_values, workers)
    values, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
    starts = np.append(0, np.cumsum(sizes))
    index = np.int32 if max(len(columns), *shape) < 2**31 else np.int64  # as SciPy chooses
    matrix = csr_array((values, columns.astype(index), starts.astype(index)), shape=shape)
    matrix.sort_indices()
    return matrix


def check_scores(dataset: Dataset, method: str) -> None:
    assert dataset.scores is not None
    dataset.scores.require_floats("A threshold rule")
    if method in NEED_DENSE and isinstance(dataset.scores.source, Sparse):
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


def _match_labels(fitted: RuleParameters, dataset: Dataset) -> Ints:
    assert dataset.scores is not None
    closure = dataset.closure if isinstance(dataset, ClosedDataset) else None
    if fitted.closure and fitted.closure.options != (closure and closure.options):
        raise ValueError(
            "The rule was fitted in a hierarchy. Give the same hierarchy=, propagate= and "
            "drop_roots= here."
        )
    score_names = None if closure else dataset.scores.source.label_names
    given = [names for names in (score_names, dataset.label_names) if names]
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
