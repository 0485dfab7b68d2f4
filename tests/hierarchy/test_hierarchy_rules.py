"""Threshold rules that are fitted in a hierarchy."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import mlfast
from awkward import close, plain, sparse

PETS = {"cat": "mammal", "dog": "mammal", "mammal": "animal", "eel": "animal"}
NAMES = ["eel", "mammal", "dog", "cat"]
OPTIONS = {"hierarchy": PETS, "drop_roots": True}
Y_TRUE, Y_SCORE = plain(80, 4)


def closed(matrix):
    return np.column_stack((matrix[:, 0], matrix[:, 1:].max(axis=1), matrix[:, 2:]))


@pytest.mark.parametrize(
    "method", ["per_label", "global", "cardinality", "proportion", "top_k", "linear", "max_gap"]
)
def test_a_rule_is_that_of_the_closed_data(method, tmp_path):
    fit = {"method": method, "label_names": NAMES, "confidence": True}
    rule = mlfast.calibrate(Y_TRUE, Y_SCORE, **fit, **OPTIONS)
    expected = mlfast.calibrate(closed(Y_TRUE), closed(Y_SCORE), **fit)
    rule.save(tmp_path / "rule.json")
    assert mlfast.load_rule(tmp_path / "rule.json") == pickle.loads(pickle.dumps(rule)) == rule
    rule = mlfast.load_rule(tmp_path / "rule.json")
    shuffled = pd.DataFrame(Y_SCORE, columns=NAMES)[sorted(NAMES)]
    for use in ("predict", "margin", "confidence"):
        for y_score in (Y_SCORE, shuffled):
            close(getattr(rule, use)(y_score) * 1.0, getattr(expected, use)(closed(Y_SCORE)) * 1.0)
    truth = pd.DataFrame(Y_TRUE, columns=NAMES)[sorted(NAMES)]
    close(mlfast.evaluate(truth, shuffled, threshold=rule, **OPTIONS)["f1_macro"], expected.value)


def test_added_ancestors_are_predicted():
    rule = mlfast.calibrate(Y_TRUE, sparse(Y_SCORE), hierarchy=PETS, label_names=NAMES)
    assert rule.label_names == (*NAMES, "animal")
    predicted = rule.predict(sparse(Y_SCORE)).toarray()
    assert (predicted[:, 4] == (Y_SCORE.max(axis=1) > rule.cuts[4])).all()


@pytest.mark.parametrize("other", [{}, OPTIONS | {"propagate": "fill"}])
def test_a_rule_needs_its_hierarchy(other):
    rule = mlfast.calibrate(Y_TRUE, Y_SCORE, label_names=NAMES, **OPTIONS)
    with pytest.raises(ValueError, match="fitted in a hierarchy"):
        mlfast.evaluate(Y_TRUE, Y_SCORE, threshold=rule, label_names=NAMES, **other)


def test_a_stored_rule(request, tmp_path):
    path = request.config.rootpath / "tests" / "samples" / "rule-hierarchy.json"
    assert mlfast.load_rule(path).predict([[0.9, 0.1]]).tolist() == [[True, False, True, True]]
    document = json.loads(path.read_text())
    document["closure"]["drop_roots"] = True
    (tmp_path / "rule.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="does not give its labels"):
        mlfast.load_rule(tmp_path / "rule.json")
