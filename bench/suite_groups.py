"""What results by group cost, and that sparse input costs what it stores."""

from functools import partial

import numpy as np
import scipy.sparse

import mlfast
from harness import RANKING, Line, agree, peak_mb, race, timed, workload

AT_K = [f"{name}@{k}" for name in ("precision", "ndcg", "f1_macro") for k in (1, 3, 5)]
KEYS = [*RANKING, *AT_K, "f1_micro", "f1_macro", "f1_samples"]


def by_group():
    y_true, y_score = workload(1_000_000, 100, 5)
    plain = partial(mlfast.evaluate, y_true, y_score, metrics=KEYS, workers=1)
    few, many = np.arange(1_000_000) % 20, np.arange(1_000_000) % 100_000
    for groups in (few, many):
        alone = mlfast.evaluate(y_true[groups == 7], y_score[groups == 7], metrics=KEYS)
        agree(list(plain(groups=groups).groups[7].values()), list(alone.values()))
    ours, none = race(partial(plain, groups=few), plain)
    yield Line("20 interleaved groups: ranking, top-k and F1", ours, "no groups", none, at_most=2)
    ours = timed(partial(plain, groups=many))[1]
    yield Line("100,000 interleaved groups", ours, "no groups", none)
    peak = peak_mb(partial(plain, groups=many))
    yield Line("the same, extra memory", peak, "the scores", y_score.nbytes / 1e6, unit="MB")


def by_width():
    rng = np.random.default_rng(0)
    rows, columns = np.arange(2000).repeat(10), rng.integers(1000, size=20_000) * 10
    columns += np.arange(20_000) % 10
    relevant, noise = rng.random(20_000) < 0.3, rng.random(20_000)

    def job(n_labels):
        y_true, y_score = (
            scipy.sparse.csr_array((values, (rows, columns)), shape=(2000, n_labels))
            for values in (relevant, 0.3 * relevant + 0.7 * noise)
        )
        return partial(mlfast.evaluate, y_true, y_score, ci=0.95, n_resamples=64, workers=1)

    jobs = job(200_000), job(10_000)
    agree(*(one().intervals["f1_macro"] for one in jobs))
    wide, narrow = race(*jobs, rounds=3)
    title = "64 resamples of 20,000 stored scores, 200,000 labels"
    yield Line(title, wide, "10,000 labels", narrow, at_most=2)


def lines():
    yield from by_group()
    yield from by_width()
