"""What 1,000 resamples and the jackknife cost."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn import metrics as sk

import mlfast
from harness import RANKING, Line, agree, peak_mb, race, timed, with_signal, workload

KEYS = [*RANKING, "f1_micro", "f1_macro", "f1_samples", "roc_auc_macro", "pr_auc_macro"]


def lines():
    y_true, y_score = workload(20_000, 100, 5)
    plain = partial(mlfast.evaluate, y_true, y_score, metrics=KEYS, workers=1)

    def statistic(rows):
        y, s = y_true[rows], y_score[rows]
        return np.array([sk.f1_score(y, s > 0.5, average="macro"), sk.roc_auc_score(y, s)])

    first = plain(ci=0.5, n_resamples=1).intervals
    literal = statistic(np.random.default_rng([0, 0]).integers(20_000, size=20_000))
    agree(first["f1_macro"][0], literal[0])
    ours, once = race(partial(plain, ci=0.95), plain, rounds=4)
    title = "1,000 resamples of ranking, F1 and macro AUCs, 20,000 x 100"
    yield Line(title, ours, "one `evaluate`", once, at_most=100)
    rows = (np.arange(20_000),)
    _, seconds = timed(
        lambda: stats.bootstrap(rows, statistic, n_resamples=10, method="percentile")
    )
    peer = "`scipy.stats.bootstrap` of scikit-learn's F1 and ROC AUC alone (10 resamples, scaled)"
    yield Line("the same", ours, peer, 100 * seconds)
    peaks = [peak_mb(partial(plain, ci=0.95, n_resamples=n)) for n in (1000, 100)]
    yield Line(
        "the same, extra memory", peaks[0], "100 resamples", peaks[1], at_most=1.1, unit="MB"
    )

    y_true, y_score = with_signal(1_000_000, 100, 5)
    some = partial(mlfast.evaluate, y_true[:20_000], y_score[:20_000], ci=0.95)
    errors = [
        np.diff([ends for ends in some(ci_method=method).intervals.values() if ends[0] < ends[1]])
        for method in ("jackknife", "bootstrap")
    ]
    agree(np.median(errors[0] / errors[1]), 1, rtol=0.15)
    plain = partial(mlfast.evaluate, y_true, y_score, workers=1)
    ours, once = race(partial(plain, ci=0.95, ci_method="jackknife"), plain, rounds=3)
    yield Line("the jackknife of the default report", ours, "one `evaluate`", once, at_most=4)
