"""The four ranking metrics, beside reading the input and beside other tools."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

import mlfast
from harness import RANKING, Line, agree, optional, peak_mb, race, ranking, read, timed, workload

# scikit-learn's function, our `undefined` for it, and what it adds to our value.
PEERS = {
    "coverage": (sk.coverage_error, -1, 1),
    "ranking_loss": (sk.label_ranking_loss, 0, 0),
    "average_precision": (sk.label_ranking_average_precision_score, 1, 0),
}


def naive(y_true, y_score):
    """Return the four metrics by a loop in Python, skipping rows where they are undefined."""
    rows = []
    for truth, scores in zip(y_true.tolist(), y_score.tolist(), strict=True):
        order = sorted(zip(scores, truth, strict=True), key=lambda cell: (-cell[0], cell[1]))
        ranks = [rank for rank, (_, y) in enumerate(order, 1) if y]
        if n := len(ranks):
            pairs = n * (len(truth) - n) or np.nan
            loss = (sum(ranks) - n * (n + 1) / 2) / pairs
            precision = sum(place / rank for place, rank in enumerate(ranks, 1)) / n
            rows.append((ranks[-1] - 1, loss, precision + 0 * pairs, (ranks[0] > 1) + 0 * pairs))
    return np.nanmean(rows, axis=0)


def check(y_true, y_score):
    some = max(50, 500_000 // y_true.shape[1])
    y_true, y_score = y_true[:some], y_score[:some]
    agree(list(ranking(y_true, y_score, ties="worst").values()), naive(y_true, y_score))


def beside_read(title, y_true, y_score, at_most, workers=1):
    check(y_true, y_score)
    times = race(
        lambda: ranking(y_true, y_score, workers), lambda: read(y_true, y_score), rounds=15
    )
    return Line(title, times[0], "read", times[1], at_most=at_most)


def beside_peers(y_true, y_score):
    part, scaled = (y_true[:20_000], y_score[:20_000]), "(a fiftieth, scaled)"
    functional, torch = optional("torchmetrics.functional.classification"), optional("torch")
    total = 0
    for name, (theirs, undefined, offset) in PEERS.items():
        ours = partial(getattr(mlfast, name), undefined=undefined, workers=1)
        value, seconds = timed(partial(theirs, *part))
        agree(ours(*part) + offset, value)
        (alone,) = race(partial(ours, y_true, y_score))
        total += 50 * seconds
        yield Line(f"{name} alone", alone, f"scikit-learn {scaled}", 50 * seconds, at_least=10)
        if functional:
            torch.set_num_threads(1)
            theirs = {
                "coverage": functional.multilabel_coverage_error,
                "ranking_loss": functional.multilabel_ranking_loss,
                "average_precision": functional.multilabel_ranking_average_precision,
            }[name]
            tensors = torch.from_numpy(part[1]), torch.from_numpy(part[0]).long()
            value, seconds = timed(partial(theirs, *tensors, 100, validate_args=False))
            agree(ours(*part) + offset, float(value), rtol=1e-4)
            yield Line(f"{name} alone", alone, f"torchmetrics {scaled}", 50 * seconds, at_least=10)

    one, two, one_error = race(
        lambda: ranking(y_true, y_score),
        lambda: ranking(y_true, y_score, 2),
        lambda: mlfast.one_error(y_true, y_score, workers=1),
    )
    yield Line("all four, two threads", two, f"scikit-learn's three {scaled}", total, at_least=2000)
    loop = 50 * timed(lambda: naive(*part))[1]
    yield Line("all four", one, f"a Python loop {scaled}", loop)
    yield Line("one_error alone (no peer has it)", one_error, f"a Python loop {scaled}", loop)


def lines():
    y_true, y_score = workload(1_000_000, 100, 5)
    yield beside_read("1,000,000 x 100, 5 relevant", y_true, y_score, 2)
    yield beside_read("the same, two threads", y_true, y_score, 2, workers=2)
    yield beside_read(
        "the same, int64 and float64", y_true.astype(np.int64), y_score.astype(float), 2
    )
    yield from beside_peers(y_true, y_score)
    for title, inputs in {
        "int8 and float32": lambda: (y_true, y_score),
        "int64 truth": lambda: (y_true.astype(np.int64), y_score),
        "float16 scores": lambda: (y_true, y_score.astype(np.float16)),
        "Fortran order": lambda: map(np.asfortranarray, (y_true, y_score)),
    }.items():
        extra = peak_mb(partial(mlfast.evaluate, *inputs(), metrics=RANKING))
        yield Line(f"extra memory, {title}", extra, "the limit", 64, at_most=1, unit="MB")

    yield beside_read("1,000,000 x 14, 4 relevant", *workload(1_000_000, 14, 4), 5)
    yield beside_read("100,000 x 1,000, 10 relevant", *workload(100_000, 1000, 10), 1.7)
    yield beside_read("4,000 x 30,000, 6 relevant", *workload(4000, 30_000, 6), 2.5)
    y_true, y_score = workload(50_000, 1000, 500)
    check(y_true, y_score)
    ours, theirs = race(lambda: ranking(y_true, y_score), lambda: np.sort(y_score, axis=1))
    yield Line("50,000 x 1,000, half relevant", ours, "`np.sort(axis=1)`", theirs, at_most=2.5)
