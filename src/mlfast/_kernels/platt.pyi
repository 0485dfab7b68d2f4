from mlfast._kernels import Floats, Ints

def fit(
    positive_starts: Ints,
    positives: Floats,
    positive_weights: Floats | None,
    negative_starts: Ints,
    negatives: Floats,
    negative_weights: Floats | None,
) -> Floats: ...
