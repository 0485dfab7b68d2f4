"""The default report, its parts and `describe`, on 1,000,000 x 100."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

import mlfast
from harness import Line, agree, optional, peak_mb, race, read, timed, with_signal, workload

SCALED = "(a tenth, scaled)"

KS = (1, 3, 5)
LONG_TAIL = "long-tailed labels, sigmoid outputs"


def job(y_true, y_score, metrics=None, workers=1, **options):
    return partial(mlfast.evaluate, y_true, y_score, metrics=metrics, workers=workers, **options)


def top_k_keys(ks=KS):
    return [f"{name}@{k}" for k in ks for name in ("f1_macro", "labels_hit")]


def keys_but_aucs(y_true, y_score):
    return [key for key in mlfast.evaluate(y_true[:999], y_score[:999]) if "auc" not in key]


def top_k_by_argpartition(y_true, y_score, ks=KS):
    """Return the values of `top_k_keys` in plain NumPy, which breaks ties as it happens to."""
    top = np.argpartition(y_score, -ks[-1], axis=1)[:, -ks[-1] :]
    top = np.take_along_axis(top, np.argsort(-np.take_along_axis(y_score, top, 1), axis=1), 1)
    is_hit, support, values = np.take_along_axis(y_true, top, 1) == 1, y_true.sum(axis=0), []
    for k in ks:
        taken = np.bincount(top[:, :k].ravel(), minlength=len(support))
        hits = np.bincount(top[:, :k][is_hit[:, :k]], minlength=len(support))
        values += [np.mean(2 * hits / (taken + support)), np.mean(hits > 0)]
    return values


def default_lines(plain, long_tailed):
    for title, data, workers, target in (
        ("the default report", plain, 1, 36),
        ("the same, two threads", plain, 2, 20),
        (f"the same, one thread, {LONG_TAIL}", long_tailed, 1, 36),
    ):
        part = [array[:20_000] for array in data]
        agree(job(*part)()["roc_auc_micro"], sk.roc_auc_score(*part, average="micro"))
        ours, floor = race(job(*data, workers=workers), partial(read, *data), rounds=15)
        yield Line(title, ours, "read", floor, at_most=target)
    memory, size = peak_mb(job(*plain, workers=2)), plain[1].nbytes / 1e6
    yield Line("the default report, extra memory", memory, "the scores", size, at_most=1, unit="MB")


def top_k_lines(plain, long_tailed):
    for suffix, data in (("", plain), (f", {LONG_TAIL}", long_tailed)):
        top_k, others = job(*data, top_k_keys()), job(*data, keys_but_aucs(*data))
        values, seconds = timed(partial(top_k_by_argpartition, *data))
        for report in (top_k(), others()):  # a few rows in a million tie at a k-th place
            agree([report[key] for key in top_k_keys()], values, rtol=1e-4)
        ours, but_aucs, floor = race(top_k, others, partial(read, *data), rounds=15)
        yield Line(f"every default key but the AUCs{suffix}", but_aucs, "read", floor, at_most=8)
        yield Line(f"`f1_macro@k` and `labels_hit@k`{suffix}", ours, "read", floor, at_most=3.5)
        yield Line("the same", ours, "`np.argpartition` and `bincount`", seconds)


def variant_lines(y_true, y_score):
    """Time other kinds of input beside the plain case, on a fifth of the rows."""
    y, s = y_true[:200_000], y_score[:200_000]
    weights = np.random.default_rng(1).random(len(y))
    best = np.argpartition(s, -10, axis=1)[:, -10:]
    top_10 = mlfast.TopK(best, np.take_along_axis(s, best, 1), n_labels=s.shape[1])
    for name, keys in (("top-k labels", top_k_keys()), ("all but AUCs", keys_but_aucs(y, s))):
        half = len(y) * 5 // 9  # as many bytes, with int8 truth
        for title, variant, target in (
            ("float64, as many bytes", job(y[:half], s[:half].astype(float), keys), 2),
            ("weights", job(y, s, keys, sample_weight=weights), 2),
            ("sorted rows", job(y, np.sort(s), keys), 3),
            ("constant rows", job(y, np.zeros_like(s), keys), 3),
            ("scores of one decimal", job(y, s.round(1), keys), 3),
            ("the top 10 alone", job(y, top_10, keys), 3),
        ):
            ours, base = race(variant, job(y, s, keys), rounds=5)
            yield Line(f"{name}, {title}", ours, "the plain case", base, at_most=target)
    for k in (10, 20, 50):
        ours, rival = job(y, s, top_k_keys([k])), partial(top_k_by_argpartition, y, s, [k])
        agree(list(ours().values()), rival(), rtol=1e-4)
        ours, rival = race(ours, rival, rounds=3)
        yield Line(f"top-k labels, k = {k}", ours, "`np.argpartition`", rival, at_most=1)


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


def lines():
    plain, long_tailed = (with_signal(1_000_000, 100, 5, tailed) for tailed in (False, True))
    yield from default_lines(plain, long_tailed)
    yield from top_k_lines(plain, long_tailed)
    yield from variant_lines(*plain)
    del plain, long_tailed

    y_true, y_score = workload(1_000_000, 100, 5)
    part = y_true[:100_000], y_score[:100_000]
    yield from set_lines(y_true, y_score, part)

    distinct, seconds = timed(lambda: np.unique(y_true, axis=0))
    agree(mlfast.describe(y_true)["diversity"], len(distinct))
    (ours,) = race(lambda: mlfast.describe(y_true, workers=1))
    yield Line("describe", ours, "`np.unique(axis=0)`", seconds, at_least=20)
