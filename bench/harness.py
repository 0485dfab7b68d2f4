"""Workloads, timers and the table that every benchmark shares."""

import gc
import importlib
import sys
import time
import timeit
import tracemalloc
from dataclasses import dataclass

import numpy as np

import mlfast

RANKING = ["coverage", "ranking_loss", "average_precision", "one_error"]


@dataclass
class Line:
    """One line of the table: our figure beside another, measured in the same run."""

    job: str
    ours: float
    against: str
    theirs: float
    at_most: float | None = None  # target for ours / theirs
    at_least: float | None = None  # target for theirs / ours
    unit: str = "s"

    def cells(self):
        slower = self.ours / self.theirs
        far_ahead = self.at_most is None and self.unit == "s" and slower < 0.5
        as_speedup = self.at_least is not None or far_ahead
        ratio = f"{1 / slower:,.1f} x faster" if as_speedup else f"{slower:.2f} x"
        target = ""
        if self.at_most is not None:
            target = f"<= {self.at_most:g} " + ("met" if slower <= self.at_most else "MISSED")
        if self.at_least is not None:
            target = f">= {self.at_least:g} " + ("met" if slower * self.at_least <= 1 else "MISSED")
        return [
            self.job,
            self._show(self.ours),
            self.against,
            self._show(self.theirs),
            ratio,
            target,
        ]

    def _show(self, value):
        if self.unit != "s":
            return f"{value:,.1f} {self.unit}"
        for scale, unit in ((1, "s"), (1e-3, "ms")):
            if value >= scale:
                return f"{value / scale:.3g} {unit}"
        return f"{value / 1e-6:.3g} us"


def workload(n_rows, n_labels, relevant, seed=0):
    """Return int8 truth, with relevant labels scattered at random, and float32 scores."""
    rng = np.random.default_rng(seed)
    y_true = (rng.random((n_rows, n_labels), dtype=np.float32) < relevant / n_labels).view(np.int8)
    return y_true, rng.random((n_rows, n_labels), dtype=np.float32)


def with_signal(n_rows, n_labels, relevant, long_tailed=False, seed=0):
    """Return int8 truth, and float32 normal scores that are 2 higher where it is relevant.

    With `long_tailed`, label j's frequency is in proportion to 1 / (j + 1), and the scores are the
    true probabilities: sigmoids that know those frequencies.
    """
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, n_labels + 1) if long_tailed else np.ones(n_labels)
    shares = np.minimum(relevant * shares / shares.sum(), 0.99).astype(np.float32)
    y_true = (rng.random((n_rows, n_labels), dtype=np.float32) < shares).view(np.int8)
    y_score = rng.standard_normal((n_rows, n_labels), dtype=np.float32) + 2 * y_true
    if long_tailed:
        y_score = 1 / (1 + (1 - shares) / shares * np.exp(2 - 2 * y_score))
    return y_true, y_score


def read(*arrays):
    """Touch every byte once: the floor for any metric."""
    for array in arrays:
        array.max()


def timed(job):
    """Return a job's result and the seconds that it took."""
    start = time.perf_counter()
    result = job()
    return result, time.perf_counter() - start


def race(*jobs, rounds=7, calls=1):
    """Return each job's best time. Jobs take turns, so that they meet the same conditions."""
    times = [[timeit.timeit(job, number=calls) / calls for job in jobs] for _ in range(rounds)]
    return np.min(times, axis=0).tolist()


def peak_mb(job):
    """Return the most memory that a job allocates at once, in MB."""
    gc.collect()
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def agree(ours, theirs, rtol=1e-9):
    """Stop the run if the answers differ: the time of a wrong answer means nothing."""
    np.testing.assert_allclose(ours, theirs, rtol=rtol)


def optional(module):
    """Return a peer's module, or None if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"{module} is not installed, so its lines are left out.", file=sys.stderr)
        return None


def ranking(y_true, y_score, workers=1, **options):
    return mlfast.evaluate(y_true, y_score, metrics=RANKING, workers=workers, **options)
