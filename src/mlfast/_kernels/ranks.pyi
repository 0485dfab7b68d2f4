from typing import final

from mlfast._kernels import Array, Bits, Ints, Reals

SHORT: int
TIES: tuple[str, ...]

@final
class Ranks: ...

def rank(
    scores: Reals,
    row_starts: Ints | None,
    width: int,
    n_labels: int,
    starts: Ints,
    positions: Ints,
    known: Ints | None,
    by_column: bool = ...,
    unstored_before: Ints | None = ...,
    most: int = ...,
) -> tuple[Ranks, int]: ...
def reverse_ties(ranks: Ranks) -> None: ...
def patterns(scores: Reals, relevant: Bits) -> tuple[Array, int]: ...
