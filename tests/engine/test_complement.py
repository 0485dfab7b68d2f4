"""Negatives that are not listed keep their weight beside much heavier rows."""

import math

import numpy as np
import pytest
import scipy.sparse

import mlfast
from awkward import close, same_report, sparse

HOLDERS = pytest.mark.parametrize("hold", [np.array, scipy.sparse.csr_array])


@HOLDERS
@pytest.mark.parametrize("heavy", [1e13, 1e30, 1e250])
def test_specificity_beside_a_heavy_row(hold, heavy):
    y_true, y_pred = hold([[1], [0], [0]]), hold([[1], [1], [0]])
    w = [heavy, 0.3, 0.7]
    close(mlfast.specificity(y_true, y_pred, average="macro", sample_weight=w), 0.7, 1e-15)


@HOLDERS
@pytest.mark.parametrize("span", [6, 200])
def test_true_negatives_under_any_weights(small_blocks, hold, span):
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.random((2, 50, 20)) < 0.75
    w = 10.0 ** rng.uniform(-span, span, 50)
    w[0] = 5e-324
    expected = [math.fsum(w[~column]) for column in (y_true | y_pred).T]
    counts = mlfast.confusion_counts(hold(y_true), hold(y_pred), sample_weight=w)
    np.testing.assert_allclose(counts.tn, expected, rtol=1e-14)


@pytest.mark.parametrize("seed", range(3))
def test_sparse_aucs_do_not_depend_on_the_batches(seed):
    rng = np.random.default_rng(seed)
    y_true, y_score = rng.random((40, 30)) < 0.6, rng.random((40, 30))
    y_score[rng.random(y_score.shape) < 0.15] = np.nan
    w = 10.0 ** rng.uniform(-6, 6, 40)
    w[30:] = 1
    evaluator = mlfast.Evaluator()
    for rows in (slice(17), slice(17, 30), slice(30, 40)):
        own = None if rows.stop == 40 else w[rows]
        evaluator.update(y_true[rows], sparse(y_score[rows]), sample_weight=own)
    report = mlfast.evaluate(y_true, sparse(y_score), sample_weight=w)
    same_report(evaluator.compute(), report)
    filled = np.nan_to_num(y_score, nan=-1)
    close(report["roc_auc_macro"], mlfast.roc_auc(y_true, filled, average="macro", sample_weight=w))
