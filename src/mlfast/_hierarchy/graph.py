"""The public description of a hierarchy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from operator import itemgetter
from typing import Any, NoReturn

from mlfast._inputs.align import some

_SHOWN = 12  # labels of a cycle


class Hierarchy(Mapping[str, tuple[str, ...]]):
    """Labels and their parents: a tree, a forest, or any directed graph without a cycle.

    It is a read-only mapping from each label to its parents, all as text.

    Parameters
    ----------
    parents : mapping
        For each label, its parent, a collection of parents, or None. Labels are names, or column
        numbers from 0. A label that occurs only as a parent is a root.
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
        found: dict[str, tuple[str, ...]] = {}
        for key, own in parents.items():
            label = str(key)
            found[label] = tuple(sorted({*found.get(label, ()), *_as_labels(own)}))
        if not found:
            raise ValueError("The hierarchy has no label. Map each label to its parents.")
        roots = dict.fromkeys(set(chain.from_iterable(found.values())) - found.keys(), ())
        self._parents = dict(sorted((found | roots).items(), key=itemgetter(0)))
        self._children_first = _children_first(self._parents)
        self.roots = tuple(label for label, own in self._parents.items() if not own)
        self.aliases = {str(name): str(label) for name, label in (aliases or {}).items()}
        self.obsolete = frozenset(_as_labels(obsolete))
        self.outside = frozenset(_as_labels(outside))
        if strays := sorted(set(self.aliases.values()) - self._parents.keys()):
            raise ValueError(f"aliases stand for {some(strays)}, which the hierarchy lacks.")
        if twice := self._parents.keys() & {*self.aliases, *self.obsolete, *self.outside}:
            raise ValueError(
                f"The hierarchy has {some(sorted(twice))} as a label, and also as an alias, "
                "as obsolete or as outside it. Give each name one meaning."
            )

    def __getitem__(self, label: Hashable) -> tuple[str, ...]:
        return self._parents[str(label)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parents)

    def __len__(self) -> int:
        return len(self._parents)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Hierarchy):
            return vars(self) == vars(other)
        return super().__eq__(other)

    def __repr__(self) -> str:
        n_edges = sum(map(len, self._parents.values()))
        counts = {"labels": len(self), "edges": n_edges, "roots": len(self.roots)}
        counts |= {"obsolete": len(self.obsolete)} if self.obsolete else {}
        return f"<Hierarchy: {', '.join(f'{name} {n:,}' for name, n in counts.items())}>"

    def _knows(self, name: str) -> bool:
        """Tell whether data may use this name."""
        return (
            name in self._parents
            or name in self.aliases
            or name in self.obsolete
            or name in self.outside
        )

    def _document(self) -> dict[str, Any]:
        """Return the arguments that make this hierarchy, as strict JSON data."""
        return {
            "parents": {label: list(own) for label, own in self._parents.items()},
            "aliases": dict(self.aliases),
            "obsolete": sorted(self.obsolete),
            "outside": sorted(self.outside),
        }

    def __getstate__(self) -> dict[str, Any]:
        return self._document()

    def __setstate__(self, document: dict[str, Any]) -> None:
        vars(self).update(vars(Hierarchy(**document)))


def _as_labels(labels: Any) -> Iterable[str]:
    if labels is None:
        return ()
    is_one = isinstance(labels, str) or not hasattr(labels, "__iter__")
    return [str(labels)] if is_one else map(str, labels)


def _children_first(parents: Mapping[str, tuple[str, ...]]) -> list[str]:
    """Sort topologically, several times as fast as graphlib, which finds any cycle."""
    waiting = Counter(chain.from_iterable(parents.values()))  # children that are not yet placed
    order = [label for label in parents if label not in waiting]
    for label in order:
        for parent in parents[label]:
            waiting[parent] -= 1
            if not waiting[parent]:
                order.append(parent)
    if len(order) < len(parents):
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            _refuse_cycle(list(map(repr, reversed(error.args[1]))))
    return order


def _refuse_cycle(cycle: list[str]) -> NoReturn:
    if len(cycle) > _SHOWN:
        cycle[_SHOWN - 2 : -1] = [f"({len(cycle) - _SHOWN + 1:,} more)"]
    raise ValueError(
        f"The hierarchy has a cycle, from child to parent: {' -> '.join(cycle)}. "
        "Remove one of these edges."
    ) from None
