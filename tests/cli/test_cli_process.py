"""The command as a process: its streams, signals and exit status."""

import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from command import EXAMPLES, output, run

COMMAND = [sys.executable, "-m", "mlfast"]
TRUTH, SCORES = EXAMPLES / "truth.csv", EXAMPLES / "scores.csv"

posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes, terminals and signals")


def on_a_terminal(*arguments, **environment):
    """Return the bytes that a terminal receives."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    streams = {"stdout": theirs, "stderr": theirs, "env": os.environ | environment}
    with subprocess.Popen([*COMMAND, *arguments], **streams) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown


@posix
def test_standard_input():
    done = subprocess.run(
        [*COMMAND, "evaluate", TRUTH, "-"], input=SCORES.read_bytes(), capture_output=True
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (0, 2)
    assert done.stdout.decode() == output("evaluate", TRUTH, SCORES)


@posix
def test_redirected_files_lose_nothing(tmp_path):
    log = tmp_path / "log.csv"
    log.write_bytes(SCORES.read_bytes())
    with log.open("rb") as stream:
        line = [*COMMAND, "predict", "-", "-o", log]
        assert subprocess.run(line, stdin=stream, capture_output=True).returncode == 2
    with log.open("ab") as stream:
        subprocess.run([*COMMAND, "describe", TRUTH, "-o", "/dev/stdout"], stdout=stream)
    assert log.read_text() == SCORES.read_text() + output("describe", TRUTH)


def test_a_mistake_has_status_2():
    done = subprocess.run([*COMMAND, "describe", SCORES], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)


@posix
@pytest.mark.parametrize("arguments", [["describe", TRUTH], ["--help"]])
def test_a_closed_pipe_is_silent(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(
        [*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, env=buffered
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
def test_ctrl_c(tmp_path):
    os.mkfifo(tmp_path / "slow.csv")
    process = subprocess.Popen(
        [*COMMAND, "describe", tmp_path / "slow.csv"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(tmp_path / "slow.csv", "wb"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"mlfast: interrupted\n", 130)


@posix
def test_a_terminal_gets_what_it_can_show_and_a_pipe_gets_utf_8(tmp_path):
    (tmp_path / "truth.csv").write_text("café,猫\n1,0\n1,1\n", encoding="utf-8")
    arguments = ["describe", tmp_path / "truth.csv", "--per-label"]
    shown = on_a_terminal(*arguments, PYTHONIOENCODING="latin-1")
    assert b"caf\xe9" in shown and rb"\u732b" in shown
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "猫" in subprocess.check_output([*COMMAND, *arguments], env=ascii_only).decode()


def test_the_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_data.py"))["main"](tmp_path)
    for example in (TRUTH, SCORES):
        assert (tmp_path / example.name).read_text() == example.read_text()


@posix
def test_bars_are_for_long_jobs_on_a_terminal():
    line = ["evaluate", TRUTH, SCORES, "--metrics", "coverage"]
    assert b"%|" not in on_a_terminal(*line)
    assert b"%|" in on_a_terminal(*line, "--ci")
    assert b"%|" in on_a_terminal("compare", TRUTH, f"a={SCORES}", f"b={SCORES}", *line[3:])
    assert b"%|" not in on_a_terminal(*line, "--ci", "--no-progress")
    assert run("", *line, "--ci").said == ""
    assert "%|" in run("", *line, "--progress").err
