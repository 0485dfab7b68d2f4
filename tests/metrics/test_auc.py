"""ROC AUC and PR AUC."""

import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import mlfast
import reference
from awkward import AVERAGES, close, given, plain, problem, weights
from mlfast._curves import dense, exact
from mlfast._curves import positives as sorting
from mlfast._curves.index import build_index
from mlfast._curves.positives import keep_positives
from mlfast._inputs import dataset
from mlfast._kernels import curves, radix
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
def test_the_index_agrees_with_binary_search(simd, size, dtype):
    rng = np.random.default_rng(size)
    for draw in (
        rng.random,
        rng.standard_cauchy,
        lambda n: np.r_[1000 + rng.random(n) / 100, -1e30, np.inf][-n:] if n else np.zeros(0),
    ):
        thresholds = np.unique(draw(size).astype(dtype))
        index = ThresholdIndex(
            np.array([0, len(thresholds) + 1]), np.append(thresholds, dtype(np.nan))
        )
        scores = np.concatenate((thresholds, draw(2000), [-np.inf, np.inf, -0.0]), dtype=dtype)
        expected = 2 * thresholds.searchsorted(scores) + np.isin(scores, thresholds)
        for which in (None, np.zeros(len(scores), np.int64)):
            np.testing.assert_array_equal(index.locate(scores, which), expected)


