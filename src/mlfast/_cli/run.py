"""Picks the command, runs it, and turns whatever happens into an exit status."""

from __future__ import annotations

import errno
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

import mlfast
from mlfast._cli import calibrate, check, compare, describe, diagnose, evaluate, predict, summarize
from mlfast._cli.console import Console, say
from mlfast._cli.parser import Parser, flags_of, joined
from mlfast._kernels import dispatch

COMMANDS = {
    "evaluate": evaluate,
    "diagnose": diagnose,
    "describe": describe,
    "calibrate": calibrate,
    "predict": predict,
    "compare": compare,
    "summarize": summarize,
    "check": check,
}

FAILURE, MISTAKE, REGRESSION = 1, 2, 3
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE

EXAMPLES = """\
examples:
  mlfast evaluate truth.arff scores.csv
  mlfast diagnose truth.csv scores.csv
  mlfast describe truth.csv --per-label
  mlfast calibrate valid.csv valid_scores.csv -o rule.json
  mlfast predict scores.csv --threshold rule.json -o predictions.csv
  mlfast compare truth.csv forest.csv network.npy
  mlfast summarize results -o table.tex
  mlfast check new.json --baseline old.json --tolerance f1_macro=0.01

'mlfast COMMAND --help' lists a command's options.
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    console = Console()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            _run(list(sys.argv[1:] if argv is None else argv), console)
        console.finish(warning.message for warning in caught)
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_stdout()
        return PIPE_CLOSED
    except MemoryError:
        say("error: out of memory. A .npy file is read in place, and sparse files stay sparse.")
        return FAILURE
    except OSError as error:
        where = "" if error.filename is None else f"{os.fsdecode(error.filename)}: "
        say(f"error: {where}{error.strerror or error}.")
        _abandon_stdout()
        return FAILURE if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO) else MISTAKE
    except (ImportError, TypeError, ValueError) as error:
        say(f"error: {console.wording.reword(error)}")
        return MISTAKE
    return REGRESSION if console.regressed else 0


def _run(argv: list[str], console: Console) -> None:
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    dispatch.active()  # refuses a bad MLFAST_SIMD before any file is read
    with suppress(SystemExit):  # argparse leaves this way after --help and --version
        if not argv or argv[0] not in COMMANDS:
            top = _top_parser()
            top.parse_args(argv)
            top.error(f"name a command: {', '.join(COMMANDS)}")
        parser = parser_of(argv[0])
        console.wording.flags = flags_of(parser)
        args = parser.parse_intermixed_args(joined(argv[1:]))
        COMMANDS[argv[0]].run(args, console)
    if sys.stdout:
        sys.stdout.flush()


def parser_of(command: str) -> Parser:
    """Return the parser of a command's arguments."""
    parser = Parser(prog=f"mlfast {command}")
    COMMANDS[command].configure(parser)
    return parser


def _top_parser() -> Parser:
    top = Parser(prog="mlfast", description=mlfast.__doc__, epilog=EXAMPLES)
    version = f"mlfast {mlfast.__version__} (instruction set: {dispatch.active()})"
    top.add_argument("--version", action="version", version=version)
    choices = top.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in COMMANDS.items():
        command.configure(choices.add_parser(name, help=command.SUMMARY))
    return top


def _abandon_stdout() -> None:
    """Drop what cannot be written, or Python would try again at exit and print a traceback."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
