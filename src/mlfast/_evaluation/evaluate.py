"""The whole report in one call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Ties, Undefined, settings
from mlfast._engine.progress import watched
from mlfast._engine.totals import Totals
from mlfast._evaluation.bootstrap import Bootstrap, keep_facts, resample_values
from mlfast._evaluation.dask import evaluate_chunks, is_dask
from mlfast._evaluation.request import Layout, Request
from mlfast._evaluation.resampling import Resampler
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Floats
from mlfast._reporting.report import Report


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

    Dask arrays are evaluated where their chunks are.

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
    bootstrap = None if ci is None else Bootstrap.of(ci, n_resamples, seed)
    inputs = (y_true, y_score, y_pred, sample_weight)
    if not any(map(is_dask, inputs)):
        return run(request, request.dataset(*inputs), bootstrap, workers, progress)[0]
    if bootstrap:
        raise ValueError("ci= needs the data in one process. Call compute() on the Dask arrays.")
    return evaluate_chunks(request, inputs, workers, progress)


def run(
    request: Request,
    dataset: Dataset,
    bootstrap: Bootstrap | None,
    workers: int | None,
    progress: bool,
) -> tuple[Report, dict[str, Floats]]:
    """Return the report and, with a bootstrap, each metric's value in each resample."""
    layout = Layout.of(dataset)
    plan = request.plan(layout)
    blocks, decide = plan.blocks(dataset), request.decider(plan, dataset)
    with watched(blocks, 1 + len(plan.poolings), progress) as shown:
        tally = plan.tally(dataset, shown, workers, decide, keep_facts if bootstrap else None)
        sums = plan.complete(tally, shown, workers)
    report = request.report(plan, layout, sums, dataset.notes)
    if bootstrap is None:
        return report, {}

    resampled = dict.fromkeys(report, np.full(bootstrap.n_resamples, np.nan))
    if sums:
        resampler = Resampler(tally, blocks, plan.poolings, workers)
        full = Totals(sums, plan.settings.undefined, layout.n_labels)
        resampled, notes = resample_values(plan, resampler, full, bootstrap, workers, progress)
        report.notes += notes
    report.intervals = {key: bootstrap.interval(resampled[key]) for key in report}
    report.settings |= bootstrap._asdict()
    return report, resampled
