from mlfast._kernels import Floats

RATES: tuple[str, ...]

def rates(wanted: Floats, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> Floats: ...
