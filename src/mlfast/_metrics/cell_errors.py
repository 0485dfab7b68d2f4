"""How far a block's probabilities are from the truth, cell by cell and summed by label.

A residual is the truth less the probability. Their sum in a bin is all that ECE needs of it.
Unknown cells, and irrelevant ones without a stored score, add nothing to any sum.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from mlfast._curves import exact
from mlfast._engine.resampling import Entries, Population, RowLists
from mlfast._engine.statistics import BlockGroups, BlockStatistic, Resampler
from mlfast._engine.sums import GroupArrays, Scatter
from mlfast._inputs.block import Block
from mlfast._inputs.cells import BitCells
from mlfast._inputs.scores import Scores
from mlfast._kernels import Flags, Floats, Ints
from mlfast._kernels.probabilities import BINS, list_errors, sum_errors
from mlfast._messages import Message, option

_N_COMPONENTS = {"log_loss": 1, "brier": 1, "ece": BINS}  # of each sum, in the kernel's order
_FEWEST_ROWS = 16  # from which a sum for every label and bin is cheaper than a list of the cells


class ListedErrors(NamedTuple):
    """The cells of a block that have a score or are relevant."""

    rows: Ints
    labels: Ints
    relevant: Flags
    losses: Floats
    residuals: Floats
    bins: Ints
    n_clipped: int

    @classmethod
    def of(cls, block: Block, logits: bool) -> ListedErrors:
        scores, rows, labels = block.scores.values, exact.rows_of(block), exact.labels_of(block)
        relevant = exact.flag_relevant(block)
        if (stored := block.scores.stored) is not None:
            truth = block.truth.as_lists()
            missed = truth.select(stored.find(truth) < 0)
            scores = np.append(scores, np.full(missed.total, np.nan, scores.dtype))
            rows, labels = np.append(rows, missed.rows()), np.append(labels, missed.columns)
            relevant = np.append(relevant, np.ones(missed.total, bool))
        words = BitCells.from_flags(np.append(relevant, False)[None]).words[0]  # never empty
        return cls(rows, labels, relevant, *list_errors(scores, words, logits))


def require_probabilities(block: Block, purpose: str) -> None:
    """Refuse a block that has a score outside [0, 1]."""
    values = block.scores.values
    if not block.outside_unit or not (outside := (values < 0) | (values > 1)).any():
        return
    entry = int(outside.argmax())
    found = f"y_score holds {values[entry]!s}"
    if block.reader is not None:  # else a hierarchy has moved the scores
        cell = exact.rows_of(block)[entry], exact.labels_of(block)[entry]
        found += f" at {block.reader.source.where(block.rows, *cell)}"
    advice = f"If these are logits, pass {option('logits', True)}."
    raise ValueError(Message(f"{purpose} needs probabilities from 0 to 1, and {found}. {advice}"))


def components_of(kinds: Iterable[str]) -> dict[str, slice]:
    """Return where these kinds of sum are, among the components of one array."""
    ordered = sorted(set(kinds), key=list(_N_COMPONENTS).index)
    ends = np.cumsum([0, *map(_N_COMPONENTS.__getitem__, ordered)]).tolist()
    return {kind: slice(*own) for kind, own in zip(ordered, pairwise(ends), strict=True)}


class CellErrors(BlockStatistic):
    """The `components` of sums by label: log losses, squared residuals, and residuals by bin."""

    def __init__(self, block: Block, components: dict[str, slice], logits: bool) -> None:
        self.block = block
        self.components = components
        self.logits = logits
        self.shape = (max(own.stop for own in components.values()), block.n_labels)
        self._summed = block.scan(self._sum_if_dense)

    @property
    def n_clipped(self) -> int:
        """How many cells have their log loss limited."""
        return self._summed[1] if self._summed else self._listed.n_clipped

    @cached_property
    def _listed(self) -> ListedErrors:
        return ListedErrors.of(self.block, self.logits)

    def _sum_if_dense(self, scores: Scores) -> tuple[Floats, int] | None:
        if scores.stored is None and self.block.n_rows >= _FEWEST_ROWS:
            return self._sum(scores, slice(None), self.block.weights)
        return None

    def _sum(
        self, scores: Scores, rows: Ints | slice, weights: Floats | None
    ) -> tuple[Floats, int]:
        sums = np.zeros(self.shape)
        wanted = [
            sums[self.components[kind]] if kind in self.components else None
            for kind in _N_COMPONENTS
        ]
        relevant = self.block.truth.as_bits().words[rows]
        own = None if weights is None else weights[rows]
        return sums, sum_errors(scores.matrix[rows], relevant, own, self.logits, *wanted)

    def _entries(self, weights: Floats | None) -> Iterator[tuple[Ints | int, Ints, Ints, Floats]]:
        """Yield for each kind of sum the component, label, row and amount of each cell."""
        cells = ListedErrors.of(self.block, self.logits) if self._summed else self._listed
        for kind, components in self.components.items():
            amounts = cells.losses if kind == "log_loss" else cells.residuals
            amounts = np.square(amounts) if kind == "brier" else amounts
            amounts = amounts if weights is None else amounts * weights[cells.rows]
            component = components.start + cells.bins if kind == "ece" else components.start
            yield component, cells.labels, cells.rows, amounts

    def _scatter(self, weights: Floats | None, groups: Ints | None) -> Scatter:
        (n_components, n_labels), parts = self.shape, []
        for components, labels, rows, amounts in self._entries(weights):
            leading = components if groups is None else components + n_components * groups[rows]
            parts.append(Scatter(self.shape, leading * n_labels + labels, (amounts,)))
        return Scatter.concatenate(parts)

    def reduce(self, weights: Floats | None) -> Floats | Scatter:
        if self._summed and weights is self.block.weights:
            return self._summed[0]
        return self._scatter(weights, None)

    def reduce_groups(self, weights: Floats | None, groups: BlockGroups) -> GroupArrays | Scatter:
        if not self._summed or len(groups.present) * _FEWEST_ROWS > self.block.n_rows:
            return self._scatter(weights, groups.codes)
        (starts, order), scores = groups.rows, self.block.scores
        sums = [self._sum(scores, order[a:b], weights)[0] for a, b in pairwise(starts)]
        return GroupArrays(groups.present, np.array(sums))

    @classmethod
    def resampler(cls, parts: Sequence[tuple[int, Self]], population: Population) -> Resampler:
        n_components, width = parts[0][1].shape[0], population.labels.width

        def entries() -> Iterator[Entries]:
            for first, part in parts:
                for components, labels, rows, amounts in part._entries(part.block.weights):
                    columns = population.labels.renumber(labels)
                    yield components * width + columns, first + rows, amounts

        lists = RowLists.of(n_components * width, entries)
        return lambda draws: lists.sums(draws).reshape(draws.n, n_components, width)
