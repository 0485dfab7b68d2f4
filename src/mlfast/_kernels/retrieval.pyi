from mlfast._kernels import Floats, Ints
from mlfast._kernels.ranks import Ranks

MEASURES: tuple[str, ...]

def retrieval_rows(
    ranks: Ranks, ties: int, wanted: Ints, width: int, cell_gains: Floats | None
) -> tuple[Floats, Ints, tuple[int, int]]: ...
