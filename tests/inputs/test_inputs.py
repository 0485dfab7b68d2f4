"""Every container gives the same report, and every bad input a clear error."""

import copy

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import mlfast
from awkward import LENGTHS, close, plain, problem, same_report, sparse
from mlfast._inputs.containers import LabelMatrix
from mlfast._kernels import layout

Y, S = problem(41, 11)
NAMES = list("abcdefghijk")
PAIR = [[1, 0], [0, 1]], [[0.7, 0.2], [0.6, 0.4]]


def read_only(matrix):
    matrix = matrix.copy()
    matrix.flags.writeable = False
    return matrix


def unaligned(matrix):
    return np.frombuffer(b"\0" + matrix.tobytes(), matrix.dtype, offset=1).reshape(matrix.shape)


def by_column(matrix):
    return {name: matrix[:, i].copy() for i, name in enumerate(NAMES)}


DENSE = {
    "fortran": np.asfortranarray,
    "strided": lambda m: m.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "strided fortran": lambda m: np.asfortranarray(m.repeat(2, axis=0))[::2],
    "reversed": lambda m: m[::-1, ::-1].copy()[::-1, ::-1],
    "reversed fortran": lambda m: np.asfortranarray(m[:, ::-1])[:, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda m: m.astype(np.dtype(np.float64).newbyteorder()),
    "long double": lambda m: np.asfortranarray(m, np.longdouble),
    "objects": lambda m: m.astype(object),
    "lists": np.ndarray.tolist,
    "rows": list,
    "masked": np.ma.masked_array,
    "pandas": pd.DataFrame,
    "pandas columns": lambda m: pd.DataFrame(by_column(m), copy=False),
    "pandas mixed": lambda m: pd.DataFrame(by_column(m)).astype({"a": float, "b": "Float64"}),
    "polars": lambda m: pl.DataFrame(by_column(m)),
    "predict_proba": lambda m: [np.c_[1 - column, column] for column in m.T],
}


@pytest.mark.parametrize("name", DENSE)
def test_dense_containers(simd, name):
    y_true, y_score = DENSE[name](Y), DENSE[name](S)
    same_report(mlfast.evaluate(y_true, y_score), mlfast.evaluate(Y, S), rtol=0)


def test_memory_maps(tmp_path, small_blocks):
    np.save(tmp_path / "y.npy", Y)
    np.save(tmp_path / "s.npy", np.asfortranarray(S))
    mapped = [np.load(tmp_path / name, mmap_mode="r") for name in ("y.npy", "s.npy")]
    same_report(mlfast.evaluate(*mapped), mlfast.evaluate(Y, S), rtol=0)


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdg", ">i2", ">f2", ml_dtypes.bfloat16])
def test_labels_of_every_dtype_length_and_order(simd, dtype):
    for n_labels in LENGTHS:
        y_true = problem(19, n_labels)[0]
        forms = [y_true.astype(dtype), np.asfortranarray(y_true.astype(dtype))]
        if np.dtype(dtype).kind not in "bu":
            forms += [(2 * y_true - 1).astype(dtype), np.where(y_true, 1, -0.0).astype(dtype)]
        for form in forms:
            assert mlfast.hamming_loss(form, y_true) == mlfast.hamming_loss(y_true, form) == 0


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQe", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_scores_of_every_dtype(dtype):
    y_score = (plain(41, 11)[1] * 20 - 4).clip(0).astype(dtype)
    same_report(mlfast.evaluate(Y, y_score), mlfast.evaluate(Y, y_score.astype(float)), rtol=0)


def test_every_float16_is_widened_exactly(simd):
    halves = np.arange(2**16 + 3).astype(np.uint16)
    np.testing.assert_array_equal(layout.widen_half(halves), halves.view(np.float16))


@pytest.mark.parametrize(
    "low",
    [
        np.int64(2**53),
        np.int64(-(2**62)),
        np.uint64(2**64 - 2),
        np.int32(2**24),
        1.0,
        np.longdouble(1),
    ],
)
def test_scores_are_never_narrowed(low):
    high = low + 1 if isinstance(low, np.integer) else np.nextafter(low, np.inf)
    y_score = np.array([[high, low], [low, high]])
    for scores in (y_score, sp.csr_array(y_score)):
        report = mlfast.evaluate(np.eye(2), scores, threshold=float(low))
        assert (report["ranking_loss"], report["roc_auc_macro"]) == (0, 1)
        assert report["hamming_loss"] == (0 if float(low) == int(low) else 0.5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ml_dtypes.bfloat16])
