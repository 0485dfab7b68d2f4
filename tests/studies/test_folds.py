"""IterativeKFold, against its definition, the iterative-stratification package and scikit-learn."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import mlfast
from mlfast import IterativeKFold


def long_tailed(n_rows, n_labels, seed=0):
    rng = np.random.default_rng(seed)
    activity = rng.gamma(2, 0.5, (n_rows, 1))  # makes labels occur together
    return (rng.random((n_rows, n_labels)) < activity * 0.4 / np.arange(1, n_labels + 1)) * 1


def fold_of(splitter, y_true):
    splits = list(splitter.split(np.zeros(y_true.shape[0]), y_true))
    folds = np.full(y_true.shape[0], -1)
    for fold, (train, test) in enumerate(splits):
        assert len(test)
        assert (folds[test] == -1).all()
        assert sorted([*train, *test]) == list(range(len(folds)))
        folds[test] = fold
    assert folds.min() == 0
    return folds


def imbalance(y_true, folds):
    """The mean distance of a fold's count of a label from an even share."""
    counts = np.array([y_true[folds == fold].sum(axis=0) for fold in range(folds.max() + 1)])
    return np.abs(counts - counts.mean(axis=0)).mean()


def follows_the_definition(y_true, folds, n_folds, placed):
    """Tell whether some way of breaking ties gives these folds, as far as label counts can show."""
    left = y_true[~placed].sum(axis=0)
    if not left.any():
        return True
    for label in np.flatnonzero(left == left[left > 0].min()):
        has = y_true[:, label] == 1
        held = np.bincount(folds[has & placed], minlength=n_folds)
        for _ in range(left[label]):
            held[held.argmin()] += 1
        evened = sorted(held) == sorted(np.bincount(folds[has], minlength=n_folds))
        if evened and follows_the_definition(y_true, folds, n_folds, placed | has):
            return True
    return False


@pytest.mark.parametrize("seed", range(30))
def test_the_rarest_label_is_always_spread_first(seed):
    rng = np.random.default_rng(seed)
    n_folds = int(rng.integers(2, 7))
    y_true = long_tailed(int(rng.integers(n_folds, 150)), int(rng.integers(1, 12)), seed)
    folds = fold_of(IterativeKFold(n_folds, seed=seed), y_true)
    assert follows_the_definition(y_true, folds, n_folds, np.zeros(len(folds), bool))


def test_the_definition_rejects_plain_folds():
    assert not follows_the_definition(
        long_tailed(150, 8), np.arange(150) % 5, 5, np.zeros(150, bool)
    )


@pytest.mark.parametrize("y_true", [np.zeros((23, 2)), np.ones((23, 2)), np.eye(23), np.eye(23, 9)])
@pytest.mark.parametrize("n_folds", [2, 5, 23])
def test_ties_go_to_the_smallest_fold(y_true, n_folds):
    assert np.ptp(np.bincount(fold_of(IterativeKFold(n_folds), y_true))) <= 1


def test_it_is_as_balanced_as_iterative_stratification():
    peer = pytest.importorskip("iterstrat.ml_stratifiers").MultilabelStratifiedKFold
    ours = theirs = 0
    for seed in range(10):
        y_true = long_tailed(600, 60, seed)
        ours += imbalance(y_true, fold_of(IterativeKFold(seed=seed), y_true))
        theirs += imbalance(y_true, fold_of(peer(5, shuffle=True, random_state=seed), y_true))
    assert ours <= 1.05 * theirs


def test_folds_depend_on_the_seed_and_not_on_the_container(small_blocks):
    y_true = long_tailed(80, 9)
    folds = fold_of(IterativeKFold(), y_true)
    others = [y_true == 1, 2.0 * y_true - 1, np.asfortranarray(y_true)]
    for other in [*others, scipy.sparse.csr_array(y_true), scipy.sparse.csc_matrix(y_true)]:
        assert (fold_of(IterativeKFold(), other) == folds).all()
    unknown = np.where((y_true == 0) & (np.arange(9) == 3), -100, y_true)
    assert (fold_of(IterativeKFold(ignore=-100), unknown) == folds).all()
    assert (fold_of(pickle.loads(pickle.dumps(IterativeKFold())), y_true) == folds).all()
    assert (fold_of(IterativeKFold(seed=1), y_true) != folds).mean() > 0.5


def test_rows_of_weight_zero_get_a_fold(tmp_path):
    header = "@relation 'r: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
    (tmp_path / "y.arff").write_text(header + "1,0,{0}\n1,0\n0,1\n0,1,{2}\n")
    truth = mlfast.io.read_labels(tmp_path / "y.arff")
    tests = [test for _, test in IterativeKFold(2).split(None, truth)]
    assert [(test // 2).tolist() for test in tests] == [[0, 1], [0, 1]]


@pytest.mark.parametrize("routing", [False, True])
def test_it_serves_as_cv(routing):
    import sklearn
    from sklearn.model_selection import GridSearchCV, cross_validate
    from sklearn.neighbors import KNeighborsClassifier

    y_true = long_tailed(90, 3)
    features = y_true + np.random.default_rng(0).normal(0, 0.3, y_true.shape)
    cv, model = IterativeKFold(3), KNeighborsClassifier()
    with sklearn.config_context(enable_metadata_routing=routing):
        found = cross_validate(model, features, y_true, cv=cv, return_indices=True)
        search = GridSearchCV(model, {"n_neighbors": [5]}, cv=cv).fit(features, y_true)
    for used, (_, test) in zip(found["indices"]["test"], cv.split(features, y_true), strict=True):
        assert used.tolist() == test.tolist()
    assert search.best_score_ == pytest.approx(found["test_score"].mean())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IterativeKFold(1), "at least 2"),
        (lambda: IterativeKFold(2.5), "whole number"),
        (lambda: IterativeKFold(seed=None), "seed must be"),
        (lambda: IterativeKFold().split(np.eye(9)), "needs the truth"),
        (lambda: IterativeKFold().split(None, np.eye(4)), "4 rows cannot fill 5 folds"),
        (lambda: IterativeKFold().split([0] * 8, np.eye(9)), "X has 8 rows"),
        (lambda: IterativeKFold().split(None, np.eye(9), [0] * 9), "GroupKFold"),
        (lambda: IterativeKFold().split(None, 2 * np.eye(9)), "holds 2"),
        (lambda: IterativeKFold().split(None, [[1, 0]] * 7 + [[1, -1]] * 7), "both -1 and 0"),
    ],
)
def test_mistakes_are_refused(call, message, small_blocks):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
