"""The page: its numbers and verdicts, read from the file."""

import base64
import json
import os
import re

import numpy as np
import pytest

import awkward
import mlfast
import reference
from awkward import close
from mlfast import plot
from mlfast.plot import _page

matplotlib = pytest.importorskip("matplotlib")


@pytest.fixture
def write(tmp_path):
    def write(*inputs, **options):
        plot.write_html(tmp_path / "page.html", *inputs, **options)
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of the time."""
    monkeypatch.setattr(_page, "pictures", lambda *_: [])


def table(page):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    columns = {column["heading"]: np.array(column["values"], float) for column in data["columns"]}
    verdicts = [data["verdicts"][place]["name"] for place in data["judged"]]
    return {"label": data["names"], "verdict": verdicts, **columns}


def captions(page):
    return [text.split()[0] for text in re.findall("<figcaption>(.*?)</", page)]


def one_of_each():
    """Return labels whose verdicts are known by construction, with the verdicts."""
    rows = np.arange(200)
    usual = rows < 20
    scattered = rows % 10 == 9
    labels = [
        ("too rare", rows < 9, rows < 9),
        ("too rare", rows < 0, usual),
        ("fine", rows < 10, rows < 10),
        ("badly thresholded", usual, 0.1 * usual),
        ("badly thresholded", usual, 0.6 + 0.1 * usual),
        ("badly ranked", scattered, rows / 200),
        ("badly ranked", usual, 0.1 * (rows < 70)),  # ROC AUC 0.86, yet F1 0.44 at best
        ("badly ranked", rows % 4 > 0, np.ones(200)),  # F1 0.86 by chance alone
        (
            "badly thresholded",
            usual,
            0.9 * (rows < 60) + 0.1 * ((rows > 7) & (rows < 28)),
        ),  # .5 to .6
        ("fine", usual, rows < 60),  # F1 is 0.5 exactly
    ]
    verdicts, truth, scores = zip(*labels, strict=True)
    return np.transpose(truth), np.transpose(scores), list(verdicts)


@pytest.mark.parametrize("metrics", [None, ["coverage"], ["pr_auc_macro"]])
def test_verdicts_whatever_the_report_holds(metrics, write, no_pictures):
    y_true, y_score, verdicts = one_of_each()
    page = write(mlfast.evaluate(y_true, y_score, metrics=metrics), y_true, y_score)
    assert table(page)["verdict"] == verdicts
    assert "<b>3</b> badly ranked" in page and "fewer than 10 rows" in page


def test_rarity_counts_rows_and_not_their_weight(write, no_pictures):
    y_true, y_score, verdicts = one_of_each()
    weights = np.full(200, 1 / 200)
    report = mlfast.evaluate(y_true, y_score, sample_weight=weights)
    columns = table(write(report, y_true, y_score, sample_weight=weights))
    assert columns["verdict"] == verdicts
    close([columns["rows"], columns["support"] * 200], [y_true.sum(axis=0)] * 2)


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_best_f1_is_the_best_of_every_threshold(weighted, unstored, write, no_pictures):
    y_true, y_score = awkward.problem(50, 12, unknown=True, unstored=unstored)
    y_true[:44, 1], y_true[20:, 2], y_true[:, 3] = 0, 0, 0
    y_score[y_true[:, 4] == 1, 4] = -np.inf
    weights = awkward.weights(50) * 10.0 ** (np.arange(50) % 5 * 4) if weighted else np.ones(50)
    options = {"ignore": reference.UNKNOWN, "sample_weight": weights}
    given = awkward.given(y_score)
    columns = table(write(mlfast.evaluate(y_true, given, **options), y_true, given, **options))
    for label, (truth, scores) in enumerate(zip(y_true.T, y_score.T, strict=True)):
        close(columns["PR AUC"][label], reference.area("pr_auc", truth, scores, weights), 1e-5)
        if not weights[truth == 1].any():
            assert np.isnan(columns["best F1"][label])
            continue
        f1 = {
            float(f"{lowest:.6g}"): reference.of_sets("f1", truth, scores >= lowest, weights)
            for lowest in scores[scores > -np.inf]
        }
        close(columns["best F1"][label], max(f1.values()), 1e-5)
        if max(f1.values()):
            close(f1[columns["best from"][label]], max(f1.values()))


def test_f1_is_the_reports_or_else_that_of_the_threshold(write, no_pictures):
    y_true, y_score = awkward.plain(60, 3)
    cuts = [0.2, 0.4, 0.7]
    expected = mlfast.f_score(y_true, y_score > cuts, average=None)
    for report, options, source in (
        (mlfast.evaluate(y_true, y_score, threshold=cuts), {}, "a threshold per label"),
        (mlfast.evaluate(y_true, y_score, y_pred=y_score > cuts), {}, "the given predictions"),
        (mlfast.evaluate(y_true, y_score, metrics="coverage"), {"threshold": cuts}, "a threshold"),
    ):
        page = write(report, y_true, y_score, **options)
        close(table(page)["F1"], expected, 1e-5)
        assert f"F1 comes from {source}" in page


def test_calibrating_on_the_same_rows_reaches_the_best_f1(write, no_pictures):
    y_true, y_score = awkward.plain(300, 3)
    rule = mlfast.calibrate(y_true, y_score)
    page = write(
        mlfast.evaluate(y_true, y_score, metrics="coverage"), y_true, y_score, threshold=rule
    )
    close(table(page)["F1"], table(page)["best F1"])
    assert "F1 comes from a fitted rule" in page


def test_a_full_page_has_every_figure_and_note_and_is_repeatable(write):
    y_true, y_score = awkward.plain(60, 3)
    report = mlfast.evaluate(y_true, y_score, ci=0.9, n_resamples=50)
    page = write(report, y_true, y_score)
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    for key, (low, high) in report.intervals.items():
        assert f"{key} {report[key]:.6f} {low:.6f} {high:.6f}" in text
    assert report.notes and all(note in text for note in report.notes)
    assert captions(page) == ["Precision", "ROC", "One", "F1", "Label", "Co-occurrence"]
    svg = base64.b64decode(re.search('base64,([^"]*)', page)[1]).decode()
    assert f"{report['pr_auc_micro']:.3f}  all labels" in svg
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert write(mlfast.Report.from_json(report.to_json()), y_true, y_score, workers=1) == page


def test_pages_without_scores(write):
    y_true, y_score, _ = one_of_each()
    page = write(mlfast.evaluate(y_true, y_pred=y_score > 0.5), y_true)
    assert table(page)["verdict"][:4] == ["too rare", "too rare", "fine", "weak"]
    assert captions(page) == ["F1", "Label", "Co-occurrence"]

    page = write(mlfast.describe(y_true), y_true)
    assert table(page)["verdict"][:3] == ["too rare", "too rare", "common enough"]
    close(table(page)["frequency"], y_true.mean(axis=0))
    assert captions(page) == ["Label", "Co-occurrence"]

    ranked = mlfast.TopK(np.argsort(-y_score)[:, :3], n_labels=10)
    assert captions(write(mlfast.evaluate(y_true, ranked), y_true, ranked)) == captions(page)


@pytest.mark.parametrize(
    ("fill", "weight", "expected"),
    [(0, 1, ["One", "Label"]), (1, 1, ["Precision", "One", "F1", "Label"]), (1, 0, [])],
)
def test_degenerate_data_gives_a_page(fill, weight, expected, write):
    y_true, y_score, weights = [[fill]], [[np.inf]], [weight]
    with pytest.warns(UserWarning, match="Nothing is left"):
        report = mlfast.evaluate(y_true, y_score, sample_weight=weights)
    assert captions(write(report, y_true, y_score, sample_weight=weights)) == expected


def test_columns_are_matched_by_the_reports_names(write, no_pictures):
    pandas = pytest.importorskip("pandas")
    y_true, y_score = awkward.plain(60, 3)
    frame = pandas.DataFrame(y_score[:, ::-1], columns=list("cba"))
    report = mlfast.evaluate(y_true, frame, label_names=list("abc"))
    columns = table(write(report, y_true, frame))
    assert columns["label"] == list("abc")
    close(columns["ROC AUC"], mlfast.roc_auc(y_true, y_score, average=None), 1e-5)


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
    ):
        with pytest.raises(ValueError, match=f"not made from these inputs: .*{cause}"):
            write(report, *inputs, **options)
    assert os.listdir(tmp_path) == ["page.html"] and (tmp_path / "page.html").read_text() == "old"
