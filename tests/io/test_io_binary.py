import gzip
import io
import lzma
import struct
import sys
import zipfile
import zlib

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


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match="pip install pyarrow"):
        read_labels(save(tmp_path, "t.parquet", b"PAR1\x15"))


def element(kind, content):
    return struct.pack("<2I", kind, len(content)) + content + bytes(-len(content) % 8)


def mat_variable(code, *parts, compress):
    content = element(14, element(6, struct.pack("<2I", code, 0)) + b"".join(parts))
    if not compress:
        return content
    packed = zlib.compress(content)
    return struct.pack("<2I", 15, len(packed)) + packed


def mat_array(code, shape, name, kind, content, compress=False):
    parts = element(5, struct.pack("<2i", *shape)), element(1, name), element(kind, content)
    return mat_variable(code, *parts, compress=compress)


@pytest.mark.parametrize("compress", [False, True])
def test_objects_in_a_mat_file_are_passed_over(tmp_path, compress):
    savemat(tmp_path / "a.mat", {"y": SCORES}, do_compression=compress)
    content = (tmp_path / "a.mat").read_bytes()
    texts = [element(1, text) for text in (b"title", b"MCOS", b"string")]
    opaque = mat_variable(17, *texts, mat_array(13, (6, 1), b"", 6, bytes(24)), compress=compress)
    workspace = mat_array(9, (2, 8), b"", 2, bytes(16), compress)
    path = save(tmp_path, "b.mat", content[:128] + 2 * opaque + content[128:] + workspace)
    assert cells(read_scores(path)) == SCORES.tolist()


@pytest.mark.parametrize("name", ["scores", "test/scores"])
@pytest.mark.parametrize("userblock", [0, 512])
def test_plain_hdf5_is_not_transposed(tmp_path, name, userblock):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=userblock) as file:
        file[name], file["truth"], file["epoch"] = SCORES, TRUTH == 1, 3
        file["loop"] = file["/"]
    assert cells(read_labels(tmp_path / "a.h5")) == TRUTH.tolist()
    for variable in (name, f"/{name}"):
        assert cells(read_scores(tmp_path / "a.h5", variable=variable)) == SCORES.tolist()


def test_hdf5_of_other_programs(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["y/value"] = SCORES.T
        file["y"].attrs["OCTAVE_NEW_FORMAT"] = 1
    assert cells(read_scores(tmp_path / "a.h5")) == SCORES.tolist()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["frame/block0_values"] = SCORES
        file["frame"].attrs["pandas_type"] = "frame"
    with pytest.raises(ValueError, match="to_parquet"):
        read_scores(tmp_path / "a.h5")


def test_probabilities_of_both_classes(tmp_path):
    pairs = np.stack([1 - SCORES, SCORES], axis=2)
    np.save(tmp_path / "s.npy", pairs)
    np.savez(tmp_path / "s.npz", y=TRUTH, p=pairs)
    assert cells(read_scores(tmp_path / "s.npy")) == SCORES.tolist()
    assert cells(read_scores(tmp_path / "s.npz", variable="p")) == SCORES.tolist()
    with pytest.raises(ValueError, match="not clear which"):
        read_scores(tmp_path / "s.npz")
    np.save(tmp_path / "s.npy", np.log(pairs))
    with pytest.raises(ValueError, match=r"shape \(3, 2, 2\)"):
        read_scores(tmp_path / "s.npy")


def npy_header(shape):
    stream = io.BytesIO()
    fields = {"descr": "|i1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


@pytest.mark.parametrize("shape", [(10**6, 10**6), (10**12,), (10**6, 10**6, 2)])
def test_a_huge_array_is_refused_before_it_is_decompressed(tmp_path, shape):
    content = npy_header(shape) + bytes(1 << 22)
    # Reading these to their end would show that they are cut short.
    paths = [
        save(tmp_path, f"a.npy.{codec.__name__}", codec.compress(content)[:-8])
        for codec in (gzip, lzma)
    ]
    paths.append(tmp_path / "a.npz")
    with zipfile.ZipFile(paths[-1], "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("y.npy", content)
    for path in paths:
        with pytest.raises(ValueError, match="limit of 20,000,000,000"):
            read_scores(path)


@pytest.mark.parametrize("code", [9, 9 | 0x200], ids=["uint8", "logical"])
def test_a_huge_mat_variable_is_refused(tmp_path, code):
    savemat(tmp_path / "a.mat", {})
    variable = mat_array(code, (10**6, 10**6), b"y", 2, bytes(64), compress=True)
    with pytest.raises(ValueError, match="limit of 20,000,000,000"):
        read_labels(save(tmp_path, "b.mat", (tmp_path / "a.mat").read_bytes() + variable))


def test_a_huge_hdf5_data_set_is_refused(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("y", (10**6, 10**6), "i1", compression="gzip")
    with pytest.raises(ValueError, match="limit of 20,000,000,000"):
        read_labels(tmp_path / "a.h5")
