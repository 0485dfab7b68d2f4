"""Label lists in CSV and JSON Lines, and settling their label space."""

import numpy as np
import pytest
from io_tools import cells, save

from mlfast.io import LabelMatrix, align, read_labels, read_scores

SETS = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize("column", [None, "tags", 1, "1", -1])
@pytest.mark.parametrize(
    ("first", "last", "names"),
    [
        *((f'"2{mark}0{mark}2"', "1", None) for mark in (" ", ",", ", ", "|", ";")),
        *((f'"c{mark}a{mark}c"', "b", ("a", "b", "c")) for mark in (" ", ",", ", ", "|", ";")),
        ('"[0, 2]"', "[1]", None),
        ("[0 2]", "1.0", None),
        ("sci fi|art", "hip hop", ("art", "hip hop", "sci fi")),
        ("\"['a, b', 'c']\"", "['b']", ("a, b", "b", "c")),
    ],
)
def test_a_column_of_lists(tmp_path, first, last, names, column):
    path = save(tmp_path, "t.csv", f"id,tags\nx,{first}\ny,\nz,{last}\n")
    truth = read_labels(path, column=column)
    assert (cells(truth), truth.label_names, truth.row_ids) == (SETS, names, ["x", "y", "z"])
    assert truth.values.format == "csr"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("labels\n0,2\n\n1\n", {}, SETS),
        ("0,2\n\n1\n", {"column": 0}, SETS),
        ('labels\n2\n""\n', {}, [[0, 0, 1], [0, 0, 0]]),
        ("#tag\t\nso on\t1\nand so\t0,1\n", {"column": 1}, [[0, 0], [0, 1], [1, 1]]),
        ("#x,0 2\n#y,\n#z,1\n", {"column": 1}, SETS),
        ("Title,\n,\nx,0 2\ny,\nz,1\n", {"column": 1}, SETS),
        ("x,a c\ny,\nz,b\n", {"column": 1, "labels": "a,b,c"}, SETS),
        ("id,tags\nx,1 3\ny,\nz,2\n", {"labels": "1..3"}, SETS),
        ("id,tags\nx,0 2\n", {"labels": "4"}, [[1, 0, 1, 0]]),
        ("id,tags\nx,0 2\n", {"labels": ["a", "b", "c"]}, [[1, 0, 1]]),
        ("id,tags\nx,hip hop\ny,a b\n", {"labels": ["a", "b", "hip hop"]}, [[0, 0, 1], [1, 1, 0]]),
        ("id,tags\nx,401.9 38.0\ny,38.0 250.1\n", {}, [[0, 1, 1], [1, 1, 0]]),
        ("id,year,tags\nx,1999,a c\ny,2001,\nz,1999,b\n", {}, SETS),
        ('id,tags\nx,"[1, 0, 1]"\ny,"[0, 0, 0]"\nz,"[0, 1, 0]"\n', {}, SETS),
    ],
)
def test_list_layouts(tmp_path, text, options, expected):
    assert cells(read_labels(save(tmp_path, "t.csv", text), **options)) == expected


