"""Any keys of `mlfast.evaluate` as one metric of torchmetrics, for Lightning and plain PyTorch."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

import mlfast
from mlfast._extras import require
from mlfast._messages import warn
from mlfast._reporting.notes import LOOK_LIKE_LOGITS

if TYPE_CHECKING:
    import torch
    import torchmetrics
else:
    torchmetrics = require("torchmetrics", "torchmetrics", "mlfast.compat.torchmetrics")
    import torch

__all__ = ["Metrics"]

_STATE = "evaluator"  # its key in a checkpoint


class Metrics(torchmetrics.Metric):  # type: ignore[misc]
    """A ``torchmetrics.Metric`` whose value is that of the rows of all processes together.

    ``update`` takes the scores first, as that library does. A process may have seen no rows. Rows
    that have not been reset go into checkpoints, unless ``persistent(False)`` is called. It
    does not guess that scores are logits, as that library's own metrics do: pass ``logits=True``.

    Parameters
    ----------
    metrics : str or sequence of str, optional
        Keys, by default those of `mlfast.evaluate`. `compute` returns a dict of scalar tensors,
        under the keys of `Report.flat`. For one key given as a str it returns the tensor itself,
        so that Lightning's ``self.log`` can take the metric, and reset it each epoch.
    prefix : str, default ""
        Put before each key, such as ``"val/"``.
    **options
        Those of `mlfast.Evaluator`, and those of ``torchmetrics.Metric``.

    Attributes
    ----------
    report : Report or None
        The last that `compute` made, with its notes and its per-label table.

    Examples
    --------
    >>> import torch
    >>> from mlfast.compat.torchmetrics import Metrics
    >>> metrics = Metrics(["pr_auc_macro", "precision@1"], prefix="val/")
    >>> metrics.update(torch.tensor([[0.9, 0.2], [0.6, 0.4]]), torch.tensor([[1, 0], [0, 1]]))
    >>> {key: value.item() for key, value in metrics.compute().items()}
    {'val/pr_auc_macro': 1.0, 'val/precision_at_1': 0.5}
    """

    is_differentiable = False
    full_state_update = False

    def __init__(self, metrics: Any = None, *, prefix: str = "", **options: Any) -> None:
        super().__init__(**{name: options.pop(name) for name in _THEIRS if name in options})
        self._options = {"metrics": metrics, **options}
        self._prefix = prefix
        self._evaluator = self._local = self._new()
        self._is_persistent = True
        self.report: mlfast.Report | None = None

    def _new(self) -> mlfast.Evaluator:
        return mlfast.Evaluator(**self._options)

    def update(self, preds: Any, target: Any, **by_row: Any) -> None:
        """Add a batch of scores and its truth, with any ``sample_weight=`` and ``groups=``."""
        if _has_rows(target):
            self._evaluator.update(target, preds, **by_row)

    def compute(self) -> Any:
        """Return the values of all batches since the last `reset`."""
        self.report = self._evaluator.compute()
        if LOOK_LIKE_LOGITS in self.report.notes:
            warn(LOOK_LIKE_LOGITS)
        dtype = torch.float32 if self.device.type == "mps" else torch.float64  # Apple has no other
        if isinstance(key := self._options["metrics"], str):
            return torch.tensor(self.report[key], dtype=dtype, device=self.device)
        flat = self.report.flat(self._prefix)
        values = torch.tensor(list(flat.values()), dtype=dtype, device=self.device)
        return dict(zip(flat, values, strict=True))

    def forward(self, preds: Any, target: Any, **by_row: Any) -> Any:
        """Add a batch, and return the values of that batch alone, or None if it has no rows."""
        batch = Metrics(
            prefix=self._prefix, sync_on_compute=self.dist_sync_on_step, **self._options
        )
        batch.process_group = self.process_group
        batch.to(self.device).update(preds, target, **by_row)
        self.merge_state(batch)
        has_values = _has_rows(target) or self.dist_sync_on_step
        self._forward_cache = batch.compute() if has_values else None
        return self._forward_cache

    def reset(self) -> None:
        """Forget every batch."""
        super().reset()
        self._evaluator = self._local = self._new()

    def merge_state(self, incoming_state: Any) -> None:
        """Add the batches of another `Metrics` with the same options."""
        self._evaluator.merge(incoming_state._evaluator)
        self._computed = None
        self._update_count += incoming_state.update_count

    # The base class knows states only as tensors to be summed or joined, which this one is not.

    def _packed(self) -> Any:
        data = bytearray(json.dumps(self._local.state_dict()).encode())
        return torch.frombuffer(data, dtype=torch.uint8).to(self.device)

    def _merged(self, packed: list[Any]) -> mlfast.Evaluator:
        evaluator = self._new()
        for tensor in packed:
            state = json.loads(tensor.cpu().numpy().tobytes())
            evaluator.merge(mlfast.Evaluator.from_state_dict(state))
        return evaluator

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        gathered = dist_sync_fn(self._packed(), group=process_group or self.process_group)
        self._evaluator = self._merged(gathered)

    def unsync(self, should_unsync: bool = True) -> None:
        """Go back to this process's own batches."""
        super().unsync(should_unsync)
        if should_unsync:
            self._evaluator = self._local

    def persistent(self, mode: bool = False) -> None:
        """Say whether checkpoints hold the batches so far."""
        self._is_persistent = mode

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self._is_persistent and self.update_called:
            destination[prefix + _STATE] = self._packed()

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        if prefix + _STATE in state_dict:
            restored = self._merged([state_dict.pop(prefix + _STATE)])
            self.reset()
            self._evaluator = self._local = restored
            self._update_count = 1
        super()._load_from_state_dict(state_dict, prefix, *rest)


def _has_rows(target: Any) -> bool:
    return bool(np.shape(target)[:1] != (0,))


_THEIRS = (
    "compute_on_cpu",
    "compute_with_cache",
    "dist_sync_fn",
    "dist_sync_on_step",
    "distributed_available_fn",
    "process_group",
    "sync_on_compute",
)
