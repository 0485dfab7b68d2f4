"""The files of a command, as the library reads them together."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

import mlfast
from mlfast import io
from mlfast._cli import hierarchy, thresholds
from mlfast._cli.console import Console, check_outputs, input_path
from mlfast._cli.options import shows_progress
from mlfast._cli.reading import Input, ReadingFlags
from mlfast._kernels import Floats
from mlfast._messages import option
from mlfast.io._matrix import FileMatrix
from mlfast.io._per_row import read_weights

_ARGUMENTS = {"truth": "y_true", "scores": "y_score", "pred": "y_pred", "train": "y_train"}
_LONG_CELLS = 20_000_000  # about a second's work


class Inputs:
    """The matrices of a command, in one label space, and its thresholds.

    `cuts` holds what was given as --threshold, and `paths` the files by role, the truth first.
    `extra_columns` names further columns of the truth, and `also_read` further input files.
    """

    def __init__(
        self,
        args: Namespace,
        console: Console,
        cuts: Sequence[str | None] = (),
        *,
        extra_columns: Sequence[str] = (),
        also_read: Sequence[str | None] = (),
        **paths: Any,
    ) -> None:
        self.args = args
        files = [
            Input(role, path)
            for role, given in paths.items()
            for path in ([given] if isinstance(given, str) else given or [])
        ]
        flags = ReadingFlags(args, files)
        weights = getattr(args, "weights", None)
        console.wording.flag_for = flags.flag_for
        console.wording.arguments |= {_ARGUMENTS[role]: path for role, path in files}
        console.wording.arguments["sample_weight"] = weights or "--weights"
        read = [
            *(file.path for file in files),
            weights,
            *filter(thresholds.is_file, cuts),
            *also_read,
            *hierarchy.files(args),
        ]
        if read.count("-") > 1:
            raise ValueError("Standard input can be read only once. Name the other file.")
        outputs = {"-o": args.output, "--html": getattr(args, "html", None)}
        check_outputs(outputs, [*read, *flags.label_files()])

        self.thresholds = list(map(thresholds.read, cuts))
        rule = next((cut for cut in self.thresholds if isinstance(cut, mlfast.Rule)), None)
        self.closing = hierarchy.closing_options(args)
        self.matrices = io.read_files(
            *(
                flags.file(file, extra_columns=extra_columns if file.role == "truth" else ())
                for file in files
            ),
            fallback_labels=None if rule is None else rule._input_labels,
            hierarchy=self.closing.get("hierarchy"),
            progress=shows_progress(args),
            **flags.of_the_call(),
        )
        self._check_blanks()
        console.record_reading(self.matrices)

    def _check_blanks(self) -> None:
        """Refuse empty cells: the metrics would advise to ignore them, yet they may be 0."""
        ignore = getattr(self.args, "ignore", None)
        ignores_nan = isinstance(ignore, float) and math.isnan(ignore)
        has_unknown = ignore is not None or self.matrices[0].unknown is not None
        for matrix in self.matrices:
            is_excused = has_unknown if matrix.role == "pred" else ignores_nan
            if matrix.has_blanks and not is_excused:
                advice = f"If they mean 0, set {option('blank', 0)}"
                if matrix.role != "pred":
                    advice += f"; if they are unknown, {option('blank', 'nan')} or --ignore nan"
                raise ValueError(matrix.message(f"it has empty cells. {advice}."))

    def all(self, role: str) -> list[FileMatrix]:
        return [matrix for matrix in self.matrices if matrix.role == role]

    def one(self, role: str) -> FileMatrix | None:
        return next(iter(self.all(role)), None)

    @property
    def label_names(self) -> tuple[str, ...] | None:
        """The names of the first file that has any. They set the order of the columns."""
        return next((matrix.label_names for matrix in self.matrices if matrix.label_names), None)

    @property
    def is_large(self) -> bool:
        return bool(max(matrix.values.size for matrix in self.matrices) > _LONG_CELLS)

    def row_options(self, truth: FileMatrix | None = None) -> dict[str, Any]:
        """Return the library's options about rows, cells and threads."""
        args = self.args
        truth = truth or self.matrices[0]
        weights = truth.weights
        if args.weights is not None:
            weights = read_weights(input_path(args.weights), truth)
        return {"ignore": args.ignore, "sample_weight": weights, "workers": args.workers}

    def inverse_propensity(self) -> Floats | None:
        args = self.args
        if args.propensity is not None and (args.train is None or len(args.propensity) != 2):
            raise ValueError("--propensity takes two numbers, A,B, and needs --train.")
        if (train := self.one("train")) is None:
            return None
        return mlfast.inverse_propensity(
            train,
            *(args.propensity or ()),
            hierarchy=self.closing["hierarchy"],
            ignore=args.ignore,
            workers=args.workers,
        )

    def hierarchy_options(self) -> dict[str, Any]:
        """Return the library's options for the hierarchy, and for Fmax and Smin."""
        optima = hierarchy.optima_options(self.args, self.closing["hierarchy"], self.one("train"))
        return self.closing | optima

    def pooled_truth(self) -> FileMatrix:
        """Return the rows of all the files as one matrix."""
        parts = self.matrices
        if len(parts) == 1:
            return parts[0]
        pooled = FileMatrix(_stacked([part.values for part in parts]), label_names=self.label_names)
        if any(part.unknown is not None for part in parts):
            pooled.unknown = _stacked(list(map(_unknown_cells, parts)))
        if any(part.weights is not None for part in parts):
            pooled.weights = np.concatenate(
                [np.ones(part.shape[0]) if part.weights is None else part.weights for part in parts]
            )
        return pooled


def _unknown_cells(matrix: FileMatrix) -> Any:
    return sparse.csr_array(matrix.shape, dtype=bool) if matrix.unknown is None else matrix.unknown


def _stacked(parts: Sequence[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
