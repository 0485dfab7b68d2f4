"""The options of the exports, the text of a long report, and `Report.flat`."""

import re
import shutil
import subprocess

import numpy as np
import pytest

import mlfast
from awkward import plain
from mlfast import Report
from mlfast._definitions.table import DEFINITIONS, lookup, variants
from mlfast._reporting.tables import printable

Y, S = plain(40, 4)
RESAMPLED = {"ci": 0.9, "n_resamples": 30}
NAMES = ["a_b & c", r"\input{x} 5% $", "[x] #1 ~^", "<|>"]
GROUPS = ["a b", "a_b", "a/b", "A_B", "..", "", "日本", "中国", 1, "1", ("a", 1), "x" * 300, "en"]


def comparison():
    models = {"good_1": S + Y, "poor & co": S}
    return mlfast.compare(Y, models, metrics=["f1_macro", "coverage"], n_resamples=2500)


@pytest.mark.parametrize(
    ("key", "title"),
    {
        "f1_macro": "Macro F1",
        "f1_macro@5": "Macro F1@5",
        "ndcg@10": "nDCG@10",
        "ps_precision@1": "PS precision@1",
        "roc_auc_micro": "Micro ROC AUC",
        "hamming_loss": "Hamming loss",
        "n_samples": "Rows",
    }.items(),
)
def test_readable_names(key, title):
    assert lookup(key).title == title


def test_every_metric_has_a_name_of_its_own():
    titles = [metric.title for name in DEFINITIONS for metric in variants(name, [5])]
    assert len(set(titles)) == len(titles)
    assert [title for title in titles if re.search("[_X]", title)] == []


def test_only_shares_become_percentages():
    values = {"f1_macro": 0.58724, "coverage": 1.26, "n_labels": 6, "own": -0.04}
    report = Report(values, intervals={"f1_macro": (-0.012, 0.6), "coverage": (1.0, np.nan)})
    lines = report.to_markdown(digits=1, percent=True).splitlines()
    assert "| f1_macro (%) | 58.7 | -1.2 | 60.0 | higher |" in lines
    assert "| coverage | 1.3 | 1.0 | nan | lower |" in lines
    assert "| n_labels | 6 |  |  |  |" in lines
    assert "| own | 0.0 |  |  |  |" in lines
    latex = report.to_latex(percent=True, readable_names=True)
    assert r"Macro F1 (\%) & 58.7240 & $-$1.2000 & 60.0000 & higher \\" in latex
    assert r"f1\_macro & 0.587240 & -0.012000 & 0.600000 & higher \\" in report.to_latex()


def test_tables_of_labels_and_groups_take_the_options():
    options = {"label_names": ["f1_macro", *"bcd"], "groups": np.arange(40) % 2, **RESAMPLED}
    report = mlfast.evaluate(Y, S, metrics=["f1_macro"], **options)
    style = {"digits": 0, "percent": True, "readable_names": True}
    header, _, first, *_ = report.to_markdown(per_label=True, **style).splitlines()
    cells = dict(zip(header.split(" | "), first.split(" | "), strict=True))
    assert cells["| label"] == "| f1_macro"
    assert cells["support"] == str(Y[:, 0].sum())
    assert cells["Recall (%)"] == f"{100 * report.per_label['recall'][0]:.0f}"
    text, own = report.to_markdown(groups=True, **style), report.groups[1]
    assert "| Macro F1 (%) | Macro F1, low | Macro F1, high |" in text
    values = " | ".join(f"{100 * v:.0f}" for v in (own["f1_macro"], *own.intervals["f1_macro"]))
    assert f"| 1 | 20 | 4 | {values} |" in text


def test_a_comparison_takes_the_options_and_keeps_its_p_values():
    result = comparison()
    text = result.to_markdown(digits=1, percent=True, readable_names=True)
    good, poor = (100 * report["f1_macro"] for report in result.reports.values())
    assert f"| Macro F1 (%) | **{good:.1f}** | {poor:.1f} | higher |" in text
    assert re.search(rf"\| Macro F1 \(%\) \| {good - poor:.1f} \|.* \\<0.001 \|", text)
    assert rf"\textbf{{{good / 100:.6f}}}" in result.to_latex()


@pytest.mark.parametrize("digits", [-1, 16, 2.5, True, "3"])
def test_bad_digits_are_refused(digits):
    with pytest.raises(ValueError, match="digits must be"):
        Report({"f1_macro": 0.5}).to_latex(digits=digits)


