"""The flags that say how files are read, and which file each flag applies to."""

from __future__ import annotations

import argparse
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from mlfast import io
from mlfast._cli.console import input_path
from mlfast._cli.options import shows_progress
from mlfast._cli.wording import Wording
from mlfast.io._arff import xml_beside
from mlfast.io._formats import READERS
from mlfast.io._source import split_name

_SWITCH = {"action": argparse.BooleanOptionalAction}
_OPTIONS: dict[str, dict[str, Any]] = {
    "labels": {
        "metavar": "LABELS",
        "help": "the labels: a file of names, Mulan's XML, names such as cat,dog, their number, "
        "or 1..28 for ids that start at 1",
    },
    "column": {
        "metavar": "COLUMN",
        "help": "the column that lists each row's labels, by name or by number from 0",
    },
    "id_column": {"metavar": "COLUMN", "help": "the column that identifies rows, or 'none'"},
    "header": {**_SWITCH, "help": "whether delimited text has a header"},
    "variable": {"metavar": "NAME", "help": "the matrix to read from a .mat or .npz file"},
    "transpose": {**_SWITCH, "help": "whether a matrix has a row per label"},
    "format": {"choices": list(READERS), "metavar": "FORMAT", "help": ", ".join(READERS)},
}

_ONE_FILE = """\
A file's format and layout are recognised, and .gz, .bz2 and .xz are opened.
These flags settle what is unclear."""
_MANY_FILES = """

--labels and --id-column apply to every file; --variable to the first .mat or
.npz file; --transpose to the .mat files, or to all if there is none; the
others to TRUTH{train}.

For one file, put {roles} in front:
--scores-variable Outputs, --no-truth-header, --scores-format csv."""


class File(NamedTuple):
    """An input, and its part in the command: truth, scores, pred or train."""

    role: str
    path: str


def _flag(option: str, role: str | None = None) -> str:
    name = "input_format" if (option, role) == ("format", None) else option
    return "--" + "-".join(filter(None, [role, name])).replace("_", "-")


def add_reading(parser: ArgumentParser, roles: Sequence[str]) -> None:
    description = _ONE_FILE
    if len(roles) > 1:
        prefixes = ", ".join(f"{role}-" for role in roles[:-1]) + f" or {roles[-1]}-"
        train = " and --train" * ("train" in roles)
        description += _MANY_FILES.format(train=train, roles=prefixes)
    group = parser.add_argument_group("reading files", description)
    for option, keywords in _OPTIONS.items():
        group.add_argument(_flag(option), dest=f"any_{option}", **keywords)
        for role in roles:
            group.add_argument(_flag(option, role), **keywords).help = argparse.SUPPRESS


def label_files(args: Namespace, files: Sequence[File]) -> list[str | None]:
    """Return what was given as --labels, for any role, and the XML that may be read unasked."""
    given = [getattr(args, f"{role}_labels") for role in ("any", *(file.role for file in files))]
    return given + [xml_beside(file.path) for file in files]


def _has_suffix(file: File, *suffixes: str) -> bool:
    return split_name(file.path)[1] in suffixes


def _reach(option: str, files: Sequence[File]) -> Sequence[File]:
    """Return the files that a flag without a role applies to."""
    if option in ("labels", "id_column"):
        return files
    if option == "transpose":
        return [file for file in files if _has_suffix(file, ".mat")] or files
    if option == "variable":
        first = next((file for file in files if _has_suffix(file, ".mat", ".npz")), files[0])
        return [file for file in files if file.role == first.role]
    return [file for file in files if file.role in (files[0].role, "train")]


class Reader:
    """Reads the files of one command, each with the flags that apply to it."""

    def __init__(self, args: Namespace, files: Sequence[File], wording: Wording) -> None:
        self._args = args
        self._files = files
        self._wording = wording

    def options(self, file: File) -> dict[str, Any]:
        options = {}
        for option in _OPTIONS:
            options[option] = getattr(self._args, f"{file.role}_{option}")
            if options[option] is None and file in _reach(option, self._files):
                options[option] = getattr(self._args, f"any_{option}")
        if options["id_column"] == "none":
            options["id_column"] = False
        return options

    def flag(self, option: str, file: File) -> str:
        """Return the shortest flag that sets an option for this file, and for no unlike one."""
        reach = {other.role for other in _reach(option, self._files)}
        is_plain = option == "labels" or {file.role} in (reach, reach - {"train"})
        is_set = getattr(self._args, f"{file.role}_{option}") is not None
        return _flag(option, None if is_plain and not is_set else file.role)

    def read(self, file: File, **overrides: Any) -> io.LabelMatrix:
        """Read a file. What the reader says names the flags that would reach this file."""
        flags = {_flag(option, "")[2:]: self.flag(option, file) for option in _OPTIONS}
        flags["no-header"] = "--no-" + flags["header"][2:]
        read = io.read_scores if file.role == "scores" else io.read_labels
        try:
            with warnings.catch_warnings(record=True) as caught:
                options = self.options(file) | overrides
                matrix = read(input_path(file.path), **options, progress=shows_progress(self._args))
        except ValueError as error:
            raise ValueError(self._wording.reword(str(error), flags)) from None
        for warning in caught:
            warnings.warn(self._wording.reword(str(warning.message), flags), stacklevel=1)
        return matrix
