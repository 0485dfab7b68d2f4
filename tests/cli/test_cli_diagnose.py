"""`mlfast diagnose`, and what the commands put into a page."""

import csv
import json
import re
from pathlib import Path

import pytest

import mlfast
from command import EXAMPLES, document, metrics, output, run, without_files
from mlfast import io


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("truth.csv").write_text("id,wolf,dog\nann,1,0\n=bob,0,1\ncy,1,0\ndi,0,0\n")
    Path("scores.csv").write_text(
        "id,dog,wolf\ndi,0.1,0.2\ncy,0.8,0.3\n=bob,0.4,0.1\nann,0.7,0.9\n"
    )


def page_data():
    text = Path("page.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def test_the_command_is_the_library():
    line = "diagnose truth.csv scores.csv --threshold 0.35 --top 1 --ties worst"
    expected = mlfast.diagnose(
        io.read_labels("truth.csv"),
        io.read_scores("scores.csv"),
        threshold=0.35,
        top=1,
        ties="worst",
    )
    expected.notes[0] = (
        expected.notes[0].replace("y_true", "truth.csv").replace("y_score", "scores.csv")
    )
    assert without_files(document(line)) == expected.to_dict()
    assert output(line) == f"{expected!r}\n"
    assert (
        output(f"{line} --table rows --format latex --digits 2")
        == expected.to_latex("rows", digits=2) + "\n"
    )


def test_tables_as_csv_with_and_without_ids():
    line = "diagnose truth.csv scores.csv --format csv"
    assert output(line) == "relevant,predicted,count,share,lift\nwolf,dog,2,1.0,1.5\n"
    for flag, rows in ("", ["cy", "cy", "ann", "'=bob"]), ("--no-row-ids", ["2", "2", "0", "1"]):
        lines = csv.DictReader(output(f"{line} --table mistakes {flag}").splitlines())
        assert [line["row"] for line in lines] == rows


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Give SCORES after TRUTH"),
        ("--pred truth.csv --threshold 0.1", "Give one of them"),
        ("scores.csv --top 0", "--top"),
        ("scores.csv --table rows --format json", "Leave out --table"),
    ],
)
def test_refusals(flags, message):
    result = run(f"diagnose truth.csv {flags}")
    assert result.status == 2 and message in result.err


def test_a_page_has_the_row_ids_unless_they_are_left_out():
    Path("pred.csv").write_text("id,dog,wolf\ndi,0,1\ncy,1,1\n=bob,1,0\nann,0,1\n")
    output("evaluate truth.csv --pred pred.csv --html page.html")
    assert page_data()["rowIds"] == ["cy", "di"]
    output("evaluate truth.csv scores.csv --html page.html --no-row-ids")
    assert page_data()["rowIds"] == ["0", "1", "2"]
    assert "=bob" not in Path("page.html").read_text(encoding="utf-8")


def test_no_page_holds_a_path(tmp_path):
    for folder in "run1", "run2":
        Path(folder).mkdir()
        # The extra row gives a note that names the file.
        Path(folder, "scores.csv").write_text(Path("scores.csv").read_text() + "ed,0.5,0.5\n")
    truth, first, second = (
        tmp_path / f for f in ("truth.csv", "run1/scores.csv", "run2/scores.csv")
    )
    flags = "--missing-rows drop --metrics f1_macro --html page.html"
    for command, files, words in (
        ("evaluate", [first], "<li>scores.csv: left out 1 row"),
        ("compare", [first, second], "<bdi>run1/scores.csv</bdi> minus <bdi>run2/scores.csv"),
        ("compare", [f"a={first}", f"b={second}"], "<bdi>a</bdi> minus <bdi>b"),
    ):
        assert str(first) in output(f"{command} {flags}", truth, *files)
        page = Path("page.html").read_text(encoding="utf-8")
        assert words in page and tmp_path.name not in page


@pytest.mark.parametrize("is_real", [False, True])
def test_the_best_thresholds_work_on_the_command_line(is_real, request):
    files = EXAMPLES / "truth.csv", EXAMPLES / "scores.csv"
    if is_real:
        ecg = request.getfixturevalue("data") / "ecg"
        files = ecg / "gold_standard.csv", ecg / "model_1.npy"
    labels = document("evaluate --html page.html", *files)["per_label"]["label"]
    data = page_data()
    columns = {column["key"]: column["values"] for column in data["tables"][0]["columns"]}
    shown = ",".join(str(columns["best_threshold"][data["names"].index(name)]) for name in labels)
    reached = metrics(f"evaluate --threshold {shown}", *files)["f1_macro"]
    assert reached == pytest.approx(sum(columns["best_f1"]) / len(labels), abs=1e-6)
