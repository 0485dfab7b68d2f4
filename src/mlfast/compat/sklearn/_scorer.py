"""Any key of `evaluate` as the `scoring=` of scikit-learn's model selection."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np

import mlfast
from mlfast._definitions.settings import MacroLabels, Ties, Undefined, settings
from mlfast._definitions.table import parse
from mlfast._engine.decide import check_threshold
from mlfast._extras import require
from mlfast._messages import warn
from mlfast._metrics import family_of
from mlfast._parallel import check_workers

_METHODS = ("predict_proba", "decision_function", "predict")


class Scorer:
    """What `scorer` returns."""

    _has_warned = False

    def __init__(
        self, key: str, methods: tuple[str, ...], role: str, options: dict[str, Any]
    ) -> None:
        self._key = key
        self._methods = methods  # of the estimator, in order of preference
        self._role = role  # of their output: "y_pred" or "y_score"
        self._options = options
        self._weight_request: bool | str | None = None

    def __call__(self, estimator: Any, X: Any, y_true: Any, *, sample_weight: Any = None) -> float:
        """Return the metric of a fitted estimator on these rows, negated if lower is better."""
        given = {self._role: self._respond(estimator, X), "sample_weight": sample_weight}
        evaluate = partial(mlfast.evaluate, y_true, metrics=[self._key], **given, **self._options)
        metric, value = parse(self._key), float(evaluate()[self._key])
        ranks = family_of(metric).needs == "ranking" and value == value
        if ranks and self._options["ties"] == "grouped" and not self._has_warned:
            self._check_ties(value, evaluate(ties="expected")[self._key])
        return value if metric.definition.higher_is_better else -value

    def _check_ties(self, value: float, expected: float) -> None:
        """Warn where ties move a value by as much as models often differ."""
        if abs(value - expected) > min(0.01, 0.05 * expected) + 1e-12:
            self._has_warned = True
            warn(
                f"Tied scores decide much of {self._key}: it is {value:.3f} with ties counted "
                f"against the model, and {expected:.3f} in a random order. That favours models "
                f"with fewer ties. For the latter, use scorer({self._key!r}, ties='expected')."
            )

    def _respond(self, estimator: Any, X: Any) -> Any:
        method = next((name for name in self._methods if hasattr(estimator, name)), None)
        if method is None:
            raise TypeError(
                f"{self!r} needs {' or '.join(self._methods)}, which {type(estimator).__name__} "
                "lacks. Name the method that gives its scores with response_method=."
            )
        output = getattr(estimator, method)(X)
        if (
            method == "predict_proba"
            and isinstance(output, list)
            and hasattr(estimator, "classes_")
        ):
            # A label that training saw in one state only has one column, which may be either.
            columns = [
                entry[:, np.asarray(classes) == 1].sum(axis=1)
                for entry, classes in zip(output, estimator.classes_, strict=True)
            ]
            return np.column_stack(columns)
        return output

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether, or under which name, metadata routing is to pass weights."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        """Return that request in scikit-learn's terms."""
        routing = require("sklearn.utils.metadata_routing", "scikit-learn", "Metadata routing")
        request = routing.MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search with weights asks this of every scorer in a dict."""
        return True

    def __repr__(self) -> str:
        return f"scorer({self._key!r})"


def scorer(
    key: str,
    *,
    response_method: str | None = None,
    threshold: Any = None,
    logits: bool = False,
    inverse_propensity: Any = None,
    macro_labels: MacroLabels = "defined",
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    workers: int | None = None,
) -> Scorer:
    """Return a metric of `mlfast.evaluate` as a ``scoring=`` for scikit-learn's model selection.

    Higher is always better: losses and errors, such as coverage and log loss, are negated. The
    conventions are mlfast's, so undefined rows and labels are skipped by default. It warns once
    if the default tie rule moves a value by more than 0.01, or 5%, from that of a random order.

    Parameters
    ----------
    key : str
        Such as ``"f1_macro"``, ``"ranking_loss"`` or ``"ndcg@5"``.
    response_method : {"predict_proba", "decision_function", "predict"}, optional
        The estimator's method to call. By default set metrics use ``predict``, and all others
        ``predict_proba`` or, if they only rank, failing that ``decision_function``. Where
        ``predict_proba`` gives an array per label, ``classes_`` say which column is relevance.
    threshold : float, array-like of shape (n_labels,) or rule, optional
        For a set metric: predict by cutting ``predict_proba``, or `response_method`, here.
    logits : bool, default False
        Take the scores from ``decision_function``, or `response_method`, and read them as logits.
    inverse_propensity, macro_labels, ties, undefined, ignore, workers
        As in `mlfast.evaluate`.

    Returns
    -------
    callable
        ``(estimator, X, y_true, *, sample_weight=None) -> float``. It pickles, and has
        ``set_score_request`` for metadata routing.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from mlfast.compat.sklearn import scorer
    >>> model = DecisionTreeClassifier().fit([[0], [1]], [[1, 0], [0, 1]])
    >>> scorer("hamming_loss")(model, [[0], [1]], [[1, 0], [1, 1]])
    -0.25
    """
    # A search turns a scorer's errors into NaN after all the fitting, so they are raised here.
    predicts = family_of(metric := parse(key)).needs == "predictions"
    chosen = settings(
        ties, undefined, ignore, inverse_propensity, macro_labels=macro_labels, logits=logits
    )
    gains = chosen.inverse_propensity
    check_workers(workers)
    if metric.definition.requires == "inverse_propensity" and gains is None:
        raise ValueError(f"{key} needs inverse_propensity=. See mlfast.inverse_propensity.")
    if metric.definition.requires == "hierarchy":
        raise ValueError(f"{key} needs a hierarchy, which scorer does not take. Use evaluate.")
    if response_method is not None and response_method not in _METHODS:
        choices = ", ".join(map(repr, _METHODS))
        raise ValueError(f"response_method must be {choices} or None; got {response_method!r}.")
    options: dict[str, Any] = {
        "inverse_propensity": gains,
        "logits": logits,
        "macro_labels": macro_labels,
        "ties": ties,
        "undefined": undefined,
        "ignore": ignore,
        "workers": workers,
    }
    if logits and response_method == "predict_proba":
        raise ValueError("predict_proba gives probabilities, not logits. Leave logits= out.")
    scoring = response_method or ("decision_function" if logits else "predict_proba")
    if threshold is not None:
        if not predicts:
            raise ValueError(f"{key} has no threshold. Leave threshold= out.")
        options["threshold"] = check_threshold(threshold, logits)
        return Scorer(key, (scoring,), "y_score", options)
    if not predicts:
        is_fixed = response_method or logits or metric.definition.family == "probabilities"
        return Scorer(key, (scoring,) if is_fixed else _METHODS[:2], "y_score", options)
    if response_method not in (None, "predict"):
        raise ValueError(f"{key} needs predictions. Say where to cut the scores with threshold=.")
    return Scorer(key, ("predict",), "y_pred", options)
