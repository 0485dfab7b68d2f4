"""Where results, warnings and errors go."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, Protocol, cast

from mlfast import _files
from mlfast._cli.wording import Wording
from mlfast._diagnosis.result import Diagnosis
from mlfast._reporting.report import Report
from mlfast._reporting.tables import Table, printable
from mlfast.io._matrix import FileMatrix

FORMS = ("table", "json", "csv", "markdown", "latex")
_SUFFIXES = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
}


def say(message: str) -> None:
    """Write one line to standard error."""
    if sys.stderr:
        with suppress(OSError):
            print(_fitted(f"mlfast: {printable(message)}", sys.stderr.encoding), file=sys.stderr)


def _fitted(text: str, encoding: str | None) -> str:
    encoding = encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def is_stdout(path: str | None) -> bool:
    # Replacing the file behind /dev/stdout would undo a shell's >>.
    return path in (None, "-", "/dev/stdout")


def input_path(path: str) -> str:
    return "/dev/stdin" if path == "-" else path


class _Stdout(io.RawIOBase):
    """Standard output: UTF-8 for a file or a pipe, and for a terminal what it can show."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        if _takes_only_text():
            sys.stdout.write(_fitted(str(rest, "utf-8"), sys.stdout.encoding))
        else:
            while rest:  # an unbuffered stream may take only a part
                rest = rest[sys.stdout.buffer.write(rest) :]
        return size


def _takes_only_text() -> bool:
    return sys.stdout.isatty() or not hasattr(sys.stdout, "buffer")


@contextmanager
def binary_stdout(is_text: bool = True) -> Iterator[BinaryIO]:
    if sys.stdout is None:
        raise OSError(errno.EBADF, "Standard output is closed")
    if _takes_only_text() and not is_text:
        raise ValueError("A binary format cannot be shown. Name a file with -o.")
    yield cast(BinaryIO, _Stdout())
    sys.stdout.flush()


def show(text: str) -> None:
    with binary_stdout() as stream:
        stream.write(text.encode())


def check_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    sources = map(input_path, filter(None, inputs))
    taken = dict.fromkeys(filter(os.path.isfile, sources), "an input")
    for flag, path in outputs.items():
        if path is None or is_stdout(path):
            continue
        if os.path.isdir(path) or not os.path.basename(path):
            raise ValueError(f"{flag} needs the name of a file, not the directory {path or '.'!r}.")
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a pipe or a device
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise ValueError(f"{flag} {path}: its directory does not exist. Create it first.")
        for other, use in taken.items():
            if _is_same_file(path, other):
                raise ValueError(f"{flag} {path} would overwrite {use}. Choose another name.")
        taken[path] = f"the file of {flag}"


def _is_same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def form_for(form: str | None, path: str | None) -> str:
    """Return the format of a result: the one asked for, or the one that its file's name implies."""
    return form or _SUFFIXES.get(os.path.splitext(path or "")[1].lower(), "table")


class Result(Protocol):
    """A report, a comparison or the like."""

    notes: list[str]

    def to_json(self) -> str: ...


class Console:
    """The output of one run. It says each thing once, in the terms of the command line."""

    def __init__(self) -> None:
        self.wording = Wording()
        self.regressed = False  # whether a check failed, which the exit status tells
        self._shown: list[str] = []
        self._read: list[str] = []
        self._reading_notes: list[str] = []

    def record_reading(self, matrices: Sequence[FileMatrix]) -> None:
        """Keep what was read, for the report and for `finish`."""
        self._read += [matrix.summary for matrix in matrices]
        self._reading_notes += [note for matrix in matrices for note in matrix.notes]

    def annotate(self, report: Report | Diagnosis) -> None:
        """Add what was read to a report's settings and notes, and reword those for the command."""
        report.settings["files"] = list(self._read)
        report.notes[:0] = self._reading_notes
        self.reword(report.notes)

    def finish(self, warnings: Iterable[object]) -> None:
        """Say what was read, and the notes and warnings that the result did not show."""
        for line in dict.fromkeys(self._read):
            say(f"read {line}")
        for note in self._reading_notes:
            self.warn(note, "note")
        for warning in warnings:
            self.warn(warning)

    def warn(self, said: object, kind: str = "warning") -> None:
        message = self.wording.reword(said)
        if not any(shown.endswith(message) for shown in self._shown):
            self._shown.append(message)
            say(f"{kind}: {message}")

    def reword(self, notes: list[str]) -> None:
        notes[:] = map(self.wording.reword, notes)

    def result(
        self,
        result: Result,
        render: Callable[[str], str],
        flat: Table,
        form: str,
        path: str | None,
        **json_options: Any,
    ) -> None:
        """Write a result. CSV has room for one `flat` table only, so its notes go to the side."""
        if form == "json":
            text = result.to_json(**json_options)
        elif form == "html":
            text = (
                f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>mlfast</title>\n{render(form)}\n'
            )
        elif form == "csv":
            text = flat.csv() + "\n"
        else:
            text = render("text" if form == "table" else form) + "\n"
        if path is None or is_stdout(path):
            show(text)
            if form == "table":
                self._shown += result.notes
        else:
            _files.write_text(path, text)
        if form == "csv":
            for note in result.notes:
                self.warn(note, "note")