DRAWS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "few prefixes": lambda rng, shape: rng.choice([-1, 1], shape) * (1 + rng.random(shape) / 50),
    "tied": lambda rng, shape: 1 + rng.integers(0, 60, shape) / 4096,
    "saturated": lambda rng, shape: 1 / (1 + np.exp(30 * rng.standard_normal(shape))),
    "extreme": lambda rng, shape: np.where(
        rng.random(shape) < 0.5,
        rng.choice([-np.inf, -3e38, -1e-45, -0.0, 0.0, 1e-45, 3e38, np.inf], shape),
        rng.standard_cauchy(shape),
    ),
}
DRAWS["zeros that are no threshold"] = DRAWS["extreme"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(("pooled", "group"), [(False, 10), (True, 10), (True, 10**6)])
def test_every_way_of_counting_fills_the_same_bins(
    simd, monkeypatch, pooled, group, draw, dtype, weighted
):
    monkeypatch.setattr(dataset, "BLOCK_ROWS", 301)
    monkeypatch.setattr(dense, "BATCH_CELLS", 25_000)
    monkeypatch.setattr(dense, "TASK_CELLS", 5000)
    monkeypatch.setattr(dense, "UNFILLED_ROOM", 100)
    monkeypatch.setattr(dense, "GROUP_THRESHOLDS", group)
    rng, shape = np.random.default_rng(0), (2000, 37)
    y_true = rng.choice([0, 1, UNKNOWN], shape, p=[0.88, 0.02, 0.1])
    y_score, w = DRAWS[draw](rng, shape).astype(dtype), rng.random(shape[0]) if weighted else None
    if draw == "zeros that are no threshold":
        y_true[y_score == 0] = 0
    blocks = dataset.Dataset(y_true, y_score, sample_weight=w, ignore=UNKNOWN).blocks()
    parts = blocks.collect(keep_positives, 1)
    index, positives = build_index(parts, shape[1], pooled, 3)

    expected, at_thresholds = [], []
    cell_weights = np.broadcast_to(w[:, None] if weighted else 1, shape)
    for columns in [slice(None)] if pooled else range(shape[1]):
        truth, scores, own = (a[:, columns] for a in (y_true, y_score, cell_weights))
        thresholds, negatives = np.unique(scores[truth == 1]), scores[truth == 0]
        bins = thresholds.searchsorted(negatives) + thresholds.searchsorted(negatives, "right")
        expected += [*np.bincount(bins, own[truth == 0], 2 * len(thresholds) + 2)]
        places = thresholds.searchsorted(scores[truth == 1])
        at_thresholds += [*np.bincount(places, own[truth == 1], len(thresholds) + 1)]
    np.testing.assert_array_equal(positives, at_thresholds)
    serial = exact.count_negatives(index, positives, blocks, pooled, 1)
    np.testing.assert_allclose(serial.T.ravel(), expected, rtol=1e-12)
    for whole in (False, True):
        counts = exact.count_negatives(index, positives, blocks._replace(whole=whole), pooled, 3)
        np.testing.assert_array_equal(counts, serial)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_labels", [1, 128, 300])
@pytest.mark.parametrize("draw", DRAWS)
def test_the_radix_sort_is_a_stable_sort(monkeypatch, draw, n_labels, weighted):
    monkeypatch.setattr(dataset, "BLOCK_ROWS", 1 + 900 // n_labels)
    monkeypatch.setattr(dense, "TASK_CELLS", 5000)
    monkeypatch.setattr(sorting, "FEWEST_FOR_RADIX", 100)
    monkeypatch.setattr(sorting, "MOST_CROWDED", 1)
    rng, shape = np.random.default_rng(0), (12_000 // n_labels, n_labels)
    y_true, y_score = rng.random(shape) < 0.3, DRAWS[draw](rng, shape).astype(np.float32)
    y_true[: len(y_true) // 4] = False  # some blocks have no positive
    w = rng.random(shape[0]) if weighted else None
    parts = dataset.Dataset(y_true, y_score, sample_weight=w).blocks().collect(keep_positives, 1)
    order = np.argsort(y_score[y_true], kind="stable")
    rows, columns = (places[order] for places in np.nonzero(y_true))
    for workers in (1, 3):
        labels, scores, own, flags = zip(*sorting.sort_together(parts, workers), strict=True)
        assert all(flags)
        np.testing.assert_array_equal(np.concatenate(scores), y_score[rows, columns])
        np.testing.assert_array_equal(np.concatenate(labels), columns)
        if weighted:
            np.testing.assert_array_equal(np.concatenate(own), w[rows])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("draw", ["normal", "tied", "extreme"])
def test_the_radix_sort_changes_no_bit_of_a_report(monkeypatch, draw, sparse, weighted):
    monkeypatch.setattr(dataset, "BLOCK_ROWS", 64)
    monkeypatch.setattr(sorting, "MOST_CROWDED", 1)
    rng, shape = np.random.default_rng(0), (400, 12)
    y_true, y_score = rng.random(shape) < 0.3, DRAWS[draw](rng, shape).astype(np.float32)
    y_true[:, 5] = False
    y_score = given(np.where(rng.random(shape) < 0.4 * sparse, np.nan, y_score))
    report = partial(
        mlfast.evaluate,
        y_true,
        y_score,
        metrics=["roc_auc_micro", "pr_auc_micro", "roc_auc_macro", "pr_auc_macro"],
        sample_weight=rng.random(shape[0]) if weighted else None,
        label_groups={"some": [0, 3, 7], "never relevant": [5]},
        groups=np.arange(shape[0]) % 2,
        ci=0.9,
    )
    calls, finish = [], radix.finish
    monkeypatch.setattr(radix, "finish", lambda *args: calls.append(1) or finish(*args))
    with warnings.catch_warnings(action="ignore"):
        expected = report().to_json()
        assert not calls
        monkeypatch.setattr(sorting, "FEWEST_FOR_RADIX", 100)
        assert report().to_json() == expected
    assert calls


@pytest.mark.parametrize("second", ["float64", "weighted"])
def test_batches_of_different_kinds_get_no_radix_sort(monkeypatch, second):
    monkeypatch.setattr(sorting, "FEWEST_FOR_RADIX", 10)
    y_true, y_score = plain(200, 6)
    narrow, w = y_score.astype(np.float32), np.r_[np.ones(100), np.arange(1, 101)]
    evaluator = mlfast.Evaluator(metrics=["pr_auc_micro"])
    evaluator.update(y_true[:100], narrow[:100])
    if second == "float64":
        evaluator.update(y_true[100:], narrow[100:].astype(float))
    else:
        evaluator.update(y_true[100:], narrow[100:], sample_weight=w[100:])
    w = w if second == "weighted" else None
    expected = average_precision_score(y_true, narrow, average="micro", sample_weight=w)
    close(evaluator.compute()["pr_auc_micro"], expected)


def test_one_sort_serves_all_curves(monkeypatch):
    monkeypatch.setattr(sorting, "FEWEST_FOR_RADIX", 10)
    monkeypatch.setattr(curves, "sort_groups", None)
    y_true, y_score = plain(200, 6)
    y_score = y_score.astype(np.float32)
    report = mlfast.evaluate(y_true, y_score, label_groups={"some": [0, 3]})
    close(report["roc_auc_macro"], roc_auc_score(y_true, y_score))


@pytest.mark.parametrize("repeats", [31, 32, 33, 64, 600_000])
def test_negatives_that_tie_too_often_for_a_byte_are_all_counted(simd, monkeypatch, repeats):
    monkeypatch.setattr(dense, "GROUP_THRESHOLDS", 100)
    rng = np.random.default_rng(0)
    y_score = (1 + np.r_[rng.permutation(1 << 17)[:30_000], [70_000] * repeats] / 2**23).astype("f")
    y_score[:30_000][y_score[:30_000] == y_score[-1]] = 2
    y_true = np.r_[rng.random(30_000) < 0.2, [False] * repeats]
    found = mlfast.roc_auc(y_true[:, None], y_score[:, None], average="micro")
    assert found == pytest.approx(roc_auc_score(y_true, y_score), abs=1e-14)


@pytest.mark.parametrize("average", ["macro", "micro"])
@pytest.mark.parametrize("group", [10, 10**6])
def test_counts_too_large_for_32_bits_are_held_as_floats(monkeypatch, average, group):
    y_true, y_score = plain(300, 6)
    expected = average_precision_score(y_true, y_score, average=average)
    monkeypatch.setattr(dense, "MOST_COUNT", 50)
    monkeypatch.setattr(dense, "GROUP_THRESHOLDS", group)
    blocks, pooled = dataset.Dataset(y_true, y_score).blocks(), average == "micro"
    index, positives = build_index(blocks.collect(keep_positives, 1), 6, pooled, 1)
    negatives = exact.count_negatives(index, positives, blocks, pooled, 1)
    assert positives.dtype == negatives.dtype == np.float64
    close(mlfast.pr_auc(y_true, y_score, average=average), expected)


@pytest.mark.parametrize("name", ["roc_auc", "pr_auc"])
def test_sparse_areas_hold_under_uneven_weights(name):
    """The unstored negatives are light beside the stored cells, in batches too."""
    y_true, y_score = plain(300, 6)
    rng, key = np.random.default_rng(1), f"{name}_macro"
    w = 10 ** rng.uniform(-6, 6, 300)
    y_score[(rng.random(y_score.shape) < 0.5) & (w < 1e-3)[:, None]] = np.nan
    y_true[w >= 1e-3, 0] = 1
    expected = reference.averaged(
        partial(reference.area, name), y_true, y_score, "macro", w, "skip"
    )
    for size in (300, 70):
        evaluator = mlfast.Evaluator(metrics=[key])
        for rows in (slice(first, first + size) for first in range(0, 300, size)):
            evaluator.update(y_true[rows], given(y_score[rows]), sample_weight=w[rows])
        assert evaluator.compute()[key] == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_scale_of_the_weights_does_not_matter(scale):
    y_true, y_score = plain(50, 4)
    for function in (mlfast.roc_auc, mlfast.pr_auc):
        close(
            function(y_true, y_score, average="macro", sample_weight=weights(50) * scale),
            function(y_true, y_score, average="macro", sample_weight=weights(50)),
        )


@pytest.mark.parametrize(("share", "passes"), [(0.8, 1), (0.0, 3)])
def test_the_truth_is_kept_only_if_that_takes_little(monkeypatch, small_blocks, share, passes):
    rng, decode, starts = np.random.default_rng(0), dataset.decode_labels, []
    y_true, y_score = rng.random((70, 6)) < share, rng.random((70, 6))
    y_true[np.arange(0, 60, 10), np.arange(6)] = True

    def noting(source, rows, *others):
        starts.append(rows.start)
        return decode(source, rows, *others)

    monkeypatch.setattr(dataset, "decode_labels", noting)
    report = mlfast.evaluate(y_true, y_score, metrics=["roc_auc_macro", "roc_auc_micro"])
    assert sorted(starts) == sorted(passes * list(range(0, 70, 7)))
    for average in ("macro", "micro"):
        close(report[f"roc_auc_{average}"], roc_auc_score(y_true, y_score, average=average))


def test_perfect_and_inverted_scores_are_exact():
    y_true, y_score = plain(1000, 7)
    for average in ("micro", "macro", "samples"):
        assert mlfast.roc_auc(y_true, y_true + y_score, average=average) == 1
        assert mlfast.pr_auc(y_true, y_true + y_score, average=average) == 1
        assert mlfast.roc_auc(y_true, y_score - y_true, average=average) == 0
