"""`evaluate` and the `Report` that it returns."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import mlfast
from awkward import plain, problem, same_report, weights
from mlfast import Report
from mlfast._definitions.table import lookup
from mlfast._kernels import ranks

Y, S = plain(40, 4)
HOSTILE = ["<b>x</b>", "a|b_c *d*", r"\input{x} & 5% $", "\x1b[31mred\n"]


def test_every_key_equals_its_function():
    y_true, y_score = problem(50, 7, unknown=True)
    gains, options = np.arange(1, 8), {"ignore": -100, "sample_weight": weights(50)}
    report = mlfast.evaluate(y_true, y_score, inverse_propensity=gains, threshold=0, **options)
    for key, value in report.items():
        metric, own = lookup(key), {}
        if metric.definition.family == "tail":
            continue
        name = metric.name.replace("@", "_at_k").replace("f1", "f_score")
        own |= {"k": metric.k} if metric.k else {}
        own |= {"average": metric.average} if metric.average else {}
        own |= {"inverse_propensity": gains} if name.startswith("ps_") else {}
        second = y_score > 0 if metric.definition.family == "sets" else y_score
        assert getattr(mlfast, name.removeprefix("ps_"))(y_true, second, **own, **options) == value
        assert type(value) is float


def test_shared_work_is_done_once_and_unneeded_work_not_at_all(monkeypatch):
    calls, rank = [], ranks.rank
    monkeypatch.setattr(ranks, "rank", lambda *args: calls.append(1) or rank(*args))
    mlfast.evaluate(Y, S, metrics=["f1_macro", "roc_auc_micro"])
    assert not calls
    mlfast.evaluate(Y, S)
    assert len(calls) == 1


def test_inputs_decide_the_default_keys():
    hard = mlfast.evaluate(Y, y_pred=S > 0.7)
    assert {lookup(key).definition.family for key in hard} == {"sets"}
    both = mlfast.evaluate(Y, S, y_pred=S > 0.7)
    assert both["f1_micro"] == hard["f1_micro"] != mlfast.evaluate(Y, S)["f1_micro"]
    assert list(mlfast.evaluate(Y, S, metrics=["ndcg@10", "coverage"])) == ["ndcg@10", "coverage"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["f1_marco"]}, "nearest keys are f1_macro"),
        ({"metrics": ["mAP"]}, "nearest keys are pr_auc_macro"),
        ({"metrics": ["precision_at_3"]}, "nearest keys are precision@3"),
        ({"metrics": mlfast.coverage}, "named by a key"),
        ({"threshold": True}, "threshold must be a number"),
        ({"threshold": Path("rule.json")}, "load_rule"),
        ({"ci": 0.9, "seed": np.arange(2)}, "seed must be"),
        ({"metrics": ["f1"]}, "f1_micro"),
        ({"metrics": ["ndgc@7"]}, "ndcg@7"),
        ({"metrics": ["ndcg@0"]}, "no metric"),
        ({"metrics": ["scumble"]}, "describe"),
        ({"metrics": []}, "empty"),
        ({"metrics": ["ps_ndcg@3"]}, "needs inverse_propensity"),
        ({"y_score": None}, "nothing to evaluate"),
        ({"y_score": None, "y_pred": Y, "metrics": ["coverage"]}, "needs y_score"),
        ({"y_pred": S}, "pass them to evaluate as y_score"),
        ({"threshold": [0.5]}, "1 numbers for 4 labels"),
        ({"threshold": np.nan}, "NaN"),
        ({"threshold": "rule.json"}, "load_rule"),
        ({"label_names": ["a"]}, "1 names for 4 labels"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlfast.evaluate(Y, **{"y_score": S} | options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_notes_say_what_was_done(simd, dtype):
    def notes(y_score, **options):
        y_true = [[1, 0, 0], [0, 0, 0], [0, 1, 0]]
        return " ".join(mlfast.evaluate(y_true, np.array(y_score, dtype), **options).notes)

    tied = [[0.5, 0.5, -0.0], [0.1, 0.2, 0.3], [0.1, 1, 0.2]]
    assert "1 row where nothing is relevant was skipped in coverage," in notes(tied)
    assert "1 label where nothing is relevant was counted as 0 in" in notes(tied, undefined=0)
    assert "In 1 row a relevant label ties" in notes(tied)
    assert "outside" not in notes(tied)
    assert "only 0 and 1" not in notes(tied)
    assert "only 0 and 1" in notes(np.eye(3))
    for beyond in (np.nextafter(dtype(1), 2), np.nextafter(dtype(0), -1)):
        assert "outside [0, 1]" in notes(np.eye(3) * beyond)
        assert "outside" not in notes(np.eye(3) * beyond, threshold=0)


def test_json_is_strict_and_comes_back_whole(tmp_path):
    y_true = Y * [1, 1, 1, 0]
    options = {"threshold": [0.5, np.inf, -np.inf, 0.5], "ignore": np.nan, "label_names": HOSTILE}
    report = mlfast.evaluate(y_true, S, ci=0.9, n_resamples=10, **options)
    text = report.to_json(tmp_path / "report.json")
    document = json.loads(text, parse_constant=pytest.fail)
    members = ["format_version", "metrics", "intervals", "bounds", "settings", "per_label", "notes"]
    assert list(document) == members
    assert document["settings"]["threshold"] == [0.5, "inf", "-inf", 0.5]
    assert document["settings"]["ignore"] == "nan"
    assert document["per_label"]["recall"][3] is None
    for source in (text, tmp_path / "report.json"):
        same_report(Report.from_json(source), report, rtol=0)
        assert Report.from_json(source).to_json() == text


def test_json_of_format_1_is_readable():
    path = Path(__file__).parents[1] / "samples/report-1.json"
    report = Report.from_json(path)
    assert report["f1_micro"] == 0.8
    assert report.to_dict() == json.loads(path.read_text())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"format_version": None}, "format_version"),
        ({"metrics": {"coverage": "high"}}, "not a number"),
        ({"intervals": {"coverage": [1]}}, "damaged"),
        ({"per_label": {"label": [0], "tp": [1, 2]}}, "differ in length"),
    ],
)
def test_damaged_json_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Report.from_json(json.dumps(mlfast.evaluate(Y, S).to_dict() | change))


def test_label_names_stay_text():
    report = mlfast.evaluate(Y, S, label_names=HOSTILE)
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(report.to_html(per_label=True))
    assert set(HOSTILE[:3]) <= set(texts)
    markdown, latex = report.to_markdown(per_label=True), report.to_latex(per_label=True)
    assert r"| \<b\>x\</b\> |" in markdown
    assert r"| a\|b_c \*d\* |" in markdown
    assert r"\textbackslash{}input\{x\} \& 5\% \$ &" in latex
    assert "\x1b" not in markdown + latex + report.to_text(per_label=True)


def test_tables_are_grouped_and_give_the_direction():
    report = mlfast.evaluate(Y, S, metrics=["coverage", "f1_micro", "one_error"])
    lines = [line.split() for line in str(report).splitlines()[:6]]
    assert [line[0] for line in lines] == [
        "metric",
        "Ranking",
        "coverage",
        "one_error",
        "Label",
        "f1_micro",
    ]
    assert lines[2] == ["coverage", f"{report['coverage']:.4f}", "lower"]
    assert report.to_frame().loc["f1_micro"].tolist() == [report["f1_micro"], "higher"]
    assert report.to_frame(per_label=True)["support"].tolist() == Y.sum(axis=0).tolist()
    assert report._repr_html_() == report.to_html()


def test_progress_is_shown_only_when_asked_for(capsys):
    mlfast.evaluate(Y, S)
    assert capsys.readouterr().err == ""
    mlfast.evaluate(Y, S, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("scale", [1e-280, 1e-40, 1e200])
def test_the_scale_of_the_weights_does_not_matter(scale):
    y_true, y_score = plain(30, 6)
    y_score = y_score + np.random.default_rng(0).random(y_score.shape) / 1e3  # no ties
    w, options = 1 + np.arange(30) % 3, {"ci": 0.9, "n_resamples": 20}
    expected = mlfast.evaluate(y_true, y_score, sample_weight=w / 4, **options)
    report = mlfast.evaluate(y_true, y_score, sample_weight=w * scale, **options)
    for key, value in expected.items():
        assert (report[key], *report.intervals[key]) == pytest.approx(
            (value, *expected.intervals[key]), rel=1e-9, nan_ok=True
        ), key


def test_a_missing_file_is_not_taken_for_json_text(tmp_path):
    with pytest.raises(FileNotFoundError):
        Report.from_json(str(tmp_path / "absent.json"))


def test_a_report_with_undefined_values_equals_its_copy():
    report = mlfast.Report({"coverage": float("nan"), "one_error": 0.5})
    assert mlfast.Report.from_json(report.to_json()) == report
    assert report != {"coverage": 0.0, "one_error": 0.5}
    assert report != 0.5
