"""Dask arrays, on threads and on a real cluster."""

import os

import numpy as np
import pytest
import scipy.sparse

import mlfast
from awkward import plain, problem, same_report, sparse, weights
from mlfast.io import LabelMatrix

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

Y, S = problem(120, 7, unknown=True)
W = weights(120)
W[:5] = 0
EXPECTED = mlfast.evaluate(Y, S, sample_weight=W, ignore=-100)
ROWS = (5, 1, 0, 30, 14, 20, 43, 7)


def test_unequal_chunks():
    y_true, y_score = da.from_array(Y, (50, 3)), da.from_array(S, (ROWS, 4))
    for pair in (
        (y_true, y_score),
        (Y, y_score),
        (y_true, S),
        (scipy.sparse.csr_array(Y), y_score),
    ):
        same_report(mlfast.evaluate(*pair, sample_weight=W, ignore=-100), EXPECTED)


def test_any_container_may_stand_beside_a_dask_array():
    y_true, y_score = plain(12, 3)
    expected, order = mlfast.evaluate(y_true, y_score), np.argsort(-y_score)
    for truth in (
        y_true.tolist(),
        scipy.sparse.coo_array(y_true),
        mlfast.LabelSets(map(np.flatnonzero, y_true), labels=["a", "b", "c"]),
        LabelMatrix(scipy.sparse.csc_array(y_true), unknown=scipy.sparse.coo_array((12, 3))),
    ):
        same_report(mlfast.evaluate(truth, da.from_array(y_score, 5)), expected)
    for scores in (
        mlfast.TopK(order, np.take_along_axis(y_score, order, 1), n_labels=3),
        [np.c_[1 - column, column] for column in y_score.T],
    ):
        same_report(mlfast.evaluate(da.from_array(y_true, 5), scores), expected)

    truth, pred = (LabelMatrix(y_true[::way], row_ids=np.arange(12)[::way]) for way in (1, -1))
    report = mlfast.evaluate(truth, da.from_array(y_score, 5), y_pred=pred, sample_weight=range(12))
    assert report["hamming_loss"] == 0
    twice = scipy.sparse.coo_array(([0.1, 0.2], ([7, 7], [1, 1])), shape=(12, 3))
    with pytest.raises(ValueError, match="two scores at row 7, column 1"):
        mlfast.evaluate(da.from_array(y_true, 5), twice)


def test_gathering_keeps_masks_and_sparse_chunks():
    y_true = da.from_array(np.eye(4), 2)
    assert (
        mlfast.recall(y_true.map_blocks(scipy.sparse.csr_matrix), np.eye(4), average="micro") == 1
    )
    assert mlfast.hamming_loss(da.ma.masked_array(y_true, np.eye(4)), np.zeros((4, 4))) == 0


def test_named_sparse_chunks_are_reordered_once_however_often_they_are_read():
    y_true, y_score = plain(12, 3)
    truth = LabelMatrix(y_true, label_names=["a", "b", "c"])
    scores = LabelMatrix(sparse(y_score[:, [2, 0, 1]]), label_names=["c", "a", "b"])
    report = mlfast.evaluate(truth, scores, sample_weight=da.ones(12, chunks=5))
    same_report(report, mlfast.evaluate(y_true, y_score))


def test_unknown_chunk_sizes(capsys):
    keep = da.from_array(W > 0, 40)
    y_true, y_score, w = (da.from_array(part, 40)[keep] for part in (Y, S, W))
    report = mlfast.evaluate(y_true, y_score, sample_weight=w, ignore=-100, progress=True)
    same_report(report, EXPECTED)
    assert np.isnan(y_true.shape[0])
    assert "Evaluating" in capsys.readouterr().err


def test_errors_speak_of_the_whole_array():
    y_score = S.copy()
    y_score[77] = np.nan
    with pytest.raises(ValueError, match="NaN at row 77,"):
        mlfast.evaluate(Y, da.from_array(y_score, 10), ignore=-100)
    with pytest.raises(ValueError, match="transpose"):
        mlfast.evaluate(Y, da.from_array(S.T))
    with pytest.raises(ValueError, match="both -1 and 0"):
        mlfast.evaluate(da.from_array(np.array([[1, 0], [1, -1]]), 1), np.eye(2))
    with pytest.raises(ValueError, match="compute"):
        mlfast.evaluate(Y, da.from_array(S), ci=0.9)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_cluster_of_two_processes_that_loses_a_worker(tmp_path):
    def load(chunk, block_id=None):
        """Die on the second reading of one chunk, when the first pass's results are spread out."""
        (tmp_path / f"process-{os.getpid()}").touch()
        if block_id[0] == 3:
            readings = len(list(tmp_path.glob("reading-*")))
            (tmp_path / f"reading-{readings}").touch()
            if readings == 1:
                os._exit(1)
        return chunk

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(
            dashboard_address="127.0.0.1:0", silence_logs=50, **options
        ) as cluster,
        distributed.Client(cluster),
    ):
        y_score = da.from_array(S, (10, 7)).map_blocks(load, meta=S[:0])
        report = mlfast.evaluate(da.from_array(Y, 25), y_score, sample_weight=W, ignore=-100)
    same_report(report, EXPECTED)
    assert len(list(tmp_path.glob("reading-*"))) >= 3
    assert len(list(tmp_path.glob("process-*"))) >= 2
    assert not (tmp_path / f"process-{os.getpid()}").exists()
