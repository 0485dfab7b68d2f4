"""What --html writes. A page travels, so it names files without their directories."""

from __future__ import annotations

import copy
import os
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

from mlfast._cli.console import is_stdout
from mlfast._reporting.comparison import Comparison
from mlfast._reporting.report import Report


def check(args: Namespace) -> None:
    if args.html is not None and is_stdout(args.html):
        raise ValueError("--html needs the name of a file, since the report is printed too.")


def file_name(path: str) -> str:
    return os.path.basename(os.path.abspath(path))


def write(args: Namespace, result: Report | Comparison, **arguments: Any) -> None:
    """Write the page, if one is asked for. `arguments` are the others of `write_html`."""
    if args.html is None:
        return
    from mlfast.plot import write_html

    shorter = {path: file_name(path) for path in _paths(args)}
    if isinstance(result, Comparison):
        names = _model_names(list(result.reports))
        shorter |= {name: names[name] for name in names if os.sep in name}
        result = _renamed(result, names)
    result = copy.copy(result)
    for path in sorted(shorter, key=len, reverse=True):
        result.notes = [note.replace(path, shorter[path]) for note in result.notes]
    write_html(args.html, result, **arguments)


def _paths(args: Namespace) -> Iterator[str]:
    """Yield the arguments that name a file in some directory, alone or as NAME=FILE."""
    for value in vars(args).values():
        for word in value if isinstance(value, list) else [value]:
            if isinstance(word, str):
                for path in word, word.partition("=")[2]:
                    if file_name(path) and os.path.isdir(os.path.dirname(path)):
                        yield path


def _model_names(names: list[str]) -> dict[str, str]:
    """Of models that are named by their paths, keep the part that tells them apart."""
    paths = {
        name: os.path.abspath(name) for name in names if os.sep in name and os.path.exists(name)
    }
    shared = os.path.commonpath([os.path.dirname(path) for path in paths.values()] or [os.sep])
    short = {
        name: os.path.relpath(paths[name], shared) if name in paths else name for name in names
    }
    if len(set(short.values())) < len(names):
        return {name: f"model {number}" for number, name in enumerate(names, 1)}
    return short


def _renamed(comparison: Comparison, names: Mapping[str, str]) -> Comparison:
    return Comparison(
        {names[name]: report for name, report in comparison.reports.items()},
        {(names[a], names[b]): own for (a, b), own in comparison.differences.items()},
        comparison.notes,
        {(names[a], names[b]): own for (a, b), own in comparison.per_label.items()},
    )
