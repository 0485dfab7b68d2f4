"""Fitting cuts: beside sorting and a loop over scikit-learn, and where bounds rule out little."""

import numpy as np
from sklearn.metrics import precision_recall_curve

import mlfast
from harness import Line, agree, peak_mb, race, timed, workload

SAMPLED = 10  # labels that scikit-learn's loop is timed on


def best_f1_by_loop(y_true, y_score):
    best = []
    for truth, scores in zip(y_true.T, y_score.T, strict=True):
        precision, recall, _ = precision_recall_curve(truth, scores)
        best.append(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300)))
    return best


def lines():
    yield from per_label()
    for relevant in (1, 5):
        yield from without_signal(relevant)


def check_global_cut(y_true, y_score, cut):
    """Hold a cut to the macro F1 of every positive's score, from sorted columns."""
    thresholds, total = np.unique(y_score[y_true > 0]), 0.0
    for truth, scores in zip(y_true.T > 0, y_score.T, strict=True):
        tp, predicted = (
            len(own) - np.sort(own).searchsorted(thresholds) for own in (scores[truth], scores)
        )
        total += 2 * tp / (predicted + truth.sum())
    agree(thresholds[thresholds > cut][0], thresholds[total.argmax()], rtol=0)


def without_signal(relevant):
    y_true, y_score = workload(20_000, 500, relevant)
    wide, rare = workload(20_000, 5_000, relevant), y_true.copy()
    rare[:, 0] = np.arange(len(rare)) == 0

    def fit(*data, **options):
        return lambda: mlfast.calibrate(*data, workers=1, **options)

    check_global_cut(rare, y_score, fit(rare, y_score)().cuts[0])
    job = f"20,000 x 500 without signal, {relevant} relevant a row"
    slow, plain = race(fit(rare, y_score), fit(y_true, y_score), rounds=5)
    yield Line(f"{job}, one label with one positive", slow, "no such label", plain, at_most=2.5)
    peak = peak_mb(fit(rare, y_score))
    yield Line("the same, peak memory", peak, "the scores", y_score.nbytes / 1e6, 2.5, unit="MB")
    more, few = race(fit(*wide, method="global"), fit(y_true, y_score, method="global"), rounds=3)
    # Linear growth is 10 x, and a fifth more is allowed for the cache.
    yield Line("one global cut for 5,000 such labels", more, "for 500", few, at_most=12)


def per_label():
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
