"""No kernel leaves a user's array, no count overflows, and a lack of memory is a MemoryError."""

import copy
import ctypes
import mmap
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

import mlfast
from awkward import close, plain, problem, sparse

posix = pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
ends = pytest.mark.parametrize("end", ["first", "last"])

INTEGERS = [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.longdouble]
DTYPES = [np.dtype(dtype) for dtype in (bool, *INTEGERS, *FLOATS, ">i2", ">f4", ">f8")]
# Short rows are read across rows, and the last few rows of any length take a path of their own.
SHAPES = [(1, 1), (2, 31), (9, 7), (35, 3), (66, 15), (8, 33), (3, 65), (3, 129)]
METRICS = ["coverage", "precision@2", "hamming_loss", "roc_auc_macro", "pr_auc_micro"]


def protect(address, size, access):
    assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), access)


def guarded(array, end, gap=0):
    """Return a read-only copy whose first or last byte is `gap` bytes from an unreadable page."""
    page = mmap.PAGESIZE
    room = (array.nbytes // page + 2) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    start = page + (gap if end == "first" else room - array.nbytes - gap)
    placed = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    placed[...] = array
    placed.flags.writeable = False
    protect(memory.ctypes.data, len(memory), 0)
    protect(memory.ctypes.data + page, room, mmap.PROT_READ)
    return placed


def every_other(matrix, end):
    return guarded(matrix.repeat(2, axis=1)[:, :-1], end)[:, ::2]


LAYOUTS = {
    "C": guarded,
    "Fortran": lambda matrix, end: guarded(matrix.T, end).T,
    "reversed": lambda matrix, end: guarded(matrix[::-1, ::-1], end)[::-1, ::-1],
    "Fortran reversed": lambda matrix, end: guarded(matrix.T[::-1, ::-1], end)[::-1, ::-1].T,
    "strided": every_other,
    "Fortran strided": lambda matrix, end: every_other(matrix.T, end).T,
    "unaligned": lambda matrix, end: guarded(matrix, end, gap=1),
}


def figures(y_true, y_score, metrics=METRICS, **options):
    return dict(mlfast.evaluate(y_true, y_score, metrics=metrics, undefined=0, **options))


@posix
def test_the_guard_pages_do_fault():
    array = np.ones(3, np.uint8)
    for end, inside, outside in (("first", 0, -1), ("last", 2, 3)):
        placed = guarded(array, end)
        reader, writer = os.pipe()
        write = ctypes.CDLL(None).write  # the system reports a bad address, where a load would die
        sent = [
            write(writer, ctypes.c_void_p(placed.ctypes.data + i), 1) for i in (inside, outside)
        ]
        os.close(reader)
        os.close(writer)
        assert sent == [1, -1]


@posix
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dense_arrays_beside_a_guard_page(dtype, simd):
    for shape in SHAPES:
        y_true, y_score = plain(*shape)
        y_true, y_score = y_true.astype(dtype), (100 * y_score).astype(dtype)
        expected = figures(y_true, y_score, threshold=50)
        for name, place in LAYOUTS.items():
            for end in ("first", "last"):
                actual = figures(place(y_true, end), place(y_score, end), threshold=50)
                assert actual == expected, (shape, name, end)


@posix
@ends
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_option_beside_a_guard_page(dtype, end, simd, path):
    def report(place, y_true, y_score):
        rng = np.random.default_rng(0)
        n_rows, n_labels = y_true.shape
        return mlfast.evaluate(
            np.ma.MaskedArray(place(y_true), place(rng.random(y_true.shape) < 0.1 * (n_rows % 2))),
            place(y_score),
            threshold=place(rng.random(n_labels)),
            sample_weight=place(1 + rng.random(n_rows)),
            inverse_propensity=place(1 + rng.random(n_labels)),
            k=1,
            ties="first",
            undefined=0,
            ci=0.9,
            n_resamples=20,
        ).to_json()

    for shape in SHAPES[2:]:
        pair = problem(*shape, dtype=dtype)
        assert report(lambda array: guarded(array, end), *pair) == report(np.array, *pair)


@posix
@ends
@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_sparse_arrays_beside_a_guard_page(dtype, index, end, simd, path):
    def placed(matrix):
        matrix = matrix.copy()
        matrix.data = guarded(matrix.data.astype(dtype), end)
        matrix.indices = guarded(matrix.indices.astype(index), end)
        matrix.indptr = guarded(matrix.indptr.astype(index), end)
        return matrix

    for shape in SHAPES[1:]:
        y_true, y_score = plain(*shape)
        y_score = y_score.astype(np.float16).astype(np.float32)
        truth = scipy.sparse.csr_array(y_true)
        scores = sparse(np.where(y_score > 0.2, y_score, np.nan))
        assert figures(placed(truth), placed(scores)) == figures(truth, scores)
        assert figures(placed(truth), y_score) == figures(truth, y_score)

        best = np.argsort(-y_score)[:, :3]
        top = best.astype(index), np.take_along_axis(y_score, best, 1).astype(dtype)
        at_guard = mlfast.TopK(*(guarded(part, end) for part in top), n_labels=shape[1])
        assert figures(truth, at_guard) == figures(truth, mlfast.TopK(*top, n_labels=shape[1]))


@posix
@ends
@pytest.mark.parametrize("method", ["per_label", "global", "top_k", "linear", "max_gap"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_threshold_rules_beside_a_guard_page(dtype, method, end, simd):
    def predicted(y_true, y_score):
        return mlfast.calibrate(y_true, y_score, method=method).predict(y_score)

    for shape in ((35, 3), (66, 15), (40, 33)):
        y_true, y_score = plain(*shape)
        pair = y_true, y_score.astype(dtype)
        assert (predicted(*(guarded(array, end) for array in pair)) == predicted(*pair)).all()


def tall(row, n_rows, dtype):
    return np.broadcast_to(np.asarray(row, dtype), (n_rows, len(row)))


def test_more_rows_than_float32_counts():
    n = 2**24 + 1
    y_true, y_score = tall([1, 0, 1], n, bool), tall([0.9, 0.6, 0.2], n, np.float32)
    counts = mlfast.confusion_counts(y_true, tall([1, 1, 0], n, bool))
    assert [list(count) for count in (counts.tp, counts.fp, counts.fn)] == (n * np.eye(3)).tolist()
    report = mlfast.evaluate(y_true, y_score, metrics=["coverage", "roc_auc_micro"])
    assert dict(report) == {"coverage": 2, "roc_auc_micro": 0.5}  # of 2**49 pairs


def test_more_cells_than_int32_counts():
    n_rows, n_labels = 2**15 + 3, 2**16 + 1
    y_true, y_pred = np.ones((2, n_labels), bool)
    y_pred[0] = False
    pair = tall(y_true, n_rows, bool), tall(y_pred, n_rows, bool)
    assert n_rows * (n_labels - 1) > 2**31
    report = mlfast.evaluate(pair[0], y_pred=pair[1], metrics=["recall_micro", "hamming_loss"])
    assert dict(report) == {"recall_micro": (n_labels - 1) / n_labels, "hamming_loss": 1 / n_labels}


@pytest.mark.parametrize("ties", ["worst", "expected", "first"])
def test_more_pairs_in_a_row_than_int32_counts(ties):
    half = 2**17 + 1
    y_true = np.tile([False, True], (1, half))
    wrong = (half + 1) / (2 * half)  # the i-th relevant label has i irrelevant ones before it
    falling = -np.arange(2.0 * half)[None]
    close(mlfast.ranking_loss(y_true, falling, ties=ties), wrong, 1e-15)
    close(mlfast.roc_auc(y_true.T, falling.T, average="macro"), 1 - wrong, 1e-15)
    tied = {"worst": 1, "expected": 0.5, "first": wrong}[ties]
    close(mlfast.ranking_loss(y_true, 0 * falling, ties=ties), tied, 1e-15)


def test_an_evaluator_counts_past_int32():
    y_true, y_pred = [[1, 1], [1, 0], [1, 0]], [[1, 0], [1, 0], [0, 0]]
    evaluator = mlfast.Evaluator(metrics=["recall_micro"])
    evaluator.update(y_true, y_pred=y_pred)
    for _ in range(40):
        evaluator.merge(copy.deepcopy(evaluator))
    evaluator.update(y_true, y_pred=y_pred)
    report = evaluator.compute()
    assert report.per_label["support"].tolist() == [3 * (2**40 + 1), 2**40 + 1]
    assert report["recall_micro"] == 0.5


def test_columns_past_int32():
    n_labels = 2**33
    y_true = mlfast.LabelSets([[2**32 + 1], [1]], n_labels)
    y_score = mlfast.TopK([[1, 2**32 + 1]] * 2, [[0.9, 0.8]] * 2, n_labels=n_labels)
    assert mlfast.reciprocal_rank(y_true, y_score, per_sample=True).tolist() == [0.5, 1]
    unlisted = mlfast.LabelSets([[7], [7]], n_labels)
    assert mlfast.coverage(unlisted, y_score) == n_labels - 1


def test_a_row_too_long_to_count_is_refused():
    y_true = mlfast.LabelSets([[0]], 2**31)
    dense = np.broadcast_to(np.float32(0), y_true.shape)
    listed = mlfast.TopK(np.broadcast_to(0, y_true.shape), dense, n_labels=2**31)
    for y_score in (dense, listed):
        with pytest.raises(ValueError, match="2,147,483,648 scores in a row"):
            mlfast.coverage(y_true, y_score)


def test_a_table_that_no_machine_holds_is_a_memory_error(small_blocks):
    labels = mlfast.LabelSets([[0]] * 20, 2**50)
    for workers in (1, 2):
        with pytest.raises(MemoryError):
            mlfast.confusion_counts(labels, labels, workers=workers)


SQUEEZE = """
import resource
import mlfast
from awkward import given, problem

def in_use():
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[0]) * resource.getpagesize()

y_true, y_score = problem(1500, 40, unstored={unstored})
y_score = given(y_score)
job = lambda: {job}
expected = job()
before = resource.getrlimit(resource.RLIMIT_AS)
start, ballast = in_use(), []
while in_use() < start + 500_000:  # takes up what the heap has spare
    ballast.append(bytearray(8000))
start = in_use()
for n_failures in range(1000):
    resource.setrlimit(resource.RLIMIT_AS, (start + 50_000 * n_failures, before[1]))
    try:
        result = job()
        break
    except MemoryError:
        pass
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
print(n_failures, result == expected)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
@pytest.mark.skipif("asan" in os.getenv("LD_PRELOAD", ""), reason="ASan has its own allocator")
@pytest.mark.parametrize(
    ("job", "unstored"),
    [
        ("dict(mlfast.evaluate(y_true, y_score, ties='first', workers=1))", False),
        ("dict(mlfast.evaluate(y_true, y_score, workers=1))", True),
        ("mlfast.calibrate(y_true, y_score, workers=1).value", False),
    ],
    ids=["dense", "sparse", "calibrate"],
)
def test_memory_may_run_out_at_any_point(job, unstored):
    """Each try gets a little more memory, and must raise MemoryError or give the right answer."""
    command = [sys.executable, "-c", SQUEEZE.format(job=job, unstored=unstored)]
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": "16384"}  # so that glibc gives memory back
    folder = os.path.dirname(os.path.dirname(__file__))
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    n_failures, right = run.stdout.split()
    assert int(n_failures) > 2
    assert right == "True"
