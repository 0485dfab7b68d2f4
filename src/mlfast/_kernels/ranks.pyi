from typing import final

from mlfast._kernels import Ints, Reals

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
) -> Ranks: ...
