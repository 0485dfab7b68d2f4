from typing import final

from mlfast._kernels import Array, Floats, Ints, Reals

def count_groups(groups: Array, sizes: Ints) -> None: ...
def distribute(groups: Array, values: Reals, ends: Ints, out: Reals) -> None: ...
def sort_groups(scores: Reals, starts: Ints, spare: int = 0) -> None: ...
def keep_distinct(scores: Reals, starts: Ints, repeats: Array) -> None: ...

@final
class ThresholdIndex:
    starts: Ints
    thresholds: Reals
    def __init__(self, starts: Ints, thresholds: Reals) -> None: ...
    def locate(self, scores: Reals, which: Ints | None) -> Ints: ...
    def count(
        self, columns: Reals, weights: Floats | None, first: int, last: int, counts: Array
    ) -> None: ...
    def count_pages(
        self,
        scores: Reals,
        weights: Floats | None,
        sizes: Ints,
        pages: Ints,
        first: int,
        last: int,
        counts: Array,
    ) -> None: ...

def areas(starts: Ints, positives: Array, negatives: Array, unstored: Floats) -> Floats: ...
