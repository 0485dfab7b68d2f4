"""`mlfast calibrate` and `mlfast predict`, and rules as --threshold."""

import csv
import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import mlfast
from command import document, metrics, output, refusal, run, write
from mlfast import io
from mlfast._cli import writers

_rng = np.random.default_rng(0)
TRUTH = _rng.random((60, 5)) < [0.5, 0.4, 0.3, 0.2, 0.05]
SCORES = (_rng.random(TRUTH.shape) * 0.7 + 0.3 * TRUTH).round(3)
SCORES[[0, 30, -2, -1]] /= 10  # rows without a prediction, at both ends
STORED = sparse.csr_array(np.where(SCORES > 0.2, SCORES, 0))
NAMES = ["ant", "bee", "cat", "dog", "eel"]
ODD_NAMES = ["=1+1", "a, b; c|d", 'it\'s "so"', "\x1b[2J", "-猫 x"]
FIT = "calibrate truth.npy scores.npy"


@pytest.fixture(autouse=True)
def _beside_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(writers, "_CELLS", 35)
    np.save("truth.npy", TRUTH)
    np.save("scores.npy", SCORES)
    sparse.save_npz("scores.npz", STORED)


def save_records(path, matrix, names, ids=None, order=slice(None), *, listed=False):
    """Write JSON Lines: a member per label, or `listed` in a mapping that leaves out zeros."""
    records = [dict(zip(names, row, strict=True)) for row in matrix.astype(float).tolist()]
    if listed:
        records = [{"scores": {key: x for key, x in record.items() if x}} for record in records]
    if ids:
        records = [{"id": name} | record for name, record in zip(ids, records, strict=True)]
    Path(path).write_text("\n".join(map(json.dumps, records[order])))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--method global --metric f1_samples", {"method": "global", "metric": "f1_samples"}),
        ("--method top_k -k 2", {"method": "top_k", "k": 2}),
        ("--method linear --undefined 1", {"method": "linear", "undefined": 1}),
        (
            "--beta 2 --min-support 0 --confidence",
            {"beta": 2, "min_support": 0, "confidence": True},
        ),
        ("--confidence-method sigmoid --confidence", {"confidence": "sigmoid"}),
        ("--confidence-method isotonic", {"confidence": True}),
        ("--min-precision .9 --max-labels 2", {"min_precision": 0.9, "max_labels": 2}),
        ("--min-recall .8 --min-labels 1", {"min_recall": 0.8, "min_labels": 1}),
    ],
)
def test_calibrate_predict_evaluate(flags, options):
    rule = mlfast.calibrate(TRUTH, SCORES, **options)
    assert f" is {rule.value:.4f} " in output(f"{FIT} {flags} -o rule.json")
    assert mlfast.load_rule("rule.json") == rule
    assert output(f"{FIT} {flags}") == Path("rule.json").read_text()
    expected = dict(mlfast.evaluate(TRUTH, SCORES, threshold=rule))
    assert metrics("evaluate truth.npy scores.npy --threshold rule.json") == expected
    output("predict scores.npy --threshold rule.json -o pred.npy")
    assert np.array_equal(np.load("pred.npy"), rule.predict(SCORES))


def test_weights_and_unknown_cells_reach_the_fit():
    holed, weights = np.where(SCORES % 0.01 < 0.002, -1, TRUTH), np.arange(60.0) % 3
    np.save("holed.npy", holed), np.save("w.npy", weights)
    output("calibrate holed.npy scores.npy --ignore -1 --weights w.npy -o rule.json")
    expected = mlfast.calibrate(holed, SCORES, ignore=-1, sample_weight=weights)
    assert mlfast.load_rule("rule.json") == expected


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "npy", "npz", "txt"])
@pytest.mark.parametrize("cut", ["0.5", "inf", "-inf", ".2,.9,.5,.5,2"])
def test_predictions_of_bare_matrices_are_read_back(suffix, cut):
    for scores in ["scores.npy"] + ["scores.npz"] * (suffix != "npy"):
        result = run(f"predict {scores} --threshold {cut} -o pred.{suffix}")
        assert (result.status, result.out) == (0, "")
        assert "inf" in cut or not result.said
        found = metrics(f"evaluate truth.npy --pred pred.{suffix}")
        assert found.items() <= metrics(f"evaluate truth.npy {scores} --threshold {cut}").items()
        assert scores == "scores.npy" or sparse.issparse(io.read_labels(f"pred.{suffix}").values)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
