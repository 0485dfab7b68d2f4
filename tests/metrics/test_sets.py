"""Metrics of predicted label sets."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse
from sklearn import metrics as sk

import mlfast
import reference
from awkward import AVERAGES, LENGTHS, close, given, plain, problem, weights
from reference import UNKNOWN

FUNCTIONS = {
    "precision": mlfast.precision,
    "recall": mlfast.recall,
    "f1": mlfast.f_score,
    "jaccard": mlfast.jaccard,
    "specificity": mlfast.specificity,
}


def edge_problem(unknown=False):
    """Labels that are unused, never predicted, always relevant and only predicted."""
    y_true, y_score = problem(40, 9, unknown=unknown)
    y_pred = (y_score > 0).astype(np.int8)
    y_true[:, [0, 3]], y_pred[:, :2], y_true[3:, 2] = 0, 0, 1
    y_pred[0] = 0
    return y_true, y_pred


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("undefined", ["skip", 0, 0.75])
@pytest.mark.parametrize("average", AVERAGES)
def test_averages_match_the_reference(small_blocks, average, undefined, container):
    y_true, y_pred = edge_problem(unknown=True)
    for w in (None, weights(40)):
        options = {
            "average": average,
            "undefined": undefined,
            "ignore": UNKNOWN,
            "sample_weight": w,
        }
        for name, function in FUNCTIONS.items():
            formula = partial(reference.of_sets, name, undefined=undefined)
            expected = reference.averaged(formula, y_true, y_pred, average, w, undefined)
            close(function(y_true, container(y_pred), **options), expected)
            close(function(container(y_true), container(y_pred), **options), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_counts_from_scores_at_every_length(simd, dtype):
    for n_labels in LENGTHS:
        y_true, y_score = problem(300, n_labels, dtype=dtype)
        cuts = np.resize([0, 1, -np.inf, -1, np.inf], n_labels)
        predicted = y_score > cuts
        for w in (None, np.arange(300) % 4):
            report = mlfast.evaluate(
                y_true,
                y_score,
                threshold=cuts,
                metrics=["f1_micro", "hamming_loss"],
                sample_weight=w,
            )
            w = np.ones(300) if w is None else w
            for name, y, p in (("tp", 1, 1), ("fp", 0, 1), ("fn", 1, 0), ("tn", 0, 0)):
                close(report.per_label[name], w @ ((y_true == y) & (predicted == p)), rtol=0)
            close(report["hamming_loss"], np.average((y_true != predicted).mean(1), weights=w))


def test_unstored_scores_never_pass_a_threshold():
    y_true, y_score = problem(30, 9, unstored=True)
    report = mlfast.evaluate(y_true, given(y_score), threshold=-1, metrics=["f1_macro"])
    close(report["f1_macro"], mlfast.f_score(y_true, y_score > -1, average="macro"))


@pytest.mark.parametrize("fill", [0, 1])
@pytest.mark.parametrize("average", AVERAGES)
def test_scikit_learn_figures(average, fill):
    y_true, y_pred = edge_problem()
    for w in (None, weights(40)):
        ours = {"average": average, "undefined": fill, "sample_weight": w}
        theirs = {"average": average, "zero_division": fill, "sample_weight": w}
        for name in ("precision", "recall", "jaccard"):
            expected = getattr(sk, f"{name}_score")(y_true, y_pred, **theirs)
            close(FUNCTIONS[name](y_true, y_pred, **ours), expected)
        for beta in (0, 0.5, 1, 2, np.inf):
            expected = sk.fbeta_score(y_true, y_pred, beta=beta, **theirs)
            close(mlfast.f_score(y_true, y_pred, beta=beta, **ours), expected)


@pytest.mark.parametrize("w", [None, weights(40)])
def test_whole_row_figures_and_counts_equal_scikit_learn(w):
    pair, options = edge_problem(), {"sample_weight": w}
    close(mlfast.hamming_loss(*pair, **options), sk.hamming_loss(*pair, **options))
    close(mlfast.subset_accuracy(*pair, **options), sk.accuracy_score(*pair, **options))
    tp, fp, fn, tn = mlfast.confusion_counts(*pair, **options)
    close(np.c_[tn, fp, fn, tp], sk.multilabel_confusion_matrix(*pair, **options).reshape(-1, 4))
    assert tp.dtype == (np.int64 if w is None else np.float64)


def test_hamming_loss_pools_the_known_cells():
    y_true, y_pred = [[1, -1, -1], [0, 1, 1], [-1, -1, -1]], [[0, 7, 0], [0, 1, 1], [1, 1, 1]]
    assert mlfast.hamming_loss(y_true, y_pred, ignore=-1) == 0.25
    close(mlfast.hamming_loss(y_true, y_pred, ignore=-1, per_sample=True), [1, 0, np.nan])
    assert mlfast.subset_accuracy(y_true, y_pred, ignore=-1) == 0.5


@pytest.mark.parametrize("average", ["samples", "macro", "micro"])
def test_f_of_means(average):
    pair = edge_problem()
    p, r = (function(*pair, average=average) for function in (mlfast.precision, mlfast.recall))
    close(mlfast.f_score(*pair, average=average, beta=2, of_means=True), 5 * p * r / (4 * p + r))
    assert mlfast.f_score([[1, 0]], [[0, 1]], average=average, of_means=True) == 0


def test_rounding_in_weights_does_not_invent_negatives():
    y_true, y_score = plain(999, 3)
    y_true[:, 0] = 1
    values = mlfast.specificity(y_true, y_score > 0.5, average=None, sample_weight=weights(999))
    assert np.isnan(values).tolist() == [True, False, False]


def test_raise_names_what_is_undefined():
    with pytest.raises(ValueError, match="recall_macro is undefined for label 1"):
        mlfast.recall([[1, 0]], [[1, 0]], average="macro", undefined="raise")
    with pytest.raises(ValueError, match="precision_samples is undefined for row 1"):
        mlfast.precision([[1], [1]], [[1], [0]], average="samples", undefined="raise")
    with pytest.raises(ValueError, match="the data as a whole"):
        mlfast.jaccard([[0]], [[0]], average="micro", undefined="raise")


@pytest.mark.parametrize(("beta", "limit"), [(1e-200, 1 / 2), (1e200, 1 / 3)])
def test_an_extreme_beta_leaves_f_defined(beta, limit):
    y_true = [[1, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, 0]]
    y_pred = [[0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 1]]
    values = mlfast.f_score(y_true, y_pred, average="samples", beta=beta, per_sample=True)
    close(values, [0, 0, limit])