def test_a_score_is_not_above_the_same_threshold(dtype):
    numbers = np.r_[0.3, 0.1, 1e-40, -0.7, np.random.default_rng(0).normal(size=200)]
    y_score = numbers.astype(dtype)[None]
    for threshold in (numbers, numbers.tolist(), y_score[0]):
        for scores in (y_score, np.nextafter(y_score, dtype(np.inf))):
            y_true = scores != y_score
            report = mlfast.evaluate(y_true, scores, threshold=threshold, metrics=["hamming_loss"])
            assert report["hamming_loss"] == 0


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
def test_sparse_formats(small_blocks, kind, form):
    y_score = plain(*Y.shape)[1]
    y_true, scores = kind(Y).asformat(form), kind(y_score).asformat(form)
    for pair in ((y_true, y_score), (Y, scores), (y_true, scores)):
        same_report(mlfast.evaluate(*pair), mlfast.evaluate(Y, y_score))


def test_label_sets_and_top_k():
    ids = [np.flatnonzero(row)[::-1].repeat(2) for row in Y]
    order = np.argsort(-S, axis=1)[:, :5]
    top_scores = np.take_along_axis(S, order, axis=1)
    order[::3, 2] = -1
    stored = np.full((41, 12), np.nan, S.dtype)
    np.put_along_axis(stored, order, top_scores, axis=1)
    expected = mlfast.evaluate(Y, sparse(stored[:, :11]))
    for y_true in (
        mlfast.LabelSets(ids, labels=11),
        mlfast.LabelSets([[NAMES[i] for i in row] for row in ids], labels=NAMES),
    ):
        same_report(mlfast.evaluate(y_true, mlfast.TopK(order, top_scores, n_labels=11)), expected)


def test_top_k_without_scores_serves_rankings_only():
    top = mlfast.TopK([[2, -1, 0]], n_labels=4)
    report = mlfast.evaluate([[1, 0, 0, 0]], top)
    assert report["reciprocal_rank"] == 0.5
    assert not {"hamming_loss", "roc_auc_micro"} & set(report)
    with pytest.raises(ValueError, match="needs a TopK with scores"):
        mlfast.evaluate([[1, 0, 0, 0]], top, metrics=["f1_micro"])
    with pytest.raises(ValueError, match="only an order"):
        mlfast.roc_auc([[1, 0, 0, 0]], top, average="micro")


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_sparse_inputs_stay_as_they_were(index):
    y_true, y_score = sparse(Y.astype(float), seed=1), sparse(S)
    for matrix in (y_true, y_score):
        matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    before = copy.deepcopy((y_true, y_score))
    same_report(mlfast.evaluate(y_true, y_score, ties="first"), mlfast.evaluate(Y, S, ties="first"))
    for old, new in zip(before, (y_true, y_score), strict=True):
        assert old.indices.tolist() == new.indices.tolist()
        assert old.data.tolist() == new.data.tolist()


def test_repeated_entries():
    repeated = sp.coo_array(([1, 1, 1], ([0, 0, 1], [1, 1, 0])), shape=(2, 2))
    assert mlfast.hamming_loss(repeated, [[0, 1], [1, 0]]) == 0
    with pytest.raises(ValueError, match="two scores at row 0, column 1"):
        mlfast.coverage(PAIR[0], repeated)
    with pytest.raises(ValueError, match="two scores at row 1, column 0"):
        mlfast.coverage(PAIR[0], mlfast.TopK([[0, -1, -1], [0, 1, 0]], n_labels=2))


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", [0, 2]),
        ("indices", [-1, 1]),
        ("indices", [0]),
        ("indptr", [0, 1, 3]),
        ("indptr", [0, 3, 2]),
        ("indptr", [1, 1, 2]),
        ("indptr", [0, 2]),
        ("data", [1]),
    ],
)
def test_malformed_sparse_input_is_refused(kind, part, values):
    broken = kind(np.eye(2))
    setattr(broken, part, np.array(values))
    for pair in ((broken, np.eye(2)), (np.eye(2), broken)):
        with pytest.raises(ValueError, match=r"malformed|run from 0"):
            mlfast.evaluate(*pair)


def test_every_way_to_say_unknown_agrees(small_blocks):
    mask = np.random.default_rng(0).random(Y.shape) < 0.2
    expected = mlfast.evaluate(np.where(mask, -100, Y), S, ignore=-100)
    y_score, junk = np.where(mask, np.nan, S), np.where(mask, 7, Y)
    kept = y_score.copy()
    for y_true, scores, ignore in (
        (np.where(mask, -1, Y), y_score, -1),
        (np.where(mask, 0, 2 * Y - 1), y_score, 0),
        (np.where(mask, -np.nan, Y), y_score, np.nan),
        (np.where(mask, 255, Y.astype(np.uint8)), y_score, 255),
        (pd.DataFrame(Y).astype("Int8").mask(mask), y_score, np.nan),
        (sp.csr_array(np.where(mask, -1, Y)), y_score, -1),
        (np.ma.masked_array(junk, mask), y_score, None),
        (junk, np.ma.masked_array(y_score, mask), None),
        (LabelMatrix(sp.csr_array(junk), unknown=sp.csr_array(mask)), sparse(S), None),
    ):
        same_report(mlfast.evaluate(y_true, scores, ignore=ignore), expected)
    np.testing.assert_array_equal(y_score, kept)


