from typing import final

from mlfast._kernels import Array, Bits, Floats, Ints, Reals

TILE_COLUMNS: int

@final
class BinnedScores:
    n_bins: int
    def __init__(self, thresholds: Floats, n_bins: int, n_rows: int, n_labels: int) -> None: ...
    def locate(self, scores: Reals) -> Ints: ...
    def set_rows(self, first: int, scores: Reals) -> None: ...
    def histograms(self, tile: int, weights: Floats) -> Floats: ...
    def cells_in(self, wanted: Array, first: int, n_rows: int) -> Bits: ...

def sums_above(
    histograms: Floats,
    curve_starts: Ints,
    point_bins: Ints,
    tp: Floats,
    support: Floats,
    beta: float,
    above: Floats,
) -> Floats: ...
def changes_in_bins(
    bins: Ints,
    starts: Ints,
    scores: Reals,
    weights: Floats,
    curve_starts: Ints,
    thresholds: Reals,
    tp: Floats,
    support: Floats,
    beta: float,
    above: Floats,
) -> Floats: ...
