"""What the commands say about their files, and that they read back what they write."""

import inspect
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from command import document, metrics, output, refusal, run, write
from mlfast import io
from mlfast._cli import reading

ODD_NAMES = [
    *("id", "ID", "index", "labels", "scores", "name", "Unnamed: 0", "Total", "# a", "a;b"),
    *("0", "1", "2", "0.5", "-1", "007", "1e3", "yes", "no", "y", "n", "NA", "[a]", "a:1", "3.0"),
    *(" padded ", "a b", "a\nb", "=x", "__label__a", "123456789012", "pred_x", "x", '{"a"', "..."),
]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_was_read():
    write(
        t_csv="text,tags,film\nso on,a|b c,Up\nand so,a,It\n",
        s_tsv="film\ta\tb c\nIt\t.9\t.7\nUp\t.2\t.6\n",
    )
    lines = [
        "t.csv: csv, 2 x 2 (rows x labels); key 'film'; listed in 'tags'; split at '|'; "
        "labels 'a', 'b c'; unused 'text'",
        "s.tsv: tsv, 2 x 2 (rows x labels); key 'film'; labels 'a', 'b c'",
    ]
    assert run("evaluate t.csv s.tsv").err == "".join(f"mlfast: read {line}\n" for line in lines)
    assert document("evaluate t.csv s.tsv")["settings"]["files"] == lines
    note = "t.csv: left out 1 label as asked: 'a', listed 2 times."
    assert note in document("evaluate t.csv s.tsv --drop-labels a")["notes"]
    assert f"note: {note}" in run("calibrate t.csv s.tsv --drop-labels a").err


@pytest.mark.parametrize("command", ["evaluate t.csv", "predict", "compare t.csv a=s.csv"])
def test_a_threshold_that_all_or_none_pass(command):
    write(t_csv="a,b\n1,0\n0,1\n", s_csv="a,b\n90,20\n30,70\n")
    assert "s.csv: every score is above the threshold" in run(f"{command} s.csv").err
    assert "s.csv: no score is above" in run(f"{command} s.csv --threshold 95").err
    assert "above the threshold" not in run(f"{command} s.csv --threshold 50").err


def test_flags_and_options_are_the_same():
    of_a_file = set(inspect.signature(io.File).parameters) - {"path", "role", "extra_columns"}
    assert of_a_file == set(reading._OF_A_FILE)
    assert set(reading._OF_THE_CALL) < set(inspect.signature(io.read_files).parameters)


def test_advice_names_the_flag_for_its_file():
    write(
        t_csv="id,label\na,x\nb,y\nb,x\n", s_csv="id,label,score\na,x,.9\na,y,.6\nb,y,.8\nb,x,.1\n"
    )
    assert "--input-format long. If each line is a row, set --id-column none" in refusal(
        "describe t.csv"
    )
    assert metrics("evaluate t.csv s.csv --input-format long")["hamming_loss"] == 0.5
    write(t_csv="id,x,y\na,1,0\nb,1,1\n")
    assert "--scores-format long" in refusal("evaluate t.csv s.csv")


def test_the_weights_of_an_arff_file():
    head = "@relation 'x: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
    write(t_arff=head + "1,1,{3}\n0,1\n", more_csv="b,a\n0,0\n")
    assert metrics("describe t.arff")["cardinality"] == 7 / 4
    assert metrics("describe t.arff more.csv")["cardinality"] == 7 / 5


@pytest.mark.parametrize("seed", [*range(30), 31, 37, 80, 156, 240, 243])
def test_predictions_are_read_back_whatever_the_names(seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(ODD_NAMES, rng.integers(1, 4), replace=False).tolist()
    scores = rng.random((rng.choice([1, 2, 6]), len(names))).round(3) ** rng.choice([0.1, 1])
    truth = rng.random(scores.shape) < 0.5
    ids = rng.choice([None, "{}", "={}", "Total {}"])
    for path, member, values in (("t.jsonl", "labels", truth), ("s.jsonl", "scores", scores)):
        records = [{member: dict(zip(names, row, strict=True))} for row in values.tolist()]
        for row, record in enumerate(records if ids else ()):
            record["id"] = ids.format(row)
        Path(path).write_text("\n".join(map(json.dumps, records)))
    Path("dense.arff").write_text(
        f"@relation 'x: -C {len(names)}'\n"
        + "".join(f"@attribute {json.dumps(name)} real\n" for name in names)
        + "@data\n"
        + "\n".join(",".join(map(str, row)) for row in scores.tolist())
    )
    expected = (truth & (scores > 0.5)).sum()
    for source in ("s.jsonl", "dense.arff"):
        output(f"predict {source} -o p.csv")
        table = document("evaluate t.jsonl --pred p.csv --metrics f1_micro")["per_label"]
        found = sum(table["tp"]), sum(table["tp"]) + sum(table["fp"])
        assert found == (expected, (scores > 0.5).sum()), Path("p.csv").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_sigterm_leaves_the_old_file_and_no_other():
    write(s_csv="a,b\n.9,.1\n", p_csv="old")
    script = (
        "import os, signal; from mlfast._cli import main;"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM);"
        "main(['predict', 's.csv', '-o', 'p.csv'])"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert sorted(path.name for path in Path().iterdir()) == ["p.csv", "s.csv"]
    assert Path("p.csv").read_text() == "old"
    output("predict s.csv -o p.csv")
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
