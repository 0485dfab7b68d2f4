"""From the errors of one pass to a user's tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Ties, Undefined, settings
from mlfast._diagnosis.confusions import Confusions
from mlfast._diagnosis.errors import AVERAGE_PRECISION, Errors, find_errors
from mlfast._diagnosis.mistakes import Mistakes
from mlfast._diagnosis.result import Diagnosis
from mlfast._diagnosis.row_ids import RowIds
from mlfast._engine.diagnostics import cautions
from mlfast._engine.totals import refuse_undefined
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.results import shared_settings
from mlfast._hierarchy.closure import Propagate, check_propagation
from mlfast._inputs.containers import as_count
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import Array, Floats, Reals
from mlfast._reporting import notes


@documented
def diagnose(
    y_true: Any,
    y_score: Any = None,
    *,
    y_pred: Any = None,
    threshold: Any = 0.5,
    top: int = 10,
    row_ids: Any = None,
    label_names: Iterable[Any] | None = None,
    logits: bool = False,
    hierarchy: Mapping[Any, Any] | None = None,
    propagate: Propagate = "max",
    drop_roots: bool = False,
    ties: Ties = "grouped",
    undefined: Undefined = "skip",
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Diagnosis:
    """Find which labels are taken for which, each label's worst mistakes, and the worst rows.

    The data is read once. Weights count in the confusions; they do not order mistakes or rows.
    `ties` and `undefined` concern the rows' average precision alone. Time grows with the square of
    a row's relevant labels, and more than 40 million distinct pairs of labels are refused.

    Parameters
    ----------
    $y_true
    $y_score
    y_pred : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels), optional
        Hard predictions. Without them, `threshold` is applied to the scores.
    threshold : float, array-like of shape (n_labels,) or Rule, default 0.5
        A label is predicted when its score is strictly above this.
    top : int, default 10
        How many false positives and how many misses to keep for each label, and how many rows.
    row_ids : array-like of shape (n_samples,) or False, optional
        What to call each row. By default the ids that the inputs carry; without any, or if
        false, the row's number from 0.
    $label_names
    $logits
    $hierarchy
    $ties
    $undefined
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    Diagnosis
        The tables ``confusions``, ``mistakes`` and ``rows``.

    Examples
    --------
    >>> import mlfast
    >>> y_true = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> y_score = [[0.4, 0.8, 0.1], [0.2, 0.9, 0.3], [0.1, 0.2, 0.7]]
    >>> found = mlfast.diagnose(y_true, y_score, label_names=["wolf", "dog", "cat"])
    >>> {name: column.tolist() for name, column in found.confusions.items()}
    {'relevant': ['wolf'], 'predicted': ['dog'], 'count': [1], 'share': [1.0], 'lift': [2.0]}
    """
    workers, top = _parallel.check_workers(workers), as_count(top, "top")
    chosen = settings(
        ties,
        undefined,
        ignore,
        logits=logits,
        propagation=check_propagation(hierarchy, propagate, drop_roots),
    )
    request = Request(chosen, threshold, ["f1_micro"], 1, label_names)
    dataset = request.dataset(y_true, y_score, y_pred, sample_weight=sample_weight)
    ids, layout = RowIds(row_ids, dataset), InputLayout.of(dataset)
    if dataset.scores and y_pred is None and layout.ranked_only:
        dataset.scores.require_floats("A threshold")
    plan = request.bind(request.plan(layout), dataset)
    if not (blocks := plan.blocks(dataset)).sizes:
        raise ValueError("sample_weight is 0 for every row, so there is nothing to diagnose.")
    errors = find_errors(blocks, chosen, plan.decide, top, workers)

    names = plan.labels.names
    labels = np.arange(dataset.n_labels) if names is None else np.array(names, object)
    spelled = None if layout.has_pred else request.spelled_threshold()
    return Diagnosis(
        _confusions(
            errors.pairs.confusions(errors.counts).in_order(), labels, weighted=blocks.weighted
        ),
        _mistakes(errors, labels, ids, dataset),
        _rows(errors, ids, layout.has_scores),
        notes=[*dataset.notes, *_notes(errors, layout, spelled == 0.5 and not logits)],
        settings=shared_settings(errors.totals)
        | {"ties": chosen.ties, "threshold": spelled, "top": top, **chosen.reported_options()},
    )


def _confusions(confusions: Confusions, labels: Array, weighted: bool) -> dict[str, Array]:
    return {
        "relevant": labels[confusions.relevant],
        "predicted": labels[confusions.predicted],
        "count": confusions.weight if weighted else confusions.weight.astype(np.int64),
        "share": confusions.share,
        "lift": confusions.lift(),
    }


def _mistakes(errors: Errors, labels: Array, ids: RowIds, dataset: Dataset) -> dict[str, Array]:
    both = zip(errors.false_positives, errors.misses, strict=True)
    rows, columns, scores, _ = Mistakes._make(map(np.concatenate, both))
    order = columns.argsort(kind="stable")
    return {
        "row": ids.of(rows[order]),
        "label": labels[columns[order]],
        "score": scores_as_given(scores[order], dataset),
        "relevant": order >= len(errors.false_positives.rows),
    }


def scores_as_given(scores: Reals, dataset: Dataset) -> Floats:
    """Undo what stands in for the user's scores in the blocks. A bare order has none."""
    if dataset.scores is None or dataset.scores.ranked_only:
        return np.full(scores.shape, np.nan)
    if (distinct := dataset.scores.distinct) is None:
        return scores.astype(np.float64)
    places = np.nan_to_num(scores).clip(0, len(distinct) - 1).astype(np.intp)
    return np.where(np.isfinite(scores), distinct[places].astype(np.float64), scores)


def _rows(errors: Errors, ids: RowIds, has_scores: bool) -> dict[str, Array]:
    rows, n_errors, precision = errors.worst_rows
    if has_scores:
        if errors.totals.undefined == "raise" and (missing := np.isnan(precision)).any():
            refuse_undefined(AVERAGE_PRECISION, f"row {rows[missing.argmax()]}")
        precision = errors.totals.fill(precision)
    return {
        "row": ids.of(rows),
        "errors": n_errors.astype(np.int64),
        "average_precision": precision,
    }


def _notes(errors: Errors, layout: InputLayout, default_threshold: bool) -> Iterator[str]:
    yield from cautions(errors.totals, {})
    yield from notes.on_input(errors.totals, default_threshold, not layout.ranked_only)
    if not len(errors.worst_rows.rows):
        yield "Every known cell is predicted correctly."
    elif not layout.has_scores:
        yield "Without scores, the mistakes listed are each label's first."
