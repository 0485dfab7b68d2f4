"""The same report from data that comes in batches."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from mlfast import _files, _parallel
from mlfast._curves import exact
from mlfast._curves.histogram import Histograms
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Ties, Undefined, settings
from mlfast._engine.accumulate import Plan
from mlfast._engine.progress import watched
from mlfast._engine.statistics import BlockStatistic, Retained, Tally
from mlfast._engine.totals import Totals
from mlfast._evaluation import state as plain
from mlfast._evaluation.request import Layout, Request
from mlfast._inputs.block import Block
from mlfast._inputs.dataset import Blocks
from mlfast._kernels import Floats
from mlfast._metrics.auc import AREA_SUMS, Areas, SplitAreas
from mlfast._reporting.report import Report
from mlfast._thresholds.rule import rule_from_document

FORMAT_VERSION = 1
_ROUNDING = 1e-12  # by which bounds are widened, since the exact value is summed in another order


@documented
class Evaluator:
    """Collects batches, and gives the report that `evaluate` would for all of them together.

    Any split of the rows and any order of merging agree within a relative 1e-12. The state has
    constant size, except that exact AUCs across rows keep a copy of the scores.

    Parameters
    ----------
    auc : {"exact", "bounded"}, default "exact"
        "bounded" keeps a histogram of 64 KB per label instead of the scores. Its AUCs are close,
        and ``report.bounds`` gives a range that is sure to hold each exact value.
    $request
    progress : bool, default False
        Show a progress bar while `compute` works on exact AUCs.
    $ties
    $undefined
    $ignore
    $workers

    Examples
    --------
    >>> import mlfast
    >>> evaluator = mlfast.Evaluator(metrics=["one_error", "roc_auc_macro"])
    >>> evaluator.update([[1, 0]], [[0.9, 0.2]])
    >>> evaluator.update([[0, 1]], [[0.6, 0.4]])
    >>> dict(evaluator.compute())
    {'one_error': 0.5, 'roc_auc_macro': 1.0}
    """

    def __init__(
        self,
        *,
        auc: Literal["exact", "bounded"] = "exact",
        threshold: Any = 0.5,
        metrics: Iterable[str] | None = None,
        k: int | Sequence[int] = (1, 3, 5),
        label_names: Iterable[Any] | None = None,
        inverse_propensity: Any = None,
        progress: bool = False,
        ties: Ties = "grouped",
        undefined: Undefined = "skip",
        ignore: float | None = None,
        workers: int | None = None,
    ) -> None:
        if auc not in ("exact", "bounded"):
            raise ValueError(f"auc must be 'exact' or 'bounded'; got {auc!r}.")
        chosen = settings(ties, undefined, ignore, inverse_propensity)
        self._request = Request(chosen, threshold, metrics, k, label_names)
        self._auc = auc
        self._progress = progress
        self._workers = _parallel.check_workers(workers)
        self.reset()

    def reset(self) -> None:
        """Forget every batch, and keep the options."""
        self._layout: Layout | None = None
        self._plan = Plan([], self._request.settings)
        self._tally = Tally()
        self._histograms: list[Histograms] = []
        self._notes: dict[str, None] = {}

    def update(
        self, y_true: Any, y_score: Any = None, *, y_pred: Any = None, sample_weight: Any = None
    ) -> None:
        """Add a batch, given as to `evaluate`. If it is refused, the state stays as it was.

        Every batch has the same labels in the same order. No view of the arguments is kept.
        """
        dataset = self._request.dataset(y_true, y_score, y_pred, sample_weight)
        layout, plan = self._admit(Layout.of(dataset), "This batch")
        blocks = plan.blocks(dataset)
        keeps_scores = plan.poolings and self._auc == "exact"
        decide = self._request.decider(plan, dataset)
        tally = plan.tally(dataset, blocks, self._workers, decide, _keep if keeps_scores else None)
        self._absorb(layout, plan, tally, dataset.notes)
        for block in map(blocks.read, range(len(blocks.sizes)) if self._histograms else ()):
            for histograms in self._histograms:
                histograms.add(block)

    def merge(self, other: Evaluator) -> Evaluator:
        """Add the batches of an evaluator with the same options and labels, and return this one."""
        if not isinstance(other, Evaluator):
            raise TypeError(f"merge takes an Evaluator, not {type(other).__name__}.")
        ours, theirs = self._options(), other._options()
        if unlike := [name for name in ours if ours[name] != theirs[name]]:
            raise ValueError(
                f"These evaluators differ in {', '.join(unlike)}, so their sums do not add up. "
                "Create both with the same options."
            )
        if other._layout is not None:
            layout, plan = self._admit(other._layout, "The other evaluator")
            self._absorb(layout, plan, other._tally, list(other._notes))
            for mine, others in zip(self._histograms, other._histograms, strict=True):
                mine.merge(others)
        return self

    def compute(self) -> Report:
        """Return the report of all batches so far. More may follow."""
        if self._layout is None:
            raise ValueError("This evaluator has seen no batch. Call update first.")
        sums, n_labels = dict(self._tally.sums), self._layout.n_labels
        ends: list[dict[str, Floats]] = [{}, {}]
        if sums and self._histograms:
            for histograms in self._histograms:
                name, unstored = (
                    AREA_SUMS[histograms.pooled],
                    exact.unstored_of(sums, n_labels, histograms.pooled),
                )
                sums[name], ends[0][name], ends[1][name] = histograms.areas(unstored)
        elif kept := self._tally.kept.get("blocks"):
            sums |= self._exact_areas(kept, n_labels)
        report = self._request.report(self._plan, self._layout, sums, list(self._notes))
        if ends[0]:
            low, high = (self._areas(sums | end, n_labels) for end in ends)
            for key in low:
                floor, ceiling = (
                    min(0, report[key]),
                    max(1, report[key]),
                )  # `undefined` may pass them
                ends_of_key = np.clip((low[key] - _ROUNDING, high[key] + _ROUNDING), floor, ceiling)
                report.bounds[key] = (float(ends_of_key[0]), float(ends_of_key[1]))
            report.notes.append(
                "AUCs across rows come from histograms; the bounds hold the exact values."
            )
        report.settings["auc"] = self._auc
        return report

    def _exact_areas(self, kept: list[Block], n_labels: int) -> dict[str, Floats]:
        dense = all(block.scores.stored is None for block in kept)
        weighted = any(block.weights is not None for block in kept)
        blocks = Blocks([b.n_rows for b in kept], kept.__getitem__, n_labels, dense, weighted)
        tally = Tally()
        tally.sums, tally.kept["positives"] = (
            self._tally.sums,
            list(map(exact.keep_positives, kept)),
        )
        with watched(blocks, len(self._plan.poolings), self._progress) as blocks:
            return self._plan.complete(tally, blocks, self._workers)

    def _areas(self, sums: dict[str, Floats], n_labels: int) -> dict[str, float]:
        """Return the AUCs across rows. Each rises with every label's, so bounds carry over."""
        totals = Totals(sums, self._request.settings.undefined, n_labels)
        return {
            metric.key: family.value(metric, totals)
            for family in self._plan.families
            if isinstance(family, Areas)
            for metric in family.metrics
            if metric not in family.lines
        }

    def _admit(self, layout: Layout, who: str) -> tuple[Layout, Plan]:
        if self._layout is None:
            return layout, self._request.plan(layout, SplitAreas)
        return self._layout.joined(layout, who), self._plan

    def _absorb(self, layout: Layout, plan: Plan, tally: Tally, notes: list[str]) -> None:
        histograms = self._histograms
        if self._layout is None and self._auc == "bounded":
            histograms = [Histograms(layout.n_labels, pooled) for pooled in plan.poolings]
        self._tally.merge(tally)  # the last step that can refuse
        self._layout, self._plan, self._histograms = layout, plan, histograms
        self._notes.update(dict.fromkeys(notes))

    def _options(self) -> dict[str, Any]:
        request, chosen = self._request, self._request.settings
        return {
            "auc": self._auc,
            "threshold": request.spelled_threshold(),
            "metrics": request.metrics and [metric.key for metric in request.metrics],
            "k": list(request.ks),
            "label_names": request.label_names and list(request.label_names),
            "inverse_propensity": plain.pack(chosen.inverse_propensity),
            "ties": chosen.ties,
            "undefined": chosen.undefined,
            "ignore": None if chosen.ignore is None else _files.spell_number(chosen.ignore),
        }

    def state_dict(self) -> dict[str, Any]:
        """Return the options and the state as versioned plain data, fit for strict JSON too."""
        layout = self._layout
        state = {
            "format_version": FORMAT_VERSION,
            "options": self._options(),
            "layout": layout and plain.pack_layout(layout),
            "keys": layout and [metric.key for metric in self._request.metrics_for(layout)],
            "notes": list(self._notes),
            "sums": {name: plain.pack(part) for name, part in self._tally.sums.items()},
            "blocks": list(map(plain.pack_block, self._tally.kept.get("blocks", ()))),
            "histograms": list(map(plain.pack_histograms, self._histograms)),
        }
        return state | {"checksum": plain.checksum(state)}

    @classmethod
    def from_state_dict(cls, state: Mapping[str, Any]) -> Evaluator:
        """Return an evaluator that goes on where `state_dict` was called."""
        what = "The evaluator's state"
        _files.check_version(state, what, FORMAT_VERSION)
        with _files.reading(what):
            if (
                plain.checksum({k: v for k, v in state.items() if k != "checksum"})
                != state["checksum"]
            ):
                raise ValueError("its checksum does not match")
            self = cls(**_read_options(state["options"]))
            if state["layout"] is not None:
                self._restore(state)
        return self

    def _restore(self, state: Mapping[str, Any]) -> None:
        layout = plain.unpack_layout(state["layout"])
        self._request.pin(state["keys"], layout)
        self._layout, self._plan = layout, self._request.plan(layout, SplitAreas)
        self._notes = dict.fromkeys(state["notes"])
        self._tally.sums = {name: plain.unpack(part, "<f8") for name, part in state["sums"].items()}
        self._tally.kept["blocks"] = [
            plain.unpack_block(b, layout.n_labels) for b in state["blocks"]
        ]
        self._histograms = [
            plain.unpack_histograms(h, layout.n_labels) for h in state["histograms"]
        ]

    def __getstate__(self) -> tuple[dict[str, Any], int | None, bool]:
        return self.state_dict(), self._workers, self._progress

    def __setstate__(self, state: tuple[dict[str, Any], int | None, bool]) -> None:
        vars(self).update(vars(self.from_state_dict(state[0])))
        self._workers, self._progress = state[1:]

    def __repr__(self) -> str:
        return f"<Evaluator: {int(self._tally.sums.get('rows', (0, 0))[1]):,} rows>"


def _keep(block: Block, facts: dict[str, BlockStatistic]) -> None:
    """Keep what the curves need of a block, in memory of our own."""
    truth, scores, weights = copy.deepcopy((block.truth.as_lists(), block.scores, block.weights))
    facts["blocks"] = Retained(Block(block.rows, truth, None, weights, scores))


def _read_options(stored: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(stored)
    if isinstance(stored["threshold"], Mapping):
        options["threshold"] = rule_from_document(stored["threshold"], "Its rule")
    else:
        options["threshold"] = np.array(stored["threshold"], dtype=object).astype(float)
    if isinstance(stored["ignore"], str):
        options["ignore"] = float(stored["ignore"])
    if stored["inverse_propensity"] is not None:
        options["inverse_propensity"] = plain.unpack(stored["inverse_propensity"], "<f8")
    return options
