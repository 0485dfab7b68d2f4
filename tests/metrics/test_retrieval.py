"""The metrics at k, plain and propensity-scored, and those of the labels in the top k."""

from itertools import product

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import mlfast
import reference
from awkward import TIES, close, given, plain, problem, sparse, weights
from reference import UNKNOWN

KS = [3, 1, 2, 50]


def cases(ties, unstored):
    for n_labels in (3, 6) if ties == "expected" else (3, 6, 40):
        yield problem(24, n_labels, unknown=True, unstored=unstored)


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
def test_rows_match_the_reference(path, ties, unstored):
    options = {"ties": ties, "ignore": UNKNOWN, "per_sample": True}
    for y_true, y_score in cases(ties, unstored):
        for name in ("precision", "recall", "ndcg", "hit_rate", "map", "r_precision"):
            ours = getattr(mlfast, f"{name}_at_k")(y_true, given(y_score), k=KS, **options)
            close(ours.T, [reference.rows(f"{name}@", y_true, y_score, ties, k) for k in KS])
        for name in ("reciprocal_rank", "r_precision"):
            ours = getattr(mlfast, name)(y_true, given(y_score), **options)
            close(ours, reference.rows(name, y_true, y_score, ties))


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("name", ["precision", "recall", "ndcg"])
def test_propensity_scored_forms_match_the_reference(path, name, ties, unstored):
    function, w = getattr(mlfast, f"{name}_at_k"), weights(24)
    for y_true, y_score in cases(ties, unstored):
        gains = 1 + 5 * np.random.default_rng(1).random(y_true.shape[1])
        options = {"ties": ties, "ignore": UNKNOWN, "inverse_propensity": gains}
        for k in (1, 3, 35):
            values = reference.rows(f"{name}@", y_true, y_score, ties, k, gains)
            best = reference.rows(f"{name}@", y_true, y_true * gains, "best", k, gains)
            close(
                function(y_true, given(y_score), k=k, normalize=False, per_sample=True, **options),
                values,
            )
            close(
                function(y_true, given(y_score), k=k, sample_weight=w, **options),
                np.nansum(values * w) / np.nansum(best * w),
            )


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
def test_labels_in_the_top_k_match_the_reference(small_blocks, ties, unstored):
    y_true, y_score = problem(12, 6, unknown=True, unstored=unstored)
    w = np.arange(12) % 3
    report = mlfast.evaluate(
        y_true, given(y_score), k=[1, 2, 4], ties=ties, ignore=UNKNOWN, sample_weight=w
    )
    relevant = y_true == 1
    for k in (1, 2, 4):
        chances = reference.top_k_chances(y_true, y_score, k, ties)
        sizes = w @ chances + w @ relevant
        f1 = 2 * (w @ (chances * relevant))[sizes > 0] / sizes[sizes > 0]
        close(report[f"f1_macro@{k}"], f1.mean())
        missed = np.prod((1 - chances * relevant) ** w[:, None], axis=0)
        close(report[f"labels_hit@{k}"], 1 - missed[w @ relevant > 0].mean())


def top_k_shares(y_true, y_score, k, ties):
    """What `reference.top_k_chances` gives, from sorting, so that rows can be long."""
    shares = np.zeros(y_true.shape)
    for share, truth, scores in zip(shares, y_true, y_score, strict=True):
        known = np.flatnonzero((truth != UNKNOWN) & ~np.isnan(scores))
        second = {"first": known, "last": -known, "best": -truth[known], "expected": 0 * known}
        keys = list(zip(-scores[known], second.get(ties, truth[known]), strict=True))
        top = sorted(keys)[:k]
        share[known] = [top.count(key) / keys.count(key) for key in keys]
    return shares


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(
    ("shape", "dtype"), [((300, 9), np.float64), ((270, 70), np.float32), ((3, 150), np.float32)]
)
def test_labels_in_the_top_k_by_every_method(shape, dtype, ties, unstored):
    y_true, y_score = problem(*shape, dtype=dtype, unknown=True, unstored=unstored)
    relevant = y_true == 1
    shares = {k: top_k_shares(y_true, y_score, k, ties) for k in (1, 5, 6, 10, 20, 21, 200)}
    for ks, w in product(([1, 5], [6, 10], [1, 20], [5, 21, 200]), (None, weights(shape[0]))):
        keys = [f"{name}@{k}" for name in ("f1_macro", "labels_hit") for k in ks]
        report = mlfast.evaluate(
            y_true, given(y_score), metrics=keys, ties=ties, ignore=UNKNOWN, sample_weight=w
        )
        w = np.ones(shape[0]) if w is None else w
        for k in ks:
            hits, sizes = shares[k] * relevant, w @ shares[k] + w @ relevant
            close(report[f"f1_macro@{k}"], (2 * (w @ hits)[sizes > 0] / sizes[sizes > 0]).mean())
            missed = np.prod((1 - hits) ** w[:, None], axis=0)
            close(report[f"labels_hit@{k}"], 1 - missed[w @ relevant > 0].mean())


