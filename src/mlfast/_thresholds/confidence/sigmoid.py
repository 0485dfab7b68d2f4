"""Platt's method: a logistic regression on each label's score, with smoothed targets.

With P positives and N negatives by weight, the targets are (P + 1) / (P + 2) and 1 / (N + 2), not
1 and 0. So the best sigmoid is finite even where the scores separate the classes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast import _parallel
from mlfast._curves.sweep import chunks_of
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells, without
from mlfast._kernels import Floats, Ints, Reals, platt
from mlfast._thresholds.validation import ValidationData


class SigmoidMaps(NamedTuple):
    """A label's probability is `1 / (1 + exp(-(slope * score + intercept)))`."""

    slopes: Floats
    intercepts: Floats

    def apply(self, values: Reals, labels: Ints) -> Floats:
        """Return the probability for each score of these labels; -inf gives 0, as if unstored."""
        from scipy.special import expit

        slopes = self.slopes[labels]
        scores = np.where(np.isinf(values) & (slopes == 0), 0, values)
        with np.errstate(over="ignore", under="ignore"):
            probabilities = expit(slopes * scores + self.intercepts[labels])
        return np.where(values == -np.inf, 0.0, probabilities)


def _finite_by_class(block: Block) -> tuple[Cells, Cells]:
    scores = block.rescan().in_column_order()
    finite = without(scores.above(np.array(-np.inf)), scores.above(np.array(np.finfo(float).max)))
    negatives = without(finite, block.truth)
    return without(finite, negatives), negatives


def fit(data: ValidationData) -> SigmoidMaps:
    """Fit on the finite scores."""
    selected = data.blocks.collect(_finite_by_class, data.workers)
    classes = [data.scores_of(cells) for cells in zip(*selected, strict=True)]
    chunks = chunks_of(classes[0].starts + classes[1].starts)
    found = np.empty((2, data.n_labels))

    def work(task: int) -> None:
        positives, negatives = (own.of_labels(chunks[task], np.float64) for own in classes)
        found[:, chunks[task]] = platt.fit(*positives, *negatives)

    _parallel.run(len(chunks), work, None, data.workers)
    return SigmoidMaps(*found)
