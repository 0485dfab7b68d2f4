from mlfast._kernels import Floats, Ints

def best_recalls(
    starts: Ints,
    positives: Floats,
    negatives: Floats,
    unstored: Floats,
    allowed: float,
    of_predicted: bool,
) -> Floats: ...
def pool_violators(
    starts: Ints, positives: Floats, negatives: Floats, unstored: Floats
) -> tuple[Ints, Ints, Floats, Floats]: ...
