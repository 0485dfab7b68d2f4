"""Runs the command line inside the test's own process."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from mlfast._cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def said(self):
        """Standard error, less the lines that say what was read."""
        return re.sub(r"(?m)^mlfast: read .*\n", "", self.err)


def run(line, *more):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([*shlex.split(line), *map(str, more)])
    return Run(status, out.getvalue(), err.getvalue())


def output(line, *more):
    status, out, err = run(line, *more)
    assert status == 0, err
    return out


def document(line, *more):
    return json.loads(output(line, *more, "--format", "json"))


def without_files(report):
    """Return a report's document as the library would give it for arrays."""
    assert report["settings"].pop("files")
    return report


def metrics(line, *more):
    return document(line, *more)["metrics"]


def refusal(line, *more):
    """Return the message of a mistake, which must be all that is printed."""
    status, out, err = run(line, *more)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert err.startswith("mlfast: error: ")
    return err.removeprefix("mlfast: error: ").strip()


def write(**files):
    """Write files into the current directory: truth_csv="..." becomes truth.csv."""
    for name, text in files.items():
        Path(".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")


def example(name):
    """Run a script of the examples in a process of its own, and return what it prints."""
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    done = subprocess.run(
        [sys.executable, EXAMPLES / name],
        env=os.environ | loopback,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
