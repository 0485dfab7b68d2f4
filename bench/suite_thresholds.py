"""Fitting a cut per label, beside sorting the columns and beside a loop over scikit-learn."""

import numpy as np
from sklearn.metrics import precision_recall_curve

import mlfast
from harness import Line, agree, race, timed, workload

SAMPLED = 10  # labels that scikit-learn's loop is timed on


def best_f1_by_loop(y_true, y_score):
    best = []
    for truth, scores in zip(y_true.T, y_score.T, strict=True):
        precision, recall, _ = precision_recall_curve(truth, scores)
        best.append(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300)))
    return best


def lines():
    y_true, y_score = workload(1_000_000, 100, 5)

    def fit(**options):
        return mlfast.calibrate(y_true, y_score, workers=1, **options)

    best, looped = timed(lambda: best_f1_by_loop(y_true[:, :SAMPLED], y_score[:, :SAMPLED]))
    agree(mlfast.f_score(y_true, fit().predict(y_score), average=None)[:SAMPLED], best)
    macro, micro, sort = race(
        fit, lambda: fit(metric="f1_micro"), lambda: np.sort(y_score, axis=0), rounds=3
    )
    job = "a cut per label, 1,000,000 x 100"
    yield Line(f"{job}, macro F1", macro, "np.sort of the columns", sort, at_most=0.6)
    yield Line(f"{job}, micro F1", micro, "np.sort of the columns", sort, at_most=0.6)
    loop = f"a loop over precision_recall_curve, scaled up from {SAMPLED} labels"
    yield Line(f"{job}, macro F1", macro, loop, looped * y_true.shape[1] / SAMPLED)
