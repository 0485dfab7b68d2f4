"""Fit a rule to validation scores."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Undefined, settings
from mlfast._definitions.table import parse
from mlfast._hierarchy.closure import Propagate, check_propagation
from mlfast._hierarchy.dataset import ClosedDataset, open_dataset
from mlfast._thresholds import predict
from mlfast._thresholds.confidence import isotonic, sigmoid
from mlfast._thresholds.options import (
    FIXED_CUTS,
    MIN_SUPPORT,
    Confidence,
    Method,
    Objective,
    ThresholdOptions,
    check_confidence,
)
from mlfast._thresholds.parameters import RuleParameters
from mlfast._thresholds.rule import Rule
from mlfast._thresholds.search import fixed, linear, top_k
from mlfast._thresholds.validation import ValidationData


@documented
def calibrate(
    y_true: Any,
    y_score: Any,
    *,
    method: Method = "per_label",
    metric: Objective = "f1_macro",
    beta: float = 1,
    k: int | None = None,
    min_support: int = MIN_SUPPORT,
    min_precision: float | None = None,
    min_recall: float | None = None,
    min_labels: int = 0,
    max_labels: int | None = None,
    confidence: bool | Confidence = False,
    hierarchy: Mapping[Any, Any] | None = None,
    propagate: Propagate = "max",
    drop_roots: bool = False,
    label_names: Iterable[Any] | None = None,
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Rule:
    """Fit a rule that turns scores into label sets. Use data that the model was not trained on.

    A cut lies between two distinct scores, so tied scores get the same prediction. Of equally
    good cuts the highest is taken. A score of -inf, or one that is not stored, never passes.

    Parameters
    ----------
    $y_true
    $y_score
    method : str, default "per_label"
        - "per_label": the cuts, one per label, that are best for `metric`.
        - "global": the one cut that is best for `metric`.
        - "cardinality": the one cut that predicts as many labels as are relevant, or nearest.
        - "proportion": the same for each label.
        - "top_k": each row's `k` best labels, less any that tie with the next.
        - "linear": a cut per row, fitted by least squares as a linear function of its scores.
        - "max_gap": a cut in each row's widest gap.

        The last two need dense, finite scores.
    metric : {"f1_macro", "f1_micro", "f1_samples", "hamming_loss"}, default "f1_macro"
        What to optimise, as `evaluate` computes it. "per_label" cannot take "f1_samples". The
        optimum is exact where no label falls back and no row bound applies.
    beta : float, default 1
        Makes the F score weigh recall `beta` times as much as precision.
    k : int, optional
        For "top_k". By default, the k that is best for `metric`.
    min_support : int, default 2
        In "per_label" and "proportion", a label with fewer positives takes the "global" cut. They
        count by their total weight, or by their number if that is more.
    min_precision, min_recall : float, optional
        In place of `metric`, seek the best recall at this precision, or the reverse: for each
        label in "per_label", and over all cells in "global". A label that cannot reach the
        precision is never predicted; one that cannot reach the recall gets the most that it can.
    min_labels : int, default 0
        A row with fewer labels gets its highest remaining scores, and all that tie with them.
    max_labels : int, optional
        A row with more labels keeps its highest scores, less any that tie with one that is
        dropped. This bound prevails over `min_labels`.
    confidence : bool, "isotonic" or "sigmoid", default False
        Also fit a map per label from score to probability, for `Rule.confidence`. True means
        "isotonic": any rising map, which needs many positives and can give exactly 0 or 1.
        "sigmoid" is Platt's method: two numbers per label, best fitted on logits or margins.
    $hierarchy
    $label_names
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    Rule
        Has `predict`, `margin`, `confidence` and `save`, and serves as `evaluate`'s `threshold`.

    Examples
    --------
    >>> import mlfast
    >>> y_true = [[1, 0], [1, 1], [0, 1], [0, 0]]
    >>> y_score = [[0.9, 0.1], [0.8, 0.4], [0.6, 0.3], [0.2, 0.2]]
    >>> rule = mlfast.calibrate(y_true, y_score)
    >>> rule.cuts
    array([0.7 , 0.25])
    >>> rule.predict([[0.65, 0.35]])
    array([[False,  True]])
    """
    options = ThresholdOptions(
        method=method,
        metric=metric,
        beta=beta,
        undefined=undefined,
        k=k,
        min_support=min_support,
        min_precision=min_precision,
        min_recall=min_recall,
        min_labels=min_labels,
        max_labels=max_labels,
    ).checked()
    confidence_method = check_confidence(confidence)
    if y_score is None:
        raise TypeError("calibrate needs y_score, a matrix of scores, not None.")
    workers = _parallel.check_workers(workers)
    chosen = settings(undefined=undefined, ignore=ignore, beta=options.beta)
    dataset = open_dataset(
        check_propagation(hierarchy, propagate, drop_roots),
        y_true,
        y_score,
        sample_weight=sample_weight,
        ignore=chosen.ignore,
        label_names=label_names,
    )
    predict.check_scores(dataset, options.method)
    if options.min_labels > dataset.n_labels:
        raise ValueError(
            f"min_labels is {min_labels}, and there are only {dataset.n_labels} labels. Lower it."
        )

    data = ValidationData(dataset, chosen, workers)
    fitted = _fit(data, options)
    value = data.measure(parse(options.metric), predict.Predictor(fitted, dataset).decide)
    if confidence_method:
        fit_maps = sigmoid.fit if confidence_method == "sigmoid" else isotonic.fit
        fitted = fitted._replace(confidence=fit_maps(data))
    return Rule(fitted._replace(value=value))


def _fit(data: ValidationData, options: ThresholdOptions) -> RuleParameters:
    dataset = data.dataset
    assert dataset.scores is not None
    score_names = dataset.scores.source.label_names
    if score_names == dataset.label_names or not predict.is_named(score_names):
        score_names = None
    fitted = RuleParameters(options, dataset.n_labels, dataset.label_names, score_names)
    if isinstance(dataset, ClosedDataset):
        fitted = fitted._replace(score_names=None, closure=dataset.closure)
    if options.method in FIXED_CUTS:
        cuts, *flags = fixed.fit(data, options)
        fallback, unreachable = (tuple(np.flatnonzero(flag).tolist()) for flag in flags)
        return fitted._replace(cuts=cuts, fallback=fallback, unreachable=unreachable)
    if options.method == "top_k":
        return fitted._replace(k=options.k or top_k.best_k(data, options))
    if options.method == "linear":
        predict.check_finite(dataset, options.method)
        return fitted._replace(linear=linear.fit(data))
    return fitted
