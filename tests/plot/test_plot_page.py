"""The page: its numbers and verdicts, read from the file."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import awkward
import mlfast
import reference
from awkward import close
from mlfast import plot
from mlfast._diagnosis import confusions
from mlfast.io import LabelMatrix
from mlfast.plot._page import details as details_module
from mlfast.plot._page import report as report_module


@pytest.fixture
def write(tmp_path):
    def write(*inputs, **options):
        plot.write_html(tmp_path / "page.html", *inputs, **options)
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def text_of(page):
    return " ".join(re.sub("<(script|style).*?</\\1>|<[^>]*>", " ", page, flags=re.S).split())


def table(page, which=0):
    """Return the columns, with the labels in the order of their names."""
    data = data_of(page)
    own, names = data["tables"][which], data["names"]
    order = sorted(range(len(names)), key=lambda place: names[place].zfill(9))
    columns = {
        column["heading"] + end.replace("values", ""): np.array(column[end], float)[order]
        for column in own["columns"]
        for end in ("values", "low", "high")
        if end in column
    }
    columns["verdict"] = [own["verdicts"][own["judged"][place]]["name"] for place in order]
    if data.get("details"):
        columns["details"] = [data["details"][place] for place in order]
    return {"label": [names[place] for place in order], **columns}


def titles(page):
    return [chart["title"].split()[0].strip(",") for chart in data_of(page).get("charts", ())]


def one_of_each():
    """Return labels whose verdicts are known by construction, with the verdicts."""
    rows = np.arange(4000)
    count = np.random.default_rng(0).permuted(np.tile(rows, (12, 1)), axis=1)  # unrelated labels
    pair = rows < 200
    labels = [
        ("too rare", count[0] < 9, count[0] < 9),
        ("too rare", count[1] < 0, count[1] < 20),
        ("fine", count[2] < 10, count[2] < 10),
        ("badly thresholded", count[3] < 20, 0.1 * (count[3] < 20)),
        ("badly thresholded", count[4] < 20, 0.6 + 0.1 * (count[4] < 20)),
        ("badly ranked", count[5] % 10 == 9, count[5] / 4000),
        ("badly ranked", count[6] < 400, count[6] < 1400),  # ROC AUC 0.86, yet F1 0.44 at best
        ("badly ranked", count[7] % 4 > 0, np.ones(4000)),  # F1 0.86 by chance alone
        ("fair", count[8] < 20, count[8] < 60),  # F1 is 0.5 exactly
        # F1 0.077, and 0.496 at best.
        ("badly thresholded", count[9] < 75, 0.3 * (count[9] < 227) + 0.3 * (count[9] < 3)),
        ("outnumbered", count[10] < 10, count[10] < 34),  # ROC AUC 0.997
        ("confused", rows < 100, 0.9 * pair),
        ("confused", pair & (rows >= 100), 0.4 * pair),  # although it is never predicted
    ]
    verdicts, truth, scores = zip(*labels, strict=True)
    return np.transpose(truth), np.transpose(scores), list(verdicts)


@pytest.mark.parametrize("metrics", [None, ["coverage"], ["pr_auc_macro"]])
def test_verdicts_whatever_the_report_holds(metrics, write):
    y_true, y_score, verdicts = one_of_each()
    columns = table(write(mlfast.evaluate(y_true, y_score, metrics=metrics), y_true, y_score))
    assert columns["verdict"] == verdicts
    reasons = [record["reason"] for record in columns["details"][9:]]
    assert "from 0.077 to 0.497, which is still weak" in reasons[0]
    assert "ranked well (ROC AUC 0.997)" in reasons[1]
    assert reasons[3].startswith("100% of its false positives are rows with “11”")


def test_rarity_counts_rows_and_not_their_weight(write):
    y_true, y_score, verdicts = one_of_each()
    weights = np.full(4000, 1 / 200)
    report = mlfast.evaluate(y_true, y_score, sample_weight=weights)
    columns = table(write(report, y_true, y_score, sample_weight=weights))
    assert columns["verdict"] == verdicts
    close([columns["rows"], columns["support"] * 200], [y_true.sum(axis=0)] * 2)


def test_the_summary_names_the_labels_with_the_most_errors(write):
    y_true, y_score, _ = one_of_each()
    report = mlfast.evaluate(y_true, y_score)
    summary = text_of(write(report, y_true, y_score)).partition("F1 comes from")[0]
    errors = report.per_label["fp"] + report.per_label["fn"]
    assert f"f1_micro {report['f1_micro']:.3f}" in summary and "jaccard_micro 0" not in summary
    assert f"most errors 4 3,980 ({3980 / errors.sum():.0%}) badly thresholded Its best" in summary


def check_stops(columns, y_true, given, **options):
    """Pass every threshold of the page to `evaluate` as it is written."""
    stops = [record["stops"] for record in columns["details"]]
    for step in range(max(len(own["tp"]) for own in stops)):
        at = {
            key: [float(own[key][min(step, len(own[key]) - 1)]) for own in stops]
            for key in ("thresholds", "tp", "fp")
        }
        counts = mlfast.evaluate(
            y_true, given, threshold=at["thresholds"], metrics="recall_micro", **options
        ).per_label
        close([at["tp"], at["fp"]], [counts["tp"], counts["fp"]], 1e-5)
    close(
        [own["totals"] for own in stops],
        np.c_[counts["support"], counts["fp"] + counts["tn"]],
        1e-5,
    )
    best = np.nan_to_num(columns["best threshold"], nan=np.inf, posinf=np.inf, neginf=-np.inf)
    f1 = mlfast.evaluate(y_true, given, threshold=best, metrics="f1_micro", **options).per_label[
        "f1"
    ]
    close(f1, columns["best F1"], 1e-5)


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_best_f1_is_the_best_of_every_threshold(weighted, unstored, write):
    y_true, y_score = awkward.problem(50, 12, unknown=True, unstored=unstored)
    y_true[:44, 1], y_true[20:, 2], y_true[:, 3] = 0, 0, 0
    y_score[y_true[:, 4] == 1, 4] = -np.inf
    weights = awkward.weights(50) * 10.0 ** (np.arange(50) % 5 * 2) if weighted else np.ones(50)
    options = {"ignore": reference.UNKNOWN, "sample_weight": weights}
    given = awkward.given(y_score)
    columns = table(write(mlfast.evaluate(y_true, given, **options), y_true, given, **options))
    for label, (truth, scores) in enumerate(zip(y_true.T, y_score.T, strict=True)):
        close(columns["PR AUC"][label], reference.area("pr_auc", truth, scores, weights), 1e-5)
        if weights[truth == 1].any():
            lowest = scores[scores > -np.inf]
            f1 = max(reference.of_sets("f1", truth, scores >= own, weights) for own in lowest)
            close(columns["best F1"][label], f1, 1e-5)
    check_stops(columns, y_true, given, **options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda scores: scores.round(2),
        lambda scores: scores.astype(np.float16),
        lambda scores: (1 - 1e-6 * (1 - scores)).astype(np.float32),  # neighbouring floats near 1
        lambda scores: 1e-30 * scores,
        lambda scores: (100 * scores - 50).astype(np.int8),
    ],
)
def test_thresholds_work_as_they_are_shown(convert, write):
    y_true, y_score = awkward.plain(60, 3)
    y_score = convert(y_score)
    columns = table(write(mlfast.evaluate(y_true, y_score), y_true, y_score))
    check_stops(columns, y_true, y_score)
    for label, record in enumerate(columns["details"]):
        in_use = [record["stops"][key][record["stops"]["current"]] for key in ("thresholds", "fp")]
        assert in_use == [0.5, columns["FP"][label]]


def test_with_logits_thresholds_are_probabilities_and_reliability_is_shown(write):
    y_true, probabilities = awkward.plain(60, 3)
    logits = np.log(probabilities / (1 - probabilities)) + 4
    report = mlfast.evaluate(y_true, logits, logits=True, metrics=["f1_macro", "ece_micro"])
    page = write(report, y_true, logits)
    check_stops(table(page), y_true, logits, logits=True)
    assert "misses" in table(page)["details"][0]
    assert data_of(page)["charts"][-1]["title"] == f"Reliability, ECE {report['ece_micro']:.3f}"


def test_a_convention_that_predicts_scores_equal_to_the_threshold(write):
    y_true, y_score = awkward.plain(60, 3)
    y_score = y_score.round(1)
    columns = table(write(mlfast.evaluate(y_true, y_score, convention="mulan"), y_true, y_score))
    check_stops(columns, y_true, y_score, convention="mulan")
    in_use = [own["stops"]["fp"][own["stops"]["current"]] for own in columns["details"]]
    assert in_use == ((y_score >= 0.5) > y_true).sum(axis=0).tolist()


def test_thresholds_are_short_and_many_scores_get_few_stops(write):
    y_true, y_score = awkward.plain(4000, 2)
    columns = table(write(mlfast.evaluate(y_true, y_score), y_true, y_score))
    assert all(400 < len(record["stops"]["tp"]) < 500 for record in columns["details"])
    check_stops(columns, y_true, y_score)
    y_true, y_score = [[0], [1]], [[0.123456], [0.371234]]
    report = mlfast.evaluate(y_true, y_score, metrics="f1_micro")
    assert table(write(report, y_true, y_score))["best threshold"] == [0.2]


def test_mistakes_and_confusions_are_those_of_diagnose(write):
    y_true, y_score = awkward.plain(300, 4)
    ids, options = [f"doc {row}" for row in range(300)], {"threshold": [0.3, 0.4, 0.5, 0.6]}
    found = mlfast.diagnose(y_true, y_score, row_ids=ids, **options)
    page = write(mlfast.evaluate(y_true, y_score, **options), y_true, y_score, row_ids=ids)
    data, pairs = data_of(page), found.confusions
    for label, record in enumerate(table(page)["details"]):
        rows, scores = zip(*record["falsePositives"], *record["misses"], strict=True)
        own = found.mistakes["label"] == label
        assert [data["rowIds"][row] for row in rows] == found.mistakes["row"][own].tolist()
        close(scores, found.mistakes["score"][own], 1e-5)
        sides = ("predicted", "relevant")
        for key, (side, other) in ("predictedFor", sides), ("takenFor", sides[::-1]):
            own = (pairs[side] == label) & (pairs["lift"] > 1)
            shown = [(int(data["names"][place]), count) for place, count, *_ in record[key]]
            assert shown == list(zip(pairs[other][own], pairs["count"][own], strict=True))
    assert f"average precision {found.rows['row'][0]} {found.rows['errors'][0]} " in text_of(page)


def test_row_ids_can_be_left_out_and_no_path_is_written(write, tmp_path):
    y_true, y_score = awkward.plain(60, 3)
    truth = LabelMatrix(y_true, row_ids=[f"patient-{row}" for row in range(60)])
    report = mlfast.evaluate(truth, y_score)
    assert "patient-" in write(report, truth, y_score)
    page = write(report, truth, y_score, row_ids=False)
    assert "patient-" not in page and "row, from 0" in page
    assert tmp_path.name not in page and os.path.dirname(mlfast.__file__) not in page
    assert "Copyright (c) 2022 Leon Sorokin" in page and "Permission is hereby granted" in page


def test_what_is_left_out_is_said(write, monkeypatch):
    for module in details_module, report_module:
        monkeypatch.setattr(module, "MOST_DETAILED", 2)
    monkeypatch.setattr(report_module, "MOST_LISTED", 4)
    monkeypatch.setattr(report_module, "_ROOM", 100_000)
    y_true, y_score = awkward.plain(200, 6)
    report = mlfast.evaluate(y_true, y_score)
    page = write(report, y_true, y_score, row_ids=[f"{row:010000}" for row in range(200)])
    data = data_of(page)
    shown = data["names"], data["details"], data["details"][0]["misses"]
    assert list(map(len, shown)) == [4, 2, 2]
    for words in "Only the 4 labels", "Beyond the 2 with", "shows 2 mistakes of each kind":
        assert words in page
    monkeypatch.setattr(confusions, "MOST_PAIRS", 3)
    assert "Confusions are left out: too many pairs" in write(report, y_true, y_score)


def test_of_too_many_pairs_the_commonest_are_shown(write, monkeypatch):
    monkeypatch.setattr(report_module, "MOST_PAIRS", 1)
    y_true, y_pred = np.eye(4)[[0, 0, 0, 2, 2]], np.eye(4)[[1, 1, 1, 3, 3]]
    page = write(mlfast.evaluate(y_true, y_pred=y_pred), y_true, y_pred=y_pred)
    assert [len(record["predictedFor"]) for record in table(page)["details"]] == [0, 1, 0, 0]


def test_f1_is_the_reports_or_else_that_of_the_threshold(write):
    y_true, y_score = awkward.plain(60, 3)
    cuts = [0.2, 0.4, 0.7]
    y_pred = y_score > cuts
    hard = mlfast.evaluate(y_true, y_score, y_pred=y_pred)
    for report, options, source in (
        (mlfast.evaluate(y_true, y_score, threshold=cuts), {}, "a threshold per label"),
        (hard, {"y_pred": y_pred}, "the given predictions"),
        (hard, {}, "the given predictions"),
        (mlfast.evaluate(y_true, y_score, metrics="coverage"), {"threshold": cuts}, "a threshold"),
    ):
        page = write(report, y_true, y_score, **options)
        close(table(page)["F1"], mlfast.f_score(y_true, y_pred, average=None), 1e-5)
        assert f"F1 comes from {source}" in page
        is_known = report is not hard or bool(options)
        assert ("misses" in table(page)["details"][0]) == is_known
        assert ("mistakes are left out" in page) != is_known


@pytest.mark.parametrize("metrics", ["coverage", "f1_macro"])
def test_calibrating_on_the_same_rows_reaches_the_best_f1(metrics, write):
    y_true, y_score = awkward.plain(300, 3)
    rule = mlfast.calibrate(y_true, y_score)
    report = mlfast.evaluate(y_true, y_score, metrics=metrics, threshold=rule)
    page = write(report, y_true, y_score, threshold=rule)
    close(table(page)["F1"], table(page)["best F1"])
    assert "F1 comes from a fitted rule" in page and "Worst rows" in page


def test_a_full_page_has_every_figure_and_note_and_is_repeatable(write):
    y_true, y_score = awkward.plain(60, 3)
    options = {"groups": ["<i>", "b"] * 30, "label_groups": {"some": [0, 1]}}
    report = mlfast.evaluate(y_true, y_score, ci=0.9, n_resamples=50, **options)
    page = write(report, y_true, y_score)
    text = text_of(page)
    for key, (low, high) in report.intervals.items():
        assert f"{key} {report[key]:.6f} {low:.6f} {high:.6f}" in text
    assert report.notes and all(note in text for note in report.notes)
    close(table(page)["F1low"], report.per_label["f1_low"], 1e-5)
    assert re.search(f"&lt;i&gt; 30 .*{report.groups['<i>']['f1_micro']:.3f}", text)
    assert re.search(f"some 2 .*{report.label_groups['some']['f1_micro']:.3f}", text)
    assert titles(page) == ["Precision", "ROC", "One"] and "Co-occurrence" in text
    assert f"area {report['pr_auc_micro']:.3f}" in data_of(page)["charts"][0]["title"]
    assert write(mlfast.Report.from_json(report.to_json()), y_true, y_score, workers=1) == page


def test_pages_without_scores(write):
    y_true, y_score, _ = one_of_each()
    page = write(mlfast.evaluate(y_true, y_pred=y_score > 0.5), y_true, y_pred=y_score > 0.5)
    verdicts = table(page)["verdict"]
    assert verdicts[:4] == ["too rare", "too rare", "fine", "weak"] and verdicts[11] == "confused"
    assert titles(page) == []

    page = write(mlfast.describe(y_true), y_true)
    assert table(page)["verdict"][:3] == ["too rare", "too rare", "common enough"]
    close(table(page)["frequency"], y_true.mean(axis=0), 1e-5)

    ranked = mlfast.TopK(np.argsort(-y_score)[:, :3], n_labels=13)
    assert titles(write(mlfast.evaluate(y_true, ranked), y_true, ranked)) == []


@pytest.mark.parametrize(
    ("fill", "weight", "expected"), [(0, 1, ["One"]), (1, 1, ["Precision", "One"]), (1, 0, [])]
)
def test_degenerate_data_gives_a_page(fill, weight, expected, write):
    y_true, y_score, weights = [[fill]], [[np.inf]], [weight]
    with pytest.warns(UserWarning, match="Nothing is left"):
        report = mlfast.evaluate(y_true, y_score, sample_weight=weights)
    assert titles(write(report, y_true, y_score, sample_weight=weights)) == expected


def test_columns_are_matched_by_the_reports_names(write):
    pandas = pytest.importorskip("pandas")
    y_true, y_score = awkward.plain(60, 3)
    frame = pandas.DataFrame(y_score[:, ::-1], columns=list("cba"))
    report = mlfast.evaluate(y_true, frame, label_names=list("abc"))
    columns = table(write(report, y_true, frame))
    assert columns["label"] == list("abc")
    close(columns["ROC AUC"], mlfast.roc_auc(y_true, y_score, average=None), 1e-5)


@pytest.mark.parametrize("drop_roots", [False, True])
def test_a_report_with_added_ancestors(drop_roots, write):
    y_true, y_score = awkward.plain(60, 3)
    options = {
        "label_names": list("abc"),
        "hierarchy": dict(zip("abcy", map(list, "yyzz"), strict=True)),
    }
    cuts = [0.3, 0.4, 0.5, 0.6, 0.7]
    report = mlfast.evaluate(y_true, y_score, threshold=cuts, drop_roots=drop_roots, **options)
    columns = table(write(report, y_true, y_score, **options))
    assert columns["label"] == list("abcyz")[: 5 - drop_roots]
    for record, cut, fp in zip(columns["details"], cuts, report.per_label["fp"], strict=False):
        stops = record["stops"]
        assert [stops[key][stops["current"]] for key in ("thresholds", "fp")] == [cut, fp]
        assert len(record["falsePositives"]) == min(fp, 10)
    with pytest.raises(ValueError, match="Pass hierarchy="):
        write(report, y_true, y_score)


def test_other_inputs_are_refused_and_the_old_page_stays(write, tmp_path):
    y_true, y_score = awkward.plain(60, 3)
    report = mlfast.evaluate(y_true, y_score)
    (tmp_path / "page.html").write_text("old")
    for inputs, options, cause in (
        ((y_true[:, :2], y_score[:, :2]), {}, "n_labels is 3, and theirs is 2"),
        ((y_true[1:], y_score[1:]), {}, "n_samples"),
        ((y_true, y_score), {"sample_weight": [2] * 60}, "total_weight"),
        ((1 - y_true, y_score), {}, "support differs"),
        ((y_true, -y_score), {}, "PR AUC differs"),
        ((y_true, y_score), {"y_pred": y_true}, "counts differ"),
    ):
        with pytest.raises(ValueError, match=f"not made from these inputs: .*{cause}"):
            write(report, *inputs, **options)
    assert os.listdir(tmp_path) == ["page.html"] and (tmp_path / "page.html").read_text() == "old"


def test_a_comparison_shows_who_wins_overall_and_by_label(write):
    y_true, old = awkward.plain(600, 3)
    new = np.column_stack((old[:, 0] + y_true[:, 0] / 2, old[:, 1], old[:, 2] - y_true[:, 2] / 20))
    keys = ["f1_macro", "ranking_loss", "roc_auc_macro"]
    result = mlfast.compare(y_true, {"old": old, "<new>": new}, metrics=keys, n_resamples=200)
    page = write(result)
    assert "&lt;new&gt; is better than old on 3 of 3 metrics, and worse on 0" in text_of(page)
    value, low, high, _ = result.differences["old", "<new>"]["ranking_loss"]
    assert f"ranking_loss &lt;new&gt; {value:+.3f} {low:+.3f} to {high:+.3f}" in text_of(page)
    assert table(page)["verdict"] == ["<new> is better", "unclear", "old is better"]
    close(table(page)["ROC AUChigh"], result.per_label["old", "<new>"]["roc_auc_high"], 1e-5)
    same = mlfast.compare(y_true, {"a": old, "b": old}, metrics="coverage", n_resamples=50)
    assert "No metric shows a clear difference between a and b" in text_of(write(same))


def test_the_page_needs_no_matplotlib(tmp_path):
    script = """import sys; sys.modules["matplotlib"] = None
import mlfast
inputs = [[1, 0], [0, 1]], [[0.9, 0.6], [0.2, 0.4]]
mlfast.plot.write_html("page.html", mlfast.evaluate(*inputs), *inputs)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert "Worst rows" in (tmp_path / "page.html").read_text(encoding="utf-8")
