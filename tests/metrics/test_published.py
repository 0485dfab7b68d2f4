"""Small cases that other tools get wrong, and figures published for real data."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import mlfast
from awkward import close

CASES = json.loads((Path(__file__).parents[1] / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['function']}: {case['fault']}")
def test_case(simd, path, case):
    y_true = np.array(case["y_true"])
    if stored := case.get("y_true_csr"):
        parts = (stored["data"], stored["indices"], stored["indptr"])
        y_true = scipy.sparse.csr_array(parts, shape=y_true.shape)
    other = case.get("y_pred") or np.array(case["y_score"], case.get("score_dtype", float))
    function = getattr(mlfast, case["function"])
    if case["expected"] == "ValueError":
        with pytest.raises(ValueError, match="NaN at row 0, column 0"):
            function(y_true, other, **case["options"])
    else:
        close(function(y_true, other, **case["options"]), case["expected"])


def test_boomer(data):
    folder = data / "boomer-scores"
    y_true, y_score = (
        np.loadtxt(folder / f"{name}.csv", delimiter=",") for name in ("truth", "scores")
    )
    with open(folder / "evaluation_test.csv", encoding="utf-8") as stream:
        recorded = {
            name.rpartition(" ")[0]: value for name, value in next(csv.DictReader(stream)).items()
        }
    report = mlfast.evaluate(y_true, y_score)
    close(report["coverage"] + 1, float(recorded["Coverage Error"]))
    close(report["ranking_loss"], float(recorded["Ranking Loss"]))
    close(report["average_precision"], float(recorded["Label Ranking Average Precision"]))
    ks = (1, 2, 3, 5, 8)
    ndcg = mlfast.ndcg_at_k(y_true, y_score, k=ks, ties="expected")
    close(100 * ndcg, [float(recorded[f"NDCG@{k}"]) for k in ks])


def test_ecg(data):
    y_true = np.loadtxt(data / "ecg/gold_standard.csv", delimiter=",", skiprows=1)
    cuts = [0.124, 0.07, 0.05, 0.278, 0.390, 0.174]
    report = mlfast.evaluate(y_true, np.load(data / "ecg/model_1.npy"), threshold=cuts)
    published = {
        "precision": [0.867, 0.895, 1.000, 0.833, 1.000, 0.947],
        "recall": [0.929, 1.000, 1.000, 0.938, 0.769, 0.973],
        "specificity": [0.995, 0.995, 1.000, 0.996, 1.000, 0.997],
        "f1": [0.897, 0.944, 1.000, 0.882, 0.870, 0.960],
    }
    assert {name: report.per_label[name].round(3).tolist() for name in published} == published
    areas = [report[f"{name}_auc_{kind}"] for name in ("pr", "roc") for kind in ("micro", "macro")]
    assert np.round(areas, 6).tolist() == [0.953809, 0.944134, 0.998473, 0.998188]
    figures = mlfast.describe(y_true)
    keys = ("cardinality", "density", "diversity", "mean_ir", "scumble")
    assert [round(figures[key], 6) for key in keys] == [0.191052, 0.031842, 14, 1.633609, 0.000304]
