"""Platt's method, against a plain reference and scikit-learn."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit

import awkward
import mlfast
from mlfast._thresholds.rule import rule_from_document

SAMPLE = Path(__file__).parents[1] / "samples" / "rule-v3-sigmoid.json"
PROBE = np.linspace(-3, 4, 15)


def fit(y_true, y_score, **options):
    return mlfast.calibrate(y_true, y_score, confidence="sigmoid", **options)


def at_probe(rule, probe=PROBE):
    return rule.confidence(np.tile(probe[:, None], rule.n_labels))


def problem(seed, n_rows=80):
    """Labels that are common, rare, separated by their scores, and scored backwards."""
    rng = np.random.default_rng(seed)
    y_true = (rng.random((n_rows, 4)) < [0.5, 0.05, 0.3, 0.3]).astype(np.int8)
    y_true[:4], y_true[4:8] = 1, 0
    return y_true, rng.normal(size=y_true.shape) + y_true * [1, 2, 9, -1], rng


def platt(truth, scores, weights):
    """Find where both derivatives of the loss are 0, one inside the other."""
    positives, negatives = weights[truth == 1].sum(), weights[truth == 0].sum()
    targets = np.where(truth == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def errors(slope, intercept):
        return weights * (expit(slope * scores + intercept) - targets)

    def intercept(slope):
        return brentq(lambda value: errors(slope, value).sum(), -1e3, 1e3)

    slope = brentq(lambda value: errors(value, intercept(value)) @ scores, -20, 20)
    return expit(slope * PROBE + intercept(slope))


@pytest.mark.parametrize("kind", ["plain", "float32", "weights", "unknown", "sparse", "infinite"])
@pytest.mark.parametrize("n_rows", [80, 9000])
def test_sigmoids_equal_the_reference(kind, n_rows, request):
    if n_rows < 100:
        request.getfixturevalue("small_blocks")
    y_true, y_score, rng = problem(n_rows, n_rows)
    weights, hidden = np.ones(n_rows), rng.random(y_true.shape) < 0.2
    if kind == "float32":
        y_score = y_score.astype(np.float32)
    elif kind == "weights":
        weights = rng.random(n_rows) * 3 * ~hidden[:, 0]
    elif kind == "unknown":
        y_true[hidden] = -1
    elif kind == "sparse":
        y_score[hidden] = np.nan
    elif kind == "infinite":
        y_score[hidden] = rng.choice([-np.inf, np.inf], hidden.sum())
    options = {"ignore": -1, "sample_weight": weights if kind == "weights" else None}
    rule = fit(y_true, awkward.given(y_score), workers=1, **options)
    assert rule == fit(y_true, awkward.given(y_score), workers=4, **options)
    for ours, truth, scores in zip(at_probe(rule).T, y_true.T, y_score.T, strict=True):
        rows = np.isfinite(scores) & (truth >= 0)
        expected = platt(truth[rows], scores[rows].astype(float), weights[rows])
        np.testing.assert_allclose(ours, expected, rtol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_sigmoids_equal_scikit_learns(weighted):
    from sklearn.calibration import _SigmoidCalibration

    y_true, y_score, rng = problem(1, 300)
    weights = rng.random(300) * 2 if weighted else None
    ours = at_probe(fit(y_true, y_score, sample_weight=weights))
    for label in range(4):
        peer = _SigmoidCalibration().fit(y_score[:, label], y_true[:, label], weights)
        np.testing.assert_allclose(ours[:, label], peer.predict(PROBE), atol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e307, 0), (1e-300, 0), (1, 1e7)])
def test_sigmoids_do_not_depend_on_the_units(scale, shift):
    y_true, y_score, _ = problem(2)
    moved = at_probe(fit(y_true, y_score * scale + shift), PROBE * scale + shift)
    np.testing.assert_allclose(moved, at_probe(fit(y_true, y_score)), rtol=1e-6)


@pytest.mark.parametrize("weight", [1e-9, 1, 1e12])
def test_two_distinct_scores_get_the_two_targets(weight):
    rule = fit([[1], [1], [0]], [[0.7], [0.7], [0.2]], sample_weight=[weight] * 3)
    expected = [[1 / (weight + 2)], [1 - 1 / (2 * weight + 2)]]
    np.testing.assert_allclose(rule.confidence([[0.2], [0.7]]), expected, rtol=1e-8)


def test_labels_with_one_class_one_score_or_none_get_a_constant():
    y_true = [[0, 1, 1, 1], [0, 1, 0, 0], [0, 1, 0, 0]]
    y_score = [[0.1, 0.1, 0.3, -np.inf], [0.5, 0.5, 0.3, -np.inf], [0.9, 0.9, 0.3, -np.inf]]
    found = at_probe(fit(y_true, y_score), np.array([-np.inf, -5, 5, np.inf]))
    assert not found[0].any()
    awkward.close(found[1:], [[1 / 5, 4 / 5, (2 / 3 + 2 / 4) / 3, 1 / 2]] * 3)


def test_infinite_masked_and_unstored_scores():
    y_true, y_score, _ = problem(3)
    rule = fit(y_true, y_score)
    assert at_probe(rule, np.array([-np.inf, np.inf])).tolist() == [[0, 0, 0, 0], [1, 1, 1, 0]]
    hidden, dense = y_score < 0, rule.confidence(y_score)
    masked = rule.confidence(np.ma.array(y_score, mask=hidden))
    np.testing.assert_array_equal(masked, np.where(hidden, np.nan, dense))
    sparse = rule.confidence(awkward.sparse(np.where(hidden, np.nan, y_score)))
    assert (sparse.toarray() == np.where(hidden, 0, dense)).all()


@pytest.mark.parametrize("options", [{}, {"hierarchy": {"a": ["b"], "c": ["d"]}}])
def test_a_rule_with_sigmoids_is_stored_as_version_3(options, tmp_path):
    y_true, y_score = (pd.DataFrame(part, columns=list("abcd")) for part in problem(4)[:2])
    rule, isotonic = (
        mlfast.calibrate(y_true, y_score, confidence=name, **options)
        for name in ("sigmoid", "isotonic")
    )
    assert isotonic == mlfast.calibrate(y_true, y_score, confidence=True, **options)
    assert (rule.settings["confidence"], isotonic.settings["confidence"]) == ("sigmoid", True)
    assert (rule.cuts == isotonic.cuts).all()
    versions = [own._document()["format_version"] for own in (rule, isotonic)]
    assert versions == [3, 2 if options else 1]
    rule.save(tmp_path / "rule.json")
    for twin in (mlfast.load_rule(tmp_path / "rule.json"), pickle.loads(pickle.dumps(rule))):
        assert twin == rule
        assert (twin.confidence(y_score) == rule.confidence(y_score)).all()


def test_the_sample_of_format_version_3():
    rule = mlfast.load_rule(SAMPLE)
    awkward.close(rule.confidence([[0.2, 0.1], [0.7, 0.6]]), [[1 / 4, 1 / 5], [3 / 4, 2 / 3]], 1e-9)
    for slopes, message in (([1.0, "inf"], "hold an infinity"), ([1.0], "slopes has 1 items")):
        document = json.loads(SAMPLE.read_text())
        document["confidence"]["slopes"] = slopes
        with pytest.raises(ValueError, match=message):
            rule_from_document(document, "It")