def all_latex():
    report = mlfast.evaluate(Y, S, label_names=NAMES, groups=NAMES * 10, **RESAMPLED)
    runs = np.random.default_rng(0).random((3, 4, 2))
    results = {
        name: {m: [{"ndcg@5": v} for v in own] for m, own in zip(NAMES, row, strict=True)}
        for name, row in zip(NAMES, runs, strict=False)
    }
    style = {"digits": 1, "percent": True, "readable_names": True}
    yield from (result.to_latex(**style) for result in (mlfast.summarize(results), comparison()))
    yield from (report.to_latex(per_label=True), report.to_latex(**style), comparison().to_latex())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_without_a_package(tmp_path):
    body = "\n\n".join(all_latex())
    source = f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (tmp_path / "tables.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def read_back(text):
    """Return the values and intervals that a long report's text shows, by key."""
    values, intervals = {}, {}
    single, *grids = (block.splitlines() for block in text.split("\n\n") if block[0] != "-")
    for key, value, *ends, _ in map(str.split, single[1:]):
        values[key] = value
        intervals |= {key: ends} if ends else {}
    for header, *lines in grids:
        name = ""
        for line in lines:
            for heading in re.finditer(r"\S+", header):
                if not line[heading.end() - 1 : heading.end()].strip():
                    continue
                cell = line[: heading.end()].split()[-1]
                if line.startswith("  interval"):
                    intervals[name + "_" * heading[0].isalpha() + heading[0]] = cell.split("..")
                else:
                    name = line.split()[0]
                    values[name + "_" * heading[0].isalpha() + heading[0]] = cell
    return values, intervals


@pytest.mark.parametrize(
    ("options", "most_lines"),
    [({}, 26), (RESAMPLED, 39), ({"k": range(1, 12), **RESAMPLED}, 67)],
)
def test_a_long_report_shows_every_value_on_one_screen(options, most_lines):
    report = mlfast.evaluate(Y, S, **options)
    values, intervals = read_back(str(report))
    assert values == {key: f"{value:.4f}" for key, value in report.items()}
    assert intervals == {key: [f"{v:.4f}" for v in ends] for key, ends in report.intervals.items()}
    lines = str(report).partition("\n\n- ")[0].splitlines()
    assert len(lines) <= most_lines
    assert max(map(len, lines)) <= 80


def test_a_grid_may_have_gaps_and_a_small_loss_is_not_zero():
    keys = [
        "coverage",
        "ndcg@9",
        "f1_samples",
        "recall_micro",
        *(f"recall@{k + 1}" for k in range(8)),
    ]
    values = {key: f"0.{place + 1000}" for place, key in enumerate(keys)} | {
        "hamming_loss": "2.5e-06"
    }
    assert read_back(str(Report({key: float(v) for key, v in values.items()})))[0] == values


def test_only_what_could_steer_a_terminal_is_spelled_out():
    shown = "a\u00a0b\u3000\U0001f469\u200d\U0001f4bb\U0001fae9"
    assert printable(shown) == shown
    assert printable("\x1b\x9b\u202e\u2028\ud800") == r"\x1b\x9b\u202e\u2028\ud800"


def grouped():
    groups = [GROUPS[row % len(GROUPS)] for row in range(39)]
    options = {"label_groups": {"head@1": [0, 1], "tail": [2, 3]}, "undefined": 0, **RESAMPLED}
    return mlfast.evaluate(
        Y[1:], S[1:], metrics=["precision@1", "f1_macro"], groups=groups, **options
    )


def test_flat_holds_everything_under_keys_of_its_own():
    report = grouped()
    flat = report.flat("val/")
    reports = [report, *report.groups.values()]
    reports += [own for whole in reports for own in whole.label_groups.values()]
    assert len({key.lower() for key in flat}) == sum(len(r) + 2 * len(r.intervals) for r in reports)
    assert all(re.fullmatch(r"(\w+/)+\w+", key, re.ASCII) and len(key) <= 250 for key in flat)
    assert flat["val/precision_at_1_high"] == report.intervals["precision@1"][1]
    assert flat["val/groups/en/f1_macro"] == report.groups["en"]["f1_macro"]
    assert flat["val/label_groups/tail/f1_macro"] == report.label_groups["tail"]["f1_macro"]
    np.testing.assert_equal(Report.from_json(report.to_json()).flat("val/"), flat)
    alone = mlfast.evaluate(Y, S, metrics=["f1_macro"], groups=["a b"] * 40)
    assert alone.flat("val/").keys() <= flat.keys()
    bounded = Report({"f0.5": 0.5}, bounds={"f0.5": (0.25, 0.75)})
    assert bounded.flat() == {"f0_5": 0.5, "f0_5_min": 0.25, "f0_5_max": 0.75}


def test_flat_refuses_what_a_tracker_would_refuse_or_lose():
    for prefix in ("/val", "a//", "a/../", "val@", None):
        with pytest.raises(ValueError, match="prefix must be"):
            Report({"f1_macro": 0.5}).flat(prefix)
    with pytest.raises(ValueError, match="both be 'p_at_1'"):
        Report({"p@1": 0.5, "p_at_1": 0.6}).flat()


@pytest.mark.filterwarnings("ignore")  # MLflow's own
def test_mlflow_stores_every_flat_value(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    mlflow, report = pytest.importorskip("mlflow"), grouped()
    with mlflow.start_run() as run:
        with pytest.raises(mlflow.MlflowException, match="precision@1"):
            mlflow.log_metrics(dict(report))
        mlflow.log_metrics(report.flat("val/"))
    np.testing.assert_equal(dict(mlflow.get_run(run.info.run_id).data.metrics), report.flat("val/"))
