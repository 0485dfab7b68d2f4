"""`diagnose` beside reading its input, and its memory with 670,091 sparse labels."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

import mlfast
from harness import Line, agree, peak_mb, race, read, with_signal, workload

N_LABELS = 670_091


def check(y_true, y_score):
    """Compare the counts with a product of matrices, and the first label's mistakes with a sort."""
    found = mlfast.diagnose(y_true, y_score)
    wrong = (y_score > 0.5) & (y_true == 0)
    counts = y_true.T.astype(np.float32) @ wrong.astype(np.float32)
    pairs = found.confusions["relevant"], found.confusions["predicted"]
    agree(found.confusions["count"], counts[pairs])
    agree(len(pairs[0]), np.count_nonzero(counts))
    agree(found.mistakes["score"][:10], np.sort(y_score[wrong[:, 0], 0])[::-1][:10])


def sparse(n_rows):
    """Return 5 long-tailed labels and 20 scores a row, of which 3 are wrongly above 0.5."""
    rng = np.random.default_rng(0)
    topics = ((N_LABELS // 2) ** rng.random((n_rows, 1))).astype(int)
    ids = (topics + rng.integers(1, 50, (n_rows, 22)).cumsum(axis=1)) % N_LABELS
    scores = 0.5 * (rng.random((n_rows, 20), np.float32) + (np.arange(20) < 6))
    truth = np.ones(5 * n_rows, bool), ids[:, :5].ravel(), 5 * np.arange(n_rows + 1)
    return csr_array(truth, (n_rows, N_LABELS)), mlfast.TopK(ids[:, 2:], scores, n_labels=N_LABELS)


def lines():
    job = partial(mlfast.diagnose, workers=1)
    for scores, make in (
        ("probabilities", partial(with_signal, long_tailed=True)),
        ("normal scores", with_signal),
        ("random scores", workload),
    ):
        y_true, y_score = make(1_000_000, 100, 5)
        check(y_true[:100_000], y_score[:100_000])
        wrong = np.count_nonzero((y_score > 0.5) > y_true) / len(y_true)
        ours, floor = race(partial(job, y_true, y_score), partial(read, y_true, y_score), rounds=3)
        title = f"1,000,000 x 100, {scores}, {wrong:.2g} false positives a row"
        yield Line(title, ours, "read", floor, at_most=12)

    inputs = sparse(150_000)
    found = job(*inputs).confusions
    agree(found["count"].sum(), 150_000 * 5 * 3)
    title = f"150,000 x 670,091, 20 stored, {len(found['count']):,} pairs"
    ours, theirs = race(
        partial(job, *inputs), partial(mlfast.evaluate, *inputs, workers=1), rounds=2
    )
    yield Line(title, ours, "the default report", theirs)
    table = sum(column.nbytes for column in found.values()) / 1e6
    extra = peak_mb(partial(job, *inputs))
    yield Line("the same, extra memory", extra, "the table of confusions", table, unit="MB")
