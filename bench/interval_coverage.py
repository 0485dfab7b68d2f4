"""Simulate how often 95% intervals cover the population value, and equal models pass as equal.

Each run draws a test set from a known population and scores it with two equally good models.

    python bench/interval_coverage.py [--runs N] [--method jackknife] [POPULATION ...]
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np

import mlfast


class Population(NamedTuple):
    n_rows: int
    frequencies: np.ndarray
    signal: float  # how many standard deviations a relevant label's score is higher
    calibrated: bool = False  # whether scores know the frequencies, and so rarely pick a rare label

    def sample(self, rng, n_rows):
        """Return truth whose labels go together, and two models that share half of their error."""
        shape, signal = (n_rows, len(self.frequencies)), self.signal
        y_true = rng.random(shape) < self.frequencies * rng.uniform(0.5, 1.5, (n_rows, 1))
        shared = signal * y_true + rng.normal(0, 0.5**0.5, shape)
        scores = {name: shared + rng.normal(0, 0.5**0.5, shape) for name in "ab"}
        if not self.calibrated:
            return y_true, {name: own - max(signal / 2, 1) for name, own in scores.items()}
        odds = np.log(self.frequencies / (1 - self.frequencies))
        return y_true, {name: signal * (own - signal / 2) + odds for name, own in scores.items()}


LONG_TAIL = np.geomspace(0.3, 0.004, 30)
POPULATIONS = {
    "common": Population(1000, np.geomspace(0.4, 0.1, 10), 1.5),
    "weak": Population(500, LONG_TAIL, 1),
    "strong": Population(500, LONG_TAIL, 3),
    "weak-calibrated": Population(500, LONG_TAIL, 1, True),
    "strong-calibrated": Population(500, LONG_TAIL, 3, True),
    "large": Population(10_000, np.geomspace(0.3, 0.01, 20), 1.5, True),
}


def simulate(population, runs, **options):
    """Return by key the share covered, the width over the ideal and the share called different."""
    rng = np.random.default_rng(0)
    options |= {"threshold": 0, "k": [1, 3], "workers": 1}
    y_true, models = population.sample(rng, 1_000_000)
    plain = {name: options[name] for name in ("threshold", "k", "metrics")}
    truth = mlfast.evaluate(y_true, models["a"], **plain)
    found = []
    for run in range(runs):
        result = mlfast.compare(*population.sample(rng, population.n_rows), seed=run, **options)
        report, tests = result.reports["a"], result.differences["a", "b"]
        found.append([(report[key], *report.intervals[key], tests[key].p_value) for key in truth])
    value, low, high, p_value = np.transpose(found, (2, 0, 1))
    wanted = np.array(list(truth.values()))
    covered, different = (low <= wanted) & (wanted <= high), p_value < 0.05
    width = (high - low).mean(axis=0) / (3.92 * value.std(axis=0))
    return dict(zip(truth, np.c_[covered.mean(axis=0), width, different.mean(axis=0)], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("populations", nargs="*", default=list(POPULATIONS)[:-1])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--method", default="bootstrap")
    parser.add_argument("--metrics", type=lambda text: text.split(","))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen = {"ci_method": args.method, "n_resamples": args.resamples, "metrics": args.metrics}
    results = [simulate(POPULATIONS[name], args.runs, **chosen) for name in args.populations]
    print("Covered (target: 92-98%, or more if rare labels), width (2.2), called different (7%)\n")
    print("| key |", *(f"{name} |" for name in args.populations))
    print("|---|" + "--:|" * len(results))
    for key in results[0]:
        print(f"| `{key}` |", *("{:.1%}, {:.1f}, {:.1%} |".format(*own[key]) for own in results))