def test_ignoring_every_irrelevant_cell_warns():
    with pytest.warns(UserWarning, match="-1/\\+1") as caught:
        mlfast.coverage([[1, -1]], [[0.2, 0.7]], ignore=-1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_rows_of_weight_zero_are_never_looked_at(small_blocks, container):
    w = np.arange(41) % 3 * (np.arange(41) > 8)
    y_score = plain(*Y.shape)[1]
    junk = np.where(w[:, None], Y, 9), np.where(w[:, None], y_score, np.nan)
    ours = mlfast.evaluate(*map(container, junk), sample_weight=w)
    same_report(ours, mlfast.evaluate(Y.repeat(w, axis=0), y_score.repeat(w, axis=0)))
    by_row = mlfast.coverage(*map(container, junk), sample_weight=w, undefined=0, per_sample=True)
    assert np.isnan(by_row).tolist() == (w == 0).tolist()


def test_columns_are_matched_by_name():
    y_true, expected = pd.DataFrame(Y, columns=NAMES), mlfast.evaluate(Y, S, ties="first")
    turned = np.roll(np.arange(11), 3)
    names = [NAMES[i] for i in turned]
    for y_score in (
        pd.DataFrame(S[:, turned], columns=names),
        LabelMatrix(sparse(S[:, turned]), label_names=names),
    ):
        report = mlfast.evaluate(y_true, y_score, ties="first")
        same_report(report, expected)
        assert report.per_label["label"].tolist() == NAMES
    assert "by position" in mlfast.evaluate(y_true, pd.DataFrame(S)).notes[0]
    with pytest.raises(ValueError, match="only y_true has 'k' and only y_score has 'z'"):
        mlfast.coverage(y_true, pd.DataFrame(S, columns=[*NAMES[:-1], "z"]))


def test_rows_are_matched_by_id():
    y_true = LabelMatrix(np.eye(2), row_ids=["p", "q"])
    assert mlfast.hamming_loss(y_true, LabelMatrix(np.eye(2)[::-1], row_ids=["q", "p"])) == 0
    for ids, message in (
        (["p", "r"], "only y_true has 'q'"),
        (["p", "p"], "repeats the row id 'p'"),
    ):
        with pytest.raises(ValueError, match=message):
            mlfast.hamming_loss(y_true, LabelMatrix(np.eye(2), row_ids=ids))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_nan_is_found_wherever_it_is(simd, path, dtype):
    for n_labels in (1, 9, 70):
        y_true, y_score = plain(5, n_labels)
        for row, column in np.ndindex(y_score.shape):
            scores = y_score.astype(dtype)
            scores[row, column] = np.nan if column % 2 else -np.nan
            with pytest.raises(ValueError, match=f"NaN at row {row}, column {column},"):
                mlfast.coverage(y_true, scores, ties="first")


@pytest.mark.parametrize("shape", [(1100, 1), (40, 33), (3, 600)])
@pytest.mark.parametrize("stored", [1, 0.7])
def test_nan_is_found_while_the_relevant_scores_are_taken(shape, stored):
    rng = np.random.default_rng(0)
    y_true, y_score = rng.random(shape) < 0.1, rng.random(shape) * (rng.random(shape) < stored)
    scores = y_score if stored == 1 else sp.csr_array(y_score)
    values = scores.ravel() if stored == 1 else scores.data
    for entry, (row, column) in enumerate(np.argwhere(y_score)):
        values[entry] = np.nan
        with pytest.raises(ValueError, match=f"NaN at row {row}, column {column},"):
            mlfast.roc_auc(y_true, scores, average="micro")
        values[entry] = 0.5


def test_minus_one_and_zero_in_different_blocks(small_blocks):
    y_true = np.r_[Y[:7], 2 * Y[7:] - 1]
    with pytest.raises(ValueError, match=r"both -1 and 0 .* row 7.*ignore="):
        mlfast.coverage(y_true, S)


@pytest.mark.parametrize(
    ("y_true", "y_score", "options", "message"),
    [
        ([1, 0], [0.5, 0.2], {}, r"shape \(2,\) and y_score has shape \(2,\).*reshape"),
        (np.zeros((0, 2)), np.zeros((0, 2)), {}, "At least one row"),
        (np.zeros((2, 3)), np.zeros((3, 2)), {}, r"\(2, 3\).*\(3, 2\).*transpose"),
        (sp.coo_array([1, 0]), PAIR[1], {}, r"shape \(2,\)"),
        ([[1, 0], [0, 2]], PAIR[1], {}, "2 at row 1, column 1.*ignore=2"),
        (np.uint8([[1, 0], [0, 255]]), PAIR[1], {"ignore": -1}, "255 at row 1, column 1"),
        (PAIR[1], PAIR[0], {}, "0.7 at row 0, column 0.*Truth comes first"),
        ([[1, 0], [None, 1]], PAIR[1], {}, "nan at row 1, column 0"),
        ([[1, 0], [-1, 1]], PAIR[1], {}, "-1 at row 1, column 0 and 0 at row 0, column 1.*ignore="),
        (sp.csr_array([[1, 0], [-1, 1]]), PAIR[1], {}, "-1 at row 1, column 0.*ignore="),
        (sp.csr_array([[1, 0], [3, 1]]), PAIR[1], {}, "3 at row 1, column 0"),
        ([[0], [0, 1]], PAIR[1], {}, "row 1 is not as long.*LabelSets"),
        ([{0}, {1}], PAIR[1], {}, "LabelSets"),
        ([["1", "0"], ["0", "1"]], PAIR[1], {}, "real numbers"),
        (pd.DataFrame({"id": ["x", "y"], "a": [0, 1]}), PAIR[1], {}, r"y_true\['id'\] holds 'x'"),
        ("truth.csv", PAIR[1], {}, "mlfast.io"),
        (PAIR[0], np.eye(2) * 1j, {}, "real numbers"),
        (PAIR[0], None, {}, "not None"),
        (PAIR[0], [np.eye(2), np.ones((2, 1))], {}, "one column for label 1"),
        ([np.eye(2), np.ones((2, 2))], [np.eye(2)] * 2, {}, "item 1 .* batches"),
        (PAIR[0], mlfast.TopK([[0], [2]], n_labels=2), {}, "column 2 in row 1"),
        (PAIR[0], mlfast.TopK([[0.5], [0.1]], n_labels=2), {}, "must be integers"),
        (*PAIR, {"sample_weight": [1, -1]}, "-1.0 at row 1"),
        (*PAIR, {"sample_weight": [np.inf, 1]}, "inf at row 0"),
        (*PAIR, {"sample_weight": [1]}, "one weight per row"),
        (*PAIR, {"ties": "random"}, "ties must be one of"),
        (*PAIR, {"undefined": "zero"}, "undefined must be"),
        (*PAIR, {"ignore": 1}, "every relevant cell"),
        (*PAIR, {"workers": 0}, "at least 1"),
    ],
)
def test_bad_input_says_what_and_where(y_true, y_score, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlfast.coverage(y_true, y_score, **options)


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([[0], [3]], 3, "Row 1 .* 3"),
        ([[-1]], 3, "from 0 to 2"),
        ([["a"], ["z"]], ["a", "b"], "Row 1 .* 'z'"),
        (["ab"], ["a", "b"], "not a collection"),
        ([[0]], ["a", "a"], "repeats"),
        ([[0]], [10, 20], "not one of labels"),
        ([["a"]], {"a": 1, "b": 0}, "column order"),
        ([[0]], {0: "a", 1: "b"}, "column order"),
        ([{"a": 1, "b": 0}], ["a", "b"], "only the labels that apply"),
    ],
)
def test_bad_label_sets(rows, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlfast.LabelSets(rows, labels=labels)


def test_nothing_left_is_nan_with_a_warning():
    with pytest.warns(UserWarning, match="nothing is relevant"):
        assert np.isnan(mlfast.coverage([[0, 0]], [[0.1, 0.2]]))
    with pytest.warns(UserWarning, match="no row has any weight"):
        assert np.isnan(list(mlfast.evaluate(*PAIR, sample_weight=[0, 0]).values())).all()
    close(mlfast.coverage([[0, 0]], [[0.1, 0.2]], undefined=3), 3)


def test_a_repeat_is_found_in_any_row_of_unsorted_entries():
    rng = np.random.default_rng(0)
    indices = rng.permuted(rng.integers(1, 5000, (600, 150)).cumsum(axis=1), axis=1)
    y_true = mlfast.LabelSets(indices[:, :1], labels=10**6)
    assert mlfast.hit_rate_at_k(y_true, mlfast.TopK(indices, n_labels=10**6), k=1) == 1
    for row in (0, 254, 255, 599):
        repeated = indices.copy()
        repeated[row, -1] = repeated[row, 70]
        with pytest.raises(ValueError, match=f"two scores at row {row}, column {indices[row, 70]}"):
            mlfast.coverage(y_true, mlfast.TopK(repeated, n_labels=10**6))


def test_a_list_of_masked_rows_keeps_its_masks():
    y_true = list(np.ma.masked_array(PAIR[0], [[0, 0], [1, 0]]))
    assert mlfast.hamming_loss(y_true, [[1, 0], [1, 1]]) == 0
