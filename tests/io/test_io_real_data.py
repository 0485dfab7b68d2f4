"""Real files against the figures recorded for them, computed here with plain NumPy."""

import numpy as np
import pytest
from io_tools import cells

from mlfast.io import align, read_labels, read_scores


@pytest.mark.parametrize(
    ("name", "shape", "cardinality", "n_sets", "mean_ir", "n_empty"),
    [
        ("mulan/emotions.arff", (593, 6), 1.868465, 27, 1.478068, 0),
        ("mulan/medical.arff", (978, 45), 1.245399, 94, 89.501361, 0),
        ("mulan/flags.arff", (194, 7), 3.391753, 54, 2.254709, 0),
        ("meka/Music.arff", (592, 6), 1.869932, 27, 1.479637, 0),
        ("libsvm/yeast_train.txt.gz", (1500, 14), 4.228, 164, 7.273607, 0),
        ("libsvm/yeast_test.txt", (917, 14), 4.251908, 140, 7.136357, 0),
        ("xmc/delicious_train.txt.gz", (12920, 983), 19.035372, 12704, 72.067395, 13),
        ("xmc/delicious_test.txt", (3185, 983), 18.957614, 3160, 74.429155, 1),
        ("goemotions/test.tsv", (5427, 28), 1.166206, 275, 34.167648, 0),
        ("ecg/gold_standard.csv", (827, 6), 0.191052, 14, 1.633609, 681),
    ],
)
def test_indicators(data, name, shape, cardinality, n_sets, mean_ir, n_empty):
    y = np.array(cells(read_labels(data / name)))
    counts = y.sum(axis=0)
    assert y.shape == shape
    assert y.sum(axis=1).mean() == pytest.approx(cardinality, abs=1e-6)
    assert len({row.tobytes() for row in y}) == n_sets
    assert (counts.max() / counts).mean() == pytest.approx(mean_ir, abs=1e-6)
    assert (y.sum(axis=1) == 0).sum() == n_empty


def test_goemotions_counts_by_name(data):
    folder = data / "goemotions"
    truth = read_labels(folder / "test.tsv", column=1, labels=folder / "labels.txt")
    counts = dict(zip(truth.label_names, truth.values.sum(axis=0), strict=True))
    assert (counts["admiration"], counts["grief"], counts["neutral"]) == (504, 6, 1787)


def test_ecg_scores_give_the_published_predictions(data):
    scores = read_scores(data / "ecg/model_1.npy")
    predicted = read_labels(data / "ecg/dnn.csv")
    assert isinstance(scores.values, np.memmap)
    assert predicted.label_names == ("1dAVb", "RBBB", "LBBB", "SB", "AF", "ST")
    thresholds = [0.124, 0.07, 0.05, 0.278, 0.390, 0.174]
    np.testing.assert_array_equal(scores.values > thresholds, predicted.values)


def test_boomer_ranking_loss(data):
    folder = data / "boomer-scores"
    truth, scores = align(read_labels(folder / "truth.csv"), read_scores(folder / "scores.csv"))
    rows = zip(truth.values, scores.values, strict=True)
    losses = [(s[y == 1][:, None] <= s[y == 0]).mean() for y, s in rows]
    assert np.mean(losses) == pytest.approx(0.13713151927437642, abs=1e-12)


def test_testbed_hamming_loss(data):
    truth = read_labels(data / "testbed-emotions/ground_truth_test.arff")
    predicted = read_labels(data / "testbed-emotions/predictions_test.arff")
    assert predicted.label_names[-1] == "Prediction angry-aggresive"
    assert (truth.values != predicted.values).mean() == pytest.approx(0.29676871, abs=1e-8)
