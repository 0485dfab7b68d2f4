"""A block of scores as float32 or float64, with no two different scores made equal."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from mlfast._inputs.cells import BitCells, Cells, ListCells
from mlfast._inputs.dense import Dense, exceeds_float64
from mlfast._inputs.source import Rows, Source
from mlfast._inputs.sparse import Sparse
from mlfast._kernels import Array, Floats, Ints, Reals, bits, lists, scan

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Scores:
    """The scores of a block, flat, row after row.

    Dense rows are all `width` long, and hold NaN in unknown cells. Sparse rows are described by
    `stored`, are at most `width` long, and leave unknown cells out.
    """

    __slots__ = ("found", "starts", "stored", "values", "width")

    def __init__(self, values: Reals, n_labels: int, stored: ListCells | None = None) -> None:
        self.values = values
        self.stored = stored
        self.found: int | None = None  # what `bits.inspect` would say, if a kernel saw on its way
        self.starts = None if stored is None else stored.starts
        self.width = n_labels if stored is None else int(np.diff(stored.starts).max())

    @property
    def matrix(self) -> Reals:
        """Dense scores in two dimensions."""
        return self.values.reshape(-1, self.width)

    def positions(self, cells: ListCells) -> Ints:
        """Return where in its row each cell's score is, or -1 if it has none."""
        return cells.columns if self.stored is None else self.stored.find(cells)

    def take(self, cells: ListCells) -> Reals:
        """Return the score of each cell, NaN if it has none."""
        if self.stored is not None:
            return lists.take(self.values, self.stored.starts, cells.starts, self.positions(cells))
        return self._run(self.plan_scan(cells=cells)).taken

    def in_column_order(self) -> Scores:
        if self.stored is None:
            return self
        ascending = self.stored.tidy()
        return Scores(self.take(ascending), ascending.n_labels, ascending)

    def above(self, cuts: Floats) -> Cells:
        """Return the cells whose score is strictly above one cut, or their label's, exactly."""
        if self.stored is not None:
            own_cuts = cuts[self.stored.columns] if cuts.ndim else cuts
            return self.stored.select(np.greater(self.values, own_cuts, signature="dd->?"))
        done = self._run(self.plan_scan(cuts))
        return BitCells(done.words, self.width, done.total)

    def plan_scan(self, cuts: Floats | None = None, cells: ListCells | None = None) -> scan.Scan:
        """Return the work of `above` and of `take` on dense scores, for a kernel to do."""
        by_label = None if cuts is None else np.asarray(cuts, np.float64).reshape(-1)
        listed = (None, None) if cells is None else (cells.starts, cells.columns)
        return scan.plan(self.matrix, self.found, by_label, *listed)

    def _run(self, jobs: scan.Scan) -> scan.Scan:
        jobs.run()
        self.found = jobs.found
        return jobs

    def only_zero_and_one(self) -> bool:
        for score in self.values[:8].tolist():  # settles it for nearly all real scores
            if score == score and score not in (0, 1):
                return False
        values = self.values
        return not np.any((values != 0) & (values != 1) & (values == values))


def _check_row_length(source: Source) -> None:
    """Refuse rows too long for the kernels, which count within a row in 32 bits."""
    longest = source.shape[1]
    if longest >= 2**31 and isinstance(source, Sparse):
        longest = int(np.diff(source.entries_before()).max())
    if longest >= 2**31:
        raise ValueError(
            f"{source.name} has {longest:,} scores in a row, and the limit is 2**31 - 1. "
            "Keep each row's best in a TopK or a sparse matrix."
        )


