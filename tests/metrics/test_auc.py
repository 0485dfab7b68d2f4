"""ROC AUC and PR AUC."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import mlfast
import reference
from awkward import AVERAGES, close, given, plain, problem, weights
from mlfast._kernels.curves import ThresholdIndex
from reference import UNKNOWN


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("name", ["roc_auc", "pr_auc"])
def test_areas_match_the_reference(simd, small_blocks, name, average, dtype, unstored):
    y_true, y_score = problem(30, 10, dtype=dtype, unknown=True, unstored=unstored)
    y_true[:, 0], y_true[:, 1] = 0, 1
    for w, undefined in ((None, "skip"), (weights(30), "skip"), (weights(30), 0.5)):
        formula = partial(reference.area, name)
        options = {"undefined": undefined, "ignore": UNKNOWN, "sample_weight": w}
        close(
            getattr(mlfast, name)(y_true, given(y_score), average=average, **options),
            reference.averaged(formula, y_true, y_score, average, w, undefined),
        )


@pytest.mark.parametrize("decimals", [1, 3, 12])
@pytest.mark.parametrize("average", AVERAGES)
def test_scikit_learn_figures(simd, average, decimals):
    y_true, y_score = plain(40 if average == "samples" else 20_000, 9)
    y_true[:, :2] = np.where(np.arange(len(y_true))[:, None] % 2, [0, 1], [1, 0])
    y_score = y_score.round(decimals)
    for w in (None, weights(len(y_true))):
        options = {"average": average, "sample_weight": w}
        close(mlfast.roc_auc(y_true, y_score, **options), roc_auc_score(y_true, y_score, **options))
        close(
            mlfast.pr_auc(y_true, y_score, **options),
            average_precision_score(y_true, y_score, **options),
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [0, 1, 2, 9, 1000, 100_000])
def test_ladders_agree_with_binary_search(simd, size, dtype):
    rng = np.random.default_rng(size)
    for draw in (
        rng.random,
        rng.standard_cauchy,
        lambda n: np.r_[1000 + rng.random(n) / 100, -1e30, np.inf][-n:] if n else np.zeros(0),
    ):
        levels = np.unique(draw(size).astype(dtype))
        ladders = ThresholdIndex(np.array([0, len(levels) + 1]), np.append(levels, dtype(np.nan)))
        scores = np.concatenate((levels, draw(2000), [-np.inf, np.inf, -0.0]), dtype=dtype)
        expected = 2 * levels.searchsorted(scores) + np.isin(scores, levels)
        np.testing.assert_array_equal(ladders.locate(scores, None), expected)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_scale_of_the_weights_does_not_matter(scale):
    y_true, y_score = plain(50, 4)
    for function in (mlfast.roc_auc, mlfast.pr_auc):
        close(
            function(y_true, y_score, average="macro", sample_weight=weights(50) * scale),
            function(y_true, y_score, average="macro", sample_weight=weights(50)),
        )


def test_perfect_and_inverted_scores_are_exact():
    y_true, y_score = plain(1000, 7)
    for average in ("micro", "macro", "samples"):
        assert mlfast.roc_auc(y_true, y_true + y_score, average=average) == 1
        assert mlfast.pr_auc(y_true, y_true + y_score, average=average) == 1
        assert mlfast.roc_auc(y_true, y_score - y_true, average=average) == 0
