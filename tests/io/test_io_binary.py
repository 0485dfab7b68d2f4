import gzip
import sys

import numpy as np
import pytest
from io_tools import cells, save
from scipy import sparse
from scipy.io import savemat

from mlfast.io import read_labels, read_scores

TRUTH = np.array([[1, 0], [0, 0], [1, 1]])
SCORES = np.float32([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])


def test_npy(tmp_path):
    np.save(tmp_path / "s.npy", SCORES)
    content = (tmp_path / "s.npy").read_bytes()
    assert isinstance(read_scores(tmp_path / "s.npy").values, np.memmap)
    scores = read_scores(save(tmp_path, "misnamed.csv", gzip.compress(content)), labels="a,b")
    assert (scores.values.dtype, scores.label_names) == (np.float32, ("a", "b"))
    assert cells(scores) == SCORES.tolist()
    with pytest.raises(ValueError, match="use transpose="):
        read_scores(tmp_path / "s.npy", labels=3)
    huge = content.replace(b"(3, 2), }" + b" " * 9, b"(3000000000, 2), }")
    with pytest.raises(ValueError, match="more than it holds"):
        read_scores(save(tmp_path, "huge.npy.gz", gzip.compress(huge)))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[{}]]), "pickled"),
        (np.ones(3), r"shape \(3,\)"),
        (np.ones((0, 3)), "no rows"),
        (np.array([["a"]]), "real numbers"),
    ],
)
def test_arrays_that_are_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", array)
    for name in ("a.npy", "a.npz"):
        with pytest.raises(ValueError, match=message):
            read_labels(tmp_path / name)


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia"])
def test_sparse_npz(tmp_path, format):
    sparse.save_npz(tmp_path / "t.npz", sparse.coo_matrix(TRUTH).asformat(format))
    truth = read_labels(tmp_path / "t.npz")
    assert isinstance(truth.values, sparse.csr_array)
    assert cells(truth) == TRUTH.tolist()


def test_sparse_npz_is_checked_and_not_summed(tmp_path):
    path = tmp_path / "s.npz"
    sparse.save_npz(path, sparse.coo_array(([0.25, 0.5], ([0, 0], [1, 1])), shape=(1, 2)))
    assert read_scores(path).values.data.tolist() == [0.25, 0.5]
    np.savez(path, format="csr", shape=[1, 2], data=[1], indices=[7], indptr=[0, 1])
    with pytest.raises(ValueError, match="not a readable"):
        read_scores(path)
    np.savez(path, format="coo", shape=[10**12, 2], data=[1], row=[0], col=[0])
    with pytest.raises(ValueError, match="limits"):
        read_scores(path)


def save_mat73(path, variables):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            if sparse.issparse(array):
                group = file.create_group(name)
                group.attrs["MATLAB_sparse"] = np.uint64(array.shape[0])
                group["data"] = array.data
                group["ir"], group["jc"] = np.uint64(array.indices), np.uint64(array.indptr)
            else:
                file[name] = array.T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.mat", savemat),
        ("a.mat", lambda path, variables: savemat(path, variables, format="4")),
        ("a.mat", save_mat73),
        ("a.npz", lambda path, variables: np.savez(path, **variables)),
    ],
)
def test_variables(tmp_path, name, write):
    path = tmp_path / name
    write(path, {"target": 2.0 * TRUTH.T - 1, "outputs": SCORES, "k": np.ones((1, 1))})
    assert cells(read_labels(path, transpose=True)) == (2 * TRUTH - 1).tolist()
    assert cells(read_scores(path, variable="outputs")) == SCORES.tolist()
    for variable in (None, "absent"):
        with pytest.raises(ValueError, match=r"--variable.*'target' \(2 x 3\)"):
            read_scores(path, variable=variable)
    write(path, {"a": 1.0 * TRUTH, "b": 1.0 * TRUTH})
    with pytest.raises(ValueError, match="not clear which"):
        read_labels(path)


@pytest.mark.parametrize("write", [savemat, save_mat73])
def test_wide_sparse_mat(tmp_path, write):
    write(tmp_path / "a.mat", {"y": sparse.csc_array(1.0 * TRUTH.T)})
    with pytest.warns(UserWarning, match="--transpose"):
        assert read_labels(tmp_path / "a.mat").shape == (2, 3)
    assert read_labels(tmp_path / "a.mat", transpose=False).shape == (2, 3)
    truth = read_labels(tmp_path / "a.mat", transpose=True)
    assert (cells(truth), truth.values.format) == (TRUTH.tolist(), "csr")


@pytest.mark.parametrize("matrix", [TRUTH, sparse.csc_array(1.0 * TRUTH)])
def test_a_damaged_mat_file_does_not_crash(tmp_path, matrix):
    savemat(tmp_path / "a.mat", {"y": matrix, "note": "text", "z": {"a": 1}})
    content = (tmp_path / "a.mat").read_bytes()
    assert cells(read_labels(tmp_path / "a.mat")) == TRUTH.tolist()
    for place, byte in [(144, 5 + sparse.issparse(matrix)), (145, 0x08), (176, 0), (176, 200)]:
        damaged = content[:place] + bytes([byte]) + content[place + 1 :]
        with pytest.raises(ValueError, match="damaged"):
            read_labels(save(tmp_path, "b.mat", damaged))


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
def test_arrow_tables(tmp_path, method):
    pytest.importorskip("pyarrow")
    pd = pytest.importorskip("pandas")
    path = tmp_path / "table"

    def write(**columns):
        getattr(pd.DataFrame(columns), method)(path)
        return path

    scores = read_scores(write(id=[7, 8, 9], text=["a b"] * 3, a=SCORES[:, 0], b=SCORES[:, 1]))
    assert (scores.row_ids, scores.label_names) == (["7", "8", "9"], ("a", "b"))
    assert (scores.values.dtype, cells(scores)) == (np.float32, SCORES.tolist())
    assert cells(read_scores(write(scores=list(SCORES)))) == SCORES.tolist()
    assert cells(read_labels(write(tags=[["a"], [], ["b", "a"]]))) == TRUTH.tolist()
    truth = read_labels(write(a=[True, None], b=[False, True]))
    np.testing.assert_array_equal(truth.values, [[1, 0], [np.nan, 1]])
    with pytest.raises(ValueError, match="not a readable"):
        read_labels(save(tmp_path, "cut", path.read_bytes()[:-20]))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match="pip install pyarrow"):
        read_labels(save(tmp_path, "t.parquet", b"PAR1\x15"))
