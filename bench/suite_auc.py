"""Exact ROC and PR AUC on 1,000,000 x 100, whose scores carry signal, and on one column."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

import mlfast
from harness import Line, agree, optional, peak_mb, race, read, timed, with_signal, workload

SCALED = "(a tenth, scaled)"
SORTING = "NumPy: `sort`, `searchsorted`"
BOTH = ("macro", "micro")


def aucs(y_true, y_score, *averages, workers=1, **options):
    keys = [f"{name}_{average}" for average in averages for name in ("roc_auc", "pr_auc")]
    return list(mlfast.evaluate(y_true, y_score, metrics=keys, workers=workers, **options).values())


def sorted_counts(y_true, y_score):
    """Return the sorted positives, and how many scores are below each, and at or below it."""
    every, positives = np.sort(y_score), np.sort(y_score[y_true.view(bool)])
    return positives, every.searchsorted(positives), every.searchsorted(positives, "right")


def roc_from(n, positives, below, upto):
    p = len(positives)
    return ((below.sum() + upto.sum()) / 2 - p * p / 2) / (p * (n - p))


def by_sorting(y_true, y_score):
    """Return both areas of one curve, as fast as plain NumPy can."""
    positives, below, upto = sorted_counts(y_true, y_score)
    found = len(positives) - positives.searchsorted(positives)
    return roc_from(len(y_true), positives, below, upto), np.mean(found / (len(y_true) - below))


def by_sorting_columns(y_true, y_score):
    return np.mean(list(map(by_sorting, y_true.T.copy(), y_score.T.copy())), axis=0)


def average_lines(y, s):
    for average, target, rival in (
        ("macro", 15, partial(by_sorting_columns, y, s)),
        ("micro", 14, partial(by_sorting, y.ravel(), s.ravel())),
    ):
        values, seconds = timed(rival)
        agree(aucs(y, s, average), values)
        ours, floor = race(partial(aucs, y, s, average), partial(read, y, s), rounds=15)
        yield Line(f"{average} ROC AUC and PR AUC", ours, "read", floor, at_most=target)
        yield Line("the same", ours, SORTING, seconds, at_most=1)

    both = partial(aucs, y, s, *BOTH)
    one, two, floor = race(both, partial(both, workers=2), partial(read, y, s), rounds=3)
    yield Line("both averages", one, "read", floor)
    yield Line("the same, two threads", two, "one thread", one)
    size = s.nbytes / 1e6
    yield Line("the same, extra memory", peak_mb(both), "the scores", size, at_most=1, unit="MB")


def peer_lines(y, s):
    part = y[:100_000], s[:100_000]
    peers = (sk.roc_auc_score, sk.average_precision_score)
    values, seconds = timed(lambda: [peer(*part) for peer in peers])
    agree(aucs(*part, "macro"), values)
    (ours,) = race(partial(aucs, y, s, "macro"), rounds=3)
    yield Line("macro ROC AUC and PR AUC", ours, f"scikit-learn {SCALED}", 10 * seconds)
    if functional := optional("torchmetrics.functional.classification"):
        import torch

        torch.set_num_threads(1)
        tensors = torch.from_numpy(part[1]), torch.from_numpy(part[0]).long()
        value, seconds = timed(lambda: functional.multilabel_auroc(*tensors, 100))
        agree(values[0], float(value), rtol=1e-5)
        yield Line("the same", ours, f"torchmetrics' ROC AUC alone {SCALED}", 10 * seconds)
    if scors := optional("scors"):
        columns = zip(y.view(np.uint8).T, s.T, strict=True)
        values, seconds = timed(lambda: [scors.roc_auc(a.copy(), b.copy()) for a, b in columns])
        agree(aucs(y, s, "macro")[0], np.mean(values))
        yield Line("the same", ours, "scors' ROC AUC alone, by column", seconds, at_least=12)


def column_line(y, s):
    def sorting():
        return roc_from(len(y), *sorted_counts(y.ravel(), s.ravel()))

    ours = partial(mlfast.roc_auc, y, s, average="macro", workers=1)
    agree(ours(), sorting())
    times = race(ours, sorting, rounds=25)
    return Line("ROC AUC of one column of 1,000,000", times[0], SORTING, times[1], at_most=1)


def awkward(y, s):
    """Yield other inputs of as many bytes, and the most that each may cost beside the plain one."""
    rng, n = np.random.default_rng(1), len(y) * 5 // 9
    yield "float64", 2, (y[:n], s[:n] + rng.random(s[:n].shape) / 1e7), {}
    yield "weights", 2, (y, s), {"sample_weight": rng.random(len(y)) + 0.5}
    yield "long-tailed labels, sigmoid outputs", None, with_signal(*y.shape, 5, True), {}
    yield "no signal", None, workload(*y.shape, 5), {}
    yield "constant", None, (y, np.full_like(s, 0.5)), {}
    yield "rounded to tenths", None, (y, s.round(1)), {}
    yield "sorted columns", None, (y, np.sort(s, axis=0)), {}
    yield "saturated", None, (y, (1 + np.tanh(5 * s - 5)) / 2), {}
    yield "half relevant", None, with_signal(*y.shape, 50), {}
    yield "1,000 x 100,000", None, (y.reshape(1000, -1), s.reshape(1000, -1)), {}


def lines():
    y, s = with_signal(1_000_000, 100, 5)
    yield from average_lines(y, s)
    yield column_line(y[:, :1].copy(), s[:, :1].copy())
    yield from peer_lines(y, s)
    for title, target, inputs, options in awkward(y, s):
        part = [array[:4000, :50] for array in inputs]
        own = {name: weights[:4000] for name, weights in options.items()}
        agree(aucs(*part, "micro", **own)[0], sk.roc_auc_score(*part, average="micro", **own))
        job = partial(aucs, *inputs, *BOTH, **options)
        ours, plain = race(job, partial(aucs, y, s, *BOTH), rounds=3)
        yield Line(f"both averages: {title}", ours, "the plain case", plain, at_most=target)
