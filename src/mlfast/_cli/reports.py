"""The output of `evaluate` and `describe`: a report, and perhaps its page."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from typing import Any

from mlfast._cli import groups, options
from mlfast._cli.console import Console, form_for, is_stdout
from mlfast._extras import require
from mlfast._reporting.report import Report


def check(args: Namespace) -> None:
    """Refuse before the work what could not be written after it."""
    options.style(args)
    if form_for(args.format, args.output) == "html":
        raise ValueError(f"-o writes text. For a page, use --html {args.output}.")
    if args.html is not None and is_stdout(args.html):
        raise ValueError("--html needs the name of a file, since the report is printed too.")
    if args.html is not None:
        require("matplotlib", "matplotlib", "--html")


def write(args: Namespace, console: Console, report: Report, **page: Any) -> None:
    """`page` holds the other arguments of `write_html`."""
    console.add_reading(report)
    console.reword(report.notes)
    form = form_for(args.format, args.output)
    flat = (None if args.per_label else groups.flat_table(report)) or report._table(args.per_label)
    # The page comes first, so that it is there even if a reader of the report stops early.
    if args.html is not None:
        from mlfast.plot import write_html

        write_html(args.html, report, **page)
    render = partial(report._render, style=options.style(args), with_labels=args.per_label)
    console.result(report, render, flat, form, args.output)
