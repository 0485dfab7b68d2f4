"""Recall under a floor, and d-prime: the keys that read the curves of the macro AUCs."""

import json
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import pytest
from sklearn import metrics as sk

import mlfast
from awkward import close, given, plain, problem, weights
from mlfast._curves import exact
from reference import UNKNOWN

FLOORS = ["0", "0.25", "0.5", "0.6", "0.9", "1"]


def best_recall(rate, floor, y, scores, w):
    positives, negatives = sum(w[y == 1]), sum(w[y == 0])
    if not positives or (rate == "specificity" and not negatives):
        return np.nan
    best = 0
    for cut in set(scores[(y != UNKNOWN) & (w > 0)]):
        tp, fp = (sum(w[(y == truth) & (scores >= cut)], Fraction()) for truth in (1, 0))
        if (tp / (tp + fp) if rate == "precision" else 1 - fp / negatives) >= Fraction(floor):
            best = max(best, tp / positives)
    return float(best)


@pytest.mark.parametrize("rate", ["precision", "specificity"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("unstored", [False, True])
def test_the_definition(unstored, weighted, rate):
    y_true, y_score = problem(24, 7, unknown=True, unstored=unstored)
    y_true[:, 1], y_true[:, 2] = 0, 1
    w = weights(24) if weighted else np.ones(24)
    keys = [f"recall_at_{rate}@{floor}" for floor in FLOORS]
    options = {"ignore": UNKNOWN, "sample_weight": w if weighted else None}
    report = mlfast.evaluate(y_true, given(y_score), metrics=keys, **options)
    ranks = np.where(np.isnan(y_score), -1, np.unique(y_score).searchsorted(y_score))
    exactly = np.array(list(map(Fraction, w)))
    for floor, key in zip(FLOORS, keys, strict=True):
        columns = zip(y_true.T, ranks.T, strict=True)
        expected = [best_recall(rate, floor, *column, exactly) for column in columns]
        close(report.per_label[key], expected)
        close(report[key], np.nanmean(expected))
        function, own = getattr(mlfast, f"recall_at_{rate}"), {rate: float(floor), **options}
        close(function(y_true, given(y_score), average=None, **own), expected)
        assert function(y_true, given(y_score), **own) == report[key]


@pytest.mark.parametrize("weight", [1, 0.1, 1 / 3, 1e-200, 1e200])
def test_a_cut_exactly_on_the_floor_reaches_it(weight):
    y_true = np.array([0] + [1] * 9 + [0] * 9)[:, None]
    keys = [f"recall_at_{rate}@{x}" for x in (0.9, 0.9001) for rate in ("precision", "specificity")]
    scores = -np.arange(19.0)[:, None]
    report = mlfast.evaluate(y_true, scores, metrics=keys, sample_weight=np.full(19, weight))
    assert list(report.values()) == [1, 1, 0, 0]


def test_scikit_learn():
    y_true, y_score = plain(500, 6)
    keys = ["recall_at_precision@0.8", "recall_at_specificity@0.95", "d_prime"]
    found = []
    for column in zip(y_true.T, y_score.T, strict=True):
        precisions, recalls, _ = sk.precision_recall_curve(*column)
        false, true, _ = sk.roc_curve(*column, drop_intermediate=False)
        found.append([recalls[precisions >= 0.8].max(), true[false <= 0.05].max()])
    d_prime = 2**0.5 * NormalDist().inv_cdf(sk.roc_auc_score(y_true, y_score))
    report = mlfast.evaluate(y_true, y_score, metrics=keys)
    close(list(report.values()), [*np.mean(found, axis=0), d_prime])
    assert mlfast.d_prime(y_true, y_score) == report["d_prime"]


def test_torchmetrics():
    torch = pytest.importorskip("torch")
    peer = pytest.importorskip("torchmetrics.functional.classification")
    y_true, y_score = plain(500, 6)
    given = torch.from_numpy(y_score), torch.from_numpy(y_true).long(), 6
    ours = mlfast.recall_at_precision(y_true, y_score, precision=0.777, average=None)
    close(ours, peer.multilabel_recall_at_fixed_precision(*given, 0.777)[0].numpy(), 1e-6)
    ours = mlfast.recall_at_specificity(y_true, y_score, specificity=0.951, average=None)
    close(ours, peer.multilabel_sensitivity_at_specificity(*given, 0.951)[0].numpy(), 1e-6)


def test_a_key_stays_as_it_was_typed():
    keys = ["recall_at_precision@0.90", "recall_at_precision@.9"]
    report = mlfast.evaluate(*plain(30, 3), metrics=keys[:1])
    assert list(report) == keys[:1]
    assert report.settings["k"] == []
    with pytest.raises(ValueError, match=r"nearest keys are recall_at_precision@0\.9"):
        mlfast.evaluate(*plain(30, 3), metrics=keys[1:])


def test_a_floor_is_a_share():
    with pytest.raises(ValueError, match=r"from 0 to 1, as in recall_at_precision@0\.9"):
        mlfast.evaluate(*plain(30, 3), metrics=["recall_at_precision@90"])
    with pytest.raises(ValueError, match="specificity must be a number from 0 to 1"):
        mlfast.recall_at_specificity(*plain(30, 3), specificity=95)


def test_a_perfect_d_prime_is_infinite_and_can_be_stored():
    y_true = plain(60, 3)[0]
    report = mlfast.evaluate(y_true, y_true * 0.5, metrics=["d_prime"], ci=0.9, n_resamples=20)
    assert report["d_prime"] == report.intervals["d_prime"][1] == np.inf
    assert json.loads(report.to_json())["metrics"] == {"d_prime": "inf"}
    assert mlfast.Report.from_json(report.to_json()) == report
    assert "inf" in str(report)


def test_bounds_hold_d_prime():
    y_true, y_score = plain(6000, 3)
    evaluator = mlfast.Evaluator(auc="bounded", metrics=["d_prime"])
    evaluator.update(y_true, y_score)
    report = evaluator.compute()
    low, high = report.bounds["d_prime"]
    assert 1 < low < report["d_prime"] < high < low + 0.05
    assert low < mlfast.d_prime(y_true, y_score) < high


@pytest.mark.parametrize("chunked", [False, True])
def test_all_keys_share_one_curve_per_label(chunked, monkeypatch):
    y_true, y_score = plain(50, 4)
    if chunked:
        y_true = pytest.importorskip("dask.array").from_array(y_true)
    calls, count = [], exact.count_negatives
    monkeypatch.setattr(exact, "count_negatives", lambda *a: calls.append(a) or count(*a))
    keys = ["pr_auc_macro", "d_prime", "miscalibration_macro", "recall_at_precision@0.5"]
    mlfast.evaluate(y_true, y_score, metrics=[*keys, "recall_at_specificity@0.5"])
    assert len(calls) == 1
