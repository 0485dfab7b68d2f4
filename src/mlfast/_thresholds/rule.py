"""The public `Rule`, and `load_rule`."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from mlfast._engine.decide import Decide, Decider
from mlfast._files import PathLike, dump_json, load_json, write_text
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Floats
from mlfast._thresholds.parameters import RuleParameters
from mlfast._thresholds.predict import Predictor, apply
from mlfast._thresholds.serialize import FORMAT_VERSION, from_document, to_document


class Rule(Decider):
    """Turns scores into label sets. Made by `calibrate` and `load_rule`, and never changed.

    A label is predicted when its score is strictly above the cut that applies to it. Columns with
    names are matched by name; others must be in the order that the rule was fitted in. A
    rule that was fitted in a hierarchy closes the scores first, and its results have the columns
    of `label_names`.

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
        The labels that took the global cut for too few positives: names, or else column numbers.
    unreachable_labels : list
        The labels whose cut misses `min_precision` or `min_recall` on the data of the fit.
    notes : list of str
        Sentences that say what the fit did.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(self, fitted: RuleParameters) -> None:
        if not isinstance(fitted, RuleParameters):
            raise TypeError("A Rule comes from mlfast.calibrate or mlfast.load_rule.")
        self._fitted = fitted

    @property
    def method(self) -> str:
        return self._fitted.options.method

    @property
    def metric(self) -> str:
        return self._fitted.options.metric

    @property
    def settings(self) -> dict[str, Any]:
        confidence = "sigmoid" if self._fitted.has_sigmoids else self._fitted.confidence is not None
        return {**self._fitted.options._asdict(), "confidence": confidence}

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
        return self._fitted.names(self._fitted.fallback)

    @property
    def unreachable_labels(self) -> list[str | int]:
        return self._fitted.names(self._fitted.unreachable)

    @property
    def notes(self) -> list[str]:
        return list(self._fitted.notes())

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
        return apply(self._fitted, Predictor.passed, bool, y_score, workers)

    def margin(self, y_score: Any, *, workers: int | None = None) -> Any:
        """Return each score minus the cut that applies to it: above 0 exactly where predicted.

        Takes what `predict` takes, and returns float64 in the same form. A score that equals its
        cut gives 0, even if infinite, and a masked one NaN. Sparse scores give one margin for
        each stored score.
        """
        return apply(self._fitted, Predictor.margins, float, y_score, workers)

    def confidence(self, y_score: Any, *, workers: int | None = None) -> Any:
        """Return the probability that each label is relevant, if fitted with `confidence`.

        Takes what `predict` takes, and returns float64 in the same form. A masked score gives NaN.
        Sparse scores give one probability for each stored score.
        """
        if self._fitted.confidence is None:
            raise ValueError("This rule has no confidence. Fit it again with confidence=True.")
        return apply(self._fitted, Predictor.probabilities, float, y_score, workers)

    def save(self, path: PathLike) -> None:
        """Write the rule as JSON for `load_rule`. The file is replaced whole or not at all."""
        write_text(path, dump_json(self._document()))

    @property
    def _input_labels(self) -> tuple[str, ...] | int:
        """The names of the columns that it takes, or else their number."""
        if closure := self._fitted.closure:
            return closure.column_names or closure.n_columns
        return self.label_names or self.n_labels

    def _bind(self, dataset: Dataset) -> Decide:
        return Predictor(self._fitted, dataset).decide

    def _document(self) -> dict[str, Any]:
        return to_document(self._fitted)

    def __getstate__(self) -> dict[str, Any]:
        return self._document()

    def __setstate__(self, document: dict[str, Any]) -> None:
        self._fitted = from_document(document, "The pickled rule")

    def __eq__(self, other: object) -> bool:
        return self._document() == other._document() if isinstance(other, Rule) else NotImplemented

    def __hash__(self) -> int:
        return hash((self._fitted.options, self.n_labels))

    def __repr__(self) -> str:
        return "\n  ".join((self._fitted.headline(), *self.notes))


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