class ScoreReader:
    """Reads the blocks of one input of scores."""

    def __init__(self, source: Source) -> None:
        _check_row_length(source)
        self.source = source
        self.ranked_only = getattr(source, "ranked_only", False)
        dtype = source.dtype
        narrow = dtype.itemsize < 4 or (dtype.itemsize == 4 and dtype.kind == "f")
        self.dtype = _FLOAT32 if narrow else _FLOAT64
        # Scores that float64 would merge are replaced by their ranks among all distinct scores.
        self.distinct: Array | None = None
        if dtype.itemsize > 8 or (dtype.itemsize == 8 and dtype.kind != "f"):
            parts = source.parts()
            if any(map(_loses_digits, parts)):
                self.distinct = np.unique(np.concatenate(parts, axis=None, dtype=dtype.type))

    def require_floats(self, purpose: str) -> None:
        """Refuse scores that were replaced by ranks, which mean nothing outside this input."""
        if self.ranked_only:
            raise ValueError(f"{purpose} needs scores, and this TopK has only an order. Add them.")
        if self.distinct is not None:
            raise ValueError(
                f"{purpose} needs scores that float64 holds exactly, and {self.source.name} "
                f"({self.source.dtype}) has others. Shift or rescale them, and convert them."
            )

    def cuts(self, thresholds: Floats) -> Floats:
        """Translate a user's thresholds into cuts for the blocks."""
        if self.distinct is None:
            return self.source.round(thresholds)
        from bisect import bisect_right

        distinct = self.distinct.tolist()  # Python, unlike NumPy, compares ints and floats exactly
        places = [bisect_right(distinct, cut) for cut in thresholds.ravel().tolist()]
        return np.array([place - 0.5 for place in places]).reshape(thresholds.shape)

    def read(self, rows: Rows, unknown: Cells | None) -> Scores:
        """Return a block that `check` has yet to see. Unknown dense cells hold 0 until then."""
        source = self.source
        if isinstance(source, Dense):
            block = source.read(rows)
            matrix = self._convert(block)
            if unknown is not None:
                matrix = matrix if matrix.flags.owndata else matrix.copy()
                listed = unknown.as_lists()
                lists.fill(matrix, listed.starts, listed.columns, 0)
            return Scores(matrix.ravel(), source.shape[1])

        assert isinstance(source, Sparse)
        cells, values = source.read(rows)
        widest = int(np.diff(cells.starts).max())
        if (entry := lists.first_repeat(cells.starts, cells.columns, widest)) >= 0:
            where = source.where(rows, cells.row_of(entry), cells.columns[entry])
            raise ValueError(f"{source.name} has two scores at {where}. Keep one of them.")
        if unknown is not None:
            known = ~cells.flag(unknown.as_lists())
            cells, values = cells.select(known), values[known]
        return Scores(self._convert(values), cells.n_labels, cells)

    def check(self, scores: Scores, rows: Rows, unknown: Cells | None) -> bool:
        """Refuse NaN, then let NaN mark the unknown cells. Tell if any score is outside [0, 1]."""
        found = scores.found = bits.inspect(scores.values) if scores.found is None else scores.found
        if found & bits.HAS_NAN:
            self._refuse_nan(scores, rows)
        if unknown is not None and scores.stored is None:
            listed = unknown.as_lists()
            lists.fill(scores.matrix, listed.starts, listed.columns, np.nan)
        return bool(found & bits.OUTSIDE_UNIT)

    def _convert(self, values: Array) -> Reals:
        if self.distinct is not None:
            return np.where(values == values, self.distinct.searchsorted(values), np.nan)
        if values.dtype == self.dtype and values.flags.c_contiguous and values.flags.aligned:
            return values
        return values.astype(self.dtype)

    def _refuse_nan(self, scores: Scores, rows: Rows) -> NoReturn:
        entry = int(np.isnan(scores.values).argmax())
        if scores.stored is None:
            row, column = divmod(entry, scores.width)
        else:
            row, column = scores.stored.row_of(entry), scores.stored.columns[entry]
        raise ValueError(
            f"{self.source.name} holds NaN at {self.source.where(rows, row, column)}, which has no "
            "rank. Use -inf to rank a label last, or mark the cell as unknown with ignore=."
        )


def _loses_digits(part: Array) -> bool:
    if part.dtype.kind != "f":
        return exceeds_float64(part)
    with np.errstate(over="ignore", under="ignore"):
        pieces = np.array_split(part, part.size // 2**20 + 1)
        return any(np.any((piece.astype(float) != piece) & (piece == piece)) for piece in pieces)
