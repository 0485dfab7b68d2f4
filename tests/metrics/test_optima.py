"""Fmax and Smin, against their definitions."""

import json
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import mlfast
from awkward import UNKNOWN, close, given, plain, probabilities, problem, weights

KEYS = ["fmax", "smin"]


def at_threshold(y_true, y_score, threshold, w, label_weights):
    """Return F and S. NaN is a score that is not stored."""
    rows = (y_true == 1).any(axis=1) & (w > 0)
    relevant, w = y_true[rows] == 1, w[rows]
    predicted = (y_score[rows] >= threshold) & (y_true[rows] != UNKNOWN)
    hit, missed, wrong = (
        cells @ label_weights
        for cells in (relevant & predicted, relevant & ~predicted, ~relevant & predicted)
    )
    some = hit + wrong > 0
    precision = np.average(hit[some] / (hit + wrong)[some], weights=w[some]) if some.any() else 0
    recall = np.average(
        [h / (h + m) if h else 0 for h, m in zip(hit, missed, strict=True)], None, w
    )
    f = 2 * precision * recall / (precision + recall) if recall else 0
    return f, math.hypot(np.average(missed, weights=w), np.average(wrong, weights=w))


def expected(y_true, y_score, w=None, label_weights=None, thresholds=None):
    w = np.ones(len(y_true)) if w is None else w
    label_weights = np.ones(y_true.shape[1]) if label_weights is None else label_weights
    if thresholds is None:
        thresholds = np.unique(y_score[y_score > -np.inf])
    curve = [at_threshold(y_true, y_score, t, w, label_weights) for t in [np.nan, *thresholds]]
    return [max(f for f, _ in curve), min(s for _, s in curve)]


def ours(y_true, y_score, **options):
    return mlfast.evaluate(y_true, given(y_score), metrics=KEYS, ignore=UNKNOWN, **options)


@pytest.mark.parametrize("n_labels", [1, 6, 31, 32, 130])
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_threshold(n_labels, unstored, weighted, small_blocks):
    dtype = np.float64 if n_labels % 2 else np.float32
    y_true, y_score = problem(16, n_labels, dtype=dtype, unknown=True, unstored=unstored)
    w, by_label = (weights(16), weights(n_labels, seed=1)) if weighted else (None, None)
    report = ours(y_true, y_score, sample_weight=w, label_weights=by_label)
    close(list(report.values()), expected(y_true, y_score, w, by_label))


def test_more_thresholds_than_two_bytes_hold():
    y_true, y_score = plain(3, 50_000, density=0.5)
    order = np.argsort(-y_score, axis=None)
    rows = order // 50_000 == np.arange(3)[:, None]
    hits, sizes = (rows * y_true.ravel()[order]).cumsum(axis=1), rows.cumsum(axis=1)
    precision = (hits / np.maximum(sizes, 1)).sum(axis=0) / (sizes > 0).sum(axis=0)
    recall = (hits / hits[:, -1:]).mean(axis=0)
    close(mlfast.fmax(y_true, y_score), (2 * precision * recall / (precision + recall)).max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", ["0.01", "0.07", "0.3", "2"])
def test_a_grid(step, dtype):
    y_true, y_score = probabilities(30, 8, unstored=True)
    y_score = (3 * y_score - 1).round(2).astype(dtype)
    grid = [dtype(Decimal(step) * k) for k in range(-101, 202)]
    report = ours(y_true, y_score, threshold_step=float(step))
    close(list(report.values()), expected(y_true, y_score, thresholds=grid))
    assert report.settings["threshold_step"] == float(step)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_score_on_the_grid_reaches_it(dtype):
    for k in range(1, 101):
        y_score = np.array([[k / 100, np.nextafter(dtype(k / 100), dtype(0))]], dtype)
        report = ours(np.array([[1, 0]]), y_score, threshold_step=0.01)
        assert dict(report) == {"fmax": 1, "smin": 0}
        assert f"fmax is reached by predicting scores of {k / 100} or more." in report.notes


def test_the_note_gives_a_threshold_that_reaches_the_value():
    y_true, y_score = plain(40, 7)
    report = ours(y_true, y_score)
    for line, key in enumerate(KEYS):
        (note,) = (note for note in report.notes if note.startswith(key))
        found = at_threshold(y_true, y_score, float(note.split()[-3]), np.ones(40), np.ones(7))
        close(found[line], report[key])
    hopeless = ours(np.array([[1, 0, 0]]), np.array([[0.1, 0.5, 0.9]]))
    assert hopeless["smin"] == 1
    assert "smin is reached by predicting no label." in hopeless.notes


@pytest.mark.parametrize("unstored", [False, True])
def test_resamples_are_the_pass_run_again(unstored, small_blocks, monkeypatch):
    y_true, y_score = probabilities(30, 6, unstored=unstored)
    options = {"sample_weight": weights(30), "label_weights": weights(6, 1), "n_resamples": 40}
    report = ours(y_true, y_score, ci=0.8, **options)
    monkeypatch.delattr("mlfast._curves.row_curves.RowCurvePass.resampler")
    again = ours(y_true, y_score, ci=0.8, **options)
    close(list(report.intervals.values()), list(again.intervals.values()))


def test_rows_without_a_relevant_label():
    y_true, y_score = [[1, 0], [0, 0]], [[0.6, 0.2], [0.9, 0.9]]
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS)
    assert dict(report) == {"fmax": 1, "smin": 0}
    assert "1 row where nothing is relevant was skipped in fmax, smin." in report.notes
    assert mlfast.fmax(y_true, y_score, undefined=0) == 0.5
    with pytest.raises(ValueError, match="smin is undefined for row 1"):
        mlfast.smin(y_true, y_score, undefined="raise")
    with pytest.warns(UserWarning, match="Nothing is left"):
        assert np.isnan(mlfast.fmax(y_true[1:], y_score[1:]))


