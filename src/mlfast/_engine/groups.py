"""The rows of each group, gathered for the work that sums by group cannot do."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.subsets import concatenate, take_rows
from mlfast._kernels import lists

_NO_ROWS = np.zeros(0, np.int64)


class GroupedBlocks:
    """Blocks held in memory, with their rows ordered by group."""

    def __init__(self, blocks: Sequence[Block], n_groups: int, n_labels: int) -> None:
        self._blocks = blocks
        self._n_labels = n_labels
        self._first_rows = np.cumsum([0, *(block.n_rows for block in blocks)])
        codes = [block.groups for block in blocks if block.groups is not None]
        self._starts, self._rows = lists.group(np.concatenate([_NO_ROWS, *codes]), n_groups)
        self._most_rows = max((block.n_rows for block in blocks), default=1)

    def of(self, group: int) -> Blocks:
        """Return a copy of a group's rows, in their order."""
        rows = self._rows[self._starts[group] : self._starts[group + 1]]
        blocks = []
        for first in range(0, len(rows), self._most_rows):
            own = rows[first : first + self._most_rows]
            owners = self._first_rows.searchsorted(own, "right") - 1
            cuts = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(own)]
            parts = [
                take_rows(self._blocks[owners[a]], own[a:b] - self._first_rows[owners[a]])
                for a, b in pairwise(cuts)
            ]
            blocks += [concatenate(list(alike)) for _, alike in groupby(parts, key=_is_dense)]
        return Blocks.of(blocks, self._n_labels)


def _is_dense(block: Block) -> bool:
    return block.has_scores and block.scores.stored is None


def copy_block(block: Block) -> Block:
    """Return a block that stays as it is when the user's arrays change."""
    return take_rows(block, np.arange(block.n_rows))
