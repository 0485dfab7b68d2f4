"""A file, and the options for reading it."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

from mlfast._files import PathLike
from mlfast._messages import Message, option
from mlfast.io._vocabulary import Vocabulary, as_vocabulary

LabelsArgument: TypeAlias = "int | PathLike | Iterable[Any] | Vocabulary | None"

ROLES = ("truth", "scores", "pred", "train")
PREDICTED = ("scores", "pred")
FORMATS = (
    *("npy", "npz", "parquet", "feather", "mat", "hdf5", "csv", "tsv", "xlsx", "long"),
    *("json", "jsonl", "arff", "libsvm", "xmc", "fasttext"),
)
_TYPED_MARKS = {"\\t": "\t", "tab": "\t", "space": " "}  # which are hard to type in a shell


@dataclass(frozen=True)
class File:
    """A file for `read_files`, with the options that apply to it alone.

    Parameters
    ----------
    path : str or path
        The file, or a folder of Parquet files.
    role : {"truth", "scores", "pred", "train"}, default "truth"
        What it holds. Scores and hard predictions are about the rows of the first truth; further
        truth and training labels share only its labels.
    labels, column, id_column, header, variable, transpose, format
        As for `read_labels`.
    delimiter, encoding, label_separator, blank
        As for `read_labels`.
    ranked : bool, default False
        As for `read_scores`.
    extra_columns : sequence of str or int, optional
        Columns of a table that hold neither labels nor ids, and are wanted as text, such as each
        row's group. They become the result's ``extra_columns``.

    Examples
    --------
    >>> from mlfast.io import File
    >>> File("answers.csv", "pred", column="guess", label_separator="#").role
    'pred'
    """

    path: PathLike
    role: str = "truth"
    _: KW_ONLY
    labels: LabelsArgument = None
    column: str | int | None = None
    id_column: str | int | bool | None = None
    header: bool | None = None
    variable: str | None = None
    transpose: bool | None = None
    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    label_separator: str | None = None
    blank: float | str | None = None
    ranked: bool = False
    extra_columns: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        if self.role not in (*ROLES, "weights"):
            raise ValueError(f"role must be one of {', '.join(ROLES)}, not {self.role!r}.")
        if self.format not in (None, *FORMATS):
            self._refuse("format", f"one of {', '.join(FORMATS)}")
        for name in ("delimiter", "label_separator"):
            mark = getattr(self, name)
            object.__setattr__(self, name, _TYPED_MARKS.get(mark, mark))
        if self.delimiter is not None and not re.fullmatch(
            r"[\x01-\x7f](?<![\w\"\n\r.+-])", self.delimiter
        ):
            self._refuse("delimiter", "one character that is no part of a number, such as ; or tab")
        if self.label_separator == "":
            self._refuse("label_separator", "one character or more")
        if self.blank is not None and str(self.blank).lower() not in ("0", "0.0", "nan"):
            self._refuse("blank", "0, or nan for unknown")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            self._refuse("encoding", "the name of an encoding, such as cp1251")

    def _refuse(self, name: str, expected: str) -> NoReturn:
        text = f"{option(name)} must be {expected}, not {getattr(self, name)!r}."
        raise ValueError(Message(text, self.role)) from None

    @property
    def name(self) -> str:
        """The path as text."""
        return os.fsdecode(self.path)

    @property
    def is_truth(self) -> bool:
        """Whether the file holds the relevant labels, of the rows to evaluate or of others."""
        return self.role in ("truth", "train")

    @property
    def is_prediction(self) -> bool:
        """Whether the file holds scores or hard predictions."""
        return self.role in PREDICTED

    @property
    def scores(self) -> bool:
        """Whether the file holds any numbers, and not only the marks of labels."""
        return self.role in ("scores", "weights")

    @property
    def weights(self) -> bool:
        """Whether the file holds one number per row."""
        return self.role == "weights"

    @property
    def blank_is_unknown(self) -> bool:
        """Whether an empty cell or an absent key was said to be unknown."""
        return self.blank is not None and math.isnan(float(self.blank))

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        """What `labels` declares."""
        return as_vocabulary(self.labels)

    @property
    def label_names(self) -> tuple[str, ...] | None:
        """The names that `labels` gives, if any."""
        return self.vocabulary.names if self.vocabulary else None

    @property
    def ragged_from(self) -> int | None:
        """The N of ``column="N.."``."""
        found = re.fullmatch(r"([0-9]{1,7})\.\.", str(self.column))
        return int(found[1]) if found else None
