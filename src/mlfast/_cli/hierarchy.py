"""The flags of a label hierarchy, and of Fmax and Smin."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

import mlfast
from mlfast import io
from mlfast._cli import parser as kinds
from mlfast._cli.console import input_path
from mlfast._hierarchy.closure import PROPAGATE
from mlfast.io._hierarchy import read_label_weights

_ACCRETION = "accretion"


def add_hierarchy(parser: ArgumentParser, optima: bool = True) -> None:
    group = parser.add_argument_group("hierarchy, fmax and smin" if optima else "hierarchy")
    group.add_argument(
        "--hierarchy",
        metavar="FILE",
        help="close the labels upwards in this: OBO, a table of child and parent, or Mulan's XML",
    )
    group.add_argument("--namespace", metavar="NAME", help="the part of an OBO file to use")
    group.add_argument("--hierarchy-encoding", metavar="NAME", help=SUPPRESS)
    group.add_argument(
        "--propagate",
        choices=PROPAGATE,
        default="max",
        help="give each label its descendants' highest score (max, the default), or only fill in "
        "the labels that have none",
    )
    group.add_argument(
        "--drop-roots", action="store_true", help="leave out the labels that have no parent"
    )
    if optima:
        group.add_argument(
            "--label-weights",
            metavar="FILE",
            help=f"a label and its weight on each line; or '{_ACCRETION}' for the information "
            "accretion of --train",
        )
        group.add_argument(
            "--threshold-step",
            type=kinds.number,
            metavar="X",
            help="try only the multiples of X as thresholds (default: every score)",
        )


def files(args: Namespace) -> list[str | None]:
    """Return the files that these flags name."""
    return [getattr(args, name, None) for name in ("hierarchy", "label_weights")]


def closing_options(args: Namespace) -> dict[str, Any]:
    """Read the hierarchy, and return the library's options for it."""
    if not hasattr(args, "hierarchy"):
        return {}
    hierarchy = None
    if args.hierarchy is not None:
        encoding = args.hierarchy_encoding or args.any_encoding
        hierarchy = io.read_hierarchy(input_path(args.hierarchy), args.namespace, encoding=encoding)
    elif args.namespace is not None:
        raise ValueError("--namespace needs --hierarchy.")
    return {"hierarchy": hierarchy, "propagate": args.propagate, "drop_roots": args.drop_roots}


def optima_options(
    args: Namespace, hierarchy: mlfast.Hierarchy | None, train: io.LabelMatrix | None
) -> dict[str, Any]:
    weights: Any = None
    if args.label_weights == _ACCRETION:
        if hierarchy is None or train is None:
            raise ValueError(f"--label-weights {_ACCRETION} needs --hierarchy and --train.")
        options = {"ignore": args.ignore, "workers": args.workers}
        weights = mlfast.information_accretion(train, hierarchy, **options)
    elif args.label_weights is not None:
        weights = read_label_weights(input_path(args.label_weights), args.any_encoding)
    return {"label_weights": weights, "threshold_step": args.threshold_step}
