"""What release 0.1.0 pickled still loads, and what is pickled now names only public classes."""

import gzip
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import mlfast
from awkward import same_report

SAMPLES = Path(__file__).parent / "samples"
Y = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1]])
S = np.array([[0.9, 0.4, 0.1], [0.5, 0.7, 0.2], [0.6, 0.3, 0.8], [0.2, 0.1, 0.4]])
NAMES = ["a", "b", "c"]
KINDS = ["rule", "report", "comparison", "evaluator-exact", "evaluator-bounded"]


def load(kind):
    return pickle.loads(gzip.decompress((SAMPLES / f"{kind}-1.pickle.gz").read_bytes()))


def test_a_rule():
    assert load("rule") == mlfast.calibrate(Y, S, label_names=NAMES, confidence=True)


def test_a_report():
    report = load("report")
    same_report(report, mlfast.evaluate(Y, S, label_names=NAMES))
    assert list(report.intervals) == list(report)
    assert report.groups == {}
    assert mlfast.Report.from_json(report.to_json()) == report


def test_a_comparison():
    comparison = load("comparison")
    one, other = (comparison.reports[name]["coverage"] for name in ("one", "other"))
    assert comparison.differences["other", "one"]["coverage"].value == other - one != 0
    assert "coverage" in comparison.to_markdown() + comparison.to_json()


@pytest.mark.parametrize("auc", ["exact", "bounded"])
def test_an_evaluator_goes_on(auc):
    evaluator = load(f"evaluator-{auc}")
    evaluator.update(Y[2:], S[2:])
    same_report(evaluator.compute(), mlfast.evaluate(Y, S, threshold=load("rule")))


def test_a_weighted_state_goes_on_under_other_weights():
    state = json.loads(gzip.decompress((SAMPLES / "evaluator-weighted-1.json.gz").read_bytes()))
    evaluator, w = mlfast.Evaluator.from_state_dict(state), [0.5, 1.5, 0.1, 7]
    evaluator.update(Y[2:], S[2:], sample_weight=w[2:])
    same_report(evaluator.compute(), mlfast.evaluate(Y, S, sample_weight=w))


@pytest.mark.parametrize("kind", KINDS)
def test_new_pickles_name_public_classes(kind):
    thing = load(kind)
    data = pickle.dumps(thing, protocol=2)
    names = {name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"}
    assert {name.split()[0] for name in names if name.startswith("mlfast")} == {"mlfast"}
    assert repr(pickle.loads(data)) == repr(thing)
