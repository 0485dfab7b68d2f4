"""A hierarchy, fitted to the columns of some data."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from typing import Any, Literal, TypeAlias

import numpy as np

from mlfast._hierarchy.graph import Hierarchy
from mlfast._inputs.align import some
from mlfast._inputs.cells import BitCells, Cells, ListCells
from mlfast._inputs.scores import Scores
from mlfast._kernels import Floats, Ints, Reals, ancestors, lists

Propagate: TypeAlias = Literal["max", "fill"]
PROPAGATE = ("max", "fill")


class Propagation:
    """The checked options that say how data is closed."""

    def __init__(self, hierarchy: Hierarchy, propagate: str, drop_roots: bool) -> None:
        self.hierarchy = hierarchy
        self.propagate = propagate
        self.drop_roots = drop_roots
        self.flags = {"propagate": propagate, "drop_roots": drop_roots}
        self._last: tuple[object, Closure] | None = None  # since batches have the same columns

    def fit(self, n_columns: int, names: tuple[str, ...] | None) -> Closure:
        last = self._last
        if last is None or last[0] != (n_columns, names):
            last = self._last = (n_columns, names), Closure(self, n_columns, names)
        return last[1]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Propagation):
            return NotImplemented
        return (self.flags, self.hierarchy) == (other.flags, other.hierarchy)

    def document(self) -> dict[str, Any]:
        """Return the options as strict JSON data."""
        return {"hierarchy": self.hierarchy._document(), **self.flags}


def check_propagation(
    hierarchy: Any, propagate: Any = "max", drop_roots: Any = False
) -> Propagation | None:
    if not isinstance(propagate, str) or propagate not in PROPAGATE:
        raise ValueError(f"propagate must be 'max' or 'fill'; got {propagate!r}.")
    if not isinstance(drop_roots, bool | np.bool_):
        raise TypeError(f"drop_roots must be True or False, not {drop_roots!r:.80}.")
    if hierarchy is None:
        if drop_roots or propagate != "max":
            raise ValueError(f"{'drop_roots' if drop_roots else 'propagate'} needs hierarchy=.")
        return None
    graph = hierarchy if isinstance(hierarchy, Hierarchy) else Hierarchy(hierarchy)
    return Propagation(graph, propagate, bool(drop_roots))


class Closure:
    """Closes cells and scores upwards, from the input's columns to the labels that are evaluated.

    The *extended* columns are the input's, and then the ancestors that have none. Options with a
    value per label refer to those. The labels evaluated are those of them that are `kept`.
    """

    def __init__(self, options: Propagation, n_columns: int, names: tuple[str, ...] | None) -> None:
        hierarchy = self.hierarchy = options.hierarchy
        self.options, self.n_columns, self.column_names = options, n_columns, names
        keys = _keys(hierarchy, n_columns, names)
        own = hierarchy._find(keys)  # the label whose own column each is
        meant = hierarchy._find(list(map(hierarchy.aliases.get, keys, keys)))
        order = hierarchy._with_ancestors(meant[meant >= 0])
        added = [hierarchy._labels[number] for number in np.setdiff1d(order, own).tolist()]
        added.sort(key=_by_number_or_name)
        self.keys = (*keys, *added)
        own, meant = (np.append(numbers, hierarchy._find(added)) for numbers in (own, meant))
        graph, node_of = hierarchy._graph(order), np.full(len(hierarchy) + 1, -1)
        node_of[order] = np.arange(len(order))
        self.starts, self.parents = graph.starts, graph.columns
        self.nodes = node_of[meant]  # of each extended column

        self.kept = np.flatnonzero(own >= 0)
        if options.drop_roots:
            self.kept = self.kept[graph.row_counts()[self.nodes[self.kept]] > 0]
        if not (n_labels := len(self.kept)):
            raise ValueError(
                f"The hierarchy leaves no label to evaluate: {some(keys)} are dropped roots, "
                "obsolete, or in another namespace."
            )
        self.n_labels = n_labels
        self.targets = np.full(len(order), -1)
        self.targets[self.nodes[self.kept]] = np.arange(n_labels)
        self.extended_names = (*(names or keys), *self.keys[n_columns:])
        shown = tuple(self.extended_names[column] for column in self.kept.tolist())
        self.names = None if names is None and shown == _numbers(n_labels) else shown
        self.reach = ancestors.most_ancestors(self.starts, self.parents)

    def most_cells(self, sizes: Ints) -> Ints:
        """Return at most how many cells rows of these sizes have once they are closed."""
        return np.minimum(sizes * self.reach, len(self.targets))

    def columns_of(self, extended: Ints) -> Ints:
        """Return the evaluated label that each extended column stands for, or -1."""
        nodes = self.nodes[extended]
        return np.where(nodes < 0, -1, self.targets[nodes])

    def _close_lists(self, cells: ListCells, values: Reals, fill: bool) -> tuple[ListCells, Reals]:
        graph = self.starts, self.parents, self.nodes, self.targets
        most = int(self.most_cells(np.diff(cells.starts)).sum())
        starts, columns, values = ancestors.close_lists(
            *graph, cells.starts, cells.columns, values, fill, most
        )
        return ListCells(starts, columns, self.n_labels), values

    def close(self, cells: Cells) -> Cells:
        """Return the cells and their ancestors."""
        zeros = np.zeros(cells.total, np.float32)
        closed, _ = self._close_lists(cells.as_lists(keep=False), zeros, False)
        return closed.as_bits() if isinstance(cells, BitCells) else closed.tidy()

    def move(self, cells: Cells) -> ListCells:
        """Return the same cells among the labels that are evaluated."""
        listed = cells.as_lists()
        columns = self.columns_of(listed.columns)
        return ListCells(listed.starts, columns, self.n_labels).select(columns >= 0).tidy()

    def close_scores(self, scores: Scores, unknown: Cells | None) -> Scores:
        """Return the scores of the labels that are evaluated, less those then `unknown`."""
        fill, hidden = self.options.propagate == "fill", unknown and unknown.as_lists()
        if scores.stored is None:
            out = np.empty((len(scores.matrix), self.n_labels), scores.values.dtype)
            nodes = self.nodes[: self.n_columns]
            ancestors.close_dense(
                self.starts, self.parents, nodes, self.targets, scores.matrix, fill, out
            )
            if hidden:
                lists.fill(out, hidden.starts, hidden.columns, np.nan)
            return Scores(out.ravel(), self.n_labels)
        stored, values = self._close_lists(scores.stored, scores.values, fill)
        if hidden:
            known = ~stored.flag(hidden)
            stored, values = stored.select(known), values[known]
        return Scores(values, self.n_labels, stored)

    @cached_property
    def _edges_between_columns(self) -> tuple[Ints, Ints]:
        edges = ListCells(self.starts, self.parents, len(self.targets))
        has_column = np.isin(np.arange(len(self.targets)), self.nodes[: self.n_columns])
        edges = edges.select(has_column[edges.rows()] & has_column[edges.columns])
        return edges.starts, edges.columns

    def count_violations(self, scores: Scores, unknown: Cells | None) -> Floats:
        """Return each row's edges whose child scores above the parent, and its edges in all."""
        cells = scores.stored or ListCells.full(len(scores.matrix), scores.width)
        hidden = unknown.as_lists() if unknown else ListCells.empty(len(cells.starts) - 1, 0)
        starts, parents = self._edges_between_columns
        entries = cells.starts, cells.columns, scores.values, hidden.starts, hidden.columns
        return ancestors.count_violations(starts, parents, self.nodes, *entries)

    def select(self, values: Floats, option: str) -> Floats:
        """Return the part of an option, with a value per extended column, that is evaluated."""
        if len(values) != len(self.keys):
            added = self.keys[self.n_columns :]
            then = f", and then one for each ancestor without a column: {some(added)}"
            raise ValueError(
                f"{option} has {len(values)} numbers for {len(self.keys)} labels. "
                f"Give one for each column{then * bool(added)}."
            )
        return values[self.kept]

    def extend(self, values: Floats) -> Floats:
        """Return for each extended column the value of its label, or 0 if that is left out."""
        columns = self.columns_of(np.arange(len(self.keys)))
        return np.where(columns < 0, 0.0, values[columns])

    @cached_property
    def notes(self) -> list[str]:
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        hierarchy, keys = self.hierarchy, self.keys[: self.n_columns]
        n_added = np.count_nonzero(self.kept >= self.n_columns)
        yield (
            f"Labels were closed upwards in the hierarchy, with "
            f"propagate={self.options.propagate!r}"
            + f", which added {n_added:,} without a column" * bool(n_added)
            + "."
        )
        roots = hierarchy.roots if self.options.drop_roots else ()
        for what, among, names in (
            ("Read as the labels that they stand for", keys, hierarchy.aliases),
            ("Left out as obsolete", keys, hierarchy.obsolete - hierarchy.aliases.keys()),
            ("Left out as belonging to another namespace", keys, hierarchy.outside),
            ("Left out as roots", self.keys, set(roots)),
        ):
            if names and (found := [key for key in among if key in names]):
                yield f"{what}: {some(found)}."


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _by_number_or_name(label: str) -> tuple[int, str]:
    return len(label) if label.isdecimal() else 0, label


def _keys(hierarchy: Hierarchy, n_columns: int, names: tuple[str, ...] | None) -> tuple[str, ...]:
    """Return what the hierarchy calls each column: its name, or else its number."""
    is_numbered = all(map(str.isdecimal, hierarchy))
    if names is None and not is_numbered:
        raise ValueError(
            f"The hierarchy names its labels ({some(hierarchy)}), and the columns have no names. "
            "Give label_names."
        )
    if names is None or (is_numbered and not any(map(str.isdecimal, names))):
        names = _numbers(n_columns)
    if missing := list(filterfalse(hierarchy._knows, names)):
        raise ValueError(
            f"The hierarchy lacks the labels {some(missing)}. Add them, without a parent if they "
            "have none, or leave them out of the data."
        )
    if len(set(names)) < len(names):
        raise ValueError("Columns share a name, so the hierarchy cannot tell them apart.")
    return names
