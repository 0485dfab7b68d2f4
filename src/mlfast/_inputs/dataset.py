"""The arguments of one call, matched with each other and cut into blocks."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from mlfast._inputs import align
from mlfast._inputs.adapt import as_source, as_vector
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.cells import BitCells, Cells, ListCells, union
from mlfast._inputs.containers import as_names
from mlfast._inputs.groups import check_groups
from mlfast._inputs.labels import DecodedLabels, decode_labels, read_flags
from mlfast._inputs.room import Room
from mlfast._inputs.scores import ScoreReader
from mlfast._inputs.source import Rows, Source
from mlfast._inputs.sparse import Padded, Sparse
from mlfast._kernels import Floats, dispatch

# A block takes a millisecond or two and fits the last-level cache. Its size depends on the input
# alone, never on the number of threads, which keeps every sum in the same order.
BLOCK_CELLS = 1 << 21
BLOCK_ROWS = 1 << 15
_SMALL = 1 << 15  # cells
_HEAVIEST = 1e270  # of the weights, so that no sum over cells overflows


class Dataset:
    """Truth with scores, predictions or both. Scores alone serve to apply a threshold rule."""

    def __init__(
        self,
        y_true: Any,
        y_score: Any = None,
        y_pred: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        ignore: float | None = None,
        label_names: Iterable[Any] | None = None,
        first_row: int = 0,
        needs_truth: bool = True,
        alignment: align.Alignment | None = None,
    ) -> None:
        dispatch.active()  # refuses a bad MLFAST_SIMD
        self.notes: list[str] = []
        self.alignment = alignment or align.Alignment()
        self.truth = self._source(y_true, "y_true") if needs_truth else None
        scores = self.pred = None
        if y_score is not None or not needs_truth:
            scores = self._source(y_score, "y_score")
        if y_pred is not None:
            self.pred = self._source(y_pred, "y_pred")
        self.sources = list(filter(None, (self.truth, scores, self.pred)))
        self._has_unknown = ignore is not None  # whether any cell can be
        for source in self.sources:
            self._has_unknown |= source.unknown is not None
            source.first_row = first_row
            if isinstance(source, Padded) and source is not scores:
                raise TypeError(f"TopK holds scores, so it cannot be {source.name}. Use LabelSets.")
        align.check_shapes(self.sources)
        self.n_rows, self.n_labels = self.sources[0].shape
        self.first_row = first_row
        self.ignore = ignore
        given = None if label_names is None else as_names(label_names, "label_names", self.n_labels)
        self.label_names = self.alignment.match_columns(self.sources, given, self.notes)
        self.columns = self.n_labels, self.label_names  # of the input, whatever a hierarchy adds
        self.scores = None if scores is None else ScoreReader(scores)
        if sample_weight is None and self.truth and self.truth.weights is not None:
            sample_weight = self.truth.weights
            self.notes.append("Rows are weighted by the instance weights of y_true.")
        self.weights = check_weights(sample_weight, self.n_rows, first_row)
        self.groups = None if groups is None else check_groups(groups, self.n_rows, first_row)
        self._kept_truth: dict[tuple[int, int], DecodedLabels] = {}
        self._room: Room | None = None  # for those

    def _source(self, value: Any, name: str) -> Source:
        return as_source(self.alignment.match_rows(value, name, self.notes), name)

    def check_order(self, names: tuple[str, ...] | None, option: str) -> None:
        """Refuse an option with a value per label whose own names contradict the labels'."""
        self.alignment.check_order(names, option)

    def blocks(self, outputs: int = 0, read_again: bool = False) -> Blocks:
        """Cut the rows into blocks, each row of which yields about `outputs` numbers."""
        spans = [self._present(start, stop) for start, stop in self._bounds(outputs)]
        if self.weights is not None:
            spans = [rows for rows in spans if rows.size]
        self._kept_truth = {}
        self._room = Room(len(spans)) if read_again and len(spans) > 1 else None
        _keep_heap()
        dense = self.scores is not None and not isinstance(self.scores.source, Sparse)
        return Blocks(
            [rows.size for rows in spans],
            lambda index: self._read(spans[index]),
            self.n_labels,
            dense,
            self.weights is not None,
            self.first_row,
            self.groups and self.groups.values,
        )

    def only_block(self, outputs: int) -> Block | None:
        """Return the data as one block, if it is small and has no weights or unknown cells."""
        if self.n_rows > BLOCK_ROWS or self.n_rows * (self.n_labels + outputs) > _SMALL:
            return None
        if self.weights is not None or self._has_unknown:
            return None
        return self._read(Rows(0, self.n_rows))

    def _bounds(self, outputs: int) -> Iterable[tuple[int, int]]:
        entries, width = [], 2 * outputs or 1
        for source in self.sources:
            for part in (source, source.unknown):
                if isinstance(part, Sparse):
                    entries.append(part.entries_before())
                elif part is not None:
                    width = max(width, self.n_labels)
        if self._has_unknown:  # the scores are then copied, and both must fit the cache
            width *= 2
        step = max(1, min(BLOCK_ROWS, BLOCK_CELLS // width))
        start = 0
        while start < self.n_rows:
            stop = min(start + step, self.n_rows)
            for before in entries:
                window = before[start + 1 : stop + 1] - before[start]
                stop = start + max(1, int(np.searchsorted(window, BLOCK_CELLS // 8, "right")))
            yield start, stop
            start = stop

    def _present(self, start: int, stop: int) -> Rows:
        if self.weights is None or self.weights[start:stop].all():
            return Rows(start, stop)
        return Rows(start, stop, np.flatnonzero(self.weights[start:stop]))

    def _read(self, rows: Rows) -> Block:
        unknown: Cells | None = None
        for source in self.sources:
            if source.unknown is not None and (flagged := read_flags(source.unknown, rows)).total:
                unknown = union(flagged, unknown)
        weights = None if self.weights is None else self.weights[rows.numbers]
        if self.truth is None:
            nothing = ListCells.empty(rows.size, self.columns[0])
            return Block(rows, nothing, unknown, weights, self.scores)

        truth = self._decode_truth(self.truth, rows, unknown)
        block = Block(rows, truth.relevant, truth.unknown, weights, self.scores)
        block.encoding = (truth.zeros, truth.minus_ones, 0, 0)
        if self.groups is not None:
            block.groups = self.groups.codes[rows.numbers]
        if self.pred is not None:
            pred = decode_labels(self.pred, rows, None, truth.unknown)
            block.predicted = pred.relevant
            block.encoding = (truth.zeros, truth.minus_ones, pred.zeros, pred.minus_ones)
        return block

    def _decode_truth(self, source: Source, rows: Rows, unknown: Cells | None) -> DecodedLabels:
        """Decode once for all passes, if the bits take at most 4 bytes per relevant cell."""
        kept, span = self._kept_truth, (rows.start, rows.stop)
        if span in kept:
            cells = kept[span].relevant.as_bits()
            return kept[span]._replace(relevant=cells.with_words(cells.words))
        truth = decode_labels(source, rows, self.ignore, unknown)
        bits, room = truth.relevant, self._room if truth.unknown is None else None
        if room and isinstance(bits, BitCells) and 2 * bits.words.size <= bits.total:
            words = room.hold(bits.words, np.uint64)
            kept[span] = truth._replace(relevant=bits.with_words(words))
        return truth


@cache
def _keep_heap() -> None:
    """Have glibc keep each block's temporaries for the next, which halves the time of a pass.

    It gives freed memory back to the system, to be faulted in again, until it has seen an
    allocation this large freed. The pages are never touched, so this costs two system calls, once.
    """
    np.empty(31 << 20, np.uint8)


def check_ignore(ignore: Any) -> float | None:
    if ignore is None:
        return None
    if not isinstance(ignore, numbers.Real) or isinstance(ignore, bool):
        raise TypeError(f"ignore must be one number, such as -1, -100 or NaN; got {ignore!r}.")
    if ignore == 1:
        raise ValueError("ignore=1 would hide every relevant cell. Mark unknown cells otherwise.")
    return int(ignore) if isinstance(ignore, numbers.Integral) else float(ignore)


def check_weights(sample_weight: Any, n_rows: int, first_row: int = 0) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_vector(sample_weight, "sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Give one weight per row: ({n_rows},)."
        )
    if not (weights.min() >= 0 and weights.max() <= _HEAVIEST):
        row = int(np.argmin((weights >= 0) & (weights <= _HEAVIEST)))
        raise ValueError(
            f"sample_weight holds {weights[row]} at row {first_row + row}. Weights must be finite "
            f"and not negative; scale them to at most {_HEAVIEST:g}."
        )
    return np.require(weights, requirements="A")
