"""A cut per row that is linear in the row's scores (Elisseeff and Weston, 2001)."""

from __future__ import annotations

import numpy as np

from mlfast._inputs.block import Block
from mlfast._kernels import Floats
from mlfast._thresholds.cells import ranked_rows
from mlfast._thresholds.cuts import LinearCut, between
from mlfast._thresholds.validation import ValidationData


def fit(data: ValidationData) -> LinearCut:
    """Solve the weighted least squares by QR, a few blocks at a time, and then by SVD."""
    n_labels, weights = data.n_labels, data.dataset.weights
    max_weight = 1.0 if weights is None else weights.max()
    low, high = _extent(data)
    unit = np.ldexp(1.0, np.frexp(max(-low, high))[1] - 1)  # keeps squares in range
    margin = (high / unit - low / unit or abs(high) / unit or 1.0) / (2 * n_labels)
    means = _means(data, unit, max_weight).clip(low / unit, high / unit)  # despite rounding

    def equations(block: Block) -> Floats:
        matrix = np.divide(block.scores.matrix, unit, dtype=np.float64)
        centred = np.where(matrix == matrix, matrix - means, 0)
        rows = np.column_stack((np.ones(block.n_rows), centred, _targets(block, unit, margin)))
        rows *= np.sqrt(_weights(block, max_weight))[:, None]
        return rows[block.known() > 0]

    pending: list[Floats] = [np.zeros((1, n_labels + 2))]

    def fold(rows: Floats) -> None:
        pending.append(rows)
        if sum(map(len, pending)) > 4 * n_labels:
            pending[:] = [_r_factor(pending)]

    data.each(equations, fold)
    # The first row of R determines the intercept, whatever weights the other rows give.
    r = _r_factor(pending)
    first, rest = r[0], r[1:]
    # Variation that is no larger than the rounding of the scores is not fitted.
    precision = 2.0**-23 if data.dtype == np.float32 else 1e-13
    noise = precision * abs(first[0]) * np.sqrt(n_labels)
    left, singular, right = np.linalg.svd(rest[:, 1:-1], full_matrices=False)
    kept = singular > noise
    slopes = right[kept].T @ (left[:, kept].T @ rest[:, -1] / singular[kept])
    offset = (first[-1] - first[1:-1] @ slopes) / first[0] if first[0] else 0.0
    with np.errstate(over="ignore"):
        intercept = float((offset - means @ slopes) * unit)
    if not np.isfinite(intercept):
        raise ValueError("y_score is too large for a linear cut to be fitted. Scale it down.")
    return LinearCut(slopes, intercept, means * unit)


def _r_factor(rows: list[Floats]) -> Floats:
    """Return no more equations than columns, with the same least-squares solutions."""
    return np.asarray(np.linalg.qr(np.concatenate(rows), mode="r"))


def _weights(block: Block, max_weight: float) -> Floats:
    return np.ones(block.n_rows) if block.weights is None else block.weights / max_weight


def _extent(data: ValidationData) -> tuple[float, float]:
    """Return the lowest and the highest score, or zeros if every cell is unknown."""
    ends: list[float] = []
    data.each(
        lambda block: [float(end.reduce(block.scores.values)) for end in (np.fmin, np.fmax)],
        ends.extend,
    )
    known = [end for end in ends if end == end] or [0.0]
    return min(known), max(known)


def _means(data: ValidationData, unit: float, max_weight: float) -> Floats:
    sums = np.zeros((2, data.n_labels))

    def work(block: Block) -> Floats:
        matrix = np.divide(block.scores.matrix, unit, dtype=np.float64)
        weights = np.where(matrix == matrix, _weights(block, max_weight)[:, None], 0)
        return np.array((np.nansum(matrix * weights, axis=0), weights.sum(axis=0)))

    data.each(work, lambda part: np.add(sums, part, out=sums))
    return np.asarray(sums[0] / np.where(sums[1] > 0, sums[1], 1))


def _targets(block: Block, unit: float, margin: float) -> Floats:
    """Return each row's highest cut among those that misplace the fewest labels."""
    cells, _ = ranked_rows(block)
    scores = np.append(np.divide(cells.scores, unit, dtype=np.float64), 0.0)
    gains = cells.cumsum(np.sign(cells.weights))
    last = cells.best_prefix(np.where(gains > 0, gains, np.nan))  # the last to predict, or -1
    targets: Floats = np.select(
        (last < 0, last + 1 == cells.starts[1:]),
        (scores[cells.starts[:-1]] + margin, scores[last] - margin),
        between(scores[last + 1], scores[last]),
    )
    return targets
