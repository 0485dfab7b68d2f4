"""`mlfast evaluate` and `mlfast describe`: flags, formats and mistakes."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import mlfast
from command import EXAMPLES, document, metrics, output, refusal, run, without_files, write
from mlfast._cli.run import COMMANDS
from mlfast._definitions.table import DEFINITIONS
from mlfast._kernels import dispatch

TRUTH, SCORES = (
    np.loadtxt(EXAMPLES / name, delimiter=",", skiprows=1) for name in ("truth.csv", "scores.csv")
)
NAMES = (EXAMPLES / "truth.csv").read_text().split()[0].split(",")
BOTH = "evaluate truth.csv scores.csv"


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("truth.csv", "scores.csv"):
        shutil.copy(EXAMPLES / name, name)


def library(truth=TRUTH, scores=SCORES, **options):
    return dict(mlfast.evaluate(truth, scores, **options))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("-k 2,4", {"k": [2, 4]}),
        ("-k 2 4 -k 6", {"k": [2, 4, 6]}),
        ("--metrics coverage,f1_macro", {"metrics": ["coverage", "f1_macro"]}),
        ("--metrics coverage ndcg@2", {"metrics": ["coverage", "ndcg@2"]}),
        ("--metrics ndcg@k -k 2,4", {"metrics": ["ndcg@2", "ndcg@4"]}),
        ("--threshold 0.3", {"threshold": 0.3}),
        ("--threshold -1e-3", {"threshold": -1e-3}),
        (
            "--threshold -inf,.2,.3,.4,inf,-.5",
            {"threshold": [-np.inf, 0.2, 0.3, 0.4, np.inf, -0.5]},
        ),
        ("--threshold .1 -2 .3 .4 .5 .6", {"threshold": [0.1, -2, 0.3, 0.4, 0.5, 0.6]}),
        ("--undefined -1 --metrics coverage", {"undefined": -1, "metrics": ["coverage"]}),
        ("--undefined 0 --workers 1", {"undefined": 0}),
    ],
)
def test_flags_reach_the_library_wherever_they_stand(flags, options):
    expected = library(**options)
    assert metrics(f"{BOTH} {flags}") == expected
    assert metrics(f"evaluate {flags} truth.csv scores.csv") == expected
    assert metrics(f"evaluate truth.csv {flags} scores.csv") == expected


def test_ties():
    np.save("tied.npy", SCORES.round(1))
    found = [metrics("evaluate truth.csv tied.npy --ties", rule) for rule in ("best", "expected")]
    assert found == [library(scores=SCORES.round(1), ties=rule) for rule in ("best", "expected")]
    assert "; --ties grouped " in " ".join(document("evaluate truth.csv tied.npy")["notes"])


@pytest.mark.parametrize("mark", ["-1", "-100", "nan"])
def test_ignore(mark):
    holed = np.where(np.random.default_rng(0).random(TRUTH.shape) < 0.1, float(mark), TRUTH)
    np.save("holed.npy", holed)
    assert f"--ignore {mark}" in refusal("evaluate holed.npy scores.csv")
    found = metrics(f"evaluate holed.npy scores.csv --ignore {mark}")
    assert found == library(holed, ignore=float(mark))
    found = metrics(f"describe holed.npy --ignore {mark}")
    assert found == dict(mlfast.describe(holed, ignore=float(mark)))


def test_weights():
    weights = np.arange(len(TRUTH)) % 4 / 2
    np.savetxt("weights.txt", weights)
    assert metrics(f"{BOTH} --weights weights.txt") == library(sample_weight=weights)
    found = metrics("describe truth.csv --weights weights.txt")
    assert found == dict(mlfast.describe(TRUTH, sample_weight=weights))
    np.save("few.npy", weights[:5])
    assert "few.npy has 5 weights for 200 rows" in refusal(f"{BOTH} --weights few.npy")
    write(typo_csv="weight\n1\n2\n3x\n1\n")
    assert refusal(f"{BOTH} --weights typo.csv").endswith(
        "line 4: '3x' in column 'weight' is not a plain number. Write one weight on each line, "
        "alone or after its row's id."
    )
    np.save("negative.npy", -weights)
    assert "negative.npy holds -0.5 at row 1" in refusal(f"{BOTH} --weights negative.npy")


def test_training_labels_are_matched_by_name():
    train = TRUTH[:150]
    np.savetxt("train.csv", train[:, ::-1], "%d", ",", header=",".join(NAMES[::-1]), comments="")
    gains = mlfast.inverse_propensity(train)
    assert metrics(f"{BOTH} --train train.csv") == library(inverse_propensity=gains)
    gains = mlfast.inverse_propensity(train, 0.6, 2.6)
    found = metrics(f"{BOTH} --train train.csv --propensity 0.6,2.6")
    assert found == library(inverse_propensity=gains)


def test_predictions_with_and_without_scores():
    np.save("pred.npy", SCORES > 0.3)
    assert metrics(f"{BOTH} --pred pred.npy") == library(threshold=0.3)
    assert metrics("evaluate truth.csv --pred pred.npy") == library(
        scores=None, y_pred=SCORES > 0.3
    )


def test_each_format_is_the_librarys():
    report = mlfast.evaluate(TRUTH, SCORES, label_names=NAMES)
    assert output(BOTH) == f"{report}\n"
    assert without_files(document(BOTH)) == report.to_dict()
    assert output(f"{BOTH} --format markdown") == report.to_markdown() + "\n"
    assert output(f"{BOTH} --format latex") == report.to_latex() + "\n"
    result = run(f"{BOTH} --format csv")
    rows = csv.DictReader(result.out.splitlines())
    assert {row["metric"]: float(row["value"]) for row in rows} == dict(report)
    assert result.said.splitlines() == [f"mlfast: note: {note}" for note in report.notes]


def test_per_label():
    assert "politics" not in output(BOTH)
    assert re.search(r"(?s)coverage.*\npolitics +80 ", output(f"{BOTH} --per-label"))
    rows = csv.DictReader(output("describe truth.csv --per-label --format csv").splitlines())
    assert [(row["label"], int(row["support"])) for row in rows] == list(
        zip(NAMES, TRUTH.sum(axis=0), strict=True)
    )


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.json", "json"),
        ("a.CSV", "csv"),
        ("a.md", "markdown"),
        ("a.tex", "latex"),
        ("a", "table"),
    ],
)
def test_the_suffix_of_the_output_chooses_its_format(name, form):
    assert output(f"{BOTH} -o {name}") == ""
    assert Path(name).read_text() == output(f"{BOTH} --format {form} -o -")
    output(f"{BOTH} -o {name} --format json")
    assert json.loads(Path(name).read_text())["format_version"] == 1


def test_names_stay_text():
    names = ["=1+1", "\x1b[31mred", "<b>|*x*", r"\input{a}%"]
    write(odd_csv=",".join(names) + "\n1,0,1,0\n0,1,1,1\n")
    line = "describe odd.csv --per-label --format"
    assert document("describe odd.csv")["per_label"]["label"] == names
    assert not any("\x1b" in output(line, form) for form in ("table", "json", "csv", "markdown"))
    assert "\n'=1+1," in output(line, "csv")
    assert r"\<b\>\|\*x\*" in output(line, "markdown")
    assert r"\textbackslash{}input\{a\}\%" in output(line, "latex")
    assert "\\x1b[2J\\n" in refusal("describe", "\x1b[2J\n.csv")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "name a command"),
        ("evalute", "invalid choice: 'evalute'"),
        ("evaluate", "required: TRUTH. See 'mlfast evaluate --help'."),
        ("evaluate truth.csv", "Give SCORES after TRUTH, --pred, or both."),
        ("evaluate truth.csv absent.csv", "absent.csv: No such file or directory."),
        ("evaluate truth.csv .", ".: this folder holds no Parquet"),
        ("evaluate - -", "only once"),
        ("evaluate scores.csv truth.csv", "scores.csv holds 0."),
        ("evaluate truth.csv --pred scores.csv", "give the file as SCORES, not --pred"),
        ("evaluate truth.csv --pred truth.csv --metrics coverage", "coverage needs SCORES"),
        (f"{BOTH} --pred truth.csv --threshold 0.2", "Give one of them."),
        (f"{BOTH} --treshold 0.2", "the nearest is --threshold"),
        (f"{BOTH} --threshold nan", "--threshold holds NaN"),
        (f"{BOTH} --threshold .1,.2", "--threshold has 2 numbers for 6 labels"),
        (f"{BOTH} --metrics f1", "The nearest keys are f1_"),
        (f"{BOTH} --metrics ,", "--metrics is empty"),
        (f"{BOTH} --metrics density", "'mlfast describe'"),
        (f"{BOTH} --metrics ps_ndcg@3", "needs the training labels, as --train"),
        (f"{BOTH} --metrics coverage --per-label", "no per-label table"),
        (f"{BOTH} --propensity 1,2", "needs --train"),
        (f"{BOTH} --train truth.csv --propensity -1,2", "--propensity needs A at least 0"),
        (f"{BOTH} --labels 0", "--labels must be at least 1"),
        (f"{BOTH} -k 0", "-k must be at least 1"),
        (f"{BOTH} -k -3", "-k must be at least 1"),
        (f"{BOTH} -k 1.5", "-k: expected whole numbers"),
        (f"{BOTH} --workers 0", "--workers must be at least 1; got 0."),
        (f"{BOTH} --ignore 1", "--ignore 1 would hide"),
        (f"{BOTH} --ignore x", "--ignore: expected a number, not 'x'"),
        (f"{BOTH} --undefined raise", "Pass --undefined skip to"),
        (f"{BOTH} --undefined inf", "--undefined must be"),
        (f"{BOTH} --format xml", "invalid choice: 'xml'"),
        (f"{BOTH} --column topic", "Give --column a number"),
        (f"{BOTH} --scores-column topic", "Give --scores-column a number"),
        (f"{BOTH} -o absent/report.txt", "its directory does not exist"),
        (f"{BOTH} -o page.html", "use --html page.html"),
        (f"{BOTH} --html -", "--html needs the name of a file"),
        (f"{BOTH} -o .", "not the directory"),
    ],
)
def test_a_mistake_is_one_line_in_the_terms_of_the_command(line, message):
    said = refusal(line)
    assert message in said
    assert not re.search(r"\by_(true|score|pred)|\w=|None|sample_weight", said)


def test_names_that_look_like_arguments_are_not_reworded():
    write(y_score_csv="y_true,ignore=\n1,0\n0,7\n", y_true_csv="y_true,ignore=\n.5,.2\n.1,.3\n")
    assert refusal("evaluate y_score.csv y_true.csv") == (
        "y_score.csv holds 7 at row 1, column 1 ('ignore='), but labels are 0/1 or -1/+1. If it "
        "marks an unknown cell, pass --ignore 7. Rows and columns count from 0."
    )


def test_a_warning_is_given_once_and_is_no_failure():
    write(none_csv="a,b\n0,0\n0,0\n", some_csv="a,b\n.1,.2\n.3,.4\n")
    line = "evaluate none.csv some.csv --metrics coverage"
    result = run(line)
    assert (result.status, result.out.count("Nothing is left"), result.said) == (0, 1, "")
    for form in ("json", "csv"):
        status, _, err = run(line, "--format", form)
        assert (status, err.count("Nothing is left")) == (0, 1)


@pytest.mark.parametrize("target", ["truth.csv", "./scores.csv", "link", "w.txt", "names.txt"])
def test_an_input_is_never_overwritten(target):
    Path("link").symlink_to("scores.csv")
    write(w_txt="1\n" * len(TRUTH), names_txt="\n".join(NAMES))
    before = Path(target).read_bytes()
    assert "would overwrite an input" in refusal(
        f"{BOTH} --weights w.txt --labels names.txt -o {target}"
    )
    assert Path(target).read_bytes() == before


def test_the_xml_beside_an_arff_file_is_an_input():
    xml = '<labels><label name="a"/></labels>'
    write(pets_arff="@relation r\n@attribute a {0,1}\n@data\n1\n", pets_xml=xml)
    assert "would overwrite an input" in refusal("describe pets.arff -o pets.xml")
    assert Path("pets.xml").read_text() == xml


@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (OSError(28, "No space left on device"), 1, "No space left"),
        (MemoryError(), 1, "out of memory"),
    ],
)
def test_a_failed_write_leaves_the_old_file(monkeypatch, fault, status, said):
    def fail(descriptor):
        raise fault

    write(report_txt="old")
    monkeypatch.setattr("os.fsync", fail)
    result = run(f"{BOTH} -o report.txt")
    assert (result.status, said in result.err, result.err.count("\n")) == (status, True, 1)
    assert Path("report.txt").read_text() == "old"
    assert len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    ("line", "title", "key"),
    [
        (f"{BOTH} --threshold 0.3 --weights w.txt", "scores.csv against truth.csv", "f1_macro"),
        ("evaluate truth.csv --pred ./truth.csv", "truth.csv against truth.csv", "f1_macro"),
        ("describe truth.csv truth.csv", "truth.csv + truth.csv", "scumble"),
    ],
)
def test_html(line, title, key):
    write(w_txt="1\n2\n" * (len(TRUTH) // 2))
    value = metrics(f"{line} --html page.html")[key]
    page = Path("page.html").read_text(encoding="utf-8")
    assert all(part in page for part in (f"<h1>{title}</h1>", f"{value:.6f}", "politics"))
    assert "would overwrite the file of -o" in refusal(f"{line} --html ./same -o same")
    assert "would overwrite an input" in refusal(f"{line} --html truth.csv")


def test_version_names_the_instruction_set(simd):
    assert output("--version") == f"mlfast {mlfast.__version__} (instruction set: {simd})\n"
    assert dispatch.active() == simd


def test_help():
    assert all(f"mlfast {name} " in output("--help") for name in COMMANDS)
    assert all("examples:" in output(f"{name} --help") for name in COMMANDS)
    text = output("evaluate -h") + output("help describe")
    assert all(row.summary in text for row in DEFINITIONS.values())
