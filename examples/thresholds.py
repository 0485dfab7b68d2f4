"""Compare the ways of turning scores into label sets, on rows that none of them has seen.

python examples/thresholds.py   # needs scikit-learn
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import mlfast

METRICS = ["f1_macro", "f1_micro", "f1_samples", "hamming_loss"]
FITS = [
    {"method": "per_label"},
    {"method": "per_label", "metric": "f1_micro"},
    {"method": "global"},
    {"method": "global", "metric": "f1_micro"},
    {"method": "proportion"},
    {"method": "cardinality"},
    {"method": "linear"},
    {"method": "top_k"},
    {"method": "max_gap"},
]


def made_up_data(n_rows, n_labels):
    """Return features, and labels whose frequencies run from 30% to 1%."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n_rows, 20))
    signal = features @ rng.normal(size=(20, n_labels))
    signal += rng.normal(size=signal.shape) * rng.uniform(1, 4, n_labels)
    ranks = (-signal).argsort(axis=0).argsort(axis=0)
    return features, ranks < np.geomspace(0.3, 0.01, n_labels) * n_rows


def main():
    features, y_true = made_up_data(20_000, 30)
    train, valid, test = slice(2000), slice(2000, 5000), slice(5000, None)
    # So much regularisation leaves the model ranking well, yet shy of the rare labels.
    # scikit-learn 1.10 replaces C by alpha = 1 / C.
    penalty = {"alpha": 100} if hasattr(LogisticRegression(), "alpha") else {"C": 0.01}
    model = OneVsRestClassifier(LogisticRegression(**penalty)).fit(features[train], y_true[train])
    y_score = model.predict_proba(features)

    def show(title, threshold):
        report = mlfast.evaluate(y_true[test], y_score[test], threshold=threshold, metrics=METRICS)
        print(f"| {title} | {' | '.join(f'{report[key]:.3f}' for key in METRICS)} |")

    print(f"| rule | {' | '.join(METRICS)} |\n|---|{'--:|' * len(METRICS)}")
    show("a threshold of 0.5", 0.5)
    for options in FITS:
        rule = mlfast.calibrate(y_true[valid], y_score[valid], **options)
        show(" for ".join(f"`{value}`" for value in options.values()), rule)

    rule = mlfast.calibrate(y_true[valid], y_score[valid], confidence=True)
    before, after = (
        np.mean((guess - y_true[test]) ** 2)
        for guess in (y_score[test], rule.confidence(y_score[test]))
    )
    print(f"\nThe Brier score is {before:.3f} for the scores and {after:.3f} for the confidence.")


if __name__ == "__main__":
    main()
