"""Held-out F1 by `min_support`: `python bench/min_support.py [TRUTH SCORES ...]`.

Each problem is split at random many times. A rule is fitted on one part and measured on the rest.
Without arguments the problems are synthetic; files must hold scores for rows that the model was
not trained on.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier

import mlfast
import mlfast.io

SUPPORTS = (0, 1, 2, 3, 5, 8, 12, 20, 50)
SIZES = (100, 400, 1600)  # rows to fit on
N_SPLITS = 20
MODELS = {
    "logistic": (LogisticRegression(C=0.3), "predict_proba"),
    "balanced logistic": (LogisticRegression(C=0.3, class_weight="balanced"), "predict_proba"),
    "ridge": (RidgeClassifier(), "decision_function"),
}


def synthetic():
    """Yield the scores of three models on 60 labels whose frequencies run from 30% to 0.3%."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(9000, 20))
    signal = features @ rng.normal(size=(20, 60))
    signal += rng.normal(size=signal.shape) * rng.uniform(1, 4, 60)
    ranks = (-signal).argsort(axis=0).argsort(axis=0)
    y_true = ranks < np.geomspace(0.3, 0.003, 60) * len(signal)
    for name, (model, output) in MODELS.items():
        fitted = OneVsRestClassifier(model).fit(features[:4000], y_true[:4000])
        yield name, y_true[4000:], getattr(fitted, output)(features[4000:])


def from_files(paths):
    for truth, scores in zip(paths[::2], paths[1::2], strict=True):
        y_true, y_score = mlfast.io.read_labels(truth), mlfast.io.read_scores(scores)
        yield Path(scores).stem, y_true.values, y_score.values


def held_out(y_true, y_score, size, metric):
    """Return the mean of the metric over the splits, for each of `SUPPORTS`."""
    rng, values = np.random.default_rng(0), np.zeros(len(SUPPORTS))
    for _ in range(N_SPLITS):
        rows = np.split(rng.permutation(y_true.shape[0]), [size])
        fit, rest = ((y_true[part], y_score[part]) for part in rows)
        for place, support in enumerate(SUPPORTS):
            rule = mlfast.calibrate(*fit, metric=metric, min_support=support)
            values[place] += mlfast.evaluate(*rest, threshold=rule, metrics=[metric])[metric]
    return values / N_SPLITS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="TRUTH SCORES")
    files = parser.parse_args().files
    if len(files) % 2:
        parser.error("give a file of scores after each file of truth")
    problems = list(from_files(files) if files else synthetic())

    def show(title, values):
        print(f"| {title} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)

    print(f"| min_support | {' | '.join(map(str, SUPPORTS))} |\n|---|{'--:|' * len(SUPPORTS)}")
    for metric in ("f1_macro", "f1_micro"):
        table = []
        for name, y_true, y_score in problems:
            for size in (size for size in SIZES if size <= y_true.shape[0] / 2):
                table.append(held_out(y_true, y_score, size, metric))
                show(f"{metric}, {name}, {size} rows", table[-1])
        show(f"{metric}, mean", np.mean(table, axis=0))
        show(f"{metric}, largest shortfall", (np.max(table, axis=1)[:, None] - table).max(axis=0))


if __name__ == "__main__":
    main()
