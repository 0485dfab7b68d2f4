"""Results by group of rows and by group of labels, and the labels that macro means cover."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import mlfast
from awkward import close, plain, same_report, sparse, weights
from mlfast import Evaluator, Report

Y, S = plain(600, 6)
CODES = np.arange(600) % 3
NAMES = list("abcdef")
KEYS = ["ranking_loss", "f1_macro", "f1_macro@2", "roc_auc_micro", "pr_auc_macro"]


@pytest.mark.parametrize(
    ("groups", "values"),
    [
        (CODES, [0, 1, 2]),
        (CODES.astype(np.uint64) * 2**62, [0, 2**62, 2**63]),
        (CODES * 0.5 - 1, [-1, -0.5, 0]),
        (np.array(["de", "en", "fr"])[CODES], ["de", "en", "fr"]),
        (pd.Series(["de", "en", "fr"] * 200, dtype="category"), ["de", "en", "fr"]),
        (pd.Series(CODES, dtype="Int64"), [0, 1, 2]),
        (pl.Series(["de", "en", "fr"] * 200), ["de", "en", "fr"]),
        (pa.array(["de", "en", "fr"] * 200), ["de", "en", "fr"]),
        ([("a", 1), ("a", 2), ("b", 1)] * 200, [("a", 1), ("a", 2), ("b", 1)]),
        (["one", 2, 3.5] * 200, ["one", 2, 3.5]),
    ],
)
def test_any_hashable_values(groups, values):
    report = mlfast.evaluate(Y, S, metrics=KEYS, groups=groups)
    assert list(report.groups) == values == list(Report.from_json(report.to_json()).groups)
    for code, value in enumerate(values):
        same_report(report.groups[value], mlfast.evaluate(Y[code::3], S[code::3], metrics=KEYS))


@pytest.mark.parametrize(
    "groups",
    [
        ["a", "b", None],
        np.array([1, 2, np.nan]),
        pd.Series(["a", "b", None], dtype="string"),
        pd.Series([1, 2, None], dtype="Int64"),
        pd.to_datetime(pd.Series(["2020-01-01", "2020-01-02", None])),
        pl.Series([1, 2, None]),
        np.ma.masked_array([1, 2, 3], [0, 0, 1]),
        [("a", 1), ("a", 2), ("a", None)],
    ],
)
def test_a_missing_value_is_refused_with_its_row(groups):
    with pytest.raises(ValueError, match="no value at row 2"):
        mlfast.evaluate(Y[:3], S[:3], groups=groups)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": CODES[1:]}, "one value per row"),
        ({"groups": "language"}, "one value per row"),
        ({"groups": [[1]] * 600}, "hashable"),
        ({"label_groups": {"x": ["cat"]}}, "In 'x' of label_groups: There is no label 'cat'"),
        ({"label_groups": {"x": [6]}}, "from 0 to 5"),
        ({"label_groups": {"x": []}}, "one or more"),
        ({"label_groups": "rarity"}, "'frequency'"),
        ({"label_groups": "frequency", "metrics": ["coverage"]}, "averaged over labels"),
        ({"macro_labels": "all"}, "'defined' or 'relevant'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlfast.evaluate(Y, S, **options)


def test_many_groups_are_reported_on_demand_from_a_copy(monkeypatch):
    monkeypatch.setattr("mlfast._evaluation.results.EAGER_GROUPS", 10)
    monkeypatch.setattr("mlfast._evaluation.in_memory.EAGER_GROUPS", 10)
    y_true, y_score = Y.copy(), S.copy()
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS, groups=np.arange(600) % 50)
    y_true[:], y_score[:] = 0, 0
    assert (len(report.groups), 49 in report.groups, 50 in report.groups) == (50, True, False)
    for copy in (report, pickle.loads(pickle.dumps(report))):
        same_report(copy.groups[7], mlfast.evaluate(Y[7::50], S[7::50], metrics=KEYS))


def test_a_group_without_weight_has_no_values_and_no_warning():
    report = mlfast.evaluate(Y, S, metrics=KEYS, groups=CODES, sample_weight=CODES, ci=0.9)
    assert np.isnan([*report.groups[0].values(), *report.groups[0].intervals["f1_macro"]]).all()
    assert "no row has any weight" in report.groups[0].notes[0]
    assert len(report.to_frame(groups=True)) == 3


def test_each_group_has_the_intervals_of_its_rows_alone():
    options = {"metrics": KEYS, "ci": 0.9, "n_resamples": 40, "label_groups": {"x": [0, 3]}}
    w = weights(600)
    report = mlfast.evaluate(Y, S, groups=CODES, sample_weight=w, **options).groups[1]
    alone = mlfast.evaluate(Y[1::3], S[1::3], sample_weight=w[1::3], **options)
    close(list(report.intervals.values()), list(alone.intervals.values()), 1e-10)
    keys = ["f1_macro", "roc_auc_micro", "pr_auc_macro"]
    options |= {"metrics": keys, "label_groups": None, "sample_weight": w[1::3]}
    columns = mlfast.evaluate(Y[1::3, [0, 3]], S[1::3, [0, 3]], **options)
    own = report.label_groups["x"].intervals
    close([own[key] for key in keys], list(columns.intervals.values()), 1e-10)


def test_a_label_group_ranks_rows_over_all_labels():
    report = mlfast.evaluate(Y, S, metrics=KEYS, label_names=NAMES, label_groups={"x": ["b", 4]})
    top = np.sort(S, axis=1)[:, [-2]] <= S
    assert list(report.label_groups["x"]) == KEYS[1:]
    close(
        report.label_groups["x"]["f1_macro@2"], mlfast.f_score(Y, top, average=None)[[1, 4]].mean()
    )


def test_thirds_by_frequency():
    y_true = np.arange(40)[:, None] < [3, 30, 0, 10, 20, 1, 5]
    y_score = np.random.default_rng(0).random(y_true.shape)
    thirds = {"head": [1, 4], "middle": [3, 6], "tail": [0, 2, 5]}
    expected = mlfast.evaluate(y_true, y_score, label_groups=thirds).label_groups
    assert mlfast.evaluate(y_true, y_score, label_groups="frequency").label_groups == expected
    evaluator = Evaluator(label_groups="frequency")
    for rows in (slice(25, None), slice(25)):
        evaluator.update(y_true[rows], y_score[rows])
    for name, own in evaluator.compute().label_groups.items():
        same_report(own, expected[name])


def test_relevant_labels_are_the_same_for_every_model():
    y_true, y_pred = [[1, 0, 0], [0, 1, 0]], [[1, 0, 1], [0, 1, 0]]
    assert mlfast.f_score(y_true, y_pred, average="macro") == 2 / 3
    assert mlfast.f_score(y_true, y_pred, average="macro", macro_labels="relevant") == 1
    options = {"metrics": ["f1_macro", "specificity_macro", "f1_macro@2", "precision_micro"]}
    report = mlfast.evaluate(y_true, y_pred, macro_labels="relevant", undefined=0, **options)
    close(list(report.values()), [1, 1, 0.9, 2 / 3])  # a tie shares one second place
    assert report.labels_averaged == {"f1_macro@2": 2, "f1_macro": 2, "specificity_macro": 2}
    assert report.settings["macro_labels"] == "relevant"


@pytest.mark.parametrize("auc", ["exact", "bounded"])
def test_batches_of_any_kind(auc):
    options = {"metrics": KEYS, "label_groups": {"x": [0, 3]}}
    evaluator = Evaluator(auc=auc, **options)
    evaluator.update(Y[:2], S[:2], groups=CODES[:2])
    evaluator = Evaluator.from_state_dict(json.loads(json.dumps(evaluator.state_dict())))

    evaluator.update(Y[:1:-1], sparse(S[:1:-1]), groups=CODES[:1:-1])
    report, expected = evaluator.compute(), mlfast.evaluate(Y, S, groups=CODES, **options)
    for code in range(3):
        same_report(report.groups[code], expected.groups[code])
        same_report(report.groups[code].label_groups["x"], expected.groups[code].label_groups["x"])
        assert len(report.groups[code].label_groups["x"].bounds) == 2 * (auc == "bounded")
    with pytest.raises(ValueError, match="every batch or with none"):
        evaluator.update(Y, S)


def test_values_that_are_not_plain_data_survive_a_pickle():
    days = [datetime.date(2024, 1, 1 + code) for code in CODES]
    evaluator = Evaluator(metrics=KEYS)
    evaluator.update(Y, S, groups=days)
    with pytest.raises(TypeError, match="pickle the evaluator"):
        evaluator.state_dict()
    merged = pickle.loads(pickle.dumps(evaluator)).merge(evaluator).compute()
    assert [own.settings["n_samples"] for own in merged.groups.values()] == [400] * 3


def test_groups_are_one_table_in_every_export():
    y_true = Y * (CODES[:, None] != np.arange(6))
    names = np.array(["<en>", "=de", "f_r"])[CODES]
    report = mlfast.evaluate(y_true, S, groups=names, label_groups={"x&y": [0, 1]}, k=1)
    header, first = str(report).split("\ngroup ")[1].splitlines()[:2]
    assert header.split()[:2] == ["rows", "macro_labels"]
    assert first.split()[:3] == ["<en>", "200", "5-6"]
    assert "JSON holds them all" in " ".join(str(report).split())
    assert "&lt;en&gt;" in report.to_html()
    assert r"x\&y" in report.to_latex()
    assert "hamming_loss" in report.to_markdown(groups=True).splitlines()[0]
    frame = report.to_frame(groups=True)
    assert frame.loc["=de", "coverage"] == report.groups["=de"]["coverage"]
    assert report.to_frame(label_groups=True).loc["x&y", "labels"] == 2
    assert str(Report.from_json(report.to_json())) == str(report)


@pytest.mark.parametrize("method", ["bootstrap", "jackknife"])
@pytest.mark.parametrize("container", [np.array, csr_array])
def test_intervals_of_a_large_group_that_lacks_a_label_among_many_small_ones(container, method):
    y_true, y_score = plain(1500, 20, density=0.2)
    y_pred = y_score > 0.5
    y_true[:, -3:] = y_pred[:, -3:] = 0

    def report(rows, **more):
        options = {"metrics": ["f1_macro"], "ci": 0.9, "ci_method": method, "n_resamples": 20}
        options |= {"y_pred": container(y_pred[rows]), **more}
        return mlfast.evaluate(container(y_true[rows]), **options)

    group = report(slice(None), groups=np.arange(1500).clip(min=399)).groups[399]
    close(group.intervals["f1_macro"], report(slice(400)).intervals["f1_macro"])
