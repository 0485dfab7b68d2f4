"""Sentences that say what an evaluation did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mlfast._definitions.table import Metric
from mlfast._engine.diagnostics import DIAGNOSTICS, NOT_BINARY, OUTSIDE, SCORED, UNKNOWN
from mlfast._engine.totals import Totals
from mlfast._kernels import Flags, Floats


def counted(count: float, unit: str) -> str:
    return f"{int(count):,} {unit}{'' if count == 1 else 's'}"


def listed(metrics: Sequence[Metric]) -> str:
    """Name metrics, joining those that differ only in k."""
    names: dict[str, list[str]] = {}
    for metric in metrics:
        names.setdefault(metric.name if metric.k else metric.key, []).append(str(metric.k or ""))
    return ", ".join(name + "/".join(ks) for name, ks in names.items())


def on_undefined(totals: Totals) -> Iterator[str]:
    alike: dict[tuple[int, str, str], list[Metric]] = {}
    for metric, (count, unit) in totals.n_undefined.items():
        alike.setdefault((count, unit, metric.definition.undefined_when), []).append(metric)
    for (count, unit, reason), metrics in alike.items():
        verb = "was" if count == 1 else "were"
        fate = "skipped" if totals.undefined == "skip" else f"counted as {totals.undefined:g}"
        yield f"{counted(count, unit)} where {reason} {verb} {fate} in {listed(metrics)}."


def on_input(totals: Totals, default_threshold: bool, scored: bool) -> Iterator[str]:
    """`scored` is false where the scores only stand for an order."""
    if (counts := totals.sums.get(DIAGNOSTICS)) is None:
        return
    n_tied, n_unstored = totals.sums.get("ties", (0, 0))
    if n_tied:
        rows, ties = counted(n_tied, "row"), totals.settings.ties
        yield f"In {rows} a relevant label ties with another; ties={ties!r} settled it."
    if n_unstored:
        yield (
            f"In {counted(n_unstored, 'row')} a relevant label has no stored score. Such labels "
            "are never retrieved, and tie below all others where a full ranking is needed."
        )
    if counts[UNKNOWN]:
        yield f"Left out as unknown: {counted(counts[UNKNOWN], 'cell')}."
    if scored and counts[SCORED] and not counts[NOT_BINARY]:
        yield (
            "The scores are only 0 and 1, so rankings are mostly ties. "
            "Pass real scores if you have them, and hard predictions as y_pred."
        )
    if default_threshold and counts[OUTSIDE]:
        yield (
            "Some scores are outside [0, 1], yet labels were predicted above the default threshold "
            "of 0.5. For logits or margins the usual threshold is 0."
        )


def on_resamples(values: dict[Metric, Floats], held: dict[Metric, Flags]) -> Iterator[str]:
    total = len(next(iter(values.values())))
    if affected := [metric for metric, flags in held.items() if flags.any()]:
        count = np.any([held[metric] for metric in affected], axis=0).sum()
        yield (
            f"In {count:,} of {total:,} resamples a rare label lost its positives or its value. "
            f"It kept its full-data value there, so intervals of {listed(affected)} may be "
            "too narrow or off centre."
        )
    missing = {metric: np.isnan(part).sum() for metric, part in values.items()}
    if gappy := [metric for metric, count in missing.items() if 0 < count < total]:
        yield (
            f"Up to {max(map(missing.__getitem__, gappy)):,} of {total:,} resamples had no value "
            f"for {listed(gappy)}, and were left out of those intervals."
        )
    if coverage := [metric for metric in values if metric.name == "labels_hit@"]:
        yield (
            f"A resample holds about 63% of the distinct rows, so intervals of "
            f"{listed(coverage)}, which grows with the rows, lean low."
        )
