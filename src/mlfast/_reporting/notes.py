"""Sentences that say what an evaluation did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlfast._definitions.table import Metric
from mlfast._engine.statistics import NOT_BINARY, OUTSIDE, SCORED, UNKNOWN
from mlfast._engine.totals import Totals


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


def on_input(totals: Totals, ties: str, default_threshold: bool, scored: bool) -> Iterator[str]:
    """`scored` is false where the scores only stand for an order."""
    if (seen := totals.sums.get("seen")) is None:
        return
    n_tied, n_unstored = totals.sums.get("ties", (0, 0))
    if n_tied:
        rows = counted(n_tied, "row")
        yield f"In {rows} a relevant label ties with another; ties={ties!r} settled it."
    if n_unstored:
        yield (
            f"In {counted(n_unstored, 'row')} a relevant label has no stored score. Such labels "
            "are never retrieved, and tie below all others where a full ranking is needed."
        )
    if seen[UNKNOWN]:
        yield f"Left out as unknown: {counted(seen[UNKNOWN], 'cell')}."
    if scored and seen[SCORED] and not seen[NOT_BINARY]:
        yield (
            "The scores are only 0 and 1, so rankings are mostly ties. "
            "Pass real scores if you have them, and hard predictions as y_pred."
        )
    if default_threshold and seen[OUTSIDE]:
        yield (
            "Some scores are outside [0, 1], yet labels were predicted above the default threshold "
            "of 0.5. For logits or margins the usual threshold is 0."
        )
