"""A rule as its user meets it: containers, names, files, threads and refusals."""

import copy
import json
import os
import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import awkward
import mlfast
from mlfast._thresholds.rule import rule_from_document
from reference import UNKNOWN

SAMPLES = Path(__file__).parents[1] / "samples"
NAMES = list("abcdef")
ANY_SCORES = [
    {},
    {"metric": "f1_micro", "beta": 2, "min_labels": 1, "max_labels": 3},
    {"min_precision": 0.7, "min_support": 30},
    {"method": "global"},
    {"method": "global", "metric": "f1_samples"},
    {"method": "cardinality"},
    {"method": "proportion"},
    {"method": "top_k"},
    {"method": "top_k", "k": 2, "min_labels": 2},
]
EVERY = [*ANY_SCORES, {"method": "linear"}, {"method": "max_gap", "max_labels": 2}]


def problem(options, **kind):
    return awkward.problem(90, 6, **kind) if options in ANY_SCORES else awkward.plain(90, 6)


def outputs(rule, y_score, **options):
    found = [apply(y_score, **options) for apply in (rule.predict, rule.margin, rule.confidence)]
    return np.array([out.toarray() if scipy.sparse.issparse(out) else out for out in found])


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_predict_margin_and_evaluate_agree(options, simd):
    y_true, y_score = problem(options)
    rule = mlfast.calibrate(y_true, y_score, **options)
    predicted, margin = rule.predict(y_score), rule.margin(y_score)
    assert (predicted.dtype, margin.dtype) == (bool, float)
    assert (predicted == (margin > 0)).all()
    assert not np.isnan(margin).any()
    by_rule = mlfast.evaluate(y_true, y_score, threshold=rule)
    awkward.same_report(by_rule, mlfast.evaluate(y_true, y_score, y_pred=predicted))
    assert "beta" in options or by_rule[rule.metric] == rule.value
    assert rule_from_document(json.loads(by_rule.to_json())["settings"]["threshold"], "") == rule


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_a_saved_or_pickled_rule_is_the_same(options, tmp_path):
    y_true, y_score = problem(options)
    rule = mlfast.calibrate(y_true, y_score, confidence=True, label_names=NAMES, **options)
    rule.save(tmp_path / "rule.json")
    json.loads((tmp_path / "rule.json").read_text(), parse_constant=pytest.fail)
    assert os.listdir(tmp_path) == ["rule.json"]
    for twin in (mlfast.load_rule(tmp_path / "rule.json"), pickle.loads(pickle.dumps(rule))):
        assert (twin, str(twin), hash(twin)) == (rule, str(rule), hash(rule))
        assert (outputs(twin, y_score) == outputs(rule, y_score)).all()


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_threads_and_blocks_change_no_bit(options, small_blocks):
    y_true, y_score = problem(options, unknown=True)
    options = {**options, "confidence": True, "ignore": UNKNOWN}
    one, many = (
        mlfast.calibrate(y_true, y_score, sample_weight=awkward.weights(90), workers=n, **options)
        for n in (1, 4)
    )
    assert one == many
    whole = outputs(one, y_score, workers=4)
    assert (whole == outputs(one, np.asfortranarray(y_score), workers=1)).all()
    assert (whole[:, 11:12] == outputs(one, y_score[11:12])).all()


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_whole_weights_are_repeated_rows(options):
    y_true, y_score = problem(options)
    counts = np.random.default_rng(0).integers(0, 4, 90)
    spoiled = np.where(counts[:, None] > 0, y_score, np.nan)
    options = {**options, "confidence": True}
    weighted = mlfast.calibrate(y_true, spoiled, sample_weight=counts, **options)
    repeated = mlfast.calibrate(y_true.repeat(counts, 0), y_score.repeat(counts, 0), **options)
    awkward.close(outputs(weighted, y_score), outputs(repeated, y_score), rtol=1e-9)


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_the_score_of_an_unknown_cell_is_not_examined(options):
    y_true, y_score = problem(options)
    hidden = np.random.default_rng(1).random(y_true.shape) < 0.2
    options = {**options, "confidence": True}
    rule = mlfast.calibrate(np.where(hidden, -1, y_true), y_score, ignore=-1, **options)
    masked = np.ma.array(np.where(hidden, np.nan, y_score), mask=hidden)
    assert mlfast.calibrate(y_true, masked, **options) == rule
    predicted, *numbers = outputs(rule, masked)
    assert not predicted[hidden].any()
    assert (np.isnan(numbers) == hidden).all()


