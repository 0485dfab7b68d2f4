"""Nested and lazy frames, sparse frames, exchange protocols, and probabilities of both classes."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
import scipy.sparse as sp

import mlfast
from awkward import plain, same_report
from mlfast.compat import sklearn as drop_in

Y, S = plain(23, 5)
NAMES = list("abcde")


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class LikeCuPy(OnlyDLPack):
    def __array__(self, *args, **kwargs):
        raise TypeError("no implicit conversion")


class OnlyArrowStream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def table(matrix):
    return pa.table(list(matrix.T), names=NAMES)


def frame(matrix):
    return pl.from_arrow(table(matrix))


def fixed(matrix):
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def lists(matrix):
    return fixed(matrix).cast(pa.list_(fixed(matrix).type.value_type))


CONTAINERS = {
    "polars array": lambda m: pl.DataFrame({"x": m}),
    "polars array series": pl.Series,
    "polars list": lambda m: pl.DataFrame({"x": pl.Series(m).arr.to_list()}),
    "polars sliced list": lambda m: pl.Series(np.r_[m[:3], m]).arr.to_list()[3:],
    "polars struct": lambda m: frame(m).select(x=pl.struct(NAMES)),
    "polars struct series": lambda m: frame(m).to_struct(),
    "polars struct and columns": lambda m: frame(m).select("a", pl.struct("b", "c"), "d", "e"),
    "polars arrays of one": lambda m: pl.DataFrame({NAMES[at]: m[:, [at]] for at in range(5)}),
    "polars lazy": lambda m: frame(m).lazy(),
    "arrow fixed list": lambda m: pa.table({"x": fixed(m)}),
    "arrow list": lists,
    "arrow chunks": lambda m: pa.chunked_array([lists(m)[:7], lists(m)[7:]]),
    "arrow tensor": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "arrow struct": lambda m: table(m).to_struct_array(),
    "arrow dictionary": lambda m: pa.table([c.dictionary_encode() for c in table(m)], names=NAMES),
    "arrow data set": lambda m: pa.dataset.dataset(table(m)),
    "arrow stream": lambda m: OnlyArrowStream(table(m)),
    "pandas lists": lambda m: pd.DataFrame({"x": m.tolist()}),
    "pandas series of arrays": lambda m: pd.Series(list(m)),
    "pandas on arrow": lambda m: pa.table({"x": lists(m)}).to_pandas(types_mapper=pd.ArrowDtype),
    "dlpack": OnlyDLPack,
    "dlpack and no conversion": LikeCuPy,
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_nested_and_lazy_containers(name):
    y_true, y_score, y_pred = map(CONTAINERS[name], (Y, S, (S > 0.5).astype(np.int8)))
    same_report(mlfast.evaluate(y_true, y_score), mlfast.evaluate(Y, S), rtol=0)
    assert drop_in.roc_auc_score(y_true, y_score) == drop_in.roc_auc_score(Y, S)
    assert drop_in.coverage_error(y_true, y_score) == drop_in.coverage_error(Y, S)
    assert drop_in.hamming_loss(y_true, y_pred) == drop_in.hamming_loss(Y, S > 0.5)


@pytest.mark.parametrize("name", ["polars array", "polars lazy", "arrow list", "dlpack"])
def test_beside_a_dask_array(name):
    y_score = pytest.importorskip("dask.array").from_array(S, chunks=10)
    same_report(mlfast.evaluate(CONTAINERS[name](Y), y_score), mlfast.evaluate(Y, S))


def test_the_fields_of_a_struct_are_matched_by_name():
    for y_score in (
        frame(S)[NAMES[::-1]].to_struct(),
        table(S).select(NAMES[::-1]).to_struct_array(),
    ):
        same_report(mlfast.evaluate(frame(Y), y_score), mlfast.evaluate(Y, S), rtol=0)


@pytest.mark.parametrize("null_encoding", ["mask", "encode"])
def test_a_null_in_a_dictionary_is_no_label(null_encoding):
    column = pa.array([1, None, 0]).dictionary_encode(null_encoding)
    y_true = pa.table({"a": column, "b": [0, 1, 0]})
    for form in (y_true, y_true.to_batches()[0], y_true.to_pandas(types_mapper=pd.ArrowDtype)):
        assert mlfast.hamming_loss(form, [[1, 1], [0, 1], [0, 0]], ignore=np.nan) == 0.2
        for function in (mlfast.hamming_loss, drop_in.hamming_loss):
            with pytest.raises((ValueError, TypeError), match=r"(?i)nan at row 1, column 0"):
                function(form, np.ones((3, 2)))
    with pytest.raises(ValueError, match="nan at row 1"):
        mlfast.hamming_loss(np.eye(3), np.eye(3), sample_weight=pa.chunked_array([column]))


@pytest.mark.parametrize(
    "y_true",
    [
        pl.Series([{"a": 1, "b": 0}, None]),
        pa.array([{"a": 1, "b": 0}, None]),
        pl.Series([[1, 0], [None, None]]),
        pl.Series([[True, False], [None, None]], dtype=pl.Array(pl.Boolean, 2)),
        pa.array([[1, 0], [None, None]]),
    ],
)
def test_nested_nulls_are_unknown(y_true):
    assert mlfast.hamming_loss(y_true, [[1, 1], [1, 0]], ignore=np.nan) == 0.5


@pytest.mark.parametrize("series", [pl.Series, pa.array, pd.Series])
def test_lists_that_are_no_matrix(series):
    tags = series([["a"], ["b", "a"]])
    assert mlfast.hamming_loss(mlfast.LabelSets(tags, ["a", "b"]), [[1, 0], [1, 1]]) == 0
    for y_true in (tags, series([["a"], ["b"]]), series([[0], [0, 1]]), series([[0, 1], None])):
        with pytest.raises((ValueError, TypeError), match="LabelSets"):
            mlfast.hamming_loss(y_true, np.eye(2))
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        mlfast.hamming_loss(series([0, 1]), np.eye(2))


def test_a_list_column_beside_others_is_refused():
    with pytest.raises(TypeError, match=r"y_score\['x'\] holds a list .* alone"):
        mlfast.coverage(Y[:, :2], pl.DataFrame({"id": range(len(S)), "x": S}))


def test_top_k_from_list_columns():
    order = np.argsort(-S, axis=1)[:, :3]
    expected = mlfast.ndcg_at_k(Y, S, k=3)
    for indices in (pl.Series(order), lists(order), OnlyDLPack(order), pl.LazyFrame({"x": order})):
        assert mlfast.ndcg_at_k(Y, mlfast.TopK(indices, n_labels=5), k=3) == expected


@pytest.mark.parametrize("fill", [0, np.nan])
def test_a_sparse_frame_is_a_sparse_matrix(fill):
    logits = sp.csr_array(np.where(S > 0.4, S - 2, 0))
    y_true, y_score = (
        pd.DataFrame(np.where(m == 0, fill, m), columns=NAMES).astype(pd.SparseDtype(float, fill))
        for m in (Y, logits.toarray())
    )
    expected = mlfast.evaluate(sp.csr_array(Y), logits)
    same_report(mlfast.evaluate(y_true, y_score[NAMES[::-1]]), expected)
    converted = map(pd.DataFrame.sparse.from_spmatrix, (sp.csr_array(1.0 * Y), logits))
    same_report(mlfast.evaluate(*converted), expected)


def test_sparse_frames_that_omit_something_else():
    ones = pd.DataFrame(Y).astype(pd.SparseDtype(int, 1))
    assert mlfast.hamming_loss(ones, Y) == 0
    unknown = pd.DataFrame([[1, np.nan], [0, 1]]).astype(pd.SparseDtype(float))
    assert mlfast.hamming_loss(unknown, [[1, 1], [1, 1]], ignore=np.nan) == 1 / 3
    mixed = pd.DataFrame({"a": pd.arrays.SparseArray([0, -1.0], fill_value=0), "b": [-3.0, 0]})
    assert mlfast.one_error([[0, 1], [0, 1]], mixed) == 0


def pairs(matrix):
    return np.stack([1 - matrix, matrix], axis=2)


def test_probabilities_of_both_classes():
    expected = mlfast.evaluate(Y, S)
    for y_score in (pairs(S), pairs(S).tolist(), pl.Series(pairs(S)), np.ma.array(pairs(S))):
        same_report(mlfast.evaluate(pairs(Y.astype(int)), y_score), expected)
    narrow = pairs(S).astype(ml_dtypes.bfloat16)
    same_report(mlfast.evaluate(Y, narrow), mlfast.evaluate(Y, narrow[:, :, 1]), rtol=0)
    masked = np.ma.masked_array(pairs(S), pairs(S) > 0.9)
    expected = mlfast.evaluate(Y, np.ma.masked_array(S, masked.mask.any(axis=2)))
    same_report(mlfast.evaluate(Y, masked), expected)
    with pytest.raises(ValueError, match=r"do not add up to 1\. For logits"):
        mlfast.coverage(Y, np.log(pairs(S)))


def test_bfloat16():
    torch = pytest.importorskip("torch")
    y_true, y_score, weights = (torch.tensor(m).bfloat16() for m in (Y, S, S[:, 0]))
    exact, heavy = y_score.double().numpy(), weights.double().numpy()
    both = torch.stack([1 - y_score, y_score], dim=2)
    for form in (both, list(both.transpose(0, 1)), OnlyDLPack(y_score)):
        assert mlfast.ranking_loss(Y, form) == mlfast.ranking_loss(Y, exact)
    arrays = [m.astype(ml_dtypes.bfloat16) for m in (Y, exact, heavy)]
    for y, s, w in ((y_true, y_score.requires_grad_(), weights), arrays):
        for function in (drop_in.roc_auc_score, drop_in.label_ranking_loss):
            assert function(y, s, sample_weight=w) == function(Y, exact, sample_weight=heavy)
        assert drop_in.roc_auc_score(y[:, 0], s[:, 0]) == drop_in.roc_auc_score(
            Y[:, 0], exact[:, 0]
        )
        np.testing.assert_array_equal(
            drop_in.multilabel_confusion_matrix(y, y, sample_weight=w),
            drop_in.multilabel_confusion_matrix(Y, Y, sample_weight=heavy),
        )


def test_the_weights_of_the_truth_are_the_default():
    weights = np.arange(len(Y)) % 4
    y_true = mlfast.io.LabelMatrix(Y, weights=weights)
    for y_score in (S, pytest.importorskip("dask.array").from_array(S, chunks=10)):
        report = mlfast.evaluate(y_true, y_score)
        same_report(report, mlfast.evaluate(Y, S, sample_weight=weights))
        assert any("instance weights" in note for note in report.notes)
    same_report(mlfast.evaluate(y_true, S, sample_weight=np.ones(len(Y))), mlfast.evaluate(Y, S))
