from mlfast._kernels import Floats, Ints

def leave_one_out(
    starts: Ints, positives: Floats, negatives: Floats, unstored: Floats, units: Floats
) -> tuple[Floats, Floats, Floats, Floats]: ...
