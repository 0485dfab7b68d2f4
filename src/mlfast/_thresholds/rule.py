"""The public face of a fit."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._engine.decide import Decide, Decider
from mlfast._files import PathLike, dump_json, load_json, write_text
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.scores import Scores
from mlfast._kernels import Array, Floats, Ints
from mlfast._thresholds import summary
from mlfast._thresholds.binding import Binding
from mlfast._thresholds.fitted import FORMAT_VERSION, Fitted, from_document, to_document


class Rule(Decider):
    """Turns scores into label sets. Made by `calibrate` and `load_rule`, and never changed.

    A label is predicted when its score is strictly above the cut that applies to it. Columns with
    names are matched by name; others must be in the order that the rule was fitted in.

    Attributes
    ----------
    method, metric : str
        As given to `calibrate`.
    settings : dict
        The options that shaped the fit.
    value : float
        The metric on the data of the fit. Expect less on other data.
    n_labels : int
    label_names : tuple of str, or None
    cuts : ndarray of shape (n_labels,), or None
        Each label's cut before any row bound; None where the cut depends on the row.
    k : int or None
        For "top_k".
    weights : ndarray of shape (n_labels,), or None
    intercept : float or None
        For "linear", whose cut is ``weights @ scores + intercept``.
    fallback_labels : list
        The labels that took the global cut for want of positives: names, or else column numbers.
    unreachable_labels : list
        The labels whose cut misses `min_precision` or `min_recall` on the data of the fit.
    notes : list of str
        Sentences that say what the fit did.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(self, fitted: Fitted) -> None:
        if not isinstance(fitted, Fitted):
            raise TypeError("A Rule comes from mlfast.calibrate or mlfast.load_rule.")
        self._fitted = fitted

    @property
    def method(self) -> str:
        return self._fitted.goal.method

    @property
    def metric(self) -> str:
        return self._fitted.goal.metric

    @property
    def settings(self) -> dict[str, Any]:
        return {**self._fitted.goal._asdict(), "confidence": self._fitted.maps is not None}

    @property
    def value(self) -> float:
        return self._fitted.value

    @property
    def n_labels(self) -> int:
        return self._fitted.n_labels

    @property
    def label_names(self) -> tuple[str, ...] | None:
        return self._fitted.label_names

    @property
    def cuts(self) -> Floats | None:
        return None if self._fitted.cuts is None else _read_only(self._fitted.cuts)

    @property
    def k(self) -> int | None:
        return self._fitted.k

    @property
    def weights(self) -> Floats | None:
        return None if self._fitted.linear is None else _read_only(self._fitted.linear.weights)

    @property
    def intercept(self) -> float | None:
        return None if self._fitted.linear is None else self._fitted.linear.intercept

    @property
    def fallback_labels(self) -> list[str | int]:
        return summary.named(self._fitted, self._fitted.fallback)

    @property
    def unreachable_labels(self) -> list[str | int]:
        return summary.named(self._fitted, self._fitted.unreachable)

    @property
    def notes(self) -> list[str]:
        return list(summary.notes(self._fitted))

    def predict(self, y_score: Any, *, workers: int | None = None) -> Any:
        """Return which labels are predicted.

        Parameters
        ----------
        y_score : array-like, sparse matrix or TopK, shape (n_samples, n_labels)
            A label whose score is -inf, masked or not stored is never predicted.
        workers : int, optional
            Threads to use; by default all cores.

        Returns
        -------
        ndarray or scipy.sparse.csr_array of bool, shape (n_samples, n_labels)
            Sparse for sparse scores, with the columns in the order of `y_score`.
        """
        return self._apply(Binding.passed, bool, y_score, workers)

    def margin(self, y_score: Any, *, workers: int | None = None) -> Any:
        """Return each score minus the cut that applies to it: above 0 exactly where predicted.

        Takes what `predict` takes, and returns float64 in the same form. A score that equals its
        cut gives 0, even if infinite, and a masked one NaN. Sparse scores give one margin for
        each stored score.
        """
        return self._apply(Binding.margins, float, y_score, workers)

    def confidence(self, y_score: Any, *, workers: int | None = None) -> Any:
        """Return the probability that each label is relevant, if fitted with ``confidence=True``.

        Takes what `predict` takes, and returns float64 in the same form. A masked score gives NaN.
        Sparse scores give one probability for each stored score.
        """
        if self._fitted.maps is None:
            raise ValueError("This rule has no confidence. Fit it again with confidence=True.")
        return self._apply(Binding.chances, float, y_score, workers)

    def save(self, path: PathLike) -> None:
        """Write the rule as JSON for `load_rule`. The file is replaced whole or not at all."""
        write_text(path, dump_json(self._document()))

    def _apply(
        self, compute: Callable[[Binding, Scores], Array], dtype: type, y_score: Any, workers: Any
    ) -> Any:
        workers = _parallel.check_workers(workers)
        dataset = Dataset(None, y_score, needs_truth=False)
        binding, blocks = Binding(self._fitted, dataset), dataset.blocks()
        shape = (dataset.n_rows, dataset.n_labels)
        if blocks.dense:
            out: Array = np.empty(shape, dtype)

            def fill(index: int) -> None:
                block = blocks.read(index)
                out[block.rows.numbers] = compute(binding, block.scores)

            _parallel.run(len(blocks.sizes), fill, None, workers)
            return out

        from scipy.sparse import csr_array

        def entries(index: int) -> tuple[Array, Ints, Ints]:
            scores = blocks.read(index).scores
            values, cells = compute(binding, scores), scores.stored
            assert cells is not None
            if dtype is bool:
                values, cells = values[values], cells.select(values)
            return values, cells.columns, np.diff(cells.starts)

        parts: list[tuple[Array, Ints, Ints]] = []
        _parallel.run(len(blocks.sizes), entries, parts.append, workers)
        values, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
        starts = np.append(0, np.cumsum(sizes))
        index = np.int32 if max(len(columns), *shape) < 2**31 else np.int64  # as SciPy chooses
        matrix = csr_array((values, columns.astype(index), starts.astype(index)), shape=shape)
        matrix.sort_indices()
        return matrix

    def _bind(self, dataset: Dataset) -> Decide:
        return Binding(self._fitted, dataset).decide

    def _document(self) -> dict[str, Any]:
        return to_document(self._fitted)

    def __getstate__(self) -> dict[str, Any]:
        return self._document()

    def __setstate__(self, document: dict[str, Any]) -> None:
        self._fitted = from_document(document, "The pickled rule")

    def __eq__(self, other: object) -> bool:
        return self._document() == other._document() if isinstance(other, Rule) else NotImplemented

    def __hash__(self) -> int:
        return hash((self._fitted.goal, self.n_labels))

    def __repr__(self) -> str:
        return "\n  ".join((summary.headline(self._fitted), *self.notes))


def _read_only(array: Floats) -> Floats:
    return np.broadcast_to(array, array.shape)


def rule_from_document(document: Any, what: str) -> Rule:
    """Rebuild a rule from what its `_document` returned; `what` names that in errors.

    Release 0.1.0 named this function, in this module, in its pickles.
    """
    return Rule(from_document(document, what))


def load_rule(path: PathLike) -> Rule:
    """Read a rule that `Rule.save` wrote. It predicts exactly as the saved one did.

    Parameters
    ----------
    path : str or path-like
        A damaged file, or one of a newer format, raises a ValueError.

    Returns
    -------
    Rule

    Examples
    --------
    >>> import mlfast
    >>> rule = mlfast.calibrate([[1, 0], [0, 1]], [[0.9, 0.2], [0.4, 0.6]], method="global")
    >>> rule.save("rule.json")
    >>> mlfast.load_rule("rule.json").predict([[0.45, 0.55]])
    array([[False,  True]])
    """
    what = os.fsdecode(path)
    with open(path, "rb") as stream:
        return rule_from_document(load_json(stream.read(), what, FORMAT_VERSION), what)
