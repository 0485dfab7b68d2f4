from typing import final

from mlfast._kernels import Bits, Bytes, Floats, Ints, Reals

NO_FLOOR: int

@final
class PairSums:
    def __init__(self, n_labels: int, limit: int) -> None: ...
    def add(
        self,
        a_starts: Ints,
        a_columns: Ints,
        b_starts: Ints,
        b_columns: Ints,
        weights: Floats | None,
    ) -> bool: ...
    @property
    def is_matrix(self) -> bool: ...
    def add_bits(
        self, a_starts: Ints, a_columns: Ints, b_bits: Bits, weights: Floats | None
    ) -> None: ...
    def items(self) -> tuple[Ints, Floats]: ...
    def get(self, keys: Ints) -> Floats: ...

def above_floors(
    scores: Reals, labels: Ints, floors: Ints, sign: int, start: int, most: int
) -> tuple[Ints, Ints, int]: ...
def bin_scores(
    scores: Reals,
    lines: Ints,
    relevant: Bytes,
    weights: Floats | None,
    edges: Floats,
    bins: Floats,
) -> None: ...
