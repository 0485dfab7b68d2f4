"""The mean over rows of precision, recall and errors, as one threshold falls.

Predicting an irrelevant cell improves neither F nor S. So only the scores of relevant cells are
tried as thresholds, and memory follows those.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from mlfast._engine.passes import PassResampler, SecondPass, Sketch
from mlfast._engine.resampling import Population
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._kernels import Array, Floats, Reals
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
        thresholds = np.insert(ascending + 0, len(ascending), np.nan)  # not -0.0
        return cls(thresholds[:-1], ThresholdIndex(np.array([0, len(thresholds)]), thresholds))

    @property
    def n_bins(self) -> int:
        return len(self.ascending) + 1


class _OrderedRows:
    """The rows of a block with their cells in order, ready to be added under any weights."""

    def __init__(self, block: Block, candidates: Candidates, label_weights: Floats | None) -> None:
        scores, truth = block.scores, block.truth.as_lists()
        starts = scores.starts
        if starts is None:
            starts = np.arange(block.n_rows + 1) * scores.width
        values = scores.values.astype(candidates.ascending.dtype, copy=False)
        rows, positions = truth.rows(), scores.positions(truth)
        relevant = np.zeros(len(values), np.uint8)
        relevant[(starts[rows] + positions)[positions >= 0]] = 1
        slots = candidates.search.locate(values, None)
        self.starts, self.keys = starts, kernel.order(starts, slots, relevant, candidates.n_bins)
        self.columns = None if scores.stored is None else scores.stored.columns
        self.label_weights = label_weights

        self.weights = block.row_weights() * (truth.row_counts() > 0)
        cells = np.ones(truth.total) if label_weights is None else label_weights[truth.columns]
        self.relevant, self.unscored = (
            np.bincount(rows, part, block.n_rows).astype(float)
            for part in (cells, cells * (positions < 0))
        )

    def add_to(self, sums: Floats, repeats: Any = 1) -> None:
        weights, whole = self.weights * repeats, self.relevant
        kernel.add(self.starts, self.keys, self.columns, self.label_weights, weights, whole, sums)
        # A row whose relevant labels weigh nothing has a recall of 0 throughout.
        shares = np.divide(self.unscored, whole, out=np.ones(len(whole)), where=whole > 0)
        sums[0, RECALL] += (weights * shares).sum()
        sums[0, RELEVANT] += (weights * self.unscored).sum()


class RowCurvePass(SecondPass):
    """Yields the best F and the least S, each beside the highest threshold that reaches it.

    That is NaN where nothing does better than predicting no label.
    """

    name = "best_thresholds"
    sketch_is_exact = True

    def __init__(self, label_weights: Floats | None, step: float | None) -> None:
        self.label_weights = label_weights
        self.step = step

    @staticmethod
    def retain(block: Block) -> Reals:
        return np.unique(block.relevant_scores())

    def prepare(self, retained: Sequence[Reals], totals: Totals, workers: int | None) -> Candidates:
        return Candidates.of(np.concatenate([self.on_grid(part) for part in retained]))

    def on_grid(self, scores: Reals) -> Reals:
        return scores if self.step is None else round_down(scores, self.step)

    def map(self, prepared: Candidates, blocks: Blocks, workers: int | None) -> Floats:
        """Return the sums of each bin."""
        sums = np.zeros((prepared.n_bins, N_SUMS))
        order = partial(_OrderedRows, candidates=prepared, label_weights=self.label_weights)
        blocks.each(order, lambda rows: rows.add_to(sums), workers)
        return sums

    def finish(self, prepared: Candidates, mapped: Floats, totals: Totals) -> dict[str, Any]:
        return {self.name: _optima(prepared.ascending, mapped)}

    def resampler(self, prepared: Any, blocks: Blocks, population: Population) -> PassResampler:
        """Put the cells in order once, for all resamples."""
        parts = blocks.collect(lambda block: _OrderedRows(block, prepared, self.label_weights), 1)

        def optima(repeats: Array) -> Floats:
            sums = np.zeros((prepared.n_bins, N_SUMS))
            for rows, own in zip(parts, np.split(repeats, population.first_rows[1:]), strict=True):
                rows.add_to(sums, own)
            return _optima(prepared.ascending, sums)

        return lambda draws, _: {self.name: np.array(list(map(optima, draws.counts.T[: draws.n])))}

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
