"""Held-out log loss and Brier score by `confidence`: `python bench/confidence.py DATA`.

DATA is a folder with goemotions/test.tsv, libsvm/yeast_train.txt.gz and yeast_test.txt,
mulan/emotions.arff, and ecg/gold_standard.csv and model_1.npy. The rows that a model was not
trained on are halved at random many times: maps are fitted on one half and measured on the other.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.io import arff
from scipy.special import expit, logit
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, scale

import mlfast

N_SPLITS = 20
CLIP = 1e-15  # or one wrong 0 would make the log loss infinite
COLUMNS = ["as given", "isotonic", "sigmoid", "sigmoid of logits"]


def logistic(x_train, y_train, x_test, **options):
    model = OneVsRestClassifier(LogisticRegression(solver="liblinear", **options))
    return model.fit(x_train, y_train).decision_function(x_test)


def problems(folder):
    """Yield names, truth and logits."""
    text = (folder / "goemotions/test.tsv").read_text(encoding="utf-8")
    texts, labels, _ = zip(*(row.split("\t") for row in text.strip().split("\n")), strict=True)
    y = MultiLabelBinarizer().fit_transform(own.split(",") for own in labels)
    words = TfidfVectorizer().fit(texts[:2700])
    parts = words.transform(texts[:2700]), y[:2700], words.transform(texts[2700:])
    yield "GoEmotions", y[2700:], logistic(*parts, C=10)
    yield "GoEmotions, balanced classes", y[2700:], logistic(*parts, C=1, class_weight="balanced")

    (x_train, train), (x_test, test) = (
        load_svmlight_file(folder / "libsvm" / name, multilabel=True)
        for name in ("yeast_train.txt.gz", "yeast_test.txt")
    )
    binary = MultiLabelBinarizer().fit(train)
    logits = logistic(x_train.toarray(), binary.transform(train), x_test.toarray())
    yield "yeast", binary.transform(test), logits

    table = np.array(arff.loadarff(folder / "mulan/emotions.arff")[0].tolist(), float)
    x, y = scale(table[:, :-6]), table[:, -6:].astype(int)
    yield "emotions", y[300:], logistic(x[:300], y[:300], x[300:])

    y = np.loadtxt(folder / "ecg/gold_standard.csv", int, delimiter=",", skiprows=1)
    yield "ECG", y, logit(np.load(folder / "ecg/model_1.npy").astype(float).clip(CLIP, 1 - CLIP))


def held_out(y_true, logits, rng):
    """Yield, for each of `COLUMNS`, log loss, Brier score and the true labels given exactly 0."""
    fit, test = np.array_split(rng.permutation(len(y_true)), 2)
    given, relevant = expit(logits), y_true[test] == 1
    for method, scores in (
        (None, given),
        ("isotonic", given),
        ("sigmoid", given),
        ("sigmoid", logits),
    ):
        found = scores[test]
        if method:
            found = mlfast.calibrate(y_true[fit], scores[fit], confidence=method).confidence(found)
        of_truth = np.where(relevant, found, 1 - found)
        yield (
            -np.log(of_truth.clip(CLIP)).mean(),
            np.mean((1 - of_truth) ** 2),
            np.sum(found[relevant] == 0),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    print("| data | rows to fit on |", " | ".join(COLUMNS), "|\n|---" + "|--:" * 5 + "|")
    for name, y_true, logits in problems(folder):
        rng = np.random.default_rng(0)
        means = np.mean([list(held_out(y_true, logits, rng)) for _ in range(N_SPLITS)], axis=0)
        cells = [
            f"{loss:.3f} / {brier:.4f}" + f" ({zeros:.0f})" * bool(zeros)
            for loss, brier, zeros in means
        ]
        print(f"| {name} | {(len(y_true) + 1) // 2:,} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
