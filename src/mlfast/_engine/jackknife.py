"""The totals of all folds but one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from mlfast._engine.passes import LEFT_OUT, SecondPass, rerun
from mlfast._engine.sums import GroupSums
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Blocks
from mlfast._kernels import Floats


def leaving_out(
    by_fold: GroupSums, passes: Sequence[SecondPass], full: Totals, blocks: Blocks | None
) -> Callable[[range], Totals]:
    """Return what gives the totals without each of some folds.

    A pass with a `follow_up` has left its own in `full`. Any other is run again on the `blocks`.
    """
    names = [*by_fold.arrays, *by_fold.entries]
    for name in list(by_fold.entries):
        by_fold.sorted_entries(name)  # before several threads ask for that
    ready = {one.name: full.sums[LEFT_OUT + one.name] for one in passes if one.follow_up()}
    others = [one for one in passes if not one.follow_up()]

    def without(folds: range) -> Totals:
        own = [by_fold.of(fold).on(full.labels) for fold in folds]
        sums = {name: _rest(full.sums[name], [s.get(name) for s in own]) for name in names}
        totals = full.with_sums(sums)
        for one in others:
            assert blocks is not None and full.folds is not None
            of_row = full.folds.of(0, sum(blocks.sizes))
            kept = of_row[:, None] != np.array(folds)
            sums |= rerun(one, blocks, kept, totals)
        sums |= {name: entry[folds.start : folds.stop] for name, entry in ready.items()}
        return totals

    return without


def _rest(whole: Floats, parts: Sequence[Floats | None]) -> Floats:
    rest = np.array([whole if part is None else whole - part for part in parts])
    rest[np.abs(rest) <= 1e-12 * np.abs(whole)] = 0  # the fold held all of it
    return rest