@pytest.mark.parametrize("options", ANY_SCORES, ids=str)
def test_an_unstored_score_passes_no_cut_like_minus_infinity(options, small_blocks):
    y_true, y_score = awkward.problem(90, 6, unstored=True)
    stored, dense = y_score == y_score, np.where(y_score == y_score, y_score, -np.inf)
    rule = mlfast.calibrate(y_true, dense, **options)
    sparse = awkward.sparse(y_score)
    before = sparse.copy()
    top = mlfast.TopK(np.where(stored, np.arange(6), -1)[:, ::-1], dense[:, ::-1], n_labels=6)
    for scores in (sparse, top):
        assert mlfast.calibrate(scipy.sparse.csr_array(y_true), scores, **options) == rule
        predicted, margin = rule.predict(scores), rule.margin(scores)
        assert type(predicted) is type(margin) is scipy.sparse.csr_array
        assert (predicted.dtype, predicted.has_canonical_format) == (bool, True)
        assert (predicted.nnz, margin.nnz) == (rule.predict(dense).sum(), stored.sum())
        assert (predicted.toarray() == rule.predict(dense)).all()
        assert (margin.toarray() == np.where(stored, rule.margin(dense), 0)).all()
    assert (sparse.indices == before.indices).all()
    assert (sparse.data == before.data).all()


@pytest.mark.parametrize("options", ANY_SCORES, ids=str)
def test_nothing_stored_or_nothing_relevant(options):
    y_true, y_score = awkward.plain(20, 6)
    nothing = scipy.sparse.csr_array((20, 6))
    rule = mlfast.calibrate(y_true, nothing, confidence=True, **options)
    assert rule.value == 0
    assert not outputs(rule, nothing).any()
    rule = mlfast.calibrate(0 * y_true, y_score, undefined=0, confidence=True, **options)
    assert not rule.confidence(y_score).any()
    assert rule.k or rule.settings["min_labels"] or not rule.predict(y_score).any()


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_no_cell_is_known(options):
    y_true, y_score = np.full((4, 6), -1), awkward.plain(4, 6)[1]
    with pytest.warns(UserWarning, match="Every cell|Nothing is left"):
        rule = mlfast.calibrate(y_true, y_score, ignore=-1, confidence=True, **options)
    assert np.isnan(rule.value)
    assert copy.deepcopy(rule) == rule


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_columns_are_matched_by_name_and_keep_the_order_given(options):
    y_true, y_score = (pd.DataFrame(part, columns=NAMES) for part in problem(options))
    rule = mlfast.calibrate(y_true, y_score, confidence=True, **options)
    order = [2, 0, 1, 5, 3, 4]
    shuffled = y_score.iloc[:, order]
    assert mlfast.calibrate(y_true, shuffled, confidence=True, **options) == rule
    expected = outputs(rule, y_score.to_numpy())
    assert (outputs(rule, shuffled) == expected[..., order]).all()
    assert (outputs(rule, pd.DataFrame(y_score.to_numpy())) == expected).all()
    metrics = {"metrics": ["hamming_loss", "f1_micro"], "threshold": rule}
    for scores in (y_score, shuffled.to_numpy()):
        report = mlfast.evaluate(y_true.iloc[:, order], scores, **metrics)
        assert dict(report) == dict(mlfast.evaluate(y_true, y_score, **metrics))


def test_scores_with_names_of_their_own_are_known_again():
    y_true, y_score = awkward.plain(50, 6)
    y_score = pd.DataFrame(y_score, columns=[f"p_{name}" for name in NAMES])
    rule = mlfast.calibrate(pd.DataFrame(y_true, columns=NAMES), y_score)
    rule = pickle.loads(pickle.dumps(rule))
    assert rule.label_names == tuple(NAMES)
    assert (rule.predict(y_score.iloc[:, ::-1]) == rule.predict(y_score.to_numpy())[:, ::-1]).all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (list("abcdex"), "only the data has 'x' and only the rule has 'f'"),
        (list("abcde"), "only the rule has 'f'"),
        (list("uvwxyz"), "fitted on the labels 'a', 'b', 'c' and 3 more, and the data have 'u'"),
        (range(7), "fitted on 6 labels, and the data have 7"),
    ],
)
def test_other_labels_are_refused(columns, message):
    rule = mlfast.calibrate(*awkward.plain(50, 6), label_names=NAMES)
    y_true, y_score = awkward.plain(5, len(columns))
    y_score = pd.DataFrame(y_score, columns=columns)
    with pytest.raises(ValueError, match=message):
        rule.predict(y_score)
    with pytest.raises(ValueError, match=message):
        mlfast.evaluate(y_true, y_score, threshold=rule)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16, np.int64, bool])
