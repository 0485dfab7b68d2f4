"""The keys that benchmarks name: what they add to the default report, and against the peers."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

import mlfast
from harness import Line, agree, optional, race, timed, with_signal

SHARING = {
    "map@5, r_precision@5": ["map@5", "r_precision@5"],
    "lwlrap": ["lwlrap"],
    "micro and macro rates at 5": [
        f"{name}_{average}@5"
        for name in ("precision", "recall", "f1")
        for average in ("micro", "macro")
    ],
    "F2, F1 of means, MCC, balanced accuracy": [
        *(f"f2_{average}" for average in ("micro", "macro", "weighted", "samples")),
        *(f"f1_{average}_of_means" for average in ("macro", "samples")),
        *(
            f"{name}_{average}"
            for name in ("mcc", "balanced_accuracy")
            for average in ("micro", "macro")
        ),
    ],
}
SAMPLED = 1000  # the rows given to a peer that loops over them in Python; its time is scaled up


def beside_the_default_report():
    run = partial(mlfast.evaluate, *with_signal(200_000, 100, 5, long_tailed=True), workers=1)
    default = list(run())
    sets = SHARING | {"all of those": [key for keys in SHARING.values() for key in keys]}
    alone, *times = race(run, *(partial(run, metrics=default + keys) for keys in sets.values()))
    for title, seconds in zip(sets, times, strict=True):
        yield Line(f"default report with {title}", seconds, "without", alone, at_most=1.15)


def top_5(y_score):
    top = np.zeros(y_score.shape, bool)
    np.put_along_axis(top, np.argpartition(-y_score, 5)[:, :5], True, axis=1)
    return top


def scikit_learn_ways():
    """Yield a key, what gives it from truth and scores, and whether that loops over the rows."""

    def of_means(y, s, average):
        p, r, *_ = sk.precision_recall_fscore_support(y, s > 0.5, average=average, zero_division=0)
        return 2 * p * r / (p + r)

    def lwlrap(y, s):
        return sk.label_ranking_average_precision_score(y, s, sample_weight=y.sum(axis=1))

    def pooled(function, y, s):
        return function(y.ravel(), s.ravel() > 0.5)

    def by_label(function, y, s):
        return np.mean(list(map(function, y.T, s.T > 0.5)))

    def at_5(function, average, y, s):
        return function(y, top_5(s), average=average, zero_division=0)

    def f2(average, y, s):
        return sk.fbeta_score(y, s > 0.5, beta=2, average=average, zero_division=0)

    yield "lwlrap", lwlrap, True
    for name in ("precision", "recall", "f1"):
        for average in ("micro", "macro"):
            yield f"{name}_{average}@5", partial(at_5, getattr(sk, f"{name}_score"), average), False
    for average in ("macro", "samples"):
        yield f"f2_{average}", partial(f2, average), False
        yield f"f1_{average}_of_means", partial(of_means, average=average), False
    yield "mcc_macro", partial(by_label, sk.matthews_corrcoef), False
    yield "balanced_accuracy_micro", partial(pooled, sk.balanced_accuracy_score), False
    yield "balanced_accuracy_macro", partial(by_label, sk.balanced_accuracy_score), False
    yield "mcc_micro", partial(pooled, sk.matthews_corrcoef), False


def torchmetrics_ways(torch, functions):
    def by_row(y, s, with_precisions):
        values = []
        for scores, truth in zip(torch.from_numpy(s), torch.from_numpy(y > 0), strict=True):
            hits = 5 * functions.retrieval.retrieval_precision(scores, truth, top_k=5)
            if with_precisions:  # it divides by the hits
                hits *= functions.retrieval.retrieval_average_precision(scores, truth, top_k=5)
            values.append(hits / truth.sum().clamp(1, 5))
        return torch.stack(values).mean().item()

    def mcc(y, s):
        pair = torch.from_numpy(s), torch.from_numpy(y)
        return functions.classification.multilabel_matthews_corrcoef(*pair, y.shape[1]).item()

    yield "map@5", partial(by_row, with_precisions=True), True
    yield "r_precision@5", partial(by_row, with_precisions=False), True
    yield "mcc_micro", mcc, False


def against_peers():
    y_true, y_score = with_signal(20_000, 527, 3, long_tailed=True)
    peers = {"scikit-learn": scikit_learn_ways()}
    if functions := optional("torchmetrics.functional"):
        (torch := optional("torch")).set_num_threads(1)
        peers["torchmetrics"] = torchmetrics_ways(torch, functions)
    for peer, ways in peers.items():
        for key, theirs, loops in ways:
            ours = partial(mlfast.evaluate, metrics=[key], undefined=0, workers=1)
            n_rows = SAMPLED if loops else len(y_true)
            part = y_true[:n_rows], y_score[:n_rows]
            value, seconds = timed(partial(theirs, *part))
            agree(ours(*part)[key], value, rtol=1e-5)
            (own,) = race(partial(ours, y_true, y_score))
            seconds *= len(y_true) / n_rows
            yield Line(f"{key}, 20,000 x 527", own, peer, seconds, at_least=20)


def lines():
    yield from beside_the_default_report()
    yield from against_peers()