@pytest.mark.parametrize("names", [NAMES, ODD_NAMES, ["7", "3", "12", "0", "1"]])
def test_names_and_ids_survive(suffix, names):
    for listed, ids in product([False, True], [None, [f"@row,{row}" for row in range(60)]]):
        save_records("truth.jsonl", TRUTH, names, ids)
        order = slice(None, None, -1 if ids else 1)
        shown = STORED.toarray()[:, ::-1]
        save_records("scores.jsonl", shown, names[::-1], ids, order, listed=listed)
        output(f"predict scores.jsonl -o pred.{suffix}")
        found = metrics(f"evaluate truth.jsonl --pred pred.{suffix}")
        assert found == pytest.approx(dict(mlfast.evaluate(TRUTH, y_pred=SCORES > 0.5)))

        text = Path(f"pred.{suffix}").read_text(encoding="utf-8")
        cells = csv.reader(text.splitlines(), delimiter="\t" if suffix == "tsv" else ",")
        assert "\x1b" not in text
        assert suffix == "jsonl" or not any(re.match("[-=+@]", c) for row in cells for c in row)


def test_what_predict_writes():
    write(scores_csv="id,cat,dog,eel\nx,.9,.2,.7\ny,.1,.2,.3\n", lists_txt="2 3\n2:.7 0:.9\n1:.2\n")
    assert output("predict scores.csv") == "id,cat,dog,eel\nx,1,0,1\ny,0,0,0\n"
    assert output("predict scores.csv --format jsonl").splitlines() == [
        '{"id": "x", "labels": ["cat", "eel"]}',
        '{"id": "y", "labels": []}',
    ]
    assert output("predict lists.txt") == 'labels\n"[0, 2]"\n[]\n'
    assert output("predict lists.txt --format xmc") == "2 3\n0:1 2:1\n\n"
    assert "keeps no label names or row ids" in run("predict scores.csv -o pred.npy").err


def test_listed_names_need_an_order_before_they_become_numbers():
    write(scores_jsonl='{"scores": {"eel": 0.9, "ant": 0.1}}\n{"scores": {"ant": 0.8}}\n')
    assert "Give their order with --labels" in refusal("predict scores.jsonl -o pred.txt")
    assert output("predict scores.jsonl --format xmc --labels eel,cat,ant") == "2 3\n0:1\n2:1\n"


def test_a_number_is_rounded_to_the_scores_as_in_evaluate():
    np.save("narrow.npy", np.float32([[0.3, 0.31]]))
    assert output("predict narrow.npy --threshold 0.3") == "0,1\n"


def test_logits_at_the_default_threshold_draw_a_warning():
    np.save("logits.npy", SCORES - 0.5)
    assert "--threshold 0" in run("predict logits.npy").err
    assert run("predict logits.npy --threshold 0.4").said == run("predict scores.npz").said == ""


def test_a_million_labels_stay_sparse():
    write(wide_txt="5000 1000000\n" + "7:0.2 999999:0.9\n" * 5000)
    for suffix in ("csv", "jsonl", "npz", "txt"):
        output(f"predict wide.txt -o pred.{suffix}")
        assert io.read_labels(f"pred.{suffix}").values.indices.tolist() == [999_999] * 5000


