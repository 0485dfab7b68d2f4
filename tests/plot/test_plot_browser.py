"""The page in a browser."""

import base64
import os
import shutil
import subprocess
import unicodedata

import numpy as np
import pytest

import awkward
import mlfast
from browser import CHROMIUM, chromium
from mlfast import plot

pytestmark = pytest.mark.skipif(not CHROMIUM or os.name != "posix", reason="needs chromium on PATH")

STEM = "Diseases of the circulatory system / Ischaemic heart diseases / Acute infarction, "
NAMES = [
    *("wildcat", "cat", "👩‍🔬", "New\xa0York", "東京\u3000タワー", "\U0001fae9"),
    *(unicodedata.normalize("NFD", "café"), f"{STEM}anterior", f"{STEM}inferior"),
    *(f"tag {number}" for number in range(31)),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture(scope="module")
def inputs():
    y_true, y_score = awkward.plain(300, len(NAMES))
    y_score[:, 0] = 1 - y_score[:, 0]  # "wildcat" is listed first
    return y_true, y_score


@pytest.fixture
def page(inputs, tmp_path):
    report = mlfast.evaluate(*inputs, metrics="f1_macro", label_names=NAMES, ci=0.9, n_resamples=20)
    ids = [f"doc {row}" for row in range(300)]
    plot.write_html(tmp_path / "page.html", report, *inputs, row_ids=ids)
    return tmp_path / "page.html"


def test_choosing_a_label_and_going_back(browser, page, inputs):
    browser.open(page)
    assert (
        browser.each("#costliest, #labels h2", "getBoundingClientRect().bottom < 500") == [True] * 2
    )
    browser.search("cat")
    assert browser.column("label") == ["cat", "wildcat"]  # the exact match first
    browser.click(".label-table a", "cat")
    assert browser.each("#label h3") == ["cat"] and len(browser.each("#label canvas")) == 2
    assert browser.each("#label h3", "getBoundingClientRect().top < 400") == [True]
    assert len(browser.each("#label small")) == 3  # intervals of precision, recall and F1

    truth, scores = (matrix[:, 1] for matrix in inputs)
    worst = np.where(truth, 0, scores).argmax()
    assert browser.each("#label .four figure:nth-child(3) td")[0] == f"doc {worst}"
    tried = []
    for control in ("#label button", "In use"), ("#label [type=range]",), ("#label button", "Best"):
        browser.click(*control)
        threshold, *shown = browser.each("#readout b")
        predicted = scores > float(threshold)
        tp, n_predicted, n_relevant = truth[predicted].sum(), predicted.sum(), truth.sum()
        rates = tp / n_predicted, tp / n_relevant, 2 * tp / (n_predicted + n_relevant)
        counts = tp, n_predicted - tp, n_relevant - tp
        assert shown == [*map(str, counts), *(f"{rate:.3f}" for rate in rates)]
        tried.append(threshold)
    assert len(set(tried)) == 3 and tried[::2] == ["0.5", browser.column("best threshold")[0]]
    browser.assert_quiet()

    (other := page.with_name("other.html")).write_text("<p>another page")
    browser.open(other)
    browser.back()
    assert browser.each("[type=search]", "value") == browser.each("#label h3") == ["cat"]
    assert browser.column("label") == ["cat", "wildcat"]


def test_names_show_as_typed_and_can_be_found(browser, page):
    browser.open(page)
    typed = ["👩‍🔬", "new york", "東京 ﾀﾜｰ", "\U0001fae9", "CAFÉ", "infarction, anterior"]
    for text, name in zip(typed, NAMES[2:], strict=False):
        browser.search(text)
        assert browser.column("label") == [name]


def test_on_a_phone_in_the_dark(browser, page):
    browser.open(page, width=390, dark=True)
    browser.search("diseases")
    browser.click(".label-table summary")
    assert browser.each("dd", "checkVisibility()")[0]
    assert browser.value("document.documentElement.scrollWidth") == 390
    assert browser.value("getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 24)"
    assert browser.value("document.querySelector('.label-table .wide').scrollLeft = 2000")
    names = ".label-table td:first-child"
    assert browser.each(names, "scrollWidth <= e.clientWidth") == [True] * 2  # no end is cut off
    for selector in names, ".label-table td:last-child":
        assert min(browser.each(selector, "getBoundingClientRect().left")) >= 0
        assert max(browser.each(selector, "getBoundingClientRect().right")) <= 390


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
def test_a4_holds_every_label_and_column(browser, page):
    browser.open(page, dark=True)
    browser.search("tag 30")
    last_line = browser.each(".label-table td")
    browser.open(page.rename(page.with_name("again.html")))
    pdf = base64.b64decode(
        browser.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
    )
    run = subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True
    )
    text = " ".join(run.stdout.decode().split())
    assert all(f"tag {number} " in text for number in range(31))
    assert text.count("verdict support") == 2  # the heading is on both sheets
    assert " ".join(last_line) in text and "TP / (TP + FP)" in text
    assert len(browser.column("label")) == 15


def test_sorting_filtering_and_paging_5_000_labels(browser, tmp_path):
    rng = np.random.default_rng(0)
    n_rows, n_labels = 60_000, 5_004
    ids = rng.integers(0, n_labels // 4, (n_rows, 1)) * 4 + rng.permuted(
        np.tile(np.arange(4), (n_rows, 1)), axis=1
    )
    y_true = mlfast.LabelSets(ids[:, :2], [f"Tag {label}" for label in range(n_labels)])
    y_score = mlfast.TopK(ids, rng.random(ids.shape) * [1, 0.8, 0.9, 0.7], n_labels=n_labels)
    report = mlfast.evaluate(y_true, y_score, metrics=["f1_macro", "pr_auc_macro"])
    files = [f"images/{row:032x}.jpg" for row in range(n_rows)]
    plot.write_html(tmp_path / "page.html", report, y_true, y_score, row_ids=files)
    assert (tmp_path / "page.html").stat().st_size < 10e6

    browser.open(tmp_path / "page.html")
    assert browser.value("document.querySelectorAll('*').length") < 2000
    columns = report.per_label
    costliest = columns["label"][np.lexsort((-columns["support"], -columns["fp"] - columns["fn"]))]
    assert browser.column("label") == costliest[:15].tolist()
    browser.click(".label-table button", "Next")
    assert browser.column("label") == costliest[15:30].tolist()
    assert browser.each(".range") == ["16\N{EN DASH}30 of 5,004"]
    for extreme in columns["pr_auc"].min(), columns["pr_auc"].max():
        browser.click(".label-table th button", "PR AUC")
        assert browser.column("PR AUC")[0] == f"{extreme:.3f}"
    browser.click(".label-table th button", "label")
    assert browser.column("label") == [f"Tag {label}" for label in range(15)]
    browser.search(costliest[-1])
    browser.click(".label-table a")
    assert "kept for the 5,000 labels" in browser.each("#label")[0]
    browser.search("tag")
    browser.click(".chips button", "confused")
    assert set(browser.column("verdict")) == {"confused"}
    browser.assert_quiet()


def test_names_and_ids_stay_text(browser, tmp_path):
    names = [
        "</script><i>x",
        "<!--<script>",
        '"><i title="',
        "{0} $x$",
        "猫 &amp; ]]>",
        "a\0\ud800",
    ]
    shown = [*names[:-1], r"a\x00\ud800"]
    y_true, y_score = np.ones((2, 6)) - np.eye(2, 6), np.full((2, 6), np.inf)
    report = mlfast.evaluate(y_true, y_score, label_names=names, groups=names[:2])
    report.notes.append(names[0])
    options = {"title": "</title><i>&", "row_ids": [names[0], names[-1]]}
    plot.write_html(tmp_path / "page.html", report, y_true, y_score, **options)

    browser.open(tmp_path / "page.html")
    assert sorted(browser.column("label")) == sorted(shown)
    assert browser.each("title, h1") == ["</title><i>&"] * 2
    assert browser.each("#notes li")[-1] == names[0]
    assert browser.each("#label .four figure:nth-child(3) td") == [names[0], "inf"]
    assert len(browser.each("script", "type")) == 2 and browser.each("i") == []
    browser.assert_quiet()

    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    browser.open(tmp_path / "page.html")
    fallback = browser.each("noscript td:first-child")
    browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert sorted(fallback) == sorted(shown)


def test_the_other_kinds_of_page(browser, inputs, tmp_path):
    y_true, y_score = inputs
    models = {"<i>": y_score, "b": y_score + y_true / 4, "c": y_score}
    result = mlfast.compare(y_true, models, metrics="f1_macro", n_resamples=200, label_names=NAMES)
    plot.write_html(tmp_path / "page.html", result)
    browser.open(tmp_path / "page.html")
    assert browser.each(".chips button:not([hidden])") == [
        "b is better 40",
        "unclear 40",
        "b is better 40",
    ]
    browser.search("wildcat")
    f1, low, high = (result.per_label["<i>", "b"][key][0] for key in ("f1", "f1_low", "f1_high"))
    assert browser.column("F1")[0] == f"{f1:.3f}{low:.3f} to {high:.3f}" and not browser.each("i")
    browser.assert_quiet()

    plot.write_html(tmp_path / "truth.html", mlfast.describe(y_true), y_true)
    browser.open(tmp_path / "truth.html")
    browser.settle()
    assert len(browser.column("frequency")) == 15 and len(browser.each("canvas")) == 1
    browser.assert_quiet()
