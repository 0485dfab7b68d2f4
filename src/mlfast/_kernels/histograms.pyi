from mlfast._kernels import Bits, Bytes, Floats, Ints, Reals

def add(
    bins: Bits,
    shapes: Ints,
    which: Ints | None,
    scores: Reals,
    relevant: Bytes,
    weights: Floats | None,
) -> None: ...
def merge(bins: Bits, shapes: Ints, other_bins: Bits, other_shapes: Ints) -> None: ...
