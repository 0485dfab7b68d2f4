"""The command line takes any pair of formats, and each flag reaches the file that it is for."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import mlfast
from command import document, metrics, refusal, run, write

NAMES = ["ant", "bee", "cat", "dog", "eel"]
_rng = np.random.default_rng(0)
TRUTH = (_rng.random((40, 5)) < 0.4).astype(int)
SCORES = _rng.random((40, 5)) * 0.7 + 0.3 * TRUTH
EXPECTED = pytest.approx(dict(mlfast.evaluate(TRUTH, SCORES)), rel=1e-12)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def table(matrix, names=NAMES, delimiter=","):
    rows = [names, *matrix.tolist()] if names else matrix.tolist()
    return lines(delimiter.join(map(str, row)) for row in rows)


def pairs(row):
    return " ".join(f"{label}:{value}" for label, value in enumerate(row.tolist()) if value)


def listed(row, names=range(5)):
    return [str(names[label]) for label in np.flatnonzero(row)]


def save(matrix, path):
    kind = path.partition(".")[2]
    if kind == "npy":
        np.save(path, matrix)
    elif kind == "npz":
        sparse.save_npz(path, sparse.csr_array(matrix))
    elif kind == "mat":
        savemat(path, {"matrix": matrix})
    elif kind == "parquet":
        arrow, parquet = map(pytest.importorskip, ["pyarrow", "pyarrow.parquet"])
        parquet.write_table(arrow.table(dict(zip(NAMES, matrix.T, strict=True))), path)
    else:
        text = TEXTS[kind](matrix).encode()
        Path(path).write_bytes(gzip.compress(text) if kind.endswith("gz") else text)
    return path


TEXTS = {
    "csv": table,
    "tsv.gz": lambda matrix: table(matrix, None, "\t"),
    "jsonl": lambda matrix: lines(
        json.dumps(dict(zip(NAMES, row, strict=True))) for row in matrix.tolist()
    ),
    "arff": lambda matrix: (
        "@relation 'x: -C 5'\n"
        + lines(f"@attribute {name} numeric" for name in NAMES)
        + f"@data\n{table(matrix, None)}"
    ),
    "xmc.txt": lambda matrix: "40 5\n" + lines(map(pairs, matrix)),
    "pairs.txt": lambda matrix: lines(map(pairs, matrix)),
    "svm": lambda matrix: lines(",".join(listed(row)) + " 1:0.5" for row in matrix),
    "ids.csv": lambda matrix: (
        "text,labels\n" + lines(f"some words,{' '.join(listed(row))}" for row in matrix)
    ),
    "names.jsonl": lambda matrix: lines(json.dumps({"tags": listed(row, NAMES)}) for row in matrix),
}
MATRICES = ["npy", "npz", "mat", "parquet", "csv", "tsv.gz", "jsonl", "arff", "xmc.txt"]
NAMED = ["parquet", "csv", "jsonl", "arff"]


@pytest.mark.parametrize("truth_kind", [*MATRICES, "svm", "ids.csv", "names.jsonl"])
def test_any_pair_of_formats(truth_kind):
    truth = save(TRUTH, f"truth.{truth_kind}")
    for kind in [*MATRICES, "pairs.txt"]:
        line = f"evaluate {truth} {save(SCORES, f'scores.{kind}')}"
        if truth_kind == "names.jsonl" and kind not in NAMED:
            assert "--labels" in refusal(line)
            line += f" --labels {','.join(NAMES)}"
        assert metrics(line) == EXPECTED, kind


def test_rows_and_columns_are_matched():
    def keyed(matrix, names, order):
        rows = table(matrix, None).splitlines()
        return lines([f"who,{','.join(names)}", *(f"{100 + at},{rows[at]}" for at in order)])

    write(
        truth_csv=keyed(TRUTH, NAMES, range(40)),
        scores_csv=keyed(SCORES[:, ::-1], NAMES[::-1], range(39, -1, -1)),
        short_csv=keyed(SCORES, NAMES, range(39)),
    )
    assert metrics("evaluate truth.csv scores.csv --id-column who") == EXPECTED
    assert "only truth.csv has '139'" in refusal("evaluate truth.csv short.csv --id-column who")


def test_labels_choose_columns_in_every_file():
    line = f"evaluate {save(TRUTH, 'truth.csv')} {save(SCORES, 'scores.csv')} --labels cat,ant"
    assert metrics(line) == dict(mlfast.evaluate(TRUTH[:, [2, 0]], SCORES[:, [2, 0]]))


def test_labels_spare_a_file_with_wholly_other_names():
    write(scores_csv=table(SCORES, ["p0", "p1", "p2", "p3", "p4"]))
    line = f"evaluate {save(TRUTH, 'truth.svm')} scores.csv --labels {','.join(NAMES)}"
    found = document(line)
    assert (found["metrics"], found["per_label"]["label"]) == (EXPECTED, NAMES)
    assert found["notes"][0].startswith("truth.svm and scores.csv share no label name")
    write(scores_csv=table(SCORES, ["bee", "ant", "p2", "p3", "p4"]))
    assert "it has no column 'cat'" in refusal(line)


def test_matlab_files_with_a_row_per_label():
    savemat("all.mat", {"target": 2 * TRUTH.T - 1, "Pre": SCORES.T > 0.5, "Outputs": SCORES.T})
    savemat("scores.mat", {"Outputs": SCORES.T, "Other": SCORES.T + 1})
    save(TRUTH, "truth.csv"), save(SCORES, "scores.csv")
    assert "Choose with --variable from 'target'" in refusal("evaluate all.mat all.mat")
    line = "evaluate all.mat all.mat --variable target --transpose"
    assert "Choose with --scores-variable from" in refusal(line)
    assert metrics(f"{line} --scores-variable Outputs") == EXPECTED
    assert metrics("evaluate all.mat scores.csv --variable target --transpose") == EXPECTED
    assert metrics("evaluate truth.csv scores.mat --variable Outputs --transpose") == EXPECTED
    status, _, warning = run("describe all.mat --variable target")
    assert (status, "--transpose" in warning, "transpose=" in warning) == (0, True, False)


def test_one_transposed_file():
    line = f"evaluate {save(TRUTH, 'truth.npy')} {save(SCORES.T, 'scores.npy')}"
    assert refusal(line) == (
        "truth.npy has 40 rows of 5 labels, but scores.npy has 5 rows of 40 labels. Say which one "
        "has a row per label, with --truth-transpose or --scores-transpose alone."
    )
    assert "--scores-transpose alone" in refusal(f"{line} --transpose")
    assert metrics(f"{line} --scores-transpose") == EXPECTED


def test_files_that_do_not_fit():
    save(TRUTH, "truth.csv"), save(SCORES[1:], "short.npy")
    write(narrow_csv=table(SCORES[:, 1:], NAMES[1:]))
    assert "short.npy has 39 rows" in refusal("evaluate truth.csv short.npy")
    assert "Only one has 'ant'" in refusal("evaluate truth.csv narrow.csv")


def test_the_flag_that_a_message_names_settles_it():
    write(truth_csv="1,0\n1,1\n0,1\n", scores_csv="0,1\n0,0.5\n0.25,1\n")
    assert "--scores-header or --no-scores-header" in refusal("evaluate truth.csv scores.csv")
    assert metrics("evaluate truth.csv scores.csv --no-scores-header")["one_error"] == 0.5


def test_several_files_are_described_together():
    write(
        first_csv=table(TRUTH[:10]),
        second_csv=table(TRUTH[10:25, ::-1], NAMES[::-1]),
        third_jsonl=TEXTS["names.jsonl"](TRUTH[25:]),
    )
    found = document("describe first.csv second.csv third.jsonl")
    assert found["metrics"] == pytest.approx(dict(mlfast.describe(TRUTH)), rel=1e-12)
    assert found["per_label"]["support"] == TRUTH.sum(axis=0).tolist()


def test_unknown_cells_stay_unknown_when_files_are_pooled():
    head = "@relation 'x: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
    write(first_arff=head + "1,?\n0,1\n", second_csv="b,a\n1,1\n0,1\n")
    expected = mlfast.describe([[1, -1], [0, 1], [1, 1], [1, 0]], ignore=-1)
    assert metrics("describe first.arff second.csv") == dict(expected)


@pytest.mark.parametrize("twin", ["Caf\xe9", "cafe\u0301"])
def test_two_spellings_of_a_listed_label_draw_a_warning(twin):
    write(tags_csv=f"tags\ncaf\xe9|tea\n{twin}\ntea\n")
    assert "count as two labels" in run("describe tags.csv").err
    assert run(f"describe tags.csv --labels caf\xe9,tea,{twin}").said == ""
