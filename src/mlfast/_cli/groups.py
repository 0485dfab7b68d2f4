"""The flags for groups of rows and of labels, and the table that CSV holds for them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from mlfast._cli.console import input_path
from mlfast._cli.inputs import Inputs
from mlfast._inputs.groups import BY_FREQUENCY
from mlfast._reporting.groups import GROUP_KINDS, group_table
from mlfast._reporting.report import Report
from mlfast._reporting.tables import Table
from mlfast.io._errors import naming
from mlfast.io._groups import check_group_names, read_groups, read_label_groups

_ALL = "(all)"


def add_groups(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("groups")
    rows = group.add_mutually_exclusive_group()
    rows.add_argument(
        "--groups", metavar="FILE", help="each row's group: one on a line, or beside the row's id"
    )
    rows.add_argument(
        "--group-column", metavar="COLUMN", help="the column of TRUTH that holds each row's group"
    )
    group.add_argument(
        "--label-groups",
        metavar="FILE",
        help="a table of label and group, a JSON object of lists of labels, or 'frequency' for "
        "head, middle and tail",
    )


def to_read(args: Namespace) -> dict[str, Any]:
    """Return what `Inputs` must know of the groups' column and files."""
    return {
        "extra_columns": [] if args.group_column is None else [args.group_column],
        "also_read": [
            args.groups,
            None if args.label_groups == BY_FREQUENCY else args.label_groups,
        ],
    }


def group_options(args: Namespace, inputs: Inputs) -> dict[str, Any]:
    truth = inputs.matrices[0]
    chosen: dict[str, Any] = {"label_groups": args.label_groups}
    if args.groups is not None:
        chosen["groups"] = read_groups(input_path(args.groups), truth)
    elif args.group_column is not None:
        column = truth.extra_columns[args.group_column]
        with naming(truth.path):
            chosen["groups"] = check_group_names(column, truth.lines)
    if args.label_groups not in (None, BY_FREQUENCY):
        path = input_path(args.label_groups)
        names = inputs.label_names and (*inputs.label_names, *(inputs.closing["hierarchy"] or ()))
        chosen["label_groups"] = read_label_groups(path, names)
    return chosen


def flat_table(report: Report) -> Table | None:
    """Return a row for the whole and then one for each group, if the report has any."""
    kinds = [kind for kind in GROUP_KINDS if getattr(report, kind)]
    if not kinds:
        return None
    whole = Report({})
    whole.groups, whole.label_groups = {_ALL: report}, {_ALL: report}

    def records(source: Report) -> list[dict[str, Any]]:
        tables = [group_table(source, kind, in_full=True) for kind in kinds]
        return [dict(zip(table.header, row, strict=True)) for table in tables for row in table.rows]

    own = records(report)
    first = {name: cell for record in records(whole) for name, cell in record.items()}
    names = [kind.removesuffix("s") for kind in kinds]
    header = list(dict.fromkeys([*names, *(name for record in own for name in record)]))
    rows = [dict.fromkeys(names, _ALL) | record for record in (first, *own)]
    return Table(header, [[row.get(name, "") for name in header] for row in rows])