@pytest.mark.parametrize(
    "text",
    [
        '{"labels": [0, 2, 2], "text": "a b"}\n{"labels": []}\n\n{"labels": [1]}\n',
        '{"tags": ["c", "a"]}\n{"tags": null}\n{"tags": "b"}',
        '{"tags": "a|c"}\n{"tags": ""}\n{"tags": "b"}',
        '{"y": [1, 0, 1]}\n{"y": [0, 0, 0]}\n{"y": [0, 1, 0]}',
        '{"a": 1, "b": 0, "c": true}\n{"c": 0, "b": 0, "a": 0}\n{"a": 0, "b": 1, "c": 0}',
        '{"labels": {"a": 1, "c": 1}}\n{"labels": {"a": 0}}\n{"labels": {"b": true}}',
        "[0, 2]\n[]\n[1]\n",
    ],
)
def test_json_lines(tmp_path, text):
    assert cells(read_labels(save(tmp_path, "no-suffix", text))) == SETS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.jsonl", '{"id": 1, "scores": [0.5, 0.25]}'),
        ("s.jsonl", '{"id": 1, "scores": {"b": 0.25, "a": 0.5}}'),
        ("s.jsonl", '[{"label": "b", "score": 0.25}, {"label": "a", "score": 0.5}]'),
        ("s.csv", "id,scores\nx,1:0.25 0:0.5\n"),
        ("s.csv", 'id,scores\nx,"[0.5, 0.25]"\n'),
    ],
)
def test_scores_in_one_column(tmp_path, name, text):
    assert cells(read_scores(save(tmp_path, name, text))) == [[0.5, 0.25]]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("t.csv", "id,tags\nx,a|b\ny,a;b\n", {}, "line 3: 'a;b' could be one label or 2"),
        ("t.csv", "id,tags\nx,a\ny,d\n", {"labels": "a,b"}, "line 3: 'd' is not one of"),
        ("t.csv", "id,tags\nx,1 999999999999\n", {}, "line 2: .* past the limit"),
        ("t.csv", "id,tags\nx,1 2\ny,3 -1\nz,\n", {}, "line 3: label id -1"),
        ("t.csv", "id,tags\nx,1 2\ny,NA\n", {}, "line 3: 'NA' is the only label"),
        ("t.csv", "id,tags\nx,1 2\n", {"column": "tag"}, "no column 'tag'.*'tags'"),
        ("t.csv", "tags,is_test\na b,1\nb,1\n", {}, "could be listed in 'tags'"),
        ("t.csv", "x,a\ny,b\n", {"column": 1}, "line 1: .* header or a row"),
        ("t.csv", "id,a\n" + "".join(f"r{n},1\n" for n in range(60)), {"column": 0}, "holds ids"),
        ("t.jsonl", '{"labels": [1]}\n{"label": [1]}', {"column": "labels"}, "line 2: .* missing"),
        ("t.jsonl", '{"labels": [1]}\n{"labels": [1}', {}, "line 2: this is not valid JSON"),
        ("t.jsonl", '{"labels": [1], "labels": [2]}', {}, "repeats a member"),
        ("t.jsonl", '{"a": [1], "b": [2]}', {}, "'a', 'b' could list the labels"),
        ("t.jsonl", '{"a": ' + "[" * 100_000, {}, "line 1: it nests past"),
        ("t.jsonl", "[[1, 0], [0, 1]]", {}, "many rows"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(tmp_path, name, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_labels(save(tmp_path, name, text), **options)


def test_a_file_of_names(tmp_path):
    path = save(tmp_path, "t.csv", "id,tags\nx,0 2\n")
    names = save(tmp_path, "names.txt", "\ufeffa b\r\nc\r\n#d\r\n\r\n")
    assert read_labels(path, labels=str(names)).label_names == ("a b", "c", "#d")
    with pytest.raises(ValueError, match="line 2: this line is empty"):
        read_labels(path, labels=save(tmp_path, "names.txt", "a\n\nc\n"))
    with pytest.raises(FileNotFoundError):
        read_labels(path, labels="absent.txt")


@pytest.fixture
def listing(tmp_path):
    return lambda labels: read_labels(save(tmp_path, "t.jsonl", f'{{"labels": {labels}}}'))


@pytest.mark.parametrize(
    ("listed", "names", "expected"),
    [
        ("[0, 2]", None, [1, 0, 1, 0]),
        ("[0, 2]", "abcd", [1, 0, 1, 0]),
        ("[1, 3]", "4321", [0, 1, 0, 1]),
        ('["a", "d"]', "dcba", [1, 0, 0, 1]),
        ("[]", "abcd", [0, 0, 0, 0]),
    ],
)
def test_align_takes_the_declared_labels(listing, listed, names, expected):
    other = LabelMatrix(np.zeros((1, 4)), label_names=names and list(names))
    truth = listing(listed)
    before = cells(truth)
    for aligned in (align(truth, other)[0], align(other, truth)[1]):
        assert (cells(aligned), aligned.label_names) == ([expected], other.label_names)
    assert cells(truth) == before


def test_align_joins_open_files(listing):
    both = align(listing('["b"]'), listing('["c", "a"]'))
    assert list(map(cells, both)) == [[[0, 1, 0]], [[1, 0, 1]]]
    assert list(map(cells, align(listing("[0]"), listing("[2]")))) == [[[1, 0, 0]], [[0, 0, 1]]]


def test_align_never_guesses(listing):
    bare = LabelMatrix(np.zeros((1, 2)))
    with pytest.raises(ValueError, match="does not say which column"):
        align(listing('["a", "b"]'), bare)
    with pytest.raises(ValueError, match=r"count from 1, .* '1\.\.2'"):
        align(listing("[1, 2]"), bare)
    with pytest.raises(ValueError, match="lists 'c', but"):
        align(listing('["c"]'), LabelMatrix(bare.values, label_names=["a", "b"]))
    with pytest.raises(ValueError, match=r"by id and .* by name"):
        align(listing("[0]"), listing('["a"]'))
    with pytest.warns(UserWarning, match="never lists label 0"):
        align(listing("[1]"), bare)


def test_a_row_counter_yields_to_real_ids(tmp_path):
    def read(first, second):
        return read_labels(save(tmp_path, "t.csv", f",a,b\n{first},1,0\n{second},0,1\n"))

    assert [side.row_ids for side in align(read(0, 1), read(1, 0))] == [["0", "1"], ["1", "0"]]
    assert [side.row_ids for side in align(read(0, 1), read(1, 2))] == [None, None]
    with pytest.warns(UserWarning, match="matched by position"):
        assert align(read(0, 1), read("x", "y"))[0].row_ids is None


@pytest.mark.parametrize(
    ("read", "codes", "declared"),
    [
        (read_labels, ["00.40", "00.66", "38.93"], False),
        (read_labels, ["00.40", "00.45", "00.66"], False),
        (read_labels, ["0.66", "36.07", "38.93"], False),
        (read_labels, ["0.1", "0.2", "0.3"], True),
        (read_scores, ["00.40", "00.66", "38.93"], False),
    ],
)
def test_equally_long_lists_of_codes_are_names(tmp_path, read, codes, declared):
    a, b, c = codes
    path = save(tmp_path, "t.jsonl", f'{{"tags": ["{a}", "{c}"]}}\n{{"tags": ["{b}", "{a}"]}}')
    matrix = read(path, labels=codes if declared else None)
    assert (list(matrix.label_names), cells(matrix)) == (codes, [[1, 0, 1], [1, 1, 0]])
