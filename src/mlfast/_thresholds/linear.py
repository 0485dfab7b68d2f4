"""A cut per row that is linear in the row's scores (Elisseeff and Weston, 2001)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._inputs.block import Block
from mlfast._kernels import Floats, Reals
from mlfast._kernels.cuts import best, running
from mlfast._thresholds.entries import ranked_rows
from mlfast._thresholds.evidence import ValidationData
from mlfast._thresholds.rows import between


class Linear(NamedTuple):
    """The cut is `weights @ scores + intercept`, with its label's mean for an unknown score."""

    weights: Floats
    intercept: float
    means: Floats

    def cuts(self, matrix: Reals) -> Floats:
        # Not a matrix product, whose bits would depend on the other rows of the block.
        with np.errstate(all="ignore"):
            terms = np.where(matrix == matrix, matrix, self.means) * self.weights
            cuts = terms.sum(axis=1) + self.intercept
        if not np.isfinite(cuts).all():
            raise ValueError("y_score is too large for a linear cut to be computed. Scale it down.")
        return np.asarray(cuts)


def fit(evidence: ValidationData) -> Linear:
    """Solve the weighted least squares by QR, a few blocks at a time, and then by SVD."""
    assert evidence.dataset.scores is not None
    n_labels, weights = evidence.n_labels, evidence.dataset.weights
    heaviest = 1.0 if weights is None else weights.max()
    low, high = _extent(evidence)
    unit = np.ldexp(1.0, np.frexp(max(-low, high))[1] - 1)  # keeps squares in range
    beyond = (high / unit - low / unit or abs(high) / unit or 1.0) / (2 * n_labels)
    means = _means(evidence, unit, heaviest).clip(low / unit, high / unit)  # despite rounding

    def equations(block: Block) -> Floats:
        matrix = np.divide(block.scores.matrix, unit, dtype=np.float64)
        centred = np.where(matrix == matrix, matrix - means, 0)
        lines = np.column_stack((np.ones(block.n_rows), centred, _targets(block, unit, beyond)))
        lines *= np.sqrt(_weights(block, heaviest))[:, None]
        return lines[block.known() > 0]

    pending: list[Floats] = [np.zeros((1, n_labels + 2))]

    def fold(lines: Floats) -> None:
        pending.append(lines)
        if sum(map(len, pending)) > 4 * n_labels:
            pending[:] = [_triangle(pending)]

    evidence.each(equations, fold)
    # The first line of the triangle settles the intercept, whatever the others give the weights.
    triangle = _triangle(pending)
    first, rest = triangle[0], triangle[1:]
    # Variation that is no larger than the rounding of the scores is not fitted.
    precision = 2.0**-23 if evidence.dataset.scores.dtype == np.float32 else 1e-13
    noise = precision * abs(first[0]) * np.sqrt(n_labels)
    left, sizes, right = np.linalg.svd(rest[:, 1:-1], full_matrices=False)
    kept = sizes > noise
    slopes = right[kept].T @ (left[:, kept].T @ rest[:, -1] / sizes[kept])
    offset = (first[-1] - first[1:-1] @ slopes) / first[0] if first[0] else 0.0
    with np.errstate(over="ignore"):
        intercept = float((offset - means @ slopes) * unit)
    if not np.isfinite(intercept):
        raise ValueError("y_score is too large for a linear cut to be fitted. Scale it down.")
    return Linear(slopes, intercept, means * unit)


def _triangle(lines: list[Floats]) -> Floats:
    """Return no more equations than columns, with the same least-squares solutions."""
    return np.asarray(np.linalg.qr(np.concatenate(lines), mode="r"))


def _weights(block: Block, heaviest: float) -> Floats:
    return np.ones(block.n_rows) if block.weights is None else block.weights / heaviest


def _extent(evidence: ValidationData) -> tuple[float, float]:
    """Return the lowest and the highest score, or zeros if every cell is unknown."""
    ends: list[float] = []
    evidence.each(
        lambda block: [float(end.reduce(block.scores.values)) for end in (np.fmin, np.fmax)],
        ends.extend,
    )
    known = [end for end in ends if end == end] or [0.0]
    return min(known), max(known)


def _means(evidence: ValidationData, unit: float, heaviest: float) -> Floats:
    sums = np.zeros((2, evidence.n_labels))

    def work(block: Block) -> Floats:
        matrix = np.divide(block.scores.matrix, unit, dtype=np.float64)
        weights = np.where(matrix == matrix, _weights(block, heaviest)[:, None], 0)
        return np.array((np.nansum(matrix * weights, axis=0), weights.sum(axis=0)))

    evidence.each(work, lambda part: np.add(sums, part, out=sums))
    return np.asarray(sums[0] / np.where(sums[1] > 0, sums[1], 1))


def _targets(block: Block, unit: float, beyond: float) -> Floats:
    """Return each row's highest cut among those that misplace the fewest labels."""
    entries, _ = ranked_rows(block)
    scores = np.append(np.divide(entries.scores, unit, dtype=np.float64), 0.0)
    gains, ends = running(entries.starts, np.sign(entries.weights)), entries.ends_of_ties()
    merits = np.full(len(gains), np.nan)
    merits[ends] = np.where(gains > 0, gains, np.nan)[ends]
    last = best(entries.starts, merits, True)  # the last label to predict, or -1
    targets: Floats = np.select(
        (last < 0, last + 1 == entries.starts[1:]),
        (scores[entries.starts[:-1]] + beyond, scores[last] - beyond),
        between(scores[last + 1], scores[last]),
    )
    return targets
