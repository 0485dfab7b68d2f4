"""The files of a command, read and fitted to each other."""

from __future__ import annotations

import os
import re
import unicodedata
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

import mlfast
from mlfast import io
from mlfast._cli import thresholds
from mlfast._cli.console import Console, check_outputs, input_path
from mlfast._cli.reading import File, Reader, label_files
from mlfast._engine.totals import warn
from mlfast._inputs.align import match_names, some
from mlfast._kernels import Floats
from mlfast._reporting.notes import counted
from mlfast._reporting.tables import escape_spreadsheet
from mlfast.io._matrix import FileMatrix
from mlfast.io._read import read_weights

_ARGUMENTS = {"truth": "y_true", "scores": "y_score", "pred": "y_pred", "train": "y_train"}
_LONG_CELLS = 20_000_000  # about a second's work


class Inputs:
    """The matrices of a command, in one label space, and its thresholds.

    `cuts` holds what was given as --threshold, and `paths` the files by role, the reference first.
    """

    def __init__(
        self,
        args: Namespace,
        console: Console,
        cuts: Sequence[str | None] = (),
        **paths: str | list[str] | None,
    ) -> None:
        self.args = args
        self.files = [
            File(role, path)
            for role, given in paths.items()
            for path in ([given] if isinstance(given, str) else given or [])
        ]
        weights = getattr(args, "weights", None)
        others = list(filter(None, [weights, *filter(thresholds.is_file, cuts)]))
        console.wording.paths += [*(file.path for file in self.files), *others]
        console.wording.arguments |= {_ARGUMENTS[role]: path for role, path in self.files}
        console.wording.arguments["sample_weight"] = weights or "--weights"
        self._check_paths(others)

        self.thresholds = list(map(thresholds.read, cuts))
        self._reader = Reader(args, self.files, console.wording)
        first = self._reader.read(self.files[0])
        matrices = [first, *(self._read(file, first) for file in self.files[1:])]

        sources = [*matrices, *self._labels_of_rules(matrices, cuts)]
        # Names that were only listed have no order but that of the alphabet.
        self.has_column_order = not all(map(_is_open, sources)) or not first.label_names
        self.matrices = io.align(*sources)[: len(matrices)]
        self._check_shapes()
        if not self.has_column_order:
            _warn_of_twins(self.label_names or ())

    def _check_paths(self, others: Sequence[str]) -> None:
        paths = [file.path for file in self.files]
        if [*paths, *others].count("-") > 1:
            raise ValueError("Standard input can be read only once. Name the other file.")
        outputs = {"-o": self.args.output, "--html": getattr(self.args, "html", None)}
        check_outputs(outputs, [*paths, *others, *label_files(self.args, self.files)])
        for path in paths:
            os.stat(input_path(path))  # a mistyped name should not wait for a long read

    def _read(self, file: File, first: io.LabelMatrix) -> io.LabelMatrix:
        try:
            matrix = self._reader.read(file)
        except ValueError as refusal:
            matrix = self._read_under_other_names(file, first, refusal)
        matrix.label_names = _unescaped(matrix.label_names, first.label_names)
        if file.role in ("truth", "train"):
            matrix.row_ids = None  # these are other instances
        elif matrix.row_ids is not None:
            matrix.row_ids = _unescaped(matrix.row_ids, first.row_ids)
        return matrix

    def _read_under_other_names(
        self, file: File, first: io.LabelMatrix, refusal: ValueError
    ) -> io.LabelMatrix:
        """--labels picks columns by name, yet a file with just the right columns needs no help."""
        if first.label_names and self._reader.options(file)["labels"] and os.path.isfile(file.path):
            try:
                matrix = self._reader.read(file, labels=None)
            except ValueError:
                raise refusal from None
            names, wanted = _unescaped(matrix.label_names, first.label_names), first.label_names
            is_full = isinstance(matrix.values, np.ndarray) and matrix.shape[1] == len(wanted)
            if is_full and names and (set(names) == set(wanted) or set(names).isdisjoint(wanted)):
                return matrix
        raise refusal

    def _labels_of_rules(
        self, matrices: Sequence[io.LabelMatrix], cuts: Sequence[str | None]
    ) -> Iterator[FileMatrix]:
        """Where the files only list the labels that occur, a rule knows which there are."""
        if all(map(_is_open, matrices)):
            for rule, path in zip(self.thresholds, cuts, strict=True):
                if isinstance(rule, mlfast.Rule):
                    model = FileMatrix(np.empty((0, rule.n_labels)), label_names=rule.label_names)
                    model.path = str(path)
                    yield model

    def _check_shapes(self) -> None:
        first, shape = self.files[0], self.matrices[0].shape
        for file, matrix in zip(self.files[1:], self.matrices[1:], strict=True):
            same_rows = file.role in ("scores", "pred")
            if matrix.shape[1] == shape[1] and (matrix.shape[0] == shape[0] or not same_rows):
                continue
            if same_rows and matrix.shape == shape[::-1]:
                flags = f"--{first.role}-transpose or --{file.role}-transpose"
                advice = f"Say which one has a row per label, with {flags} alone."
            elif matrix.shape[1] != shape[1]:
                advice = _other_labels(self.matrices[0], matrix)
            elif matrix.row_ids is not None and self.matrices[0].row_ids is not None:
                continue  # the library names the ids that are missing
            else:
                advice = "Give both the same rows."
            raise ValueError(
                f"{first.path} has {_size(self.matrices[0])}, but {file.path} has "
                f"{_size(matrix)}. {advice}"
            )

    def all(self, role: str) -> list[io.LabelMatrix]:
        pairs = zip(self.files, self.matrices, strict=True)
        return [matrix for file, matrix in pairs if file.role == role]

    def one(self, role: str) -> io.LabelMatrix | None:
        return next(iter(self.all(role)), None)

    @property
    def label_names(self) -> tuple[str, ...] | None:
        """The names of the first file that has any. They set the order of the columns."""
        return next((matrix.label_names for matrix in self.matrices if matrix.label_names), None)

    @property
    def is_large(self) -> bool:
        return bool(max(matrix.values.size for matrix in self.matrices) > _LONG_CELLS)

    def row_options(self, truth: io.LabelMatrix | None = None) -> dict[str, Any]:
        """Return the library's options about rows, cells and threads."""
        args = self.args
        truth = truth or self.matrices[0]
        weights = None if args.weights is None else _read_weights(args.weights, truth)
        return {"ignore": args.ignore, "sample_weight": weights, "workers": args.workers}

    def inverse_propensity(self) -> Floats | None:
        args = self.args
        if args.propensity is not None and (args.train is None or len(args.propensity) != 2):
            raise ValueError("--propensity takes two numbers, A,B, and needs --train.")
        if (train := self.one("train")) is None:
            return None
        gains = mlfast.inverse_propensity(
            train, *(args.propensity or ()), ignore=args.ignore, workers=args.workers
        )
        return np.asarray(gains[self._column_order(self.matrices.index(train))])

    def pooled_truth(self) -> io.LabelMatrix:
        """Return the rows of all the files as one matrix."""
        if len(self.matrices) == 1:
            return self.matrices[0]
        values, unknown = [], []
        for place, matrix in enumerate(self.matrices):
            order = self._column_order(place)
            values.append(matrix.values[:, order])
            nothing = sparse.csr_array(matrix.shape, dtype=bool)
            unknown.append(nothing if matrix.unknown is None else matrix.unknown[:, order])
        is_known = all(matrix.unknown is None for matrix in self.matrices)
        return io.LabelMatrix(
            _stacked(values),
            label_names=self.label_names,
            unknown=None if is_known else _stacked(unknown),
        )

    def _column_order(self, place: int) -> Any:
        """Return the index that puts a matrix's columns in the order of the first with names."""
        names = self.matrices[place].label_names
        if names is None:
            return slice(None)
        model = next(at for at, matrix in enumerate(self.matrices) if matrix.label_names)
        reference = self.matrices[model].label_names or ()
        order, note = match_names(names, reference, self.files[place].path, self.files[model].path)
        if note:
            warn(note)
        return slice(None) if order is None else order


