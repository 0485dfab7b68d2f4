from mlfast._kernels import Floats, Ints

RATES: tuple[str, ...]

def rates(
    wanted: Ints,
    tp: Floats,
    fp: Floats,
    fn: Floats,
    tn: Floats,
    beta: float,
    zero_if_no_predictions: bool,
) -> Floats: ...
