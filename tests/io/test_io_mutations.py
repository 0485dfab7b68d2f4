"""Damaged text ends in a sound matrix or a clear error. MLFAST_MUTATIONS sets the number tried."""

import os
import random

import numpy as np
import pytest
from io_tools import save
from scipy import sparse

from mlfast.io import align, read_labels, read_scores
from mlfast.io._formats import csv

ROUNDS = int(os.environ.get("MLFAST_MUTATIONS", "300"))
ARFF = "@relation 'x: -C 2'\n@attribute 'a\\'b' {0,1}\n@attribute c real\n@attribute d string\n"
SAMPLES = {
    "matrix.csv": 'Title\nid,text,a,b\nx,"so, ""on""",1,0\ny,more,0,TRUE\nz,,-1,1\n',
    "bare.txt": "0.5 -1e-3 2\n0.25 inf 3\n1 0 0.1\n",
    "commas.csv": ";a;b\n0;0,5;1\n1;0,25;2,5\n",
    "lists.tsv": "so on\t0,2\te1\nmore\t\te2\nlast\t1\te3\n",
    "names.csv": "id,tags\nx,a|b c\ny,\"['a', 'b']\"\nz,\n",
    "pairs.csv": "id,scores\nx,0:0.5 2:1\ny,1:0.25\n",
    "lists.jsonl": '{"id": 1, "labels": ["a", 2]}\n{"id": 2, "labels": []}\n',
    "scores.jsonl": '{"scores": {"a": 0.5}}\n{"scores": [{"label": "b", "score": 1}]}\n',
    "flat.jsonl": '{"a": 1, "b": 0.5}\n{"a": null, "b": true}\n',
    "dense.arff": ARFF + "@data\n1,0,'x y'\n?,1,z,{2}\n",
    "sparse.arff": ARFF + "@data\n{0 1,2 'x'}\n{}\n{1 ?}\n",
    "libsvm.txt": "# note\n0, 2 1:0.5 3:1\n 2:1\n1 qid:1 1:2e3\n",
    "xmc.txt": "3 4 3\n0,2 1:0.5\n\n1 1:2\n",
    "pairs.txt": "3 4\n0:0.5 3:nan\n\n1:+2.5e-1\n",
    "long.tsv": "r1\ta\t0.5\nr1\tb\t1\nr2\ta\t0.25\n",
    "literal.csv": "id,out\nx,\"[{'label': 'a', 'score': 0.5}]\"\ny,\"{'b': 1}\"\nz,\n",
    "rows.json": '[{"meta": {"id": 1}, "tags": ["a"], "probs": [1]},\n{"tags": [], "probs": []}]',
    "keyed.json": '{"x": {"a": 1, "b": 0}, "y": {"a": 0, "b": 1}}',
    "fasttext.txt": "__label__a 0.5 __label__b 0.25\n\n__label__b 1\n",
    "labels.xml": '<?xml version="1.0"?><labels><label name="a"><label name="b"/></label></labels>',
}
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|:\"'\\{}[]#%?@-+.e019\0\xff\xe9"),
    *(b"9" * 30, b"9" * 5000, b"\xef\xbb\xbf", b"nan", b"null", b"1e999", "²".encode(), b"\\ud800"),
]
OPTIONS = [{}] * 6 + [
    {"column": 1},
    {"labels": 3},
    {"labels": "a,b"},
    {"header": True},
    {"header": False},
    {"id_column": 0},
    {"format": "long"},
    {"column": "1.."},
]


def mutate(content, rng, pieces=PIECES):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 2, 8, 100])
        copied = content[rng.randrange(len(content) + 1) :][:9]
        content = (
            content[:start] + rng.choice([b"", copied, *rng.sample(pieces, 3)]) + content[end:]
        )
    return content


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_mutations(tmp_path, name):
    rng = random.Random(name)
    table = save(tmp_path, "table.csv", "a,b\n1,0\n")
    n_read = 0
    for _ in range(ROUNDS):
        path = save(tmp_path, name, mutate(SAMPLES[name].encode(), rng))
        read, options = rng.choice([read_labels, read_scores]), rng.choice(OPTIONS)
        try:
            matrix = read(table, labels=path) if name.endswith("xml") else read(path, **options)
        except ValueError as error:
            assert str(error).startswith(str(tmp_path)), path.read_bytes()
            assert str(error).isprintable()
            assert len(str(error)) < 1000
            continue
        n_read += 1
        assert matrix.values.dtype.kind in "if"
        if sparse.issparse(matrix.values):
            matrix.values.check_format(full_check=True)
        assert align(matrix)[0].shape == matrix.shape
    assert 0 < n_read < ROUNDS


def test_the_quick_and_the_full_csv_parser_agree(tmp_path, monkeypatch):
    def outcome(path):
        try:
            matrix = read_scores(path)
        except ValueError as error:
            return str(error)
        values = matrix.values
        return matrix.row_ids, values.toarray() if sparse.issparse(values) else values

    rng = random.Random(0)
    for _ in range(3 * ROUNDS):
        rows = mutate(
            b'x,"a b",0.5,1\nu,h,,NA\nt,i,y,no\ny,c,-2e3,+3\nv,g,True,FALSE\nz,d e,.5,inf\n', rng
        )
        text = b"id,text,a,b\n" + b"w,f,1,2\n" * 4 + rows
        path = save(tmp_path, "s.csv", text.replace(b",", rng.choice([b",", b"\t", b" ", b", "])))
        quick = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(csv._RowReader, "_plain_block", lambda table, block: None)
            np.testing.assert_equal(quick, outcome(path), err_msg=repr(path.read_bytes()))
