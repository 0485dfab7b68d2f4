"""The output of `evaluate` and `describe`: a report, and perhaps its page."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from typing import Any

from mlfast._cli import groups, options, page
from mlfast._cli.console import Console, form_for
from mlfast._reporting.report import Report


def check(args: Namespace) -> None:
    """Refuse before the work what could not be written after it."""
    options.style(args)
    if form_for(args.format, args.output) == "html":
        raise ValueError(f"-o writes text. For a page, use --html {args.output}.")
    page.check(args)


def write(args: Namespace, console: Console, report: Report, **arguments: Any) -> None:
    """`arguments` are the others of `write_html`."""
    console.annotate(report)
    form = form_for(args.format, args.output)
    flat = (None if args.per_label else groups.flat_table(report)) or report._table(args.per_label)
    # The page comes first, so that it is there even if a reader of the report stops early.
    page.write(args, report, **arguments)
    render = partial(report._render, style=options.style(args), with_labels=args.per_label)
    console.result(report, render, flat, form, args.output)
