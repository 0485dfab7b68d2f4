"""Probability metrics, and the keys that share the curves of the macro AUCs."""

from functools import partial

import numpy as np
from scipy.special import ndtri
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import mlfast
from harness import Line, agree, optional, race, read, timed, with_signal

SUMS = ["log_loss", "brier", "ece_micro", "ece_macro"]
CURVES = [
    "d_prime",
    "recall_at_precision@0.9",
    "recall_at_specificity@0.95",
    "miscalibration_macro",
]


def evaluate(y_true, y_score, keys, **options):
    return mlfast.evaluate(y_true, y_score, metrics=keys, workers=1, **options)


def calibrated(n_rows, n_labels, relevant):
    """Return truth, its true probabilities, and their logits, as float32."""
    y_true, z = with_signal(n_rows, n_labels, relevant)
    z *= 2
    z += np.float32(np.log(relevant / (n_labels - relevant)) - 2)
    return y_true, 1 / (1 + np.exp(-z)), z


def ece(y, p):
    frequencies, means = calibration_curve(y, p, n_bins=15)
    counts = np.histogram(p, 15, (0, 1))[0]
    return np.abs(frequencies - means) @ counts[counts > 0] / len(p)


def miscalibration(y, p):
    return np.mean((y - p) ** 2) - np.mean((y - IsotonicRegression().fit_transform(p, y)) ** 2)


def recall_at_precision(y, p):
    precisions, recalls, _ = sk.precision_recall_curve(y, p)
    return recalls[precisions >= 0.9].max()


def recall_at_specificity(y, p):
    false, true, _ = sk.roc_curve(y, p, drop_intermediate=False)
    return true[false <= 0.05].max()


def scikit_learn(y_true, y_score):
    flat = y_true.ravel(), y_score.ravel()

    def macro(function):
        return np.mean([function(*column) for column in zip(y_true.T, y_score.T, strict=True)])

    return {
        "log_loss": lambda: sk.log_loss(*flat),
        "brier": lambda: sk.brier_score_loss(*flat),
        "ece_micro": lambda: ece(*flat),
        "ece_macro": lambda: macro(ece),
        "d_prime": lambda: np.sqrt(2) * ndtri(sk.roc_auc_score(y_true, y_score)),
        "recall_at_precision@0.9": lambda: macro(recall_at_precision),
        "recall_at_specificity@0.95": lambda: macro(recall_at_specificity),
        "miscalibration_macro": lambda: macro(miscalibration),
    }


def torchmetrics(y_true, y_score):
    if not (peer := optional("torchmetrics.functional.classification")):
        return {}
    import torch

    torch.set_num_threads(1)
    p, y, n = torch.from_numpy(y_score), torch.from_numpy(y_true).long(), y_true.shape[1]
    error, at_precision = peer.binary_calibration_error, peer.multilabel_recall_at_fixed_precision
    at_specificity = peer.multilabel_sensitivity_at_specificity
    return {
        "ece_micro": lambda: error(p.double().ravel(), y.ravel()),
        "ece_macro": lambda: np.mean(
            [error(*own) for own in zip(p.T.contiguous(), y.T, strict=True)]
        ),
        "d_prime": lambda: np.sqrt(2) * ndtri(float(peer.multilabel_auroc(p, y, n))),
        "recall_at_precision@0.9": lambda: at_precision(p, y, n, 0.9)[0].mean(),
        "recall_at_specificity@0.95": lambda: at_specificity(p, y, n, 0.95)[0].mean(),
    }


def peer_lines():
    y_true, y_score, _ = calibrated(20_000, 527, 3)
    for name, peer in (("scikit-learn", scikit_learn), ("torchmetrics", torchmetrics)):
        for key, job in peer(y_true, y_score).items():
            value, seconds = timed(job)
            ours = partial(evaluate, y_true, y_score, [key])
            agree(ours()[key], float(value), rtol=1e-3)  # the peers sum and compare in float32
            yield Line(f"{key}, 20,000 x 527", *race(ours, rounds=5), name, seconds, at_least=20)


def large_lines():
    y_true, y_score, z = calibrated(1_000_000, 100, 5)
    part = y_true[:20_000], y_score[:20_000]
    peers = scikit_learn(part[0], part[1].astype(float))
    agree(list(evaluate(*part, SUMS + CURVES).values()), [peers[key]() for key in SUMS + CURVES])

    sums, w = partial(evaluate, y_true, y_score, SUMS), np.linspace(0.5, 1.5, len(y_true))
    from_logits = partial(evaluate, y_true, z, SUMS, logits=True)
    agree(from_logits()["log_loss"], sums()["log_loss"], rtol=1e-6)
    jobs = sums, from_logits, partial(sums, sample_weight=w), lambda: read(y_true, y_score)
    plain, logits, weighted, floor = race(*jobs)
    yield Line("log loss, Brier and ECE, 1,000,000 x 100", plain, "read", floor, at_most=10)
    yield Line("the same from logits", logits, "read", floor)
    yield Line("the same with weights", weighted, "read", floor)

    default = list(evaluate(*part, None))
    jobs = (partial(evaluate, y_true, y_score, [*default, *more]) for more in ([], *zip(CURVES)))
    alone, *times = race(*jobs, rounds=3)
    for key, seconds in zip(CURVES, times, strict=True):
        yield Line(f"the default report and {key}", seconds, "without it", alone, at_most=1.15)


def lines():
    yield from large_lines()
    yield from peer_lines()
