"""Encodings, archives, workbooks, JSON documents, fastText and long tables, one file at a time."""

import csv
import json
import zipfile

import numpy as np
import pytest
from io_tools import cells, save

from mlfast.io import _errors, read_labels, read_scores
from mlfast.io._text import source

SETS = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("n_plain", [0, 253, 254, 255, 256, 5000])
def test_the_first_accent_may_come_late(tmp_path, monkeypatch, encoding, n_plain):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1024)
    text = "tags\n" + "tea\n" * n_plain + "café\n" + "tea\n" * 600
    assert read_labels(save(tmp_path, "t.csv", text.encode(encoding))).label_names == (
        "café",
        "tea",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("n_letters", range(1, 8))
def test_the_sample_may_end_inside_a_character(tmp_path, monkeypatch, encoding, n_letters):
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    text = "\ufefftags\n" + "x" * n_letters + "\n" + "猫😀犬é\n" * 400
    matrix = read_labels(save(tmp_path, "t.csv", text.encode(encoding)))
    assert matrix.label_names == ("x" * n_letters, "猫😀犬é")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("n_letters", range(1, 10))
def test_an_accent_in_the_last_few_bytes(tmp_path, monkeypatch, encoding, n_letters):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1024)
    text = "tags\n" + "tea\n" * 252 + "x" * n_letters + "\ncafé\n"
    labels = read_labels(save(tmp_path, "t.csv", text.encode(encoding))).label_names
    assert labels == ("café", "tea", "x" * n_letters)


@pytest.mark.parametrize("name", ["sœur", "Škoda", "Žilina"])
def test_windows_1252_is_not_taken_for_latin_1(tmp_path, name):
    path = save(tmp_path, "t.csv", (f"cat,{name}\n" + "1,0\n0,1\n" * 100).encode("cp1252"))
    assert read_labels(path).label_names == ("cat", name)


def test_a_control_character_may_be_the_delimiter(tmp_path):
    path = save(tmp_path, "t.csv", "a\x01b\n" + "1\x010\n" * 50)
    assert read_labels(path, delimiter="\x01").label_names == ("a", "b")


def test_a_file_has_one_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    text = "tags\ncafé\n" + "tea\n" * 300
    with pytest.raises(ValueError, match=r"not utf-8 text .* such as cp1252"):
        read_labels(save(tmp_path, "t.csv", text.encode() + "café\n".encode("cp1252")))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["é", "SÃO", "½", "€", "“q”", "Größe"])
def test_a_short_file_is_decoded(tmp_path, encoding, name):
    path = save(tmp_path, "t.csv", f"{name},b\n1,0\n".encode(encoding))
    assert read_labels(path).label_names == (name, "b")


def test_bytes_that_windows_1252_lacks_keep_names_apart(tmp_path):
    matrix = read_labels(save(tmp_path, "t.csv", "façade,faèade\n1,0\n".encode("mac_roman")))
    assert len(set(matrix.label_names)) == 2
    assert "in cp1252" in matrix.summary


def test_an_encoding_and_a_delimiter_may_be_given(tmp_path):
    path = save(tmp_path, "t.csv", "кот:пёс\n1:0\n".encode("cp1251"))
    assert read_labels(path, encoding="cp1251", delimiter=":").label_names == ("кот", "пёс")
    for options, message in [
        ({"encoding": "utf-8"}, "not utf-8 text"),
        ({"encoding": "rot13"}, "name of an encoding"),
        ({"delimiter": "::"}, "one character"),
        ({"blank": 1}, "0, or nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_labels(path, **options)


def test_the_csv_modules_limit_is_left_alone(tmp_path):
    before = csv.field_size_limit()
    essay = ('so, ""on"" ' * before + "\n") * 2
    path = save(tmp_path, "t.csv", f'text,a,b\n"{essay}" ,1,0\n"x",0,1\n')
    assert (cells(read_labels(path)), csv.field_size_limit()) == ([[1, 0], [0, 1]], before)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "0," * 200),
        ("t.csv", "a,b\n" + "1,0\n" * 300_000 + "0," * 200),
        ("t.txt", "0 " * 200),
        ("t.jsonl", str([0] * 200)),
        ("t.txt", "__label__a " * 200),
        ("t.arff", "@relation 'x: -C 1'\n@attribute a real\n@data\n" + "0," * 200),
    ],
    ids=lambda value: value[:9],
)
def test_a_line_of_too_many_cells(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr(_errors, "MAX_LINE_CELLS", 100)
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1}: .* limit of 100"):
        read_labels(save(tmp_path, name, text))


