"""IterativeKFold beside the iterative-stratification package, and as the rows grow."""

import numpy as np
import scipy.sparse

import mlfast
from harness import Line, agree, optional, race, timed, with_signal

N_FOLDS = 5


def tests_of(splitter, y_true):
    return [test for _, test in splitter.split(np.empty(y_true.shape[0]), y_true)]


def imbalance(y_true, tests):
    """Return the summed distance of the folds' label counts, and sizes, from even shares."""
    agree(np.sort(np.concatenate(tests)), np.arange(len(y_true)))
    counts = np.array([[*y_true[test].sum(axis=0), len(test)] for test in tests])
    return np.abs(counts - counts.mean(axis=0)).sum()


def against(peer):
    def both(seed):
        theirs = peer.MultilabelStratifiedKFold(N_FOLDS, shuffle=True, random_state=seed)
        return mlfast.IterativeKFold(N_FOLDS, seed=seed), theirs

    name = "iterative-stratification"
    sums = np.zeros(2)
    for seed in range(20):
        y_true, _ = with_signal(2000, 100, 3, long_tailed=True, seed=seed)
        sums += [imbalance(y_true, tests_of(splitter, y_true)) for splitter in both(seed)]
    job = "distance from even folds, 2,000 x 100, mean of 20"
    yield Line(job, sums[0] / 20, name, sums[1] / 20, at_most=1.05, unit="rows")

    y_true, _ = with_signal(20_000, 1000, 5, long_tailed=True)
    ours, theirs = both(0)
    their_tests, their_time = timed(lambda: tests_of(theirs, y_true))
    our_distance, their_distance = (
        imbalance(y_true, tests) for tests in (tests_of(ours, y_true), their_tests)
    )
    job = "distance from even folds, 20,000 x 1,000"
    yield Line(job, our_distance, name, their_distance, at_most=1.05, unit="rows")
    (our_time,) = race(lambda: tests_of(ours, y_true))
    yield Line("five folds, 20,000 x 1,000", our_time, name, their_time, at_least=50)


def lines():
    if peer := optional("iterstrat.ml_stratifiers"):
        yield from against(peer)
    tenth = scipy.sparse.csr_array(with_signal(100_000, 1000, 5, long_tailed=True)[0])
    whole = scipy.sparse.vstack([tenth] * 10, format="csr")
    splitter = mlfast.IterativeKFold(N_FOLDS)
    large, small = race(
        lambda: tests_of(splitter, whole), lambda: tests_of(splitter, tenth), rounds=3
    )
    yield Line("five folds, sparse 1,000,000 x 1,000", large, "10 x a tenth of it", 10 * small)
