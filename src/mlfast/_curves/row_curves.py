"""The mean over rows of precision, recall and errors, as one threshold falls.

Predicting an irrelevant cell improves neither F nor S. So only the scores of relevant cells are
tried as thresholds, and memory follows those.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from mlfast._engine.passes import SecondPass, Sketch
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._kernels import Bits, Floats, Ints, Reals
from mlfast._kernels import curves as curve_kernel
from mlfast._kernels import row_curves as kernel
from mlfast._kernels.curves import ThresholdIndex
from mlfast._kernels.row_curves import IRRELEVANT, N_SUMS, RECALL, RELEVANT

OPTIMA = ("fmax", "smin")  # the lines of the pass's result, each a value and its threshold


def round_down(scores: Reals, step: float) -> Reals:
    """Return the highest multiple of the step that each score reaches.

    A multiple is the float of the scores' type that is nearest to its decimal value.
    """
    numerator, denominator = map(float, Fraction(repr(step)).as_integer_ratio())
    with np.errstate(over="ignore"):
        near = np.floor(scores.astype(np.float64) / step)
        found = scores  # where no multiple tells it from its neighbours
        for shift in (-1, 0, 1):
            multiples = ((near + shift) * numerator / denominator).astype(scores.dtype)
            found = np.where((multiples <= scores) & np.isfinite(multiples), multiples, found)
    return found


class Candidates(NamedTuple):
    """The thresholds that are tried."""

    ascending: Reals
    search: ThresholdIndex

    @classmethod
    def of(cls, scores: Reals) -> Candidates:
        ascending = np.unique(scores[scores > -np.inf])
        starts, thresholds, _ = curve_kernel.distinct(ascending, np.array([0, len(ascending)]))
        return cls(ascending + 0, ThresholdIndex(starts, thresholds))


class _OrderedRows(NamedTuple):
    """The arguments of `kernel.add`, and the sums of the cells that have no score."""

    starts: Ints
    keys: Bits
    columns: Ints | None
    label_weights: Floats | None
    row_weights: Floats
    truth_weights: Floats
    unscored: Floats


class RowCurvePass(SecondPass):
    """Yields the best F and the least S, each beside the highest threshold that reaches it.

    That is NaN where nothing does better than predicting no label.
    """

    name = "best_thresholds"

    def __init__(self, label_weights: Floats | None, step: float | None) -> None:
        self.label_weights = label_weights
        self.step = step

    @staticmethod
    def retain(block: Block) -> Reals:
        return np.unique(block.scores.take(block.truth.as_lists()))

    def prepare(self, retained: Sequence[Reals], totals: Totals, workers: int | None) -> Candidates:
        return Candidates.of(np.concatenate([self.on_grid(part) for part in retained]))

    def on_grid(self, scores: Reals) -> Reals:
        return scores if self.step is None else round_down(scores, self.step)

    def map(self, prepared: Candidates, blocks: Blocks, workers: int | None) -> Floats:
        """Return the sums of each bin."""
        sums = np.zeros((len(prepared.ascending) + 1, N_SUMS))

        def add(rows: _OrderedRows) -> None:
            kernel.add(*rows[:-1], sums)
            sums[0] += rows.unscored

        blocks.each(lambda block: self._order(prepared, block), add, workers)
        return sums

    def _order(self, candidates: Candidates, block: Block) -> _OrderedRows:
        scores, truth = block.scores, block.truth.as_lists()
        starts = (
            np.arange(block.n_rows + 1) * scores.width if scores.starts is None else scores.starts
        )
        values = scores.values.astype(candidates.ascending.dtype, copy=False)
        slots = candidates.search.locate(values, None)
        rows, positions = truth.rows(), scores.positions(truth)
        relevant = np.zeros(len(values), np.uint8)
        relevant[(starts[rows] + positions)[positions >= 0]] = 1
        keys = kernel.order(starts, slots, relevant, len(candidates.ascending) + 1)

        weights = block.row_weights() * (truth.row_counts() > 0)
        cells = np.ones(truth.total)
        if self.label_weights is not None:
            cells = self.label_weights[truth.columns]
        whole, missed = (
            np.bincount(rows, part, block.n_rows).astype(float)
            for part in (cells, cells * (positions < 0))
        )
        unscored = np.zeros(N_SUMS)
        unscored[RELEVANT] = (weights * missed).sum()
        # A row whose relevant labels weigh nothing has a recall of 0 throughout.
        shares = np.divide(missed, whole, out=np.ones(block.n_rows), where=whole > 0)
        unscored[RECALL] = (weights * shares).sum()
        columns = None if scores.stored is None else scores.stored.columns
        return _OrderedRows(starts, keys, columns, self.label_weights, weights, whole, unscored)

    def finish(self, prepared: Candidates, mapped: Floats, totals: Totals) -> dict[str, Any]:
        return {self.name: _optima(prepared.ascending, mapped)}

    def sketch(self, n_labels: int) -> Sketch:
        if self.step is None:
            raise ValueError(
                "fmax and smin try every score as a threshold, and auc='bounded' keeps no scores. "
                "Give a threshold_step, or use auc='exact'."
            )
        return _GridSums(self)


def _optima(ascending: Reals, by_bin: Floats) -> Floats:
    # Step 0 predicts nothing, and step i what reaches the i-th highest threshold.
    thresholds = np.append(np.nan, ascending[::-1])
    gained = np.zeros((N_SUMS, len(by_bin)))
    np.cumsum(by_bin[:0:-1].T, axis=1, out=gained[:, 1:])
    # What is left is summed from the other end, so that it is exactly 0 where nothing is.
    recall_left, missed = (np.cumsum(by_bin[:, sum_])[::-1] for sum_ in (RECALL, RELEVANT))
    if not (n_rows := recall_left[0]):
        return np.full((2, 2), np.nan)
    with np.errstate(invalid="ignore", under="ignore"):
        precision = np.clip(gained[kernel.PRECISION] / gained[kernel.PREDICTING], 0, 1)
        recall = gained[RECALL] / (gained[RECALL] + recall_left)
        f = np.nan_to_num(2 * precision * recall / (precision + recall))
        s = np.hypot(missed / n_rows, gained[IRRELEVANT] / n_rows)
    best, least = f.argmax(), s.argmin()
    return np.array([(f[best], thresholds[best]), (s[least], thresholds[least])])


class _GridSums:
    """The sums of each multiple of the step that a score has fallen on. They lose nothing."""

    def __init__(self, curves: RowCurvePass) -> None:
        self.curves = curves
        self.thresholds: Reals = np.zeros(0)
        self.sums = np.zeros((1, N_SUMS))

    def add(self, block: Block) -> None:
        own = Candidates.of(self.curves.on_grid(np.unique(block.scores.values)))
        self._add(own.ascending, self.curves.map(own, Blocks.of([block], block.n_labels), 1))

    def merge(self, other: Self) -> None:
        self._add(other.thresholds, other.sums)

    def _add(self, thresholds: Reals, sums: Floats) -> None:
        joined = np.union1d(self.thresholds, thresholds)
        total = np.zeros((len(joined) + 1, N_SUMS))
        for own, part in ((self.thresholds, self.sums), (thresholds, sums)):
            total[np.append(0, joined.searchsorted(own) + 1)] += part
        self.thresholds, self.sums = joined, total

    def estimate(self, totals: Totals) -> Sequence[dict[str, Floats]]:
        return [{self.curves.name: _optima(self.thresholds, self.sums)}] * 3

    def get_state(self) -> dict[str, Any]:
        return {"thresholds": self.thresholds, "sums": self.sums}

    def set_state(self, state: dict[str, Any]) -> None:
        thresholds, sums = state["thresholds"], state["sums"]
        if thresholds.ndim != 1 or sums.shape != (len(thresholds) + 1, N_SUMS):
            raise ValueError("its arrays do not fit together")
        self.thresholds, self.sums = thresholds, sums