def test_a_zip_archive_with_several_files(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "run.zip", "w") as archive:
        archive.writestr("run/truth.csv", "a,b\n1,0\n")
        with archive.open("run/scores.npy", "w") as member:
            np.save(member, [[0.5, 0.25]])
    assert cells(read_labels(path, variable="truth.csv")) == [[1, 0]]
    assert cells(read_scores(path, variable="run/scores.npy")) == [[0.5, 0.25]]
    with pytest.raises(ValueError, match=r"several files.*variable=.*run/truth\.csv"):
        read_labels(path)


def test_sheets(tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Scores")
    for row in [[], ["id", "a", "b"], [7, 0.1 + 0.7, 1], [8, 0.5, "oops"], [9, 0.5, 0.5]]:
        sheet.append(row)
    book.save(path := tmp_path / "s.xlsx")
    with pytest.raises(ValueError, match=r"several sheets.*'Scores'"):
        read_scores(path)
    with pytest.raises(ValueError, match="line 4: 'oops'"):
        read_scores(path, variable="Scores")
    scores = read_scores(path, variable="Scores", labels="a")
    assert (scores.row_ids, cells(scores)) == (["7", "8", "9"], [[0.1 + 0.7], [0.5], [0.5]])
    sheet["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="past the limit"):
        read_scores(path, variable="Scores")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("t.json", "[[1, 0, 1], [0, 0, 0], [0, 1, 0]]", {}),
        ("t.json", "[[0, 2], [], [1]]", {}),
        ("t.jsonl", '[\n["c", "a"],\n[],\n["b"]\n]', {}),
        ("t.json", '{"x": "a|c", "y": "", "z": "b"}', {}),
        ("t.json", '{"labels": [["a", "c"], [], ["b"]]}', {}),
        ("t.json", '{"a": [1, 0, 0], "b": [0, 0, 1], "c": [1, 0, 0]}', {"transpose": True}),
        ("t.json", '{"tags": ["a", "c"]}\n{"tags": []}\n{"tags": ["b"]}', {}),
        ("t.jsonl", '{"tags": ["a", "c"]}\n{"text": "x"}\n{"tags": ["b"]}', {"blank": 0}),
        ("t.jsonl", '{"y": [{"name": "a"}, {"name": "c"}]}\n{"y": []}\n{"y": [{"name": "b"}]}', {}),
        ("t.txt", "__label__c so __label__a on\nno label\n__label__b\t1\n\n", {}),
        ("t.txt", "0:1 2:1\n\n1:1\n", {}),
        ("t.csv", "id,labels\nx,0:1 2:1\ny,\nz,1:1 0:0\n", {}),
        ("t.csv", "id,labels\nx,\"('a', 'c')\"\ny,set()\nz,[np.str_('b')]\n", {}),
        ("t.csv", "id,labels\nx,a#c\ny,\nz,b\n", {"label_separator": "#"}),
        ("t.csv", "Y,N,y\nN,N,n\nN,Y,n\n", {}),
        ("t.csv", "id,a,b,c\nx,Y,,Y\ny,,,\nz,,Y,\n", {"blank": "0"}),
        ("t.csv", "id,top1,top2\nx,a,c\ny\nz,b,\n", {"column": "1.."}),
        ("t.csv", "term,id\na,x\n,y\nb,z\nc,x\n", {"format": "long"}),
        ("t.txt", "r1 a 1\nr2 a 0\nr3 b 1\nr1 c 1\n", {"format": "long"}),
        ("t.csv", "t,d\na,x\n,y\nb,z\nc,x\n", {"format": "long", "column": "t", "id_column": "d"}),
    ],
)
def test_sets(tmp_path, name, text, options):
    assert cells(read_labels(save(tmp_path, name, text), **options)) == SETS


