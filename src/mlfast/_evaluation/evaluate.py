"""The whole report in one call."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mlfast import _parallel
from mlfast._definitions.conventions import Tool
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import (
    DEFAULT_TIES,
    DEFAULT_UNDEFINED,
    MacroLabels,
    Ties,
    Undefined,
    settings,
)
from mlfast._evaluation.in_memory import evaluate_dataset
from mlfast._evaluation.request import Request
from mlfast._evaluation.run import CiMethod, IntervalOptions, Run, check_method
from mlfast._hierarchy.closure import Propagate, check_propagation
from mlfast._inputs.chunks import is_dask
from mlfast._reporting.report import Report


@documented
def evaluate(
    y_true: Any,
    y_score: Any = None,
    *,
    y_pred: Any = None,
    threshold: Any = 0.5,
    logits: bool = False,
    metrics: Iterable[str] | None = None,
    k: int | Sequence[int] = (1, 3, 5),
    label_names: Iterable[Any] | None = None,
    inverse_propensity: Any = None,
    groups: Any = None,
    label_groups: Any = None,
    macro_labels: MacroLabels = "defined",
    hierarchy: Mapping[Any, Any] | None = None,
    propagate: Propagate = "max",
    drop_roots: bool = False,
    label_weights: Any = None,
    threshold_step: float | None = None,
    ci: float | None = None,
    ci_method: CiMethod = "bootstrap",
    n_resamples: int = 1000,
    seed: int = 0,
    progress: bool = False,
    convention: Tool | None = None,
    ties: Ties = DEFAULT_TIES,
    undefined: Undefined = DEFAULT_UNDEFINED,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Report:
    """Return many metrics at once, doing the work that they share only once.

    Dask arrays are evaluated where their chunks are.

    Parameters
    ----------
    $y_true
    $y_score
    y_pred : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels), optional
        Hard predictions for the set metrics. Without them, `threshold` is applied to the scores.
    $request
    $groups
    $label_groups
    $macro_labels
    $hierarchy
    $optima
    $resampling
    convention : {"sklearn", "torchmetrics", "napkinxc", "mulan", "meka"}, optional
        Reproduce this tool's figures: each key that it has takes its ties, undefined values, offset
        and comparison with the threshold. It cannot be combined with `ties` or `undefined`.
    $ties
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    Report
        A mapping from key to float, with a per-label table and notes.

    Examples
    --------
    >>> import mlfast
    >>> y_true = [[1, 0, 0], [0, 1, 1]]
    >>> y_score = [[0.9, 0.4, 0.1], [0.5, 0.7, 0.2]]
    >>> dict(mlfast.evaluate(y_true, y_score, metrics=["coverage", "f1_micro", "precision@2"]))
    {'coverage': 1.0, 'f1_micro': 0.8, 'precision@2': 0.5}
    """
    workers = _parallel.check_workers(workers)
    chosen = settings(
        ties,
        undefined,
        ignore,
        inverse_propensity,
        macro_labels=macro_labels,
        convention=convention,
        logits=logits,
        propagation=check_propagation(hierarchy, propagate, drop_roots),
        label_weights=label_weights,
        threshold_step=threshold_step,
    )
    request = Request(chosen, threshold, metrics, k, label_names, label_groups)
    check_method(ci_method)
    intervals = None if ci is None else IntervalOptions.of(ci, n_resamples, seed, ci_method)
    run = Run(intervals, workers, progress)
    inputs = {"y_true": y_true, "y_score": y_score, "y_pred": y_pred}
    inputs |= {"sample_weight": sample_weight, "groups": groups}
    if any(map(is_dask, inputs.values())):
        from mlfast._evaluation.dask import evaluate_chunks

        return evaluate_chunks(request, inputs, run)
    return evaluate_dataset(request, request.dataset(**inputs), run)[0]
