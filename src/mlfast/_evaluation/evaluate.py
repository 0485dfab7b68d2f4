"""The whole report in one call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from mlfast import _parallel
from mlfast._evaluation.progress import watched
from mlfast._evaluation.report import Report
from mlfast._evaluation.request import Layout, Request
from mlfast._metrics.docs import documented
from mlfast._metrics.settings import Ties, Undefined, settings


@documented
def evaluate(
    y_true: Any,
    y_score: Any = None,
    *,
    y_pred: Any = None,
    threshold: Any = 0.5,
    metrics: Iterable[str] | None = None,
    k: int | Sequence[int] = (1, 3, 5),
    label_names: Iterable[Any] | None = None,
    inverse_propensity: Any = None,
    ci: float | None = None,
    n_resamples: int = 1000,
    seed: int = 0,
    progress: bool = False,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Report:
    """Return many metrics at once, doing the work that they share only once.

    Parameters
    ----------
    $y_true
    $y_score
    y_pred : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels), optional
        Hard predictions for the set metrics. Without them, `threshold` is applied to the scores.
    $request
    $resampling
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
    request = Request(
        settings(ties, undefined, ignore, inverse_propensity), threshold, metrics, k, label_names
    )
    dataset = request.dataset(y_true, y_score, y_pred, sample_weight)
    layout = Layout.of(dataset)
    plan = request.plan(layout)
    passes = 1 + sum(family.extra_passes for family in plan.families)
    with watched(plan.blocks(dataset), passes, progress) as blocks:
        tally = plan.tally(dataset, blocks, workers, request.decider(plan, dataset))
        sums = plan.complete(tally, blocks, workers)
    return request.report(plan, layout, sums, dataset.notes)
