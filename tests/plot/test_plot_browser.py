"""The page in headless Chromium, driven with a mouse and a keyboard."""

import json
import os
import select
import shutil
import subprocess

import numpy as np
import pytest

import mlfast
from mlfast import plot

pytest.importorskip("matplotlib")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM or os.name != "posix", reason="needs chromium on PATH")

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --remote-debugging-pipe"""


class Browser:
    """One tab, spoken to in the DevTools protocol over a pair of pipes."""

    def __init__(self, process):
        self.process, self.unread, self.events, self.session = process, b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "error" not in reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply
        return reply["result"].get("value")

    def each(self, selector, what="textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map((e) => e.{what})")

    def click(self, selector, text=""):
        x, y = self.value(f"""{{
            const all = [...document.querySelectorAll({selector!r})];
            const element = all.find((e) => e.textContent.endsWith({text!r}));
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def column(self, heading):
        place = self.each("#table th").index(heading)
        return self.each(f"#table td:nth-child({place + 1})")

    def assert_quiet(self):
        """Check that nothing failed, was blocked, or was asked for beside the page."""
        assert self.seen("Runtime.exceptionThrown") == self.seen("Log.entryAdded") == []
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        assert [url for url in urls if not url.startswith("data:")] == [self.value("location.href")]
        assert all(self.each("img", "naturalWidth"))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root otherwise
    # Chromium wants the pipes as descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
        try:
            yield Browser(run)
        finally:
            run.terminate()


def test_sorting_filtering_and_paging_100_000_labels(browser, tmp_path):
    rng = np.random.default_rng(0)
    n_rows, n_labels = 20_000, 100_000
    ids = (25_000 ** rng.random((n_rows, 1))).astype(int) * 4 - np.arange(1, 5)
    y_true = mlfast.LabelSets(ids[:, :2], [f"Tag {label}" for label in range(n_labels)])
    y_score = mlfast.TopK(ids, rng.random(ids.shape) * [1, 0.4, 1, 1], n_labels=n_labels)
    report = mlfast.evaluate(y_true, y_score, metrics=["f1_macro", "pr_auc_macro"])
    support, pr_auc = report.per_label["support"], report.per_label["pr_auc"]
    plot.write_html(tmp_path / "page.html", report, y_true, y_score)
    assert (tmp_path / "page.html").stat().st_size < 8e6

    browser.open(tmp_path / "page.html")
    assert len(browser.each("img", "alt")) == 6
    assert browser.value("document.querySelectorAll('*').length") < 1000
    commonest = [f"Tag {label}" for label in np.argsort(-support, kind="stable")[:50]]
    assert browser.column("label") == commonest[:25]
    assert browser.column("support")[0] == f"{support.max():,}"
    browser.click("#next")
    assert browser.column("label") == commonest[25:]
    assert browser.each("#range") == ["26\N{EN DASH}50 of 100,000"]

    for extreme in np.nanmin(pr_auc), np.nanmax(pr_auc):  # undefined cells go last both ways
        browser.click("#table th button", "PR AUC")
        assert browser.column("PR AUC")[0] == f"{extreme:.3f}"
    browser.click("#table th button", "label")
    assert browser.column("label") == [f"Tag {label}" for label in range(25)]

    browser.click("#verdicts button", "badly thresholded")
    assert set(browser.column("verdict")) == {"badly thresholded"}
    browser.click("#verdicts button", "too rare")
    assert browser.each("#range")[0].endswith(f" of {(support < 10).sum():,}")
    browser.click("#verdicts button", "too rare")
    browser.click("#search")
    browser.call("Input.insertText", text="tag 9999")
    assert browser.column("label") == ["Tag 9999", *(f"Tag 9999{last}" for last in range(10))]
    assert browser.each("#controls button", "disabled") == [True, True]
    browser.assert_quiet()


def test_names_stay_text(browser, tmp_path):
    names = [
        "</script><b>x",
        "<!--<script>",
        '"><i title="',
        r"$\nonsense$",
        "猫 &amp; ]]>",
        "a\0\ud800",
    ]
    shown = [*names[:-1], r"a\x00\ud800"]
    y_true, y_score = np.ones((2, 6)) - np.eye(2, 6), np.full((2, 6), np.inf)
    report = mlfast.evaluate(y_true, y_score, label_names=names)
    report.notes.append(names[0])
    plot.write_html(tmp_path / "page.html", report, y_true, y_score, title="</title><i>&")

    browser.open(tmp_path / "page.html")
    assert sorted(browser.column("label")) == sorted(shown)
    assert set(browser.column("best from")) == {"Infinity"}
    assert browser.each("title, h1") == ["</title><i>&"] * 2
    assert browser.each("#notes li")[-1] == names[0]
    assert len(browser.each("script", "type")) == 2 and browser.each("i, td *, li *") == []
    browser.assert_quiet()

    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    browser.open(tmp_path / "page.html")
    fallback = browser.each("noscript td:first-child")
    browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert sorted(fallback) == sorted(shown)
