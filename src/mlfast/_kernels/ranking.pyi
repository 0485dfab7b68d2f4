from mlfast._kernels import Array, Floats, Ints
from mlfast._kernels.ranks import Ranks

METRICS: tuple[str, ...]

def ranking_rows(ranks: Ranks, ties: int) -> tuple[Floats, int, int]: ...
def look_up(table: Floats, patterns: Array) -> tuple[Floats, Ints]: ...
