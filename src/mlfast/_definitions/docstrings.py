"""Descriptions of the parameters that many functions share, so that each is written once."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])

_SHARED = {
    "y_true": """y_true : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels)
        Which labels are relevant: bool, 0/1 or -1/+1.""",
    "y_score": """y_score : array-like, sparse matrix or TopK, shape (n_samples, n_labels)
        Higher means more likely relevant. Infinities are fine; NaN is refused.""",
    "probabilities": """y_score : array-like, sparse matrix or TopK, shape (n_samples, n_labels)
        The probability that each label is relevant, or its logit. A cell that sparse scores leave
        out has probability 0.""",
    "logits": """logits : bool, default False
        Whether the scores are logits, whose sigmoids are the probabilities.""",
    "cell_average": "Pool all cells; take the mean over labels; or return one value per label.",
    "label_average": """average : {"macro", None}, default "macro"
        Take the mean over labels, or return one value per label.""",
    "over_labels": """float or ndarray
        The average, or shape (n_labels,) if `average` is None.""",
    "y_pred": """y_pred : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels)
        Which labels are predicted: bool, 0/1 or -1/+1.""",
    "k": """k : int or sequence of int
        How many of each row's best labels count. A sequence costs one pass too.""",
    "average": """average : {"micro", "macro", "weighted", "samples", None}
        Pool all cells; take the mean over labels; weight that mean by support; take the mean over
        rows; or return one value per label.""",
    "propensity": """inverse_propensity : array-like, shape (n_labels,), optional
        What a hit on each label is worth, usually from `inverse_propensity`.
    normalize : bool, default True
        With `inverse_propensity`, divide the sum over rows by the sum of the best attainable
        values. That form takes neither `per_sample` nor an `undefined` number other than 0.""",
    "ties": """ties : {"grouped", "worst", "best", "expected", "first", "last"}, default "grouped"
        How equal scores in a row are ordered: irrelevant labels first ("worst"), relevant first
        ("best"), at random ("expected", the exact mean), or by column ("first": the lower wins).
        "grouped" is "worst", except that average precision treats a tie group as one step.""",
    "undefined": """undefined : "skip", "raise" or float, default "skip"
        Leave undefined rows or labels out, refuse them, or give them this value. If nothing is
        left, the result is NaN, with a warning.""",
    "ignore": """ignore : float, optional
        The value of `y_true` that marks a cell as unknown. Such a cell counts for nothing.""",
    "sample_weight": """sample_weight : array-like, shape (n_samples,), optional
        A finite weight of at least 0 per row. A row of weight 0 is not looked at.""",
    "per_sample": """per_sample : bool, default False
        Return each row's value instead of their mean, NaN where skipped.""",
    "workers": """workers : int, optional
        Threads to use; by default all cores. The result does not depend on it.""",
    "label_names": """label_names : sequence of str, optional
        A name for each column of `y_true`. By default, the names that the inputs carry.""",
    "macro_labels": """macro_labels : {"defined", "relevant"}, default "defined"
        The labels that a macro mean covers: those with a value, which can depend on what was
        predicted, or those that the truth holds, which are the same for every model.""",
    "groups": """groups : array-like, shape (n_samples,), optional
        One hashable value per row, such as a language or a site. ``report.groups`` then maps
        each value to the report of its rows alone. A missing value is refused.""",
    "label_groups": """label_groups : mapping of str to labels, or "frequency", optional
        Sets of labels, given by name or column. ``report.label_groups`` then maps each name to
        the micro, macro and weighted averages over its labels. "frequency" stands for "head",
        "middle" and "tail": thirds of the labels, from the commonest down.""",
    "hierarchy": """hierarchy : Hierarchy or mapping, optional
        Each label's parents. Truth, predictions and scores are first closed upwards. Ancestors
        without a column are added after the others, in sorted order, and options with a number
        per label cover them too.
    propagate : {"max", "fill"}, default "max"
        A label takes the highest score of itself and its descendants; or, only if its own is 0
        or not stored, the highest final score of its children.
    drop_roots : bool, default False
        After closing, leave out the labels that have no parent.""",
    "optima": """label_weights : array-like of shape (n_labels,) or mapping, optional
        What each label weighs in ``fmax`` and ``smin``, usually from `information_accretion`.
        A mapping goes by name, and may hold further labels.
    threshold_step : float, optional
        Try only the multiples of this as thresholds in ``fmax`` and ``smin``.""",
    "resampling": """ci : float, optional
        The level, such as 0.95, of confidence intervals over the rows.
    ci_method : {"bootstrap", "jackknife"}, default "bootstrap"
        The jackknife costs a few evaluations and works on Dask arrays. It suits 10,000 rows or
        more.
    n_resamples : int, default 1000
        How many resamples the bootstrap rests on.
    seed : int, default 0
        The same seed gives the same intervals, whatever `workers` is.
    progress : bool, default False
        Show a progress bar on standard error.""",
    "curves": """labels : str, int or a sequence of them, optional
        Draw a curve for each of these labels, given by name or column. By default there is one
        curve, of all cells pooled, as in the micro average.
    name : str, optional
        What the legend calls these scores, to tell several models apart on the same axes.""",
    "ax": """ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.""",
    "mean": """float or ndarray of shape (n_samples,)
        The mean over rows, or with `per_sample` each row's value.""",
    "mean_at_k": """float or ndarray
        The mean over rows, with shape (len(k),) if `k` is a sequence. `per_sample` adds a first
        axis of length n_samples.""",
    "averaged": """float or ndarray
        The average; shape (n_labels,) if `average` is None, or (n_samples,) with `per_sample`.""",
}
_SHARED["options"] = "\n    ".join(
    _SHARED[name] for name in ("undefined", "ignore", "sample_weight", "per_sample", "workers")
)
_SHARED["label_options"] = "\n    ".join(
    _SHARED[name] for name in ("macro_labels", "undefined", "ignore", "sample_weight", "workers")
)
_SHARED["request"] = f"""threshold : float, array-like of shape (n_labels,) or Rule, default 0.5
        A label is predicted when its score is strictly above this. Numbers are first rounded to
        the scores' float type.
    {_SHARED["logits"]}
        A number as `threshold` is then a probability. Ranks and rules use the scores as given.
    metrics : sequence of str, optional
        Keys such as ``"coverage"``, ``"f1_macro"`` or ``"ndcg@10"``. By default, all that the
        inputs allow.
    k : int or sequence of int, default (1, 3, 5)
        The depths of the metrics at k, when `metrics` is not given.
    {_SHARED["label_names"]}
    inverse_propensity : array-like, shape (n_labels,), optional
        What a hit on each label is worth in the ``ps_`` metrics."""
_MARK = re.compile(r"\$(\w+)")


def documented(function: F, shared: Mapping[str, str] = _SHARED) -> F:
    """Replace each `$name` in a docstring by the shared description."""
    if doc := function.__doc__:  # None under python -OO
        indent = "\n" if "\nParameters" in doc else "\n    "  # Python 3.13 strips it
        function.__doc__ = _MARK.sub(lambda mark: shared[mark[1]].replace("\n    ", indent), doc)
    return function
