"""The jackknife, rare labels, and intervals by label."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import mlfast
from awkward import close, given, plain, problem, weights
from mlfast._curves import influence
from mlfast._engine.folds import N_FOLDS, Folds

Y, S = plain(400, 4)
AUCS = ["roc_auc_macro", "pr_auc_macro", "roc_auc_micro", "pr_auc_micro"]
JACKKNIFE = {"ci": 0.9, "ci_method": "jackknife"}
T = stats.t.ppf(0.95, N_FOLDS - 1)


def half_widths(left_out):
    return T * np.sqrt((N_FOLDS - 1) * np.var(left_out, axis=0))


def nearer_end(report, key):
    """The end towards 0 or 1 is Student's; the other may reach further."""
    low, high = report.intervals[key]
    return min(report[key] - low, high - report[key])


@pytest.mark.parametrize("unstored", [False, True])
def test_intervals_equal_literally_leaving_folds_out(small_blocks, unstored):
    y_true, y_score = problem(300, 5, unknown=True, unstored=unstored)
    w = 0.5 + weights(300)
    keys = ["coverage", "ndcg@3", "f1_macro@2", "f1_macro", "recall_weighted", "specificity_micro"]
    options = {"ignore": -100, "metrics": keys, "threshold": 0}
    report = mlfast.evaluate(y_true, given(y_score), sample_weight=w, **options, **JACKKNIFE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mlfast._inputs.dataset.BLOCK_ROWS", 1000)
        literal = [
            mlfast.evaluate(y_true, given(y_score), sample_weight=w * kept, **options).values()
            for kept in Folds(0).of(0, 300) != np.arange(N_FOLDS)[:, None]
        ]
    close([nearer_end(report, key) for key in keys], half_widths([*map(list, literal)]), 1e-8)


@pytest.mark.parametrize("unstored", [False, True])
def test_the_closed_form_equals_leaving_a_row_out(monkeypatch, unstored):
    y_true, y_score = problem(N_FOLDS, 4, unknown=True, unstored=unstored)
    y_true[3] = 1, 0, 0, 1
    monkeypatch.setattr(Folds, "of", lambda self, first, n_rows: first + np.arange(n_rows))
    found = []
    finish = influence.InfluencePass.finish
    monkeypatch.setattr(
        influence.InfluencePass, "finish", lambda *a: found.append(a[2]) or finish(*a)
    )
    options = {"ignore": -100, "metrics": AUCS[:2]}
    whole = mlfast.evaluate(y_true, given(y_score), **options, **JACKKNIFE).per_label
    for row in range(N_FOLDS):
        kept = np.arange(N_FOLDS) != row
        without = mlfast.evaluate(y_true[kept], given(y_score[kept]), **options).per_label
        falls = [whole[area] - without[area] for area in ("roc_auc", "pr_auc")]
        np.testing.assert_allclose(found[0][:, row], falls, atol=1e-12)


@pytest.mark.parametrize("unstored", [False, True])
def test_a_sample_of_the_rows_gives_about_the_same_interval(monkeypatch, unstored):
    y_true, y_score = plain(12_000, 3, density=[0.3, 0.1, 0.004])
    y_score = given(np.where(unstored & (y_score < 0.25), np.nan, y_score))
    options = {"metrics": AUCS, "sample_weight": 1e200 * (0.5 + weights(12_000)), **JACKKNIFE}
    whole = mlfast.evaluate(y_true, y_score, **options).intervals
    monkeypatch.setattr(influence, "SAMPLE_ROWS", (3000, 3000))
    sampled = mlfast.evaluate(y_true, y_score, **options).intervals
    assert sampled != whole
    close(np.diff(list(sampled.values())), np.diff(list(whole.values())), 0.3)


def test_micro_aucs_agree_with_the_bootstrap():
    y_score = S + np.random.default_rng(0).normal(0, 0.2, (400, 1))  # a row's cells go together
    reports = (
        mlfast.evaluate(Y, y_score, metrics=AUCS[2:], ci=0.9, ci_method=method).intervals.values()
        for method in ("jackknife", "bootstrap")
    )
    close(*(np.diff(list(intervals)) for intervals in reports), 0.2)


def test_dask_and_threads_give_the_same_intervals(small_blocks):
    da = pytest.importorskip("dask.array")
    options = {"label_groups": {"x": [0, 2]}, "groups": np.arange(400) // 200, "k": 1, **JACKKNIFE}
    report = mlfast.evaluate(Y, S, workers=1, **options)
    assert report.to_dict() == mlfast.evaluate(Y, S, workers=3, **options).to_dict()
    chunked = mlfast.evaluate(Y, da.from_array(S, 150), **options)
    for part in (lambda r: r, lambda r: r.label_groups["x"], lambda r: r.groups[0]):
        close(*(list(part(own).intervals.values()) for own in (chunked, report)), 1e-6)


@pytest.mark.parametrize("signal", [1, 3])
def test_macro_means_of_rare_labels_are_covered(signal):
    rng, frequencies = np.random.default_rng(0), np.geomspace(0.3, 0.004, 30)
    options = {"metrics": [*AUCS[:2], "recall_macro"], "threshold": signal / 2}

    def evaluate(n_rows, **more):
        y_true = rng.random((n_rows, 30)) < frequencies
        return mlfast.evaluate(y_true, signal * y_true + rng.normal(size=(n_rows, 30)), **more)

    population = evaluate(100_000, **options)
    reports = [evaluate(500, ci=0.95, n_resamples=1, **options) for _ in range(40)]
    for key, value in population.items():
        low, high = np.transpose([report.intervals[key] for report in reports])
        assert np.mean((low <= value) & (value <= high)) >= 0.9, key
        assert np.mean(high - low) < 2.2 * 3.92 * np.std([report[key] for report in reports]), key
    assert any("were widened" in note for note in reports[0].notes)


def test_the_f1_of_macro_means_is_never_resampled():
    """With rare labels, its percentile interval covered 85% where the jackknife's covered 95%."""
    options = {"metrics": ["f1_macro_of_means", "f1_micro"], "ci": 0.9, "n_resamples": 40}
    drawn, folded = (
        mlfast.evaluate(Y, S, ci_method=method, **options).intervals
        for method in ("bootstrap", "jackknife")
    )
    assert drawn["f1_macro_of_means"] == folded["f1_macro_of_means"]
    assert drawn["f1_micro"] != folded["f1_micro"]


def test_rows_that_all_agree_leave_room_for_others():
    report = mlfast.evaluate(Y, y_pred=1 - Y, metrics=["subset_accuracy"], ci=0.95)
    close(report.intervals["subset_accuracy"], stats.binomtest(0, 400).proportion_ci(), 1e-9)


def test_a_key_without_a_population_value_says_so():
    result = mlfast.compare(Y, {"a": S, "b": 1 - S}, metrics=["labels_hit@1"])
    assert np.isnan(result.differences["a", "b"]["labels_hit@1"][1:]).all()
    assert any("no interval for labels_hit@1" in note for note in result.notes)


@pytest.mark.parametrize("method", ["bootstrap", "jackknife"])
def test_intervals_by_label(method):
    y_true = np.c_[Y, np.zeros(400)]
    table = mlfast.evaluate(
        y_true, np.c_[S, np.zeros(400)], ci=0.9, ci_method=method, n_resamples=10
    ).per_label
    for column in ("precision", "recall", "f1", "roc_auc", "pr_auc"):
        low, value, high = (table[column + end] for end in ("_low", "", "_high"))
        assert ((low < value) & (value < high) & (high - low < 0.25))[:4].all()
        assert np.isnan([low[4], value[4], high[4]]).all()
    wilson = stats.binomtest(table["tp"][0], table["support"][0]).proportion_ci(0.9, "wilson")
    close((table["recall_low"][0], table["recall_high"][0]), wilson)


def test_differences_by_label():
    worse = S.copy()
    worse[:, 1] = np.random.default_rng(1).random(400)
    result = mlfast.compare(Y, {"a": S, "b": worse}, label_names=list("wxyz"))
    table, mirrored = (
        result.per_label["a", "b"],
        pickle.loads(pickle.dumps(result)).per_label["b", "a"],
    )
    assert table["label"].tolist() == mirrored["label"].tolist() == list("wxyz")
    for column in ("f1", "roc_auc", "pr_auc"):
        a, b = (report.per_label[column] for report in result.reports.values())
        close(table[column], a - b)
        assert (table[f"{column}_low"] > 0).tolist() == [False, True, False, False]
        close(table[f"{column}_high"][[0, 2, 3]], [0, 0, 0])
        close(mirrored[f"{column}_high"], -table[f"{column}_low"])
    assert result.to_dict()["per_label"][0]["f1"] == table["f1"].tolist()


@pytest.mark.parametrize("level", [Fraction(9, 10), np.float16(0.9)])
def test_differences_by_label_take_any_real_level(level):
    models = {"a": S, "b": S[::-1]}
    found, expected = (
        mlfast.compare(Y, models, metrics=["f1_macro"], ci=ci, ci_method="jackknife").per_label
        for ci in (level, float(level))
    )
    close(found["a", "b"]["f1_low"], expected["a", "b"]["f1_low"])


def test_models_are_averaged_over_the_same_labels():
    y_true = np.c_[Y[:, :2], np.zeros(400)]
    careful, careless = y_true.copy(), y_true.copy()
    careful[0, 2], careless[:120, 0] = 1, 1 - careless[:120, 0]
    alone = mlfast.evaluate(y_true, y_pred=careful, metrics=["f1_macro", "recall_macro"])
    assert alone["f1_macro"] == 2 / 3
    assert any("1 label that the truth lacks counted in f1_macro," in n for n in alone.notes)
    result = mlfast.compare(y_true, {"a": careful, "b": careless}, metrics=["f1_macro"])
    assert result.reports["a"]["f1_macro"] == 1
    assert result.differences["a", "b"]["f1_macro"].low > 0
    assert any("only the labels that the truth holds" in note for note in result.notes)
    same = mlfast.compare(y_true, {"a": careful, "b": careful}, metrics=["f1_macro"])
    assert same.reports["a"]["f1_macro"] == 2 / 3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ci_method": "exact"}, "'jackknife'"), ({"ci": 0.9, "n_resamples": 10**8}, "1,000,000")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mlfast.evaluate(Y, S, **options)


@pytest.mark.filterwarnings("ignore:Nothing is left")
@pytest.mark.parametrize("method", ["bootstrap", "jackknife"])
@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_very_few_rows(method, n_rows):
    report = mlfast.evaluate(Y[:n_rows], S[:n_rows], ci=0.9, ci_method=method, n_resamples=10)
    assert list(report.intervals) == list(report)
