"""Seeded inputs that hold what goes wrong in practice."""

import numpy as np
import scipy.sparse

from mlfast._definitions.table import DEFINITIONS, INDICATORS, variants
from reference import UNKNOWN

TIES = ["grouped", "worst", "best", "expected", "first", "last"]
AVERAGES = ["micro", "macro", "weighted", "samples", None]
RANKING = ["coverage", "ranking_loss", "average_precision", "one_error"]
EVERY_KEY = [
    metric.key
    for name, definition in DEFINITIONS.items()
    if name not in INDICATORS and definition.requires in (None, "inverse_propensity")
    for metric in variants(name, [1, 3])
]
# Around every vector width, and the 64 bits of a word.
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 40, 63, 64, 65, 96, 127, 128, 129, 257]


def problem(n_rows, n_labels, *, seed=0, dtype=np.float32, unknown=False, unstored=False):
    """Return truth and scores with ties, infinities, both zeros, and empty and full rows."""
    rng = np.random.default_rng([seed, n_rows, n_labels])
    shape = (n_rows, n_labels)
    y_true = (rng.random(shape) < rng.random((n_rows, 1)) ** 2).astype(np.int8)
    y_true[:1], y_true[1:2] = 0, 1
    y_score = rng.normal(size=shape)
    y_score[::2] = y_score[::2].round()
    y_score[5:6] = 0.25
    odd = rng.random(shape) < 0.15 * (np.arange(n_rows) % 3 == 0)[:, None]
    y_score[odd] = rng.choice([np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 3e38, -3e38], odd.sum())
    if unknown:
        y_true[rng.random(shape) < 0.2] = UNKNOWN
        y_true[2:3] = UNKNOWN
    if unstored:
        y_score[rng.random(shape) < 0.4] = np.nan
        y_score[4:5] = np.nan
    return y_true, y_score.astype(dtype)


def probabilities(n_rows, n_labels, *, unstored=False):
    """Return truth with unknown cells, and scores in [0, 1] of which many are tied."""
    y_true, y_score = problem(n_rows, n_labels, dtype=np.float64, unknown=True, unstored=unstored)
    return y_true, (1 + np.tanh((y_score + (y_true == 1)) / 2)) / 2


def plain(n_rows, n_labels, seed=0, density=0.3):
    """Return truth, and untied float64 scores in (0, 1) that know something about it."""
    rng = np.random.default_rng(seed)
    y_true = (rng.random((n_rows, n_labels)) < density).astype(np.int8)
    return y_true, 1 / (1 + np.exp(1 - 1.5 * y_true - rng.normal(size=y_true.shape)))


def weights(n_rows, seed=0):
    """Return fractional weights, some of them 0."""
    rng = np.random.default_rng(seed)
    return rng.random(n_rows) * (rng.random(n_rows) < 0.85)


def sparse(y_score, seed=0):
    """Store all but the NaN, zeros included, with each row's entries shuffled."""
    rows, columns = np.nonzero(~np.isnan(y_score))
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), rows))
    indptr = np.searchsorted(rows, np.arange(len(y_score) + 1))
    data = y_score[rows, columns][order]
    return scipy.sparse.csr_array((data, columns[order], indptr), shape=y_score.shape)


def given(y_score):
    """Return scores as a user would pass them: sparse if any is missing."""
    return sparse(y_score) if np.isnan(y_score).any() else y_score


def close(actual, expected, rtol=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=1e-14, strict=False)
    assert np.shape(actual) == np.shape(expected)


def same_report(actual, expected, rtol=1e-12):
    assert list(actual) == list(expected)
    for key in expected:
        np.testing.assert_allclose(actual[key], expected[key], rtol=rtol, atol=1e-15, err_msg=key)
    assert list(actual.per_label) == list(expected.per_label)
    for name in list(expected.per_label)[1:]:
        close(actual.per_label[name], expected.per_label[name], max(rtol, 1e-11))