def test_a_rule_names_the_labels_and_knows_those_that_a_file_lacks():
    save_records("truth.jsonl", TRUTH, NAMES)
    output("calibrate truth.jsonl scores.npz --method top_k -k 1 -o rule.json")
    write(few_txt="1:0.4 0:0.2\n2:0.1\n")
    assert output("predict few.txt --threshold rule.json") == "labels\n['bee']\n['cat']\n"
    assert output("predict scores.npy --threshold rule.json").startswith("ant,bee,cat,dog,eel\n")


@pytest.mark.parametrize("values", ["margin", "confidence"])
def test_margins_and_confidences(values):
    output(f"{FIT} --confidence -o rule.json")
    compute = getattr(mlfast.load_rule("rule.json"), values)
    for suffix in ("csv", "npy", "jsonl", "npz", "txt"):
        line = f"--threshold rule.json --{values} -o out.{suffix}"
        output(f"predict scores.npy {line}")
        found = io.read_scores(f"out.{suffix}").values
        assert found.size == SCORES.size
        assert np.array_equal(sparse.csr_array(found).toarray(), compute(SCORES))
        if suffix in ("csv", "npy"):
            assert ".npz" in refusal(f"predict scores.npz {line}")
            continue
        output(f"predict scores.npz {line}")
        found = io.read_scores(f"out.{suffix}").values
        assert found.nnz == STORED.nnz
        assert np.array_equal(found.toarray(), compute(STORED).toarray())


def test_a_rule_for_one_model_of_a_comparison():
    output(f"{FIT} -o rule.json")
    line = "compare truth.npy a=scores.npy b=scores.npy --metrics f1_macro --threshold b=rule.json"
    reports = document(line)["reports"]
    assert reports["a"]["settings"]["threshold"] == 0.5
    assert reports["b"]["metrics"]["f1_macro"] == mlfast.load_rule("rule.json").value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} -k 2", "-k applies to --method top_k"),
        (f"{FIT} --min-precision 2", "--min-precision must"),
        (f"{FIT} --min-precision .5 --min-recall .5", "Give --min-precision or --min-recall"),
        (f"{FIT} --min-labels 3 --max-labels 2", "--min-labels is 3 and --max-labels 2"),
        (f"{FIT} --metric f1_samples", "--method global"),
        (f"{FIT} --beta -1", "--beta must"),
        (f"{FIT} -o scores.npy", "would overwrite an input"),
        ("calibrate truth.npy scores.npz --method linear", "scores.npz is sparse"),
        ("predict scores.npy --threshold rule.json --confidence", "again with --confidence"),
        ("predict scores.npy --margin", "--margin needs a rule"),
        ("predict scores.npy --threshold rul.json", "'rul.json' is neither"),
        ("predict scores.npy --threshold report.json", "report.json is not a threshold rule"),
        ("predict scores.npy --threshold truth.npy", "truth.npy is not valid JSON"),
        ("predict narrow.npy --threshold rule.json", "fitted on 5 labels"),
        ("predict holed.npy --threshold rule.json", "holed.npy holds NaN at row 0"),
        ("predict holed.npy", "holed.npy holds NaN at row 0"),
        ("predict scores.npy -o pred.xlsx", "does not write .xlsx"),
        ("predict scores.npy --format npy", "Name a file with -o"),
        ("predict scores.npz -o pred.npy", "Write .npz"),
        ("predict narrow.npy --threshold -1 -o pred.jsonl", "read back as a matrix"),
        ("evaluate truth.npy scores.npy --threshold rule.json -o rule.json", "would overwrite"),
    ],
)
def test_mistakes(line, message):
    mlfast.calibrate(TRUTH, SCORES).save("rule.json")
    mlfast.describe(TRUTH).to_json("report.json")
    np.save("narrow.npy", SCORES[:, :2]), np.save("holed.npy", SCORES * np.nan)
    before = set(Path().iterdir())
    said = refusal(line)
    assert message in said
    assert not re.search(r"\by_(true|score)|\w=|min_|max_", said)
    assert ("--ignore" not in said or "predict" not in line) and set(Path().iterdir()) == before
