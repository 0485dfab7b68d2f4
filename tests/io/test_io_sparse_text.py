import numpy as np
import pytest
from io_tools import cells, save
from sklearn.datasets import dump_svmlight_file

from mlfast.io import read_labels, read_scores
from mlfast.io._text import source

SETS = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "0,2 1:0.5 3:-1e-3\n 2:1\n1 1:2\n",
        "# made by hand\n\n# twice\n2, 0,2 1:1 # why\n2:1\n1\n\n\n",
        "0,2 qid:4 1:1\r\n\r\n1\t1:2",
        "3 4 3\n0,2 0:1 3:1\n 2:1\n1 1:2\n",
        "# counts\n3 4 3\n0,2 4:1\n\n1\n\n",
        "3 0 3\n0,2\n\n1\n",
        "3 3\n0:1 2:1.0\n\n1:1\n",
    ],
)
def test_rows(tmp_path, text):
    truth = read_labels(save(tmp_path, "t.txt", text))
    assert (cells(truth), truth.values.format) == (SETS, "csr")


def test_the_header_keeps_unused_labels_and_empty_last_rows(tmp_path):
    assert cells(read_labels(save(tmp_path, "t.mat", "2 3\n0:1\n\n"))) == [[1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("head", ["", "2 3\n"])
def test_scores(tmp_path, head):
    scores = read_scores(save(tmp_path, "s.txt", head + "2:0.30000000000000004 0:0\n1:-inf\n"))
    assert cells(scores) == [[0, 0, 0.1 + 0.2], [0, -np.inf, 0]]
    assert scores.values.nnz == 3


def test_what_scikit_learn_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    rng = np.random.default_rng(0)
    truth = (rng.random((300, 9)) < 0.2).astype(int)
    features = rng.normal(size=(300, 4)) * (rng.random((300, 4)) < 0.4)
    truth[[0, -1]] = features[[0, -1]] = 0
    path = str(tmp_path / "t.txt")
    dump_svmlight_file(features, truth, path, multilabel=True, comment="made for a test")
    assert cells(read_labels(path)) == truth.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 4 3\n0 1:1\n1 1:1\n", "line 1: the header declares 3 rows, but 2"),
        ("1 4 3\n0 1:1\n1 1:1\n", "line 1: the header declares 1 rows, but 2"),
        ("1 4 3\n0,3 1:1\n", "line 2: label id 3 is past the header's count"),
        ("1 4 3\n0 0:1 4:1\n", "4 features, but feature 4"),
        ("1 3\n3:1\n", "line 2: label id 3"),
        ("99999999999999999999 4 3\n0 1:1\n", "line 1: .* limits"),
        ("1 99999999999\n0:1\n", "line 1: .* limits"),
        ("0 1:1\n4294967296 1:1\n", "line 2: label id 4294967296 is past the limit"),
        ("0 1:1\n" * 400 + "1 2 1:1\n", "line 401: '2' does not fit"),
        ("-1 1:1\n", "line 1: '-1'"),
        ("0 1:1\n1,,2 1:1\n", "line 2"),
        ("0 1:1\n1 1:\n", "line 2: '1:'"),
        ("2 3\n0:1\n1:0.5x\n", "line 3: '1:0.5x'"),
        ("0:0.5 2:1\n", "no row has a label"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(save(tmp_path, "t.txt", text))
