"""Top-k metrics on sparse scores with 670,091 labels, and on dense ones."""

from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

import mlfast
from harness import Line, agree, optional, peak_mb, race, timed, workload

N_LABELS = 670_091
KS = (1, 3, 5)
NAMES = ("precision", "ndcg", "ps_precision")
KEYS = [f"{name}@{k}" for name in NAMES for k in KS]


def extreme(n_rows):
    """Return 5 true labels and 100 untied scores per row, unsorted, with 3 labels in common."""
    rng = np.random.default_rng(0)
    steps = rng.integers(1, N_LABELS // 102, (n_rows, 102), dtype=np.int32)
    labels = rng.permuted(
        (steps.cumsum(axis=1, dtype=np.int32) + 97 * steps[:, :1]) % N_LABELS, axis=1
    )
    scores = rng.permuted(np.tile(np.linspace(0.01, 1, 100, dtype=np.float32), (n_rows, 1)), axis=1)

    def matrix(columns, values):
        starts = np.arange(n_rows + 1) * columns.shape[1]
        return csr_matrix((values.ravel(), columns.ravel(), starts), shape=(n_rows, N_LABELS))

    return matrix(labels[:, 97:], np.ones((n_rows, 5), np.float32)), matrix(labels[:, :100], scores)


def lines():
    y_true, y_score = extreme(1_000_000)
    gains = mlfast.inverse_propensity(y_true)
    job = partial(mlfast.evaluate, metrics=KEYS, inverse_propensity=gains, workers=1)
    part, scaled = (y_true[:20_000], y_score[:20_000]), "(a fiftieth, scaled)"
    expected = np.reshape(list(job(*part).values()), (3, 3))
    (ours,) = race(lambda: job(y_true, y_score), rounds=3)
    title = "1,000,000 x 670,091, 100 stored: P, nDCG and PSP at 1, 3, 5"

    if napkin := optional("napkinxc.metrics"):
        # It is many times slower on CSR matrices, so it gets lists, ranked outside its time.
        order = np.argsort(-part[1].data.reshape(-1, 100))
        ranked = np.take_along_axis(part[1].indices.reshape(-1, 100), order, axis=1)
        lists = part[0].indices.reshape(-1, 5).tolist(), ranked.tolist()
        values, seconds = timed(
            lambda: [
                napkin.precision_at_k(*lists, k=5),
                napkin.ndcg_at_k(*lists, k=5),
                napkin.psprecision_at_k(*lists, gains, k=5),
            ]
        )
        agree(expected, np.array(values)[:, ::2])
        yield Line(title, ours, f"napkinXC on ranked lists {scaled}", 50 * seconds, at_least=30)
    if pecos := optional("pecos.utils.smat_util"):
        values, seconds = timed(lambda: pecos.Metrics.generate(*part, topk=5))
        agree(expected[0], values.prec[::2])
        yield Line(title, ours, f"PECOS's precision and recall {scaled}", 50 * seconds, at_least=1)
    extra = peak_mb(lambda: job(y_true, y_score))
    yield Line("the same, extra memory", extra, "the limit", 100, at_most=1, unit="MB")

    if torch := optional("torch"):
        torch.set_num_threads(1)
        y_true, y_score = workload(100_000, 1000, 10)
        dense = partial(job, y_true, y_score, inverse_propensity=mlfast.inverse_propensity(y_true))
        top = partial(torch.topk, torch.from_numpy(y_score), 5)
        hits = np.take_along_axis(y_true, top().indices.numpy(), axis=1)
        agree(dense()["precision@5"], hits.mean(), rtol=1e-3)  # torch breaks ties as it likes
        ours, theirs = race(dense, top)
        yield Line(
            "the same, dense 100,000 x 1,000", ours, "`torch.topk` alone", theirs, at_least=1
        )
