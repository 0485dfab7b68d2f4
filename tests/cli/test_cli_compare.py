"""`mlfast compare`, and `mlfast evaluate --ci`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import mlfast
from command import document, output, refusal, run, without_files

_rng = np.random.default_rng(0)
TRUTH = _rng.random((80, 4)) < 0.4
MODELS = {
    name: expit(TRUTH - 0.5 + _rng.normal(0, 0.4 * (at + 1), TRUTH.shape))
    for at, name in enumerate("abc")
}
FEW = {"metrics": ["f1_macro", "coverage"], "n_resamples": 200}
LINE = "compare truth.npy --metrics f1_macro,coverage --resamples 200"


@pytest.fixture(autouse=True)
def _beside_the_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, matrix in {"truth": TRUTH, **MODELS}.items():
        np.save(name, matrix)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--ci", {"ci": 0.95}),
        ("--ci 0.8 --resamples 50 --seed 3", {"ci": 0.8, "n_resamples": 50, "seed": 3}),
    ],
)
def test_intervals(flags, options):
    expected = mlfast.evaluate(TRUTH, MODELS["a"], **options)
    assert without_files(document(f"evaluate truth.npy a.npy {flags}")) == expected.to_dict()
    assert without_files(document(f"evaluate {flags} truth.npy a.npy")) == expected.to_dict()
    assert output(f"evaluate truth.npy a.npy {flags}").split()[:4] == [
        "metric",
        "value",
        "low",
        "high",
    ]


def test_each_format_is_the_librarys():
    expected = mlfast.compare(TRUTH, MODELS, ci=0.9, seed=7, **FEW)
    line = f"{LINE} a.npy b.npy c.npy --ci 0.9 --seed 7"
    assert output(line) == f"{expected}\n"
    assert output(f"{line} --format markdown") == expected.to_markdown() + "\n"
    assert output(f"{line} --format latex") == expected.to_latex() + "\n"
    output(f"{line} -o result.json")
    written = json.loads(Path("result.json").read_text())
    written["reports"] = {name: without_files(one) for name, one in written["reports"].items()}
    assert written == expected.to_dict()
    output(f"{line} -o result.html")
    page = Path("result.html").read_text(encoding="utf-8")
    assert page.startswith("<!DOCTYPE html>") and expected.to_html() in page
    rows = list(csv.reader(output(f"{line} --format csv").splitlines()))[1:]
    assert len(rows) == 6
    for a, b, key, *numbers in rows:
        assert tuple(map(float, numbers)) == expected.differences[a, b][key]


@pytest.mark.parametrize(
    ("flags", "cuts"),
    [
        ("--threshold 0.2", (0.2, 0.2)),
        ("--threshold -0.2 --threshold 0.7", (-0.2, 0.7)),
        ("--threshold b=-1e-1", (0.5, -0.1)),
        ("--threshold a=.1,.2,.3,.4 --threshold 0.7", ([0.1, 0.2, 0.3, 0.4], 0.7)),
    ],
)
def test_a_threshold_for_each_model(flags, cuts):
    reports = document(f"{LINE} a.npy b.npy {flags}")["reports"]
    assert tuple(report["settings"]["threshold"] for report in reports.values()) == cuts


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ("old=a.npy b.npy", ["old", "b"]),
        ("x=a.npy y=a.npy", ["x", "y"]),
        ("a.npy rate=1/a.npy --threshold rate=1/a.npy=0", ["a.npy", "rate=1/a.npy"]),
    ],
)
def test_the_names_of_models(files, names):
    Path("rate=1").mkdir()
    np.save("rate=1/a.npy", MODELS["c"])
    assert list(document(f"{LINE} {files}")["reports"]) == names


def test_models_are_matched_with_each_other_when_the_truth_has_no_names():
    np.savetxt("x.csv", MODELS["a"], delimiter=",", header="p,q,r,s", comments="")
    np.savetxt("y.csv", MODELS["a"][:, ::-1], delimiter=",", header="s,r,q,p", comments="")
    assert [row["value"] for row in document(f"{LINE} x.csv y.csv")["differences"]] == [0, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{LINE} a.npy", "'mlfast evaluate --ci'"),
        (f"{LINE} a.npy a.npy", "NAME=FILE"),
        (f"{LINE} a.npy b.npy --threshold z=1", "The models are 'a', 'b'."),
        (f"{LINE} a.npy b.npy c.npy --threshold 0 --threshold 1", "2 times for 3 models"),
        (f"{LINE} a.npy holed.npy b.npy", "holed.npy holds NaN"),
        (f"{LINE} a.npy b.npy -o b.npy", "would overwrite an input"),
        ("evaluate truth.npy a.npy --ci 95", "--ci must"),
        ("evaluate truth.npy a.npy --ci --resamples 0", "--resamples must"),
        ("evaluate truth.npy a.npy --ci --seed -1", "--seed must"),
    ],
)
def test_mistakes(line, message):
    np.save("holed.npy", np.where(TRUTH, np.nan, 0.5))
    assert message in refusal(line)


def test_notes_name_only_flags_that_compare_has():
    status, out, err = run("compare truth.npy a.npy truth.npy --resamples 10 --metrics f1_micro")
    assert (status, "--pred" in err) == (0, False)
    assert "With --resamples 10 no p-value" in out
    assert "only 0 and 1" in out and "pred " not in out.replace(".", " ")
