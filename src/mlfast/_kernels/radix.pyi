from mlfast._kernels import Array, Floats, Ints, Reals

def count(scores: Reals, sizes: Array) -> None: ...
def distribute(
    scores: Reals,
    labels: Array,
    weights: Floats | None,
    ends: Array,
    items: Array,
    item_weights: Floats | None,
) -> None: ...
def finish(
    items: Array, weights: Floats | None, starts: Ints, first: int, labels: Array
) -> None: ...
