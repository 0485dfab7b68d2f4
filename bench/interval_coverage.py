"""Simulate how often 95% intervals cover the population value, and equal models pass as equal.

Each run draws a test set from a known population and scores it with two equally good models.
"""

import numpy as np

import mlfast

RUNS = 1000
KEYS = [
    "coverage", "ranking_loss", "average_precision", "one_error", "precision@3", "ndcg@3",
    "hamming_loss", "f1_micro", "f1_samples", "f1_macro", "roc_auc_macro", "pr_auc_micro",
    "pr_auc_macro",
]  # fmt: skip
SETTINGS = {
    "common labels": (1000, np.geomspace(0.4, 0.1, 10)),
    "rare labels": (300, np.geomspace(0.4, 0.005, 20)),
}


def sample(rng, n_rows, frequencies):
    """Return truth whose labels go together, and two models that share half of their error."""
    shape = (n_rows, len(frequencies))
    y_true = rng.random(shape) < frequencies * rng.uniform(0.5, 1.5, (n_rows, 1))
    shared = 1.5 * y_true - 1 + rng.normal(0, 0.7, shape)
    return y_true, {name: shared + rng.normal(0, 0.7, shape) for name in "ab"}


def simulate(n_rows, frequencies):
    """Return, by key, the shares of runs that cover the truth and that see a difference."""
    rng = np.random.default_rng(0)
    y_true, models = sample(rng, 2_000_000, frequencies)
    population = mlfast.evaluate(y_true, models["a"], metrics=KEYS, threshold=0)
    outcomes = []
    for run in range(RUNS):
        result = mlfast.compare(
            *sample(rng, n_rows, frequencies), metrics=KEYS, threshold=0, seed=run, workers=1
        )
        intervals, differences = result.reports["a"].intervals, result.differences["a", "b"]
        outcomes.append(
            [
                (
                    intervals[key][0] <= population[key] <= intervals[key][1],
                    differences[key].p_value < 0.05,
                )
                for key in KEYS
            ]
        )
    return np.mean(outcomes, axis=0)


if __name__ == "__main__":
    shares = np.hstack([simulate(*setting) for setting in SETTINGS.values()])
    print("| metric |", *(f"{name}: covered | called different |" for name in SETTINGS))
    print("|---|" + "--:|" * shares.shape[1])
    for key, row in zip(KEYS, shares, strict=True):
        print(f"| `{key}` |", *(f"{share:.1%} |" for share in row))
