import bz2
import gzip
import lzma
import math
import os
from decimal import Decimal, localcontext

import numpy as np
import pytest
from io_tools import cells, save

from mlfast.io import read_labels, read_scores
from mlfast.io._per_row import read_weights
from mlfast.io._text import source

CLEAN = "id,cat,café,eel\n#1,1,0,0\nb,0,1,1\nc,0,0,0\n"
GZIPPED = gzip.compress(CLEAN.encode(), mtime=0)  # a time would give each worker other test ids
TRUTH = [[1, 0, 0], [0, 1, 1], [0, 0, 0]]


@pytest.fixture(autouse=True, params=["one block", "many blocks"])
def block_size(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(source, "BLOCK_BYTES", 61)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        GZIPPED,
        *(codec.compress(CLEAN.encode()) for codec in (bz2, lzma)),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\r\r\n", ",\n", " \n")),
        *(CLEAN.replace(",", mark) for mark in (";", "\t", "|", " , ", ", ", " ", " \t ")),
        CLEAN.replace(",1", ",TRUE").replace(",0", ",false"),
        CLEAN.replace(",", ";").replace(";1", ";1,0"),
        CLEAN.replace(",1", ',"1"').replace("cat", '"cat" '),
        CLEAN + ",,,\n\n , ,,\n",
        CLEAN + "\x1a",
        "Test set\n\n" + CLEAN,
        "Test set, June 2024\n" + CLEAN,
        "Test set,,,\n,,,\n" + CLEAN,
        "# made by hand\n# 3 rows, 3 labels\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("id", ""),
        CLEAN.replace("id,", ""),
        'id,text,cat,café,eel\n#1,"a, ""b""\nc",1,0,0\nb,7,0,1,1\nc,so on,0,0,0\n',
        'id\ttext\tcat\tcafé\teel\n#1\t"open\t1\t0\t0\nb\tshut"\t0\t1\t1\nc\t"a" b\t0\t0\t0\n',
    ],
    ids=lambda content: ascii(content)[:40],
)
def test_saved_as_people_save(tmp_path, content):
    truth = read_labels(save(tmp_path, "truth.csv", content))
    assert cells(truth) == TRUTH
    assert truth.label_names == ("cat", "café", "eel")
    assert truth.row_ids == ["#1", "b", "c"]


@pytest.mark.parametrize(
    ("text", "names", "ids", "expected"),
    [
        ("1,0,0\n0,1,1\n0,0,0\n", None, None, TRUTH),
        ("Title\n1,0,0\n0,1,1\n0,0,0\n", None, None, TRUTH),
        ("1 0 0\n0 1 1\n0 0 0\n", None, None, TRUTH),
        ("0 1\n1 0\n", None, None, [[0, 1], [1, 0]]),
        ("# a b\n0 1\n1 0\n", None, None, [[0, 1], [1, 0]]),
        ("# a,b\n0,1\n1,0\n", ("a", "b"), None, [[0, 1], [1, 0]]),
        ("0,1,2\n1,0,0\n0,1,1\n0,0,0\n", ("0", "1", "2"), None, TRUTH),
        (",0,1\n0,1,0\n1,0,1\n", ("0", "1"), ["0", "1"], [[1, 0], [0, 1]]),
        ("401.9,250,V10\n1,0,0\n0,1,1\n0,0,0\n", ("401.9", "250", "V10"), None, TRUTH),
        ("401,250,38\n1,0,0\n0,1,1\n0,0,0\n", ("401", "250", "38"), None, TRUTH),
        ("#x,1,0,0\n#y,0,1,1\nz,0,0,0\n", None, ["#x", "#y", "z"], TRUTH),
        ("image,name,fake_id\n1,0,0\n0,1,1\n0,0,0\n", ("image", "name", "fake_id"), None, TRUTH),
        ("text,a,b\nso what,1,0\nand then,0,1\n", ("a", "b"), None, [[1, 0], [0, 1]]),
        (",a,id\n0,1,07\n1,0,08\n", ("a",), ["07", "08"], [[1], [0]]),
        ("id,a\n1,1\n1,0\n", ("a",), ["1", "1"], [[1], [0]]),
        ("a,sample\n1,s1\n0,s2\n", ("a",), ["s1", "s2"], [[1], [0]]),
        ("id,a\nx,1\nx,0\n", ("a",), ["x", "x"], [[1], [0]]),
        ("a,b\n-1,+1\n-100,1\n", ("a", "b"), None, [[-1, 1], [-100, 1]]),
        ("a,b\n1,0\n1,300\n", ("a", "b"), None, [[1, 0], [1, 300]]),
        ("cat\n1\n0\n", ("cat",), None, [[1], [0]]),
        ("a,b\n1,0\n", ("a", "b"), None, [[1, 0]]),
    ],
)
def test_headers_and_ids(tmp_path, text, names, ids, expected):
    truth = read_labels(save(tmp_path, "truth.txt", text))
    assert (truth.label_names, truth.row_ids, cells(truth)) == (names, ids, expected)


