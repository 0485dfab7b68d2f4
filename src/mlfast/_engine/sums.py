"""Running sums of block statistics, for all rows and for each group."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mlfast._engine.labels import LabelAxis
from mlfast._kernels import Floats, Ints
from mlfast._kernels.sums import add_at

_OVERHEAD = 64  # what a `Scatter` costs to hold beyond its entries, counted in entries


class Scatter(NamedTuple):
    """Amounts to add at some labels: far smaller than a sum per label, when labels are many.

    With a single array of amounts, a place may be in any component: each adds n_labels to it.
    """

    shape: tuple[int, ...]  # of the sum: (n_labels,), or (n_components, n_labels)
    places: Ints  # label, plus `size` times the group if there are groups
    amounts: tuple[Floats | None, ...]  # one array per component; None means ones

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def spans_components(self) -> bool:
        return len(self.amounts) * self.shape[-1] < self.size

    def on(self, labels: LabelAxis) -> Scatter:
        """Return the same amounts at the columns of an axis."""
        if self.spans_components:
            components, own = np.divmod(self.places, self.shape[-1])
            places = components * labels.width + labels.renumber(own)
        else:
            places = labels.renumber(self.places)
        return Scatter((*self.shape[:-1], labels.width), places, self.amounts)

    def add_to(self, array: Floats) -> None:
        for component, amounts in enumerate(self.amounts):
            add_at(array.reshape(-1)[component * self.shape[-1] :], self.places, amounts)

    def take(self, entries: Ints | slice) -> Scatter:
        amounts = tuple(None if part is None else part[entries] for part in self.amounts)
        return Scatter(self.shape, self.places[entries], amounts)

    @staticmethod
    def concatenate(parts: Sequence[Scatter]) -> Scatter:
        def component(index: int) -> Floats | None:
            pairs = [(part.amounts[index], len(part.places)) for part in parts]
            if all(amounts is None for amounts, _ in pairs):
                return None
            return np.concatenate([np.ones(n) if a is None else a for a, n in pairs])

        if len(parts) == 1:
            return parts[0]
        amounts = tuple(map(component, range(len(parts[0].amounts))))
        return Scatter(parts[0].shape, np.concatenate([part.places for part in parts]), amounts)


class GroupArrays(NamedTuple):
    """A sum for each of some distinct groups."""

    groups: Ints
    arrays: Floats


class _NamedSums:
    """A sum by label is held as its entries until an array would be smaller."""

    __slots__ = ("_n_entries", "arrays", "entries")

    def __init__(self) -> None:
        self.arrays: dict[str, Floats] = {}
        self.entries: dict[str, list[Scatter]] = {}
        self._n_entries: dict[str, int] = {}

    def _leading_shape(self) -> tuple[int, ...]:
        return ()

    def _array(self, name: str, shape: tuple[int, ...]) -> Floats:
        if name not in self.arrays:
            self.arrays[name] = np.zeros(self._leading_shape() + shape)
            for part in self.entries.pop(name, ()):
                part.add_to(self.arrays[name])
        return self.arrays[name]

    def _scatter(self, name: str, part: Scatter) -> None:
        if name not in self.arrays:
            self._n_entries[name] = self._n_entries.get(name, 0) + len(part.places) + _OVERHEAD
            if self._n_entries[name] < part.shape[-1] * math.prod(self._leading_shape()):
                own = part._replace(places=part.places.copy())  # they may be the user's indices
                self.entries.setdefault(name, []).append(own)
                return
        part.add_to(self._array(name, part.shape))


class Sums(_NamedSums):
    """The sums over all rows."""

    __slots__ = ()

    def add(self, name: str, part: Floats | Scatter) -> None:
        if isinstance(part, Scatter):
            self._scatter(name, part)
        elif name in self.arrays or name in self.entries:
            self._array(name, part.shape).__iadd__(part)
        else:
            self.arrays[name] = part.copy()

    def merge(self, other: Sums) -> None:
        scattered = [(name, part) for name, parts in other.entries.items() for part in parts]
        for name, array in list(other.arrays.items()):
            self.add(name, array)
        for name, part in scattered:
            self.add(name, part)

    def active_labels(self, n_labels: int) -> Ints | None:
        """Return the labels that have an entry, or None if some sum has every label."""
        if not self.entries or any(array.shape[-1] == n_labels for array in self.arrays.values()):
            return None
        active = np.zeros(n_labels, bool)
        for parts in self.entries.values():
            for part in parts:
                active[part.places % n_labels if part.spans_components else part.places] = True
        return np.flatnonzero(active)

    def on(self, labels: LabelAxis) -> dict[str, Floats]:
        """Return every sum as an array, those by label on this axis."""
        arrays = dict(self.arrays)
        for name, parts in self.entries.items():
            arrays[name] = np.zeros((*parts[0].shape[:-1], labels.width))
            for part in parts:
                part.on(labels).add_to(arrays[name])
        return arrays


class GroupSums(_NamedSums):
    """The sums over each group's rows. Groups are numbered in the order that they came in."""

    __slots__ = ("_capacity", "_sorted", "numbers")

    def __init__(self, values: Iterable[Hashable] = ()) -> None:
        super().__init__()
        self.numbers: dict[Hashable, int] = {}
        self._capacity = 0
        self._sorted: dict[str, Scatter] = {}
        self.number(values)

    def _leading_shape(self) -> tuple[int, ...]:
        return (self._capacity,)

    def number(self, values: Iterable[Hashable]) -> Ints:
        """Return the number of each value, making room for those that are new."""
        numbers = [self.numbers.setdefault(value, len(self.numbers)) for value in values]
        if len(self.numbers) > self._capacity:
            self._capacity = max(len(self.numbers), 2 * self._capacity)
            for name, array in self.arrays.items():
                self.arrays[name] = np.zeros((self._capacity, *array.shape[1:]))
                self.arrays[name][: len(array)] = array
        return np.array(numbers, np.int64)

    def add(self, name: str, part: GroupArrays | Scatter) -> None:
        self._sorted.pop(name, None)
        if isinstance(part, Scatter):
            self._scatter(name, part)
        else:
            self._array(name, part.arrays.shape[1:])[part.groups] += part.arrays

    def merge(self, other: GroupSums) -> None:
        numbers = self.number(list(other.numbers))
        for name, array in list(other.arrays.items()):
            self.add(name, GroupArrays(numbers, array[: len(numbers)]))
        for name, parts in [(name, list(parts)) for name, parts in other.entries.items()]:
            for part in parts:
                groups, labels = np.divmod(part.places, part.size)
                self.add(name, part._replace(places=numbers[groups] * part.size + labels))

    def of(self, group: int) -> Sums:
        """Return one group's sums, which are empty if it has no row with any weight."""
        sums = Sums()
        if self.arrays and self.arrays["rows"][group].any():
            sums.arrays = {name: array[group] for name, array in self.arrays.items()}
            for name in self.entries:
                whole = self.sorted_entries(name)
                first = group * whole.size
                part = whole.take(slice(*whole.places.searchsorted((first, first + whole.size))))
                sums.entries[name] = [part._replace(places=part.places - first)]
        return sums

    def sorted_entries(self, name: str) -> Scatter:
        if name not in self._sorted:
            whole = Scatter.concatenate(self.entries[name])
            self._sorted[name] = whole.take(whole.places.argsort(kind="stable"))
            self.entries[name] = [self._sorted[name]]
        return self._sorted[name]
