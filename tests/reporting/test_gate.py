"""`check` and `Comparison.check`."""

import numpy as np
import pytest

import mlfast
from awkward import plain
from mlfast import Report, check

Y, S = plain(60, 4)
KEYS = ["f1_macro", "ranking_loss"]


@pytest.mark.parametrize(
    ("key", "new", "passes"),
    [
        ("f1_macro", 0.79, True),  # 0.8 - 0.79 is above 0.01 in binary
        ("f1_macro", 0.789999, False),
        ("f1_macro", 1, True),
        ("hamming_loss", 0.81, True),
        ("hamming_loss", 0.810001, False),
        ("hamming_loss", 0, True),
    ],
)
def test_a_metric_may_be_worse_by_its_tolerance(key, new, passes):
    result = check({key: new, "coverage": 9}, {key: 0.8, "coverage": 1}, tolerance={key: 0.01})
    assert result.passed is bool(result) is passes
    assert list(result.failures) == [key] * (not passes)
    assert result.changes == {key: new - 0.8}


def test_one_number_is_for_every_key_of_the_baseline():
    old, new = {"f1_macro": 0.5, "coverage": 1}, {"f1_macro": 0.5, "coverage": 1.25, "own": 0}
    assert check(new, old).failures == {
        "coverage": "coverage rose by 0.25, from 1 to 1.25; the tolerance is 0."
    }
    assert check(new, old, tolerance=0.25)


@pytest.mark.parametrize("lacking", [{}, {"f1_macro": np.nan}, {"f1_macro": np.inf}])
def test_a_nan_or_a_missing_key_never_passes(lacking):
    whole, tolerance = {"f1_macro": 0.5}, {"f1_macro": 1e9}
    assert "the report" in check(lacking, whole, tolerance=tolerance).failures["f1_macro"]
    assert "the baseline" in check(whole, lacking, tolerance=tolerance).failures["f1_macro"]
    assert not check(lacking, lacking, tolerance=tolerance)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ties": "best"}, "'ties' is 'best' against 'grouped'"),
        ({"threshold": 0.3}, "'threshold' is 0.3 against 0.5"),
        ({"undefined": 0}, "'undefined'"),
        ({"macro_labels": "relevant"}, "'macro_labels' is 'relevant' against the default"),
        ({"sample_weight": np.full(60, 2)}, "'total_weight'"),
        ({"y_true": Y[1:], "y_score": S[1:]}, "'n_samples' is 59 against 60"),
        ({"y_true": Y | (S > 0.8)}, "the truth differs"),
    ],
)
def test_reports_made_otherwise_are_refused(options, message):
    new = mlfast.evaluate(**{"y_true": Y, "y_score": S} | options, metrics=KEYS)
    with pytest.raises(ValueError, match=message):
        check(Report.from_json(new.to_json()), mlfast.evaluate(Y, S, metrics=KEYS), tolerance=1)


def test_what_moves_no_value_may_differ():
    old = mlfast.evaluate(Y, S, metrics=KEYS)
    assert check(mlfast.evaluate(Y[::-1, ::-1], S[::-1, ::-1], metrics=KEYS), old, tolerance=1e-9)
    assert check(mlfast.evaluate(Y, S, k=2, ci=0.9, n_resamples=20, seed=3), old)
    assert check(mlfast.evaluate(Y, S, y_pred=S > 0.5), old)


def test_a_direction_is_not_guessed():
    with pytest.raises(ValueError, match="a lower 'seconds' is better"):
        check({"seconds": 2}, {"seconds": 1})
    assert not check({"seconds": 2}, {"seconds": 1}, better={"seconds": "lower"})
    assert check({"seconds": 2}, {"seconds": 1}, better={"seconds": "higher"})


@pytest.mark.parametrize("tolerance", [{}, -1, np.nan, np.inf, "0.1", None, {"f1_macro": None}])
def test_a_tolerance_that_checks_nothing_is_refused(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        check({"f1_macro": 0}, {"f1_macro": 1}, tolerance=tolerance)


def compare(new, old, **options):
    return mlfast.compare(Y, {"new": new, "old": old}, **{"metrics": KEYS} | options)


def test_the_paired_test_fails_only_a_clear_loss():
    assert list(compare(S, S + Y).check(KEYS).failures) == KEYS
    assert compare(S + Y, S).check(KEYS)
    assert compare(S, S).check(KEYS)
    slightly_better = np.vstack([Y[:2], S[2:]])
    result = compare(S, slightly_better).check("f1_macro")
    assert result.changes["f1_macro"] < 0
    assert result


def test_the_paired_test_passes_nothing_that_it_could_not_test():
    assert "missing" in compare(S + Y, S).check("f1_micro").failures["f1_micro"]
    with pytest.warns(UserWarning):
        empty = mlfast.compare(0 * Y, {"new": S, "old": S}, metrics=KEYS, n_resamples=50)
    assert "is nan in 'new'" in empty.check("ranking_loss").failures["ranking_loss"]
    with pytest.warns(UserWarning, match="no p-value"):
        coarse = compare(S, S + Y, n_resamples=39)
    with pytest.raises(ValueError, match="could never fail"):
        coarse.check("f1_macro")
    assert not compare(S, S + Y, n_resamples=40).check("f1_macro")
