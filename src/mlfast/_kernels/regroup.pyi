from typing import final

from mlfast._kernels import Array, Bits, Flags, Floats, Ints, Reals

PAGE: int

def copy_negatives(scores: Reals, relevant: Bits) -> Reals: ...
def transpose_negatives(scores: Reals, relevant: Bits, out: Reals, streams: bool) -> None: ...
def count_prefixes(ascending: Reals) -> Ints: ...

@final
class PageWriter:
    def __init__(
        self, groups: Array | None, kept: Flags, items: Array, weights: Floats | None, owners: Ints
    ) -> None: ...
    def add_negatives(
        self, scores: Reals, relevant: Bits | None, weights: Floats | None
    ) -> None: ...
    def close(self, sizes: Ints) -> Ints: ...

def count_suffixes(
    suffixes: Array,
    sizes: Ints,
    pages: Ints,
    page_starts: Ints,
    prefixes: Ints,
    thresholds: Reals,
    spans: Ints,
    counts: Array,
    above: Ints,
) -> None: ...
