"""The flags that say how files are read, and which file each flag applies to."""

from __future__ import annotations

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from mlfast import io
from mlfast._cli.console import input_path
from mlfast._cli.parser import flag
from mlfast._messages import Option
from mlfast.io._formats.arff import xml_beside
from mlfast.io._options import FORMATS
from mlfast.io._read_files import MISSING_ROWS, UNKNOWN_LABELS
from mlfast.io._text.source import split_name

_SWITCH = {"action": argparse.BooleanOptionalAction}
_FLAG = {"action": "store_true", "default": None}
# The options of `io.File`. Each also has a flag for each role, such as --pred-column.
_OF_A_FILE: dict[str, dict[str, Any]] = {
    "labels": {
        "metavar": "LABELS",
        "help": "the labels: a file of names, Mulan's XML, names such as cat,dog, their number, "
        "or 1..28 for ids that start at 1",
    },
    "column": {
        "metavar": "COLUMN",
        "help": "the column that lists each row's labels, by name or by number from 0; "
        "or 2.. if each cell from column 2 on is a label",
    },
    "id_column": {"metavar": "COLUMN", "help": "the column that identifies rows, or 'none'"},
    "header": {**_SWITCH, "help": "whether delimited text has a header"},
    "variable": {"metavar": "NAME", "help": "the matrix, sheet or member of a file with several"},
    "transpose": {**_SWITCH, "help": "whether a matrix has a row per label"},
    "format": {"choices": FORMATS, "metavar": "FORMAT", "help": ", ".join(FORMATS)},
    "delimiter": {"metavar": "CHAR", "help": "what separates columns, such as ';' or tab"},
    "encoding": {"metavar": "NAME", "help": "the encoding of text, such as cp1251"},
    "label_separator": {"metavar": "TEXT", "help": "what joins the labels in one cell"},
    "blank": {
        "metavar": "VALUE",
        "help": "what an empty cell or an absent key of the truth means: 0, or nan for unknown",
    },
    "ranked": {**_FLAG, "help": "lists without scores name their best label first"},
}
# Those of `io.read_files`.
_OF_THE_CALL: dict[str, dict[str, Any]] = {
    "by_position": {**_FLAG, "help": "match rows by position, whatever keys there are"},
    "missing_rows": {
        "choices": MISSING_ROWS,
        "help": "for a row of the truth without a prediction (default: error)",
    },
    "ignore_case": {
        **_FLAG,
        "help": "match labels whatever their case, surrounding space and Unicode form",
    },
    "unknown_labels": {
        "choices": UNKNOWN_LABELS,
        "help": "for a predicted label outside --labels, or else outside the truth's",
    },
    "drop_labels": {"metavar": "A,B", "help": "leave these labels out of every file"},
}
_FOR_EVERY_FILE = ("labels", "id_column", "delimiter", "encoding", "label_separator")

_ONE_FILE = """\
A file's format and layout are recognised, and .gz, .bz2, .xz and .zip are
opened. These flags settle what is unclear."""
_MANY_FILES = """

--labels, --id-column, --delimiter, --encoding and --label-separator apply to
every file; --ranked to the scores; --variable to the first file that can hold
several; --transpose to the .mat files, or to all if there is none; --column,
--header, --input-format and --blank to TRUTH{train}.

For one file, put {roles} in front:
--scores-variable Outputs, --no-truth-header, --scores-format csv."""


class Input(NamedTuple):
    """A file, and its part in the command: truth, scores, pred or train."""

    role: str
    path: str


def _flag(option: str, role: str | None = None) -> str:
    name = "input_format" if (option, role) == ("format", None) else option
    return "--" + "-".join(filter(None, [role, name])).replace("_", "-")


def add_reading(parser: ArgumentParser, roles: Sequence[str]) -> None:
    description = _ONE_FILE
    if len(roles) > 1:
        prefixes = ", ".join(f"{role}-" for role in roles[:-1]) + f" or {roles[-1]}-"
        train = " and --train" if "train" in roles else ""
        description += _MANY_FILES.format(train=train, roles=prefixes)
    useless: set[str] = set()
    if "scores" not in roles:
        useless |= {"ranked", "unknown_labels"}
    if "truth" not in roles:
        useless |= {"blank"}
    if len(roles) == 1:
        useless |= {"by_position", "missing_rows"}
    group = parser.add_argument_group("reading files", description)
    for option, keywords in _OF_A_FILE.items():
        if option not in useless:
            group.add_argument(_flag(option), dest=f"any_{option}", **keywords)
            for role in roles:
                if option != ("blank" if role == "scores" else "ranked"):
                    group.add_argument(_flag(option, role), **keywords).help = argparse.SUPPRESS
    for option, keywords in _OF_THE_CALL.items():
        if option not in useless:
            group.add_argument(flag(option), **keywords)


def _has_suffix(file: Input, *suffixes: str) -> bool:
    return split_name(file.path)[1] in suffixes or file.path.lower().endswith(suffixes)


class ReadingFlags:
    """The flags of one command, and the files that each reaches."""

    def __init__(self, args: Namespace, files: Sequence[Input]) -> None:
        self._given = vars(args)
        self._files = files

    def _reach(self, option: str) -> list[Input]:
        """Return the files that a flag without a role applies to."""
        files = self._files
        if option in _FOR_EVERY_FILE:
            return list(files)
        if option == "transpose":
            return [file for file in files if _has_suffix(file, ".mat")] or list(files)
        roles: Sequence[str] = (files[0].role, "train")
        if option == "variable":
            suffixes = ".mat", ".npz", ".h5", ".hdf5", ".xlsx", ".zip"
            roles = (next((file for file in files if _has_suffix(file, *suffixes)), files[0]).role,)
        elif option == "ranked":
            roles = ("scores",)
        return [file for file in files if file.role in roles]

    def file(self, file: Input, **more: Any) -> io.File:
        """Return a file with the options that reach it, and `more`."""
        options: dict[str, Any] = {}
        for option in _OF_A_FILE:
            value = self._given.get(f"{file.role}_{option}")
            if value is None and file in self._reach(option):
                value = self._given.get(f"any_{option}")
            if value is not None:
                options[option] = False if (option, value) == ("id_column", "none") else value
        return io.File(input_path(file.path), file.role, **options, **more)

    def of_the_call(self) -> dict[str, Any]:
        """Return the options of `io.read_files` that were given."""
        return {name: self._given[name] for name in _OF_THE_CALL if self._given.get(name)}

    def label_files(self) -> list[str | None]:
        """Return what was given as --labels, for any role, and the XML that may be read unasked."""
        roles = ("any", *(file.role for file in self._files))
        given = [self._given[f"{role}_labels"] for role in roles]
        return given + [xml_beside(file.path) for file in self._files]

    def flag_for(self, option: Option) -> str:
        """Return the shortest flag that sets an option for its file, and for no unlike one."""
        name, role = option.name, option.role
        if name not in _OF_A_FILE:
            return "--group-column" if name == "extra_columns" else flag(name)
        reach = {file.role for file in self._reach(name)}
        is_plain = name in ("labels", "label_separator") or {role} in (reach, reach - {"train"})
        is_set = self._given.get(f"{role}_{name}") is not None
        return _flag(name, None if is_plain and not is_set else role)