def test_a_rule_compares_exactly_in_every_dtype(dtype):
    y_true, y_score = awkward.plain(60, 6)
    y_score = (y_score * 8 - 3).clip(0).astype(dtype)
    rule = mlfast.calibrate(y_true, y_score)
    assert rule == mlfast.calibrate(y_true, y_score.astype(float))
    assert (rule.predict(y_score) == (y_score.astype(float) > rule.cuts)).all()


def test_a_rule_cannot_be_changed():
    rule = mlfast.calibrate(*awkward.plain(50, 6))
    with pytest.raises(ValueError, match="read-only"):
        rule.cuts[0] = 0
    with pytest.raises(AttributeError):
        rule.cuts = None
    with pytest.raises(TypeError, match="calibrate"):
        mlfast.Rule(0.5)


def test_the_samples_of_format_version_1():
    y_score = [[0.9, 0.1, 0.3], [0.2, 0.1, 0.0], [0.7, 0.8, 0.9]]
    rule = mlfast.load_rule(SAMPLES / "rule-v1.json")
    assert (rule.label_names, rule.fallback_labels) == (("cat", "dog", "emu"), ["emu"])
    assert rule.predict(y_score).tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    awkward.close(rule.confidence([[0.625, 0.375, 0.0]]), [[0.5, 2 / 3, 0]])
    rule = mlfast.load_rule(SAMPLES / "rule-v1-linear.json")
    cuts = np.dot(y_score, rule.weights) + rule.intercept
    assert rule.predict(y_score).tolist() == (y_score > cuts[:, None]).tolist()
    rule = mlfast.load_rule(SAMPLES / "rule-v1-top-k.json")
    assert rule.predict(y_score).tolist() == [[1, 0, 1], [1, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "format_version 4.*Upgrade"),
        ({"format_version": None}, "no valid format_version"),
        ({"kind": None}, "not a threshold rule"),
        ({"cuts": [0.5]}, "damaged: cuts has 1 items, not 3"),
        ({"cuts": [0.5, "nan", 0.5]}, "damaged: cuts holds 'nan'"),
        ({"cuts": [0.5, float("nan"), 0.5]}, "damaged: cuts holds nan"),
        ({"cuts": [0.5, True, 0.5]}, "damaged: cuts holds True"),
        ({"label_names": ["cat"]}, "damaged: label_names has 1 items"),
        ({"fallback": [3]}, "damaged: fallback"),
        ({"confidence": [{"scores": [1, 0], "probabilities": [0, 1]}] * 3}, "not a rising map"),
        ({"confidence": [{"scores": [0, 1], "probabilities": [0, 2]}] * 3}, "not a rising map"),
        ({"confidence": [{"scores": [0, 1], "probabilities": [0]}] * 3}, "has 1 items, not 2"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(change, message, tmp_path):
    document = json.loads((SAMPLES / "rule-v1.json").read_text())
    (tmp_path / "bad.json").write_text(json.dumps(document | change))
    with pytest.raises(ValueError, match=rf"bad\.json .*{message}"):
        mlfast.load_rule(tmp_path / "bad.json")


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("rule-*.json")), ids=lambda path: path.name)
def test_every_member_is_needed_and_checked(sample, tmp_path):
    document = json.loads(sample.read_text())
    for holder in (document, document["settings"]):
        for name in list(holder):
            kept = holder.pop(name)
            for wrong in ({}, {name: "x"}, {name: {}}, {name: [[]]}):
                holder.update(wrong)
                with pytest.raises(ValueError, match=r"^It (is damaged|is not a|has no valid)"):
                    rule_from_document(document, "It")
            holder[name] = kept
    (tmp_path / "cut.json").write_bytes(sample.read_bytes()[:-20])
    with pytest.raises(ValueError, match="not valid JSON"):
        mlfast.load_rule(tmp_path / "cut.json")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "best"}, ValueError, "method must be one of 'per_label'"),
        ({"metric": "f2_macro"}, ValueError, "add beta="),
        ({"metric": "f1_samples"}, ValueError, "Use method='global'"),
        ({"metric": "hamming_loss", "beta": 2}, ValueError, "beta applies to the F scores"),
        ({"beta": 0}, ValueError, "beta must be a finite number above 0"),
        ({"k": 2}, ValueError, "k applies to method='top_k'"),
        ({"method": "top_k", "k": 0}, ValueError, "k must be at least 1"),
        ({"min_support": -1}, ValueError, "min_support must be at least 0"),
        ({"min_support": 1.5}, TypeError, "min_support must be a whole number"),
        ({"min_precision": 80}, ValueError, "from 0 to 1"),
        ({"min_recall": float("nan")}, ValueError, "from 0 to 1"),
        ({"min_precision": 0.5, "min_recall": 0.5}, ValueError, "not both"),
        ({"method": "top_k", "min_recall": 0.5}, ValueError, "min_recall needs method"),
        ({"min_labels": 3, "max_labels": 2}, ValueError, "no row can satisfy"),
        ({"min_labels": 7}, ValueError, "min_labels is 7, and there are only 6 labels"),
        ({"max_labels": 0}, ValueError, "max_labels must be at least 1"),
        ({"confidence": "platt"}, ValueError, "one of 'isotonic', 'sigmoid'"),
        ({"confidence": 0.95}, TypeError, "True or False"),
        ({"undefined": -1}, ValueError, "reward false positives"),
        ({"undefined": "raise", "min_support": 0}, ValueError, "undefined for label 2"),
        ({"sample_weight": np.zeros(20)}, ValueError, "nothing to fit on"),
        ({"workers": 0}, ValueError, "workers must be at least 1"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    y_true, y_score = awkward.plain(20, 6)
    y_true[:, 2] = 0
    with pytest.raises(error, match=message):
        mlfast.calibrate(y_true, y_score, **options)


@pytest.mark.parametrize("options", EVERY, ids=str)
def test_bad_input_is_refused_wherever_it_enters(options, small_blocks):
    y_true, y_score = awkward.plain(20, 6)
    rule = mlfast.calibrate(y_true, y_score, confidence=True, **options)
    spoiled = y_score.copy()
    spoiled[12, 4] = np.nan
    bad = {
        "NaN at row 12, column 4": spoiled,
        "only an order|TopK with scores": mlfast.TopK(np.zeros((20, 1), int), n_labels=6),
        "float64 holds exactly": np.arange(120).reshape(20, 6) + 2**60,
    }
    if options not in ANY_SCORES:
        bad["-inf at row 12, column 4"] = np.nan_to_num(spoiled, nan=-np.inf)
        bad["y_score is sparse"] = awkward.sparse(y_score)
    for message, scores in bad.items():
        for enter in (
            lambda scores: mlfast.calibrate(y_true, scores, **options),
            lambda scores: mlfast.evaluate(y_true, scores, threshold=rule, metrics=["f1_micro"]),
            rule.predict,
            rule.margin,
            rule.confidence,
        ):
            with pytest.raises(ValueError, match=message):
                enter(scores)
    y_true[:7] = 2 * y_true[:7] - 1
    with pytest.raises(ValueError, match="ignore="):
        mlfast.calibrate(y_true, y_score, **options)


def test_confidence_has_to_be_asked_for():
    y_true, y_score = awkward.plain(20, 6)
    with pytest.raises(ValueError, match="confidence=True"):
        mlfast.calibrate(y_true, y_score).confidence(y_score)


def test_the_manual_shows_what_the_example_prints(capsys):
    root = Path(__file__).parents[2]
    runpy.run_path(str(root / "examples" / "thresholds.py"), run_name="__main__")
    printed, page = capsys.readouterr().out, (root / "docs" / "thresholds.md").read_text("utf-8")
    table = printed.partition("\n\n")[0]
    shown = page[page.index(table.partition("\n")[0]) :].partition("\n\n")[0]
    ours, theirs = (np.array(re.findall(r"0\.\d+", text), float) for text in (table, shown))
    np.testing.assert_allclose(ours, theirs, atol=0.005)  # the model's solver may differ a little