def _read_weights(path: str, truth: io.LabelMatrix) -> Floats:
    try:
        weights = read_weights(input_path(path), truth)
    except ValueError as error:
        # The reader's advice may name flags, and none of them reaches this file.
        advice = ". Write one weight on each line, alone or after its row's id."
        raise ValueError(re.sub(r"\. [A-Z][^.]*\(--.*", advice, str(error))) from None
    if len(weights) != truth.shape[0]:
        raise ValueError(
            f"{path} has {counted(len(weights), 'weight')} for {counted(truth.shape[0], 'row')}. "
            "Give one weight per row."
        )
    return weights


def _warn_of_twins(names: Sequence[str]) -> None:
    """In lists of labels, nothing else would show that one label is spelled in two ways."""
    spellings: dict[str, str] = {}
    for name in names:
        twin = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if twin != name:
            warn(
                f"{twin!a} and {name!a} count as two labels, though they differ only in case or "
                "in how a letter is encoded. If they are one, spell it in one way."
            )
            return


def _is_open(matrix: io.LabelMatrix) -> bool:
    return isinstance(matrix, FileMatrix) and matrix.open_labels


def _unescaped(texts: Any, originals: Any) -> Any:
    """Undo what keeps a name in a written table from being taken for a formula."""
    if texts is None or originals is None or not any("'" in t or "\\" in t for t in texts):
        return texts
    back = {escape_spreadsheet(text): text for text in originals} | {t: t for t in originals}
    return tuple(back.get(text, text) for text in texts)


def _stacked(parts: Sequence[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")


def _size(matrix: io.LabelMatrix) -> str:
    return f"{counted(matrix.shape[0], 'row')} of {counted(matrix.shape[1], 'label')}"


def _other_labels(first: io.LabelMatrix, second: io.LabelMatrix) -> str:
    names = [first.label_names or (), second.label_names or ()]
    shared = set(names[0]) & set(names[1])
    extra = [name for listed in names for name in listed if name not in shared]
    found = f"Only one has {some(extra)}. " if shared else ""
    return f"{found}Give both the same labels, or choose the label columns with --labels."
