from typing import final

from mlfast._kernels import Floats, Ints, Reals

def distribute(groups: Ints, scores: Reals, ends: Ints, out: Reals) -> None: ...
def sort_groups(scores: Reals, starts: Ints, first: int, last: int) -> None: ...
def distinct(scores: Reals, starts: Ints) -> tuple[Ints, Reals, Floats]: ...

@final
class Counts:
    def __init__(self, starts: Ints) -> None: ...
    def close(self) -> Floats: ...

@final
class ThresholdIndex:
    starts: Ints
    thresholds: Reals
    def __init__(self, starts: Ints, thresholds: Reals) -> None: ...
    def locate(self, scores: Reals, which: Ints | None) -> Ints: ...
    def count(
        self, columns: Reals, weights: Floats | None, first: int, last: int, counts: Counts
    ) -> None: ...
    def count_pages(
        self,
        scores: Reals,
        weights: Floats | None,
        sizes: Ints,
        pages: Ints,
        first: int,
        last: int,
        counts: Counts,
    ) -> None: ...

def areas(starts: Ints, positives: Floats, negatives: Floats, unstored: Floats) -> Floats: ...
