"""Any keys of `mlfast.evaluate` as the ``compute_metrics=`` of a Hugging Face ``Trainer``."""

from __future__ import annotations

import re
from typing import Any

import mlfast
from mlfast._messages import warn

__all__ = ["compute_metrics"]


class ComputeMetrics:
    """What `compute_metrics` returns."""

    def __init__(self, evaluator: mlfast.Evaluator) -> None:
        self._evaluator = evaluator
        self._said: set[str] = set()
        self.report: mlfast.Report | None = None

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """Add an ``EvalPrediction``, and on `compute_result` return the values of all so far."""
        try:
            self._evaluator.update(*_matrices(prediction))
            if not compute_result:
                return {}
            self.report = self._evaluator.compute()
        except BaseException:
            self._evaluator.reset()  # so that the next evaluation does not hold these rows
            raise
        self._evaluator.reset()
        for note in self.report.notes:
            if (kind := re.sub(r"[\d,]+", "", note)) not in self._said:
                self._said.add(kind)
                warn(note)
        return self.report.flat()


def _matrices(prediction: Any) -> tuple[Any, Any]:
    """Return the labels, and the first of the model's outputs that has their shape."""
    labels, outputs = prediction.label_ids, prediction.predictions
    if isinstance(labels, tuple | list):
        if len(labels) != 1:
            raise ValueError(
                f"The Trainer has {len(labels)} sets of labels. Name one in its label_names."
            )
        (labels,) = labels
    if isinstance(outputs, dict):
        outputs = tuple(outputs.values())
    if not isinstance(outputs, tuple | list):
        return labels, outputs
    shapes = [tuple(getattr(output, "shape", ())) for output in outputs]
    if tuple(labels.shape) not in shapes:
        raise ValueError(
            f"None of the model's outputs has the labels' shape {tuple(labels.shape)}. Pick the "
            "logits with the Trainer's preprocess_logits_for_metrics."
        )
    return labels, outputs[shapes.index(tuple(labels.shape))]


def compute_metrics(metrics: Any = None, *, logits: bool = True, **options: Any) -> ComputeMetrics:
    """Return a function to pass to a ``Trainer`` as ``compute_metrics=``.

    It finds the logits where a model returns a tuple, and works with ``batch_eval_metrics``. The
    first time that a report has a kind of note, that is a warning.

    Parameters
    ----------
    metrics : sequence of str, optional
        Keys, by default those of `mlfast.evaluate`.
    logits : bool, default True
        Whether the model's outputs are logits, so that `threshold` is a probability.
    **options
        Those of `mlfast.Evaluator`.

    Returns
    -------
    callable
        It returns `Report.flat`, and keeps the last report as its attribute ``report``.

    Examples
    --------
    >>> import numpy as np
    >>> from types import SimpleNamespace
    >>> from mlfast.compat.transformers import compute_metrics
    >>> outputs = np.array([[2.0, -1.0], [0.3, 0.1]]), np.zeros((2, 768))
    >>> prediction = SimpleNamespace(predictions=outputs, label_ids=np.eye(2))
    >>> compute_metrics(["f1_micro", "precision@1"])(prediction)
    {'f1_micro': 0.8, 'precision_at_1': 0.5}
    """
    return ComputeMetrics(mlfast.Evaluator(metrics=metrics, logits=logits, **options))
