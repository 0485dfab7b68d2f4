"""Set metrics, AUCs, the default report and `describe`, on 1,000,000 x 100."""

import numpy as np
from sklearn import metrics as sk

import mlfast
from harness import Line, agree, optional, peak_mb, race, read, timed, workload

AUCS = ["roc_auc_macro", "pr_auc_macro"]
SCALED = "(a tenth, scaled)"


def set_lines(y_true, y_score, part):
    keys = list(mlfast.evaluate(y_true[:999], y_pred=y_true[:999]))

    def sets(*inputs):
        return mlfast.evaluate(*inputs or (y_true, y_score), metrics=keys, workers=1)

    value, seconds = timed(lambda: sk.f1_score(part[0], part[1] > 0.5, average="macro"))
    agree(sets(*part)["f1_macro"], value)
    ours, floor = race(sets, lambda: read(y_true, y_score), rounds=15)
    yield Line("every set metric, from scores", ours, "read", floor, at_most=2.5)
    yield Line("the same", ours, f"scikit-learn's macro F1 alone {SCALED}", 10 * seconds)
    if functional := optional("torchmetrics.functional.classification"):
        value, seconds = timed(lambda: functional.multilabel_f1_score(*tensors(part), 100))
        agree(sets(*part)["f1_macro"], float(value), rtol=1e-5)
        yield Line("the same", ours, f"torchmetrics' macro F1 alone {SCALED}", 10 * seconds)
    yield Line("the same, extra memory", peak_mb(sets), "the limit", 64, at_most=1, unit="MB")

    a, b = y_true.astype(bool), y_score > 0.5
    agree(mlfast.hamming_loss(a, b), np.count_nonzero(a != b) / a.size)
    times = race(
        lambda: mlfast.hamming_loss(a, b, workers=1), lambda: np.count_nonzero(a != b), rounds=15
    )
    yield Line(
        "hamming_loss of bool arrays", times[0], "`count_nonzero(a != b)`", times[1], at_most=1
    )


def tensors(part):
    import torch

    torch.set_num_threads(1)
    return torch.from_numpy(part[1]), torch.from_numpy(part[0]).long()


def auc_lines(y_true, y_score, part):
    def aucs(*inputs):
        return mlfast.evaluate(*inputs or (y_true, y_score), metrics=AUCS, workers=1)

    peers = (sk.roc_auc_score, sk.average_precision_score)
    values, seconds = timed(lambda: [peer(*part) for peer in peers])
    agree(list(aucs(*part).values()), values)
    (ours,) = race(aucs, rounds=3)
    title = "macro ROC AUC and PR AUC"
    yield Line(title, ours, f"scikit-learn {SCALED}", 10 * seconds)
    if functional := optional("torchmetrics.functional.classification"):
        value, seconds = timed(lambda: functional.multilabel_auroc(*tensors(part), 100))
        agree(values[0], float(value), rtol=1e-5)
        yield Line("the same", ours, f"torchmetrics' ROC AUC alone {SCALED}", 10 * seconds)
    if scors := optional("scors"):
        columns = zip(y_true.view(np.uint8).T, y_score.T, strict=True)
        values, seconds = timed(lambda: [scors.roc_auc(y.copy(), s.copy()) for y, s in columns])
        agree(aucs()["roc_auc_macro"], np.mean(values))
        yield Line("the same", ours, "scors' ROC AUC alone, by column", seconds, at_least=12)


def lines():
    y_true, y_score = workload(1_000_000, 100, 5)
    part = y_true[:100_000], y_score[:100_000]
    yield from set_lines(y_true, y_score, part)
    yield from auc_lines(y_true, y_score, part)

    def default():
        return mlfast.evaluate(y_true, y_score, workers=2)

    agree(mlfast.evaluate(*part)["roc_auc_micro"], sk.roc_auc_score(*part, average="micro"))
    ours, floor = race(default, lambda: read(y_true, y_score), rounds=5)
    yield Line("the default report, two threads", ours, "read", floor, at_most=60)
    size = y_score.nbytes / 1e6
    yield Line("the same, extra memory", peak_mb(default), "the scores", size, at_most=1, unit="MB")

    distinct, seconds = timed(lambda: np.unique(y_true, axis=0))
    agree(mlfast.describe(y_true)["diversity"], len(distinct))
    (ours,) = race(lambda: mlfast.describe(y_true, workers=1))
    yield Line("describe", ours, "`np.unique(axis=0)`", seconds, at_least=20)
