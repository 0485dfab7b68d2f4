"""Awkward cases beside the plain one, and how time grows. All are the four ranking metrics."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from harness import Line, agree, race, ranking, workload
from mlfast._kernels import dispatch


def on(instruction_set, job):
    before = dispatch.active()
    dispatch.use(instruction_set)
    try:
        return job()
    finally:
        dispatch.use(before)


def same_answer(y, s):
    """Yield jobs that must give the plain case's answer."""
    job = partial(partial, ranking)
    yield "weights", job(y, s, sample_weight=np.full(len(y), 0.5))
    yield "Fortran order", job(np.asfortranarray(y), np.asfortranarray(s))
    frames = (pd.DataFrame({j: a[:, j].copy() for j in range(100)}, copy=False) for a in (y, s))
    yield "frames, an array per column", job(*frames)
    yield "sparse truth", job(csr_array(y), s)
    yield "-1/+1 truth", job(2 * y - 1, s)
    yield "the portable path", partial(on, "portable", job(y, s))


def other_answer(y, s):
    job, rng = partial(partial, ranking), np.random.default_rng(1)
    yield "a tenth of the weights 0", job(y, s, sample_weight=rng.random(len(y)) > 0.1)
    unknown = np.where(rng.random(y.shape, np.float32) < 0.1, np.int8(-100), y)
    yield "a tenth of the cells unknown", job(unknown, s, ignore=-100)
    yield "float16", job(y, s.astype(np.float16))
    yield "constant rows", job(y, np.full_like(s, 0.5))
    yield "sorted rows", job(y, np.sort(s))
    yield "reversed rows", job(y, -np.sort(-s))
    coarse = s.round(1)
    for ties in ("grouped", "worst", "best", "expected", "first"):
        yield f"11 distinct scores, ties={ties}", job(y, coarse, ties=ties)


def lines():
    y, s = workload(1_000_000, 100, 5)
    plain = partial(ranking, y, s)
    for cases in (same_answer, other_answer):
        for title, job in cases(y, s):
            if cases is same_answer:
                agree(list(job().values()), list(plain().values()))
            ours, base = race(job, plain, rounds=5)
            yield Line(title, ours, "the plain case", base, at_most=3)

    for title, large, small, expected in (
        ("10 x the rows: linear", (1_000_000, 100, 5), (100_000, 100, 5), 10),
        ("10 x the labels, 10 relevant: linear", (10_000, 10_000, 10), (10_000, 1000, 10), 10),
        ("10 x the labels, half relevant: L log L", (3000, 10_000, 5000), (3000, 1000, 500), 13.3),
    ):
        ours, base = race(*(partial(ranking, *workload(*shape)) for shape in (large, small)))
        yield Line(title, ours, f"{expected} x a tenth", expected * base)
