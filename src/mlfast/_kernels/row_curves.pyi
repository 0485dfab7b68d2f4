from mlfast._kernels import Bits, Bytes, Floats, Ints

PREDICTING: int
PRECISION: int
RECALL: int
RELEVANT: int
IRRELEVANT: int
N_SUMS: int

def order(starts: Ints, slots: Ints, relevant: Bytes, n_bins: int) -> Bits: ...
def add(
    starts: Ints,
    keys: Bits,
    columns: Ints | None,
    label_weights: Floats | None,
    row_weights: Floats,
    truth_weights: Floats,
    sums: Floats,
) -> None: ...
