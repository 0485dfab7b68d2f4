from mlfast._kernels import Bits, Floats, Ints, Reals

BINS: int

def list_errors(
    scores: Reals, relevant: Bits, logits: bool
) -> tuple[Floats, Floats, Ints, int]: ...
def sum_errors(
    scores: Reals,
    relevant: Bits,
    weights: Floats | None,
    logits: bool,
    losses: Floats | None,
    squares: Floats | None,
    residuals: Floats | None,
) -> int: ...