def test_sparse_rows_of_very_different_lengths():
    y_true, y_score = plain(60, 3000, density=0.1)
    lengths = np.where(np.arange(60) % 13 < 2, 3000, np.arange(60) % 9)
    y_score[np.arange(3000) >= lengths[:, None]] = np.nan
    for k in (3, 40):
        top = np.argsort(np.argsort(-y_score)) < np.minimum(lengths, k)[:, None]
        ours = mlfast.evaluate(y_true, sparse(y_score), metrics=[f"f1_macro@{k}"])
        close(ours[f"f1_macro@{k}"], mlfast.f_score(y_true, top, average="macro"))


@pytest.mark.parametrize(("n_labels", "density"), [(6, 0.2), (70, 0.03), (90, 0.5)])
@pytest.mark.parametrize("ks", [[1, 3], [32], [33]])
def test_rows_that_share_their_values(n_labels, density, ks):
    """Rows alike at the top are measured once, to the same bits as when each is measured."""
    y_true, y_score = plain(3000, n_labels, density=density)
    y_score[::40] = y_score[::40].round(1)
    y_true[7] = UNKNOWN
    names = ("precision", "recall", "ndcg", "hit_rate", "map", "r_precision")
    keys = ["reciprocal_rank", "r_precision", *(f"{name}@{k}" for name in names for k in ks)]
    for w in (None, weights(3000)):
        options = {"ignore": UNKNOWN, "sample_weight": w}
        shared = mlfast.evaluate(y_true, y_score, metrics=keys, **options)
        # No row shares its values when k is this large.
        apart = mlfast.evaluate(y_true, y_score, metrics=[*keys, "recall@99"], **options)
        assert dict(shared) == {key: apart[key] for key in keys}
    by_row = mlfast.ndcg_at_k(y_true, y_score, k=ks[-1], ignore=UNKNOWN, per_sample=True)
    close(by_row[-200:], reference.rows("ndcg@", y_true[-200:], y_score[-200:], k=ks[-1]))


@pytest.mark.parametrize("k", [1, 8, 9, 30])
def test_macro_f1_at_k_is_that_of_predicting_the_top_k(k):
    y_true, y_score = plain(80, 70)
    top = y_score >= np.sort(y_score)[:, [-k]]
    ours = mlfast.evaluate(y_true, y_score, metrics=[f"f1_macro@{k}"])
    close(ours[f"f1_macro@{k}"], mlfast.f_score(y_true, top, average="macro"))


@pytest.mark.parametrize("k", [1, 4, 30])
def test_ndcg_with_ties_equals_scikit_learn(k):
    y_true, y_score = problem(60, 30)
    y_score = np.clip(y_score, -9, 9)
    ours = mlfast.ndcg_at_k(y_true, y_score, k=k, ties="expected", undefined=0)
    close(ours, ndcg_score(y_true, y_score, k=k))


def test_values_equal_napkinxc():
    napkin = pytest.importorskip("napkinxc.metrics")
    y_true, y_score = plain(200, 40, density=0.06)
    sets = [np.flatnonzero(row).tolist() for row in y_true]
    order = np.argsort(-y_score)[:, :10]
    gains = mlfast.inverse_propensity(y_true)
    close(
        gains, napkin.Jain_et_al_inverse_propensity(sparse(np.where(y_true, 1.0, np.nan)).toarray())
    )
    top, ks = mlfast.TopK(order, n_labels=40), range(1, 6)
    for name in ("precision", "recall", "ndcg"):
        ours = getattr(mlfast, f"{name}_at_k")
        theirs = getattr(napkin, f"{name}_at_k")(sets, order.tolist(), k=5)
        close(ours(y_true, top, k=ks, undefined=0), theirs)
        for normalize in (True, False):
            theirs = getattr(napkin, f"ps{name}_at_k")(
                sets, order.tolist(), gains, k=5, normalize=normalize
            )
            options = {"inverse_propensity": gains, "normalize": normalize, "undefined": 0}
            close(ours(y_true, top, k=ks, **options), theirs)
    hit = mlfast.evaluate(y_true, top, metrics=[f"labels_hit@{k}" for k in ks])
    close(list(hit.values()), napkin.coverage_at_k(sets, order.tolist(), k=5))


def test_k_decides_the_shape():
    y_true, y_score = plain(6, 5)
    assert type(mlfast.precision_at_k(y_true, y_score, k=np.int64(2))) is float
    assert mlfast.precision_at_k(y_true, y_score, k=[2]).shape == (1,)
    assert mlfast.precision_at_k(y_true, y_score, k=[2, 2, 1], per_sample=True).shape == (6, 3)
    assert mlfast.recall_at_k(y_true, y_score, k=10**15) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": []}, "one or more"),
        ({"k": 1.5}, "whole number"),
        ({"k": 1, "inverse_propensity": [1, 2, 3]}, "3 numbers for 2 labels"),
        ({"k": 1, "inverse_propensity": [1, np.nan]}, "for label 1"),
        ({"k": 1, "inverse_propensity": [1, 2], "per_sample": True}, "normalize=False"),
        ({"k": 1, "inverse_propensity": [1, 2], "undefined": 1}, "ratio of sums"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlfast.recall_at_k([[1, 0]], [[0.5, 0.2]], **options)
