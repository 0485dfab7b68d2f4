from mlfast._kernels import Floats
from mlfast._kernels.ranks import Ranks

METRICS: tuple[str, ...]

def ranking_rows(ranks: Ranks, ties: int) -> tuple[Floats, int, int]: ...
