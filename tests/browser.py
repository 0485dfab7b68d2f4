"""Headless Chromium, driven with a mouse and a keyboard."""

import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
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
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1280, dark=False):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")

    def back(self):
        self.events.clear()
        self.value("history.back()")
        self.wait_for("Page.frameNavigated")
        while self.value("document.readyState") != "complete":
            self.settle()

    def wait_for(self, method):
        while not self.seen(method):
            self.receive()

    def settle(self):
        """Let the page handle its events, lay itself out and draw."""
        self.value(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def value(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, what="textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map((e) => e.{what})")

    def click(self, selector, text=""):
        x, y = self.value(f"""{{
            const all = [...document.querySelectorAll({selector!r})];
            const element = all.find((e) => e.textContent.startsWith({text!r}));
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.settle()

    def search(self, text):
        self.value(
            "{ const box = document.querySelector('[type=search]'); box.focus(); box.select(); }"
        )
        self.call("Input.insertText", text=text)

    def column(self, heading):
        place = self.each(".label-table th").index(heading)
        return self.each(f".label-table td:nth-child({place + 1})")

    def assert_quiet(self):
        """Check that nothing failed, was blocked, or was asked for beside the page."""
        assert self.seen("Runtime.exceptionThrown") == self.seen("Log.entryAdded") == []
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        assert [url for url in urls if not url.startswith("data:")] == [
            self.value("location.href").partition("#")[0]
        ]


@contextmanager
def chromium(profile):
    flags = [*FLAGS.split(), f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root otherwise
    # Chromium wants the pipes as descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
        try:
            yield Browser(run)
        finally:
            run.terminate()