def test_options_settle_what_is_unclear(tmp_path):
    path = save(tmp_path, "t.csv", "key,age,b,a\n7,31,1,0\n8,45,0,1\n")
    truth = read_labels(path, labels="a,b", id_column="key")
    assert (truth.label_names, truth.row_ids) == (("a", "b"), ["7", "8"])
    assert cells(truth) == [[0, 1], [1, 0]]
    assert read_labels(save(tmp_path, "t.csv", CLEAN), id_column=False).row_ids is None
    path = save(tmp_path, "t.csv", "0,1\n1,1\n")
    assert cells(read_labels(path, header=True)) == [[1, 1]]
    flipped = read_labels(save(tmp_path, "t.csv", CLEAN), transpose=True, labels=["c", "b"])
    assert (flipped.row_ids[0], cells(flipped)) == ("cat", [[0, 0], [0, 1], [0, 1]])


def test_missing_cells_are_nan(tmp_path):
    truth = read_labels(save(tmp_path, "t.csv", "a,b\n" + "1,0\n" * 600 + ",\nNA,1\n"))
    np.testing.assert_array_equal(truth.values[-3:], [[1, 0], [np.nan, np.nan], [np.nan, 1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,0\n1\n0,0\n", "line 3: this row has 1 cells"),
        ("a,b\n" + "1,0\n" * 600 + "1,0,1\n", "line 602: this row has 3"),
        ("a,b\n" + "1,0\n" * 600 + "1,0x1\n", "line 602: '0x1' in column 'b'"),
        ("a,b\n1,1_0\n1,0\n", "line 2: '1_0'"),
        ("a,b\n1,5%\n1,6%\n", "line 2: '5%'"),
        ('a,b,c\n1,0,"x\n1,0,y\n', "line 2: a quoted cell"),
        ("x1,1\nx2,1,0\nx3,0,1\n", "line 1: this row has 2 cells"),
        ("a,b\n1,0,1\n0,1,1\n1,1,1\n", "line 1: this line has 2 cells"),
        ("a,a\n1,0\n", "more than one label is named 'a'"),
        ("a,b\n1,x\n0,\n", "marks such as 'x'"),
        ("a;b\n0,5;1\n1.234;1\n", "line 2: '0,5' has a comma, but line 3"),
        ("a\tb\n1,234\t1\n", "line 2: .* thousands"),
        ("0.5x,0.2,0.1\n0.1,0.2,0.3\n", "line 1: .* header or a row"),
        ("#DIV/0!,0.2,-1.5\n0.1,0.2,0.3\n", "line 1: .* header or a row"),
        ("id,a\nx,1\n,\ny,0\n", "line 3: this row is empty"),
        ("1,0,\n" * 600 + "1,0,1\n", "line 601: '1' stands in column 2"),
        ("score\n0,5\n0,25\n", "line 1: this could be a title"),
        (b"\x80\x04abc", "pickle"),
        (GZIPPED[:-9], "not a readable .gz"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"bad.csv.*{message}"):
        read_scores(save(tmp_path, "bad.csv", text))


@pytest.mark.parametrize("style", ["plain", "quoted", "decimal comma", "crlf", "utf-16"])
def test_scores_are_rounded_correctly(tmp_path, style):
    rng = np.random.default_rng(0)
    texts = ["1e999", "-1e-999", "4.9e-324", "-0", "+.5", "5.", "-Infinity", "9007199254740993"]
    with localcontext(prec=200):
        for number in (rng.normal(size=200) * 10.0 ** rng.integers(-20, 20, 200)).tolist():
            halfway = (Decimal(number) + Decimal(math.nextafter(number, math.inf))) / 2
            texts += [repr(number), f"{number:.3f}", str(halfway), str(halfway.next_plus())]
    spelt = [f'"{text}"' for text in texts] if style == "quoted" else texts
    rows = [f"r.{at},{spelt[at]},{spelt[at + 1]}\n" for at in range(0, len(spelt), 2)]
    text = "".join(["id,a,b\n", *rows])
    if style == "decimal comma":
        text = text.replace(",", ";").replace(".", ",").replace("r,", "r.")
    content = {"crlf": text.replace("\n", "\r\n"), "utf-16": text.encode("utf-16")}.get(style, text)
    scores = read_scores(save(tmp_path, "s.csv", content))
    assert scores.values.tobytes() == np.array(list(map(float, texts))).tobytes()
    assert scores.row_ids[-1] == f"r.{len(texts) - 2}"


def test_decimals_of_every_length_are_rounded_correctly(tmp_path):
    rng = np.random.default_rng(0)
    texts = ["-0.0", "1.e2", "25E-1", "007.50", "9" * 15, "9" * 16, str(2**64 + 1), "0." + "9" * 13]
    for length in range(1, 22):
        for point in range(1, length + 1):
            for digits in rng.integers(0, 10, (10, length)).astype(str).tolist():
                texts.append(
                    "".join([rng.choice(["", "-"]), *digits[:point], ".", *digits[point:]])
                )
    # Only a number that follows a short one is tried as short.
    rows = "".join(f"0.5,{text}\n" for text in texts)
    scores = read_scores(save(tmp_path, "s.csv", f"a,b\n{rows}"))
    assert scores.values[:, 1].tobytes() == np.array(list(map(float, texts))).tobytes()


def test_quoted_text_may_span_blocks_and_be_long(tmp_path):
    rows = [f'"{"word, 1,0 " * 9}\nmore",{number % 2},1\n' for number in range(100)]
    text = "".join(["text,a,b\n", *rows, f'"{"long " * 30_000}",0,0\n'])
    assert cells(read_labels(save(tmp_path, "t.csv", text))) == [[0, 1], [1, 1]] * 50 + [[0, 0]]


def test_a_long_preamble(tmp_path, monkeypatch):
    monkeypatch.undo()
    text = "# a note, and a long one\n" * 300 + CLEAN
    assert cells(read_labels(save(tmp_path, "t.csv", text))) == TRUTH


def test_a_long_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 2000)
    with pytest.raises(ValueError, match="longer than the limit"):
        read_labels(save(tmp_path, "t.csv", "0," * 3000))


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe_is_read(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, CLEAN.encode())
    os.close(writer)
    assert cells(read_labels(f"/dev/fd/{reader}", progress=True)) == TRUTH
    os.close(reader)


def test_progress_reaches_the_end(tmp_path, monkeypatch):
    steps = []
    monkeypatch.setattr("tqdm.tqdm.update", lambda bar, step: steps.append(step))
    path = save(tmp_path, "t.csv", "1,0\n" * 500)
    read_labels(path, progress=True)
    assert max(steps) == 2000


def test_weights(tmp_path):
    np.save(tmp_path / "w.npy", [2, 0.5, 3])
    assert read_weights(tmp_path / "w.npy").tolist() == [2, 0.5, 3]
    for text in ("2\n0.5\n3\n", "weight\n2\n0.5\n3\n\n", "2 0.5 3\n", "id;w\na;2\nb;0,5\nc;3\n"):
        assert read_weights(save(tmp_path, "w.txt", text)).tolist() == [2, 0.5, 3]
    truth = read_labels(save(tmp_path, "t.csv", CLEAN))
    path = save(tmp_path, "w.csv", "id,weight\nc,3\n#1,1\nb,2\n")
    assert read_weights(path, truth).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="ids are not those of the truth"):
        read_weights(save(tmp_path, "w.csv", "id,weight\nc,3\nx,1\nb,2\n"), truth)
    with pytest.raises(ValueError, match="one weight on each line"):
        read_weights(save(tmp_path, "w.txt", "0,5\n1,5\n"))
