"""The most extreme errors of each label and the worst rows, kept as the blocks go by."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._inputs.cells import ListCells
from mlfast._inputs.source import Rows
from mlfast._kernels import Floats, Ints, Reals
from mlfast._kernels.diagnosis import NO_FLOOR, above_floors

_FEWEST_PENDING = 4096


class CellScores(NamedTuple):
    """A block's cells and their scores, which are NaN where there is none."""

    cells: ListCells
    scores: Reals


class Mistakes(NamedTuple):
    """Cells of the whole input, in order of label and then from the most extreme score on."""

    rows: Ints
    labels: Ints
    scores: Reals
    keys: Ints  # the higher, the more extreme

    def take(self, cells: Ints) -> Mistakes:
        return Mistakes._make(column[cells] for column in self)


class WorstRows(NamedTuple):
    """Rows that have an error."""

    rows: Ints
    errors: Floats
    average_precision: Floats

    def contenders(self, errors: Floats, top: int) -> Ints:
        """Return which rows of a later block, with these numbers of errors, might join."""
        rows = np.flatnonzero(errors >= (self.errors[-1] if len(self.rows) == top else 1))
        if len(rows) > top:
            rows = rows[errors[rows] >= np.partition(errors[rows], -top)[-top]]
        return rows

    def merged(self, later: WorstRows, top: int) -> WorstRows:
        """Keep the rows with the most errors, and among equals the lowest average precision."""
        both = WorstRows._make(map(np.concatenate, zip(self, later, strict=True)))
        order = np.lexsort((both.average_precision, -both.errors))[:top]
        return WorstRows._make(column[order] for column in both)


def row_numbers(rows: Rows, offsets: Ints) -> Ints:
    return rows.start + (offsets if rows.kept is None else rows.kept[offsets])


def places_in_runs(ascending: Ints) -> Ints:
    """Return how many equal items come before each."""
    return np.arange(len(ascending)) - ascending.searchsorted(ascending)


class ExtremeCells:
    """Each label's `top` cells with the highest `sign` times score; of equals, the earliest.

    A label that has `top` cells sets a floor, which soon keeps nearly all others out. The cells
    that pass are sorted in once they are as many as those held.
    """

    def __init__(self, n_labels: int, top: int, sign: int) -> None:
        self._top, self._sign = top, sign
        self._floors = np.full(n_labels, NO_FLOOR)
        self.floor_scores = np.full(n_labels, -sign * np.inf)
        none = np.zeros(0, np.int64)
        self._parts = [Mistakes(none, none, np.zeros(0, np.float32), none)]
        self._room = _FEWEST_PENDING

    def add(self, rows: Rows, scored: CellScores) -> None:
        (cells, scores), start = scored, 0
        while start < cells.total:
            found, keys, start = above_floors(
                scores, cells.columns, self._floors, self._sign, start, self._room
            )
            numbers = row_numbers(rows, cells.starts.searchsorted(found, "right") - 1)
            self._parts.append(Mistakes(numbers, cells.columns[found], scores[found], keys))
            self._room -= len(found)
            if not self._room:
                self.select()

    def select(self) -> Mistakes:
        """Drop the cells that others have overtaken, and return the rest."""
        held = Mistakes._make(map(np.concatenate, zip(*self._parts, strict=True)))
        order = np.lexsort((-held.keys, held.labels))
        places = places_in_runs(held.labels[order])
        last = order[places == self._top - 1]
        self._floors[held.labels[last]] = held.keys[last]
        self.floor_scores[held.labels[last]] = held.scores[last]
        self._parts = [held := held.take(order[places < self._top])]
        self._room = max(len(held.rows), _FEWEST_PENDING)
        return held
