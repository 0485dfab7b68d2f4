from typing import final

from mlfast._kernels import Bits, Floats, Ints, Reals

@final
class Scan:
    found: int
    words: Bits
    total: int
    taken: Reals
    def run(self) -> None: ...

def plan(
    scores: Reals,
    found: int | None,
    cuts: Floats | None,
    starts: Ints | None,
    columns: Ints | None,
) -> Scan: ...
