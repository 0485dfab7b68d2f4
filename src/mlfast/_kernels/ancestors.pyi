from mlfast._kernels import Floats, Ints, Reals

def close_dense(
    starts: Ints, parents: Ints, nodes: Ints, targets: Ints, scores: Reals, fill: bool, out: Reals
) -> None: ...
def close_lists(
    starts: Ints,
    parents: Ints,
    nodes: Ints,
    targets: Ints,
    row_starts: Ints,
    columns: Ints,
    scores: Reals,
    fill: bool,
    most: int,
) -> tuple[Ints, Ints, Reals]: ...
def count_violations(
    starts: Ints,
    parents: Ints,
    nodes: Ints,
    row_starts: Ints,
    columns: Ints,
    scores: Reals,
    unknown_starts: Ints,
    unknown: Ints,
) -> Floats: ...
def sort_children_first(starts: Ints, parents: Ints) -> Ints: ...
def most_ancestors(starts: Ints, parents: Ints) -> int: ...