def test_label_weights_by_name():
    y_true, y_score = plain(20, 3)
    by_name = {"c": 3, "unused": 9, "a": 1, "b": 0}
    for form in (by_name, pd.Series(by_name)):
        report = ours(y_true, y_score, label_names=list("abc"), label_weights=form)
        close(list(report.values()), expected(y_true, y_score, None, np.array([1, 0, 3])))


@pytest.mark.parametrize("unstored", [False, True])
def test_a_grid_needs_no_scores_kept(unstored):
    y_true, y_score = probabilities(60, 9, unstored=unstored)
    options = {"threshold_step": 0.05, "label_weights": weights(9)}
    groups, w = np.arange(60) % 2, weights(60)
    parts = [mlfast.Evaluator(auc="bounded", metrics=KEYS, ignore=UNKNOWN, **options) for _ in "ab"]
    for number, rows in enumerate(np.split(np.arange(60), [1, 20, 45])):
        more = {"sample_weight": w[rows], "groups": groups[rows]}
        parts[number % 2].update(y_true[rows], given(y_score[rows]), **more)
    state = json.loads(json.dumps(parts[0].state_dict(), allow_nan=False))
    assert not state["blocks"]
    report = mlfast.Evaluator.from_state_dict(state).merge(parts[1]).compute()
    whole = ours(y_true, y_score, sample_weight=w, groups=groups, **options)
    close(list(report.values()), list(whole.values()))
    close(list(report.groups[1].values()), list(whole.groups[1].values()))
    assert (report.bounds, report.notes) == ({}, whole.notes)

    with pytest.raises(ValueError, match="Give a threshold_step"):
        mlfast.Evaluator(auc="bounded", metrics=KEYS).update([[1]], [[0.5]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_weights": [1]}, "1 numbers for 2 labels"),
        ({"label_weights": [1, -1]}, "holds -1.0 for label 1"),
        ({"label_weights": {"0": 1, "1": np.nan}}, "holds nan for label '1'"),
        ({"label_weights": {0: 1}}, "lacks '1'"),
        ({"threshold_step": 0}, "threshold_step must be"),
        ({"threshold_step": "0.1"}, "threshold_step must be"),
        ({"threshold_step": 0.1, "metrics": None}, "is for fmax and smin"),
        ({"label_weights": [1, 1], "metrics": ["f1_micro"]}, "is for fmax and smin"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        mlfast.evaluate([[1, 0]], [[0.5, 0.2]], **{"metrics": KEYS} | options)


def test_heavy_rows_of_light_labels():
    y_true, y_score = [[1, 0], [0, 1]], [[0.9, 0.1], [0.8, 0.2]]
    options = {"metrics": ["fmax", "smin"], "label_weights": [1e-200] * 2}
    report = mlfast.evaluate(y_true, y_score, sample_weight=[1e200] * 2, **options)
    assert list(report.values()) == pytest.approx([6 / 7, 0.5e-200], rel=1e-12, abs=0)
