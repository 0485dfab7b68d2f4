"""The public description of a hierarchy."""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from mlfast._inputs.align import some
from mlfast._inputs.cells import ListCells
from mlfast._inputs.groups import is_missing
from mlfast._kernels import Ints, ancestors, lists

_FLOATS = float, np.floating
_SHOWN = 12  # labels of a cycle


class Hierarchy(Mapping[str, tuple[str, ...]]):
    """Labels and their parents: a tree, a forest, or any directed graph without a cycle.

    It is a read-only mapping from each label to its parents, all as text.

    Parameters
    ----------
    parents : mapping
        For each label, its parent, a collection of parents, or None. Labels are names, or column
        numbers from 0. NaN and "" mean no parent too, as in a table with blanks. A label that
        occurs only as a parent is a root.
    aliases : mapping, optional
        Other names that data may use, each with the label that it stands for.
    obsolete, outside : collection, optional
        Names that are no longer labels, and labels of other hierarchies, such as an ontology's
        other namespaces. In data they are left out and counted, where any other name is refused.

    Attributes
    ----------
    roots : tuple of str
        The labels without a parent.
    aliases : dict of str to str
    obsolete, outside : frozenset of str

    Examples
    --------
    >>> from mlfast import Hierarchy
    >>> pets = Hierarchy({"cat": ["mammal", "pet"], "mammal": "animal"})
    >>> pets["cat"], pets.roots
    (('mammal', 'pet'), ('animal', 'pet'))
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(
        self,
        parents: Mapping[Any, Any],
        *,
        aliases: Mapping[Any, Any] | None = None,
        obsolete: Iterable[Hashable] = (),
        outside: Iterable[Hashable] = (),
    ) -> None:
        if not isinstance(parents, Mapping):
            raise TypeError(
                f"A hierarchy maps each label to its parents; got {parents!r:.80}. "
                "A file is read with mlfast.io.read_hierarchy."
            )
        if not parents:
            raise ValueError("The hierarchy has no label. Map each label to its parents.")
        children, listed = list(map(str, parents)), list(map(_as_labels, parents.values()))
        # A blank turns a table's column of parents into floats, and leaves the children whole.
        spell = str if any(isinstance(child, _FLOATS) for child in parents) else _spell_whole
        above = list(map(spell, chain.from_iterable(listed)))
        # Labels are numbered in sorted order, so that equal hierarchies are held alike.
        self._labels = labels = sorted(dict.fromkeys(chain(children, above)))
        self._numbers = dict(zip(labels, range(len(labels)), strict=True))
        starts, order = lists.group(
            self._find(children).repeat(list(map(len, listed))), len(labels)
        )
        self._edges = edges = ListCells(starts, self._find(above)[order], len(labels)).tidy()
        self._children_first = ancestors.sort_children_first(edges.starts, edges.columns)
        if len(self._children_first) < len(labels):
            _refuse_cycle(self)
        self.roots = tuple(labels[at] for at in np.flatnonzero(edges.row_counts() == 0))
        self.aliases = {str(name): str(label) for name, label in (aliases or {}).items()}
        self.obsolete = frozenset(map(str, _as_labels(obsolete)))
        self.outside = frozenset(map(str, _as_labels(outside)))
        if strays := sorted(set(self.aliases.values()) - self._numbers.keys()):
            raise ValueError(f"aliases stand for {some(strays)}, which the hierarchy lacks.")
        if twice := self._numbers.keys() & {*self.aliases, *self.obsolete, *self.outside}:
            raise ValueError(
                f"The hierarchy has {some(sorted(twice))} as a label, and also as an alias, "
                "as obsolete or as outside it. Give each name one meaning."
            )

    def __getitem__(self, label: Hashable) -> tuple[str, ...]:
        number, edges = self._numbers[str(label)], self._edges
        own = edges.columns[edges.starts[number] : edges.starts[number + 1]]
        return tuple(map(self._labels.__getitem__, own.tolist()))

    def __iter__(self) -> Iterator[str]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Hierarchy):
            return self is other or self._document() == other._document()
        return super().__eq__(other)

    def __repr__(self) -> str:
        counts = {"labels": len(self), "edges": self._edges.total, "roots": len(self.roots)}
        counts |= {"obsolete": len(self.obsolete)} if self.obsolete else {}
        return f"<Hierarchy: {', '.join(f'{name} {n:,}' for name, n in counts.items())}>"

    @cached_property
    def _checksum(self) -> str:
        """What tells, in a report's settings, whether the labels and edges were the same."""
        edges = np.concatenate((self._edges.starts, self._edges.columns)).astype("<i8")
        labels = "\n".join(self._labels).encode(errors="surrogatepass")
        return f"{zlib.crc32(labels + edges.tobytes()):08x}"

    def _find(self, labels: Sequence[str]) -> Ints:
        """Return the number of each label, or -1 for any other name."""
        return np.fromiter(map(self._numbers.get, labels, repeat(-1)), np.int64, len(labels))

    def _with_ancestors(self, numbers: Ints) -> Ints:
        """Return these labels and their ancestors, children first."""
        order = self._children_first
        graph, nodes = self._graph(order), order.argsort()
        row = np.array([0, len(numbers)]), numbers, np.zeros(len(numbers))
        return ancestors.close_lists(
            graph.starts, graph.columns, nodes, order, *row, False, len(order)
        )[1]

    def _graph(self, order: Ints) -> ListCells:
        """Return the parents of labels that include their own ancestors, by place in `order`."""
        places, edges = np.empty(len(self), np.int64), self._edges.take(order)
        places[order] = np.arange(len(order))
        return ListCells(edges.starts, places[edges.columns], len(order))

    def _knows(self, name: str) -> bool:
        """Tell whether data may use this name."""
        return (
            name in self._numbers
            or name in self.aliases
            or name in self.obsolete
            or name in self.outside
        )

    def _document(self) -> dict[str, Any]:
        """Return the arguments that make this hierarchy, as strict JSON data."""
        return {
            "parents": {label: list(own) for label, own in self.items()},
            "aliases": dict(self.aliases),
            "obsolete": sorted(self.obsolete),
            "outside": sorted(self.outside),
        }

    def __getstate__(self) -> dict[str, Any]:
        return self._document()

    def __setstate__(self, document: dict[str, Any]) -> None:
        vars(self).update(vars(Hierarchy(**document)))


def _as_labels(labels: Any) -> Sequence[Any]:
    if isinstance(labels, str | bytes):
        return [labels] if labels else []
    several = labels if hasattr(labels, "__iter__") else [labels]
    return [label for label in several if isinstance(label, str) or not is_missing(label)]


def _spell_whole(label: Any) -> str:
    return str(int(label) if isinstance(label, _FLOATS) and label.is_integer() else label)


def _refuse_cycle(parents: Mapping[str, tuple[str, ...]]) -> None:
    from graphlib import CycleError, TopologicalSorter

    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = list(map(repr, reversed(error.args[1])))
        if len(cycle) > _SHOWN:
            cycle[_SHOWN - 2 : -1] = [f"({len(cycle) - _SHOWN + 1:,} more)"]
        raise ValueError(
            f"The hierarchy has a cycle, from child to parent: {' -> '.join(cycle)}. "
            "Remove one of these edges."
        ) from None
