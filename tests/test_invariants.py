"""What must hold for every key of the table, whichever family computes it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import mlfast
from awkward import EVERY_KEY, close, given, probabilities, same_report, sparse, weights

N_ROWS, N_LABELS = 60, 9
GAINS = np.arange(1.0, N_LABELS + 1)
GROUPS = np.array(["x", "y", "z"])[np.random.default_rng(0).integers(3, size=N_ROWS)]


@pytest.fixture(params=["dense", "sparse", "dense and weighted", "sparse and weighted"])
def data(request, small_blocks):
    """Truth with unknown cells, scores with ties, and perhaps weights."""
    y_true, y_score = probabilities(N_ROWS, N_LABELS, unstored="sparse" in request.param)
    return y_true, y_score, weights(N_ROWS) if "weighted" in request.param else None


def options(**more):
    return {"metrics": EVERY_KEY, "inverse_propensity": GAINS, "ignore": -100, **more}


def evaluate(y_true, y_score, w, rows=slice(None), **more):
    w = None if w is None else w[rows]
    return mlfast.evaluate(y_true[rows], given(y_score[rows]), sample_weight=w, **options(**more))


def test_the_order_of_the_rows(data):
    order = np.random.default_rng(1).permutation(N_ROWS)
    same_report(evaluate(*data, order), evaluate(*data))


@pytest.mark.parametrize("ties", ["grouped", "expected"])
def test_the_order_of_the_columns(data, ties):
    y_true, y_score, w = data
    order = np.random.default_rng(1).permutation(N_LABELS)
    # Which of two tied labels is retrieved matters once they are worth different amounts.
    alike = {"ties": ties, "inverse_propensity": GAINS if ties == "expected" else GAINS**0}
    expected = evaluate(*data, **alike)
    alike["inverse_propensity"] = alike["inverse_propensity"][order]
    report = evaluate(y_true[:, order], y_score[:, order], w, **alike)
    for name in list(report.per_label)[1:]:
        report.per_label[name] = report.per_label[name][order.argsort()]
    same_report(report, expected)


@pytest.mark.parametrize(
    "hold", [np.asfortranarray, pd.DataFrame, np.ndarray.tolist, scipy.sparse.coo_array]
)
def test_the_container(hold):
    y_true, y_score = probabilities(N_ROWS, N_LABELS)
    scores = sparse(y_score) if hold is scipy.sparse.coo_array else hold(y_score)
    same_report(mlfast.evaluate(hold(y_true), scores, **options()), evaluate(y_true, y_score, None))


def test_whole_weights_repeat_rows(data):
    y_true, y_score, _ = data
    repeats = np.random.default_rng(1).integers(4, size=N_ROWS)
    repeated = evaluate(y_true, y_score, None, np.arange(N_ROWS).repeat(repeats))
    same_report(evaluate(y_true, y_score, repeats), repeated)


def test_threads_give_the_same_bits(data):
    one, several = (evaluate(*data, groups=GROUPS, workers=n) for n in (1, 3))
    assert one.to_dict() == several.to_dict()


def same_groups(report, expected):
    same_report(report, expected)
    assert list(report.groups) == list(expected.groups) == ["x", "y", "z"]
    for group, own in expected.groups.items():
        same_report(report.groups[group], own)
        assert report.groups[group].notes == own.notes


def test_batches_and_checkpoints(data):
    y_true, y_score, w = data
    parts = [mlfast.Evaluator(**options()) for _ in range(2)]
    for number, rows in enumerate(np.split(np.arange(N_ROWS), [1, 20, 23, 45])):
        more = {"sample_weight": None if w is None else w[rows], "groups": GROUPS[rows]}
        parts[number % 2].update(y_true[rows], given(y_score[rows]), **more)
    whole = mlfast.Evaluator.from_state_dict(parts[1].state_dict())
    whole.merge(pickle.loads(pickle.dumps(parts[0])))
    same_groups(whole.compute(), evaluate(*data, groups=GROUPS))


def test_dask(data):
    da = pytest.importorskip("dask.array")
    y_true, y_score, w = data
    chunked = da.from_array(y_true, (25, 4))
    report = mlfast.evaluate(chunked, given(y_score), sample_weight=w, **options(groups=GROUPS))
    same_groups(report, evaluate(*data, groups=GROUPS))


@pytest.mark.parametrize("method", ["bootstrap", "jackknife"])
def test_intervals_lie_about_the_value(method):
    y_true, y_score = probabilities(N_ROWS, N_LABELS, unstored=method == "jackknife")
    report = evaluate(y_true, y_score, weights(N_ROWS), ci=0.99, ci_method=method, n_resamples=40)
    for key, (low, high) in report.intervals.items():
        if key.startswith("labels_hit@"):
            assert np.isnan((low, high)).all()
        else:  # a percentile interval need not hold its value
            slack = (high - low) * (method == "bootstrap")
            assert low - slack <= report[key] <= high + slack, key


def test_a_group_is_its_rows_alone(data):
    report = evaluate(*data, groups=GROUPS)
    assert report == evaluate(*data)
    for group, own in report.groups.items():
        same_report(own, evaluate(*data, group == GROUPS))


def test_a_label_group_is_its_columns_alone(data):
    y_true, y_score, w = data
    columns = [1, 4, 5, 8]
    own = evaluate(*data, label_groups={"some": columns}).label_groups["some"]
    keys = [key for key in own if not key.rpartition("@")[2].isdigit() and key != "lwlrap"]
    alone = {"metrics": keys, "inverse_propensity": None}
    expected = evaluate(y_true[:, columns], y_score[:, columns], w, **alone)
    assert len(keys) >= 21
    close([own[key] for key in keys], list(expected.values()))


@pytest.mark.parametrize("undefined", ["skip", 0])
def test_labels_that_never_occur_may_share_a_column(undefined, monkeypatch):
    y_true, y_score = probabilities(N_ROWS, N_LABELS, unstored=True)
    columns, w = np.arange(N_LABELS) * 500 + 7, weights(N_ROWS)
    wide = [
        scipy.sparse.csr_array((m.data, columns[m.indices], m.indptr), shape=(N_ROWS, 5000))
        for m in (scipy.sparse.csr_array(y_true), sparse(y_score))
    ]
    more = {"inverse_propensity": np.ones(5000), "undefined": undefined, "groups": GROUPS}
    more |= {"label_groups": {"half": range(2500)}, "sample_weight": w}
    report = mlfast.evaluate(*wide, **options(**more))
    monkeypatch.setattr("mlfast._engine.sums.Sums.active_labels", lambda *_: None)
    expected = mlfast.evaluate(*wide, **options(**more))
    same_groups(report, expected)
    same_report(report.label_groups["half"], expected.label_groups["half"])
    assert (report.notes, report.labels_averaged) == (expected.notes, expected.labels_averaged)