def test_counts_in_a_comment_keep_unused_rows_and_labels(tmp_path):
    truth = read_labels(save(tmp_path, "t.txt", "# shape (2, 3)\n0:1\n\n"))
    assert cells(truth) == [[1, 0, 0], [0, 0, 0]]
    assert read_labels(save(tmp_path, "t.txt", "# made 2024-05\n0:1\n")).shape == (1, 1)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("s.txt", "__label__b 0.25 __label__a 0.5\n__label__b 1e-1\n", {}),
        ("s.csv", "id,out\nx,1 0.25 0 0.5\ny,1 0.1\n", {}),
        ("s.csv", "id,scores\nx,b 0.25 a 0.5\ny,b 0.1\n", {}),
        ("s.csv", "id,l,s\nx,b,0.25,a,0.5\ny,b,0.1\n", {"column": "1.."}),
        ("s.csv", 'id,p\nx,"tensor([0.5, 0.25])"\ny,"array([0, 0.1], dtype=float32)"\n', {}),
        ("s.tsv", "r1\tb\t0,25\nr2\tb\t0,1\nr1\ta\t0,5\n", {"format": "long"}),
        ("s.jsonl", '[["b", 0.25], ["a", 0.5]]\n[["b", 0.1]]', {}),
        ("s.csv", "id,out\nx,\"(['b', 'a'], [0.25, 0.5])\"\ny,\"(['b'], [0.1])\"\n", {}),
        ("s.csv", "id,out\nx,\"[[('b', 0.25), ('a', 0.5)]]\"\ny,\"[[('b', 0.1)]]\"\n", {}),
    ],
)
def test_scores(tmp_path, name, text, options):
    assert cells(read_scores(save(tmp_path, name, text), **options)) == [[0.5, 0.25], [0, 0.1]]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_what_pandas_writes_as_json(tmp_path, orient):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"cat": [0.5, 0.25, 1], "dog": [0, 0.125, 0.5]}, index=["r7", "r8", "r9"])
    frame = frame.rename_axis("id")
    (frame.reset_index() if orient == "records" else frame).to_json(tmp_path / "s", orient=orient)
    scores = read_scores(tmp_path / "s")
    assert (scores.row_ids, scores.label_names) == (list(frame.index), ("cat", "dog"))
    assert cells(scores) == frame.to_numpy().tolist()


@pytest.mark.parametrize("text", ['{"labels": ["a", "b"]}', '{"id": 7, "a": 1, "b": 1}'])
def test_a_document_of_one_row(tmp_path, text):
    truth = read_labels(save(tmp_path, "t.json", text))
    assert (truth.label_names, cells(truth)) == (("a", "b"), [[1, 1]])


def test_members_that_could_be_rows_or_columns(tmp_path):
    path = save(tmp_path, "t.json", '{"a": [1, 0, 0], "b": [0, 1, 1]}')
    with pytest.warns(UserWarning, match="each member was read as a label's column"):
        assert read_labels(path).shape == (3, 2)
    assert read_labels(path, transpose=False).row_ids == ["a", "b"]


def test_a_nested_id(tmp_path):
    rows = [{"meta": {"id": row, "by": "x"}, "cats": {"a": 1, "b": row % 2}} for row in (7, 8)]
    truth = read_labels(save(tmp_path, "t.json", json.dumps(rows)))
    assert (truth.row_ids, cells(truth)) == (["7", "8"], [[1, 1], [1, 0]])


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("s.tsv", "r1\ta\t.5\nr1\ta\t.6\n", {"format": "long"}, "line 2: 'a' has another value"),
        ("s.tsv", "r1\ta\t.5\nTotal\t\t.5\n", {"format": "long"}, "line 2: .* no label"),
        ("s.txt", "__label__a 0.5\n__label__a 0.5 __label__b\n", {}, "line 2: .* probability"),
        ("s.csv", "id,tags\nx,\"['a', b']\"\n", {}, "line 2: .* neither JSON"),
        ("s.csv", "id,out\nx,\"[('a', 0.5), ('a', 0.25)]\"\n", {}, "line 2: .* two scores"),
        ("s.json", '{"columns": ["a"], "data": [[0.5, 0.25]]}', {}, "differ in length"),
        ("s.csv", "version https://git-lfs.github.com/spec/v1\n", {}, "Git LFS pointer"),
        ("s.json", '[\n{"a": 1},\n{"a" 1}]', {}, "line 3: this is not valid JSON"),
        ("s.json", '{"dev": [{"a": 1}], "test": [{"a": 0}]}', {}, "'dev', 'test' each hold rows"),
        ("s.csv", "id,scores\nx,\"[__import__('os').x]\"\n", {}, "line 2: "),
        ("s.csv", 'id,scores\nx,"tensor([0.1, ..., 0.2])"\n', {}, "line 2: .* shortened"),
        ("s.csv", "id,scores\nx,{'a': " + "[" * 9999 + "}\n", {}, "line 2: .* neither JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(tmp_path, name, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_scores(save(tmp_path, name, text), **options)


def test_text_beside_a_column_of_scores_or_ids_gives_no_labels(tmp_path):
    path = save(tmp_path, "s.csv", "title,probs\nOld film,[0.5 0.25]\nNew song,[0.75 0.5]\n")
    assert cells(read_scores(path)) == [[0.5, 0.25], [0.75, 0.5]]
    path = save(tmp_path, "s.tsv", "so on\t0,2\te1\nand more\t1\te2\n")
    assert cells(read_scores(path, column=1)) == [[1, 0, 1], [0, 1, 0]]


def test_a_bare_name_among_structures_is_one_label(tmp_path):
    path = save(tmp_path, "t.csv", "id,label\nx,sci fi\ny,\"['art', 'war']\"\n")
    assert read_labels(path).label_names == ("art", "sci fi", "war")
