from mlfast._kernels import Array, Bytes, Floats, Ints

LANES: int

def sum_groups(
    draws: Bytes, n_lanes: int, starts: Ints, rows: Array, amounts: Floats | None
) -> Floats: ...
def sum_rows(draws: Bytes, values: Floats, weights: Floats | None) -> Floats: ...
def areas(
    draws: Bytes,
    curve_starts: Ints,
    starts: Ints,
    rows: Array,
    amounts: Floats | None,
    unstored: Floats,
) -> Floats: ...
def file_rows(
    groups: Ints,
    rows: Ints,
    amounts: Floats | None,
    ends: Ints,
    filed_rows: Array,
    filed_amounts: Floats | None,
) -> None: ...
