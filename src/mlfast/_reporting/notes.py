"""Sentences that say what an evaluation did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlfast._definitions.table import Metric
from mlfast._engine.diagnostics import DIAGNOSTICS, NOT_BINARY, OUTSIDE, SCORED, UNKNOWN
from mlfast._engine.totals import Totals
from mlfast._messages import Message, counted, option

LOOK_LIKE_LOGITS = (
    "Some scores are outside [0, 1], yet labels were predicted above the default threshold "
    "of 0.5. For logits or margins the usual threshold is 0, which logits=True gives."
)


def listed(metrics: Sequence[Metric]) -> str:
    """Name metrics, joining those that differ only in k."""
    names: dict[str, list[str]] = {}
    for metric in metrics:
        names.setdefault(metric.name if metric.k else metric.key, []).append(str(metric.k or ""))
    return ", ".join(name + "/".join(ks) for name, ks in names.items())


def on_convention(totals: Totals, metrics: Sequence[Metric]) -> Iterator[str]:
    if tool := totals.settings.tool:
        own = [metric for metric in metrics if not tool.rule_of(metric)]
        yield f"The figures follow {tool.title}" + f", except {listed(own)}" * bool(own) + "."


def on_undefined(totals: Totals) -> Iterator[str]:
    alike: dict[tuple[int, str, str, str], list[Metric]] = {}
    for metric, (count, unit) in totals.n_undefined.items():
        undefined, tool = totals.undefined_in(metric), totals.settings.tool
        which = f"where {metric.definition.lacks_value_when(undefined)}"
        if tool and tool.rule_of(metric):  # which may give some of those a value
            which = "without a value"
        outcome = "skipped" if undefined == "skip" else f"counted as {undefined:g}"
        alike.setdefault((count, unit, which, outcome), []).append(metric)
    for (count, unit, which, outcome), metrics in alike.items():
        verb = "was" if count == 1 else "were"
        yield f"{counted(count, unit)} {which} {verb} {outcome} in {listed(metrics)}."


def on_input(totals: Totals, default_threshold: bool, scored: bool) -> Iterator[str]:
    """`scored` is false where the scores only stand for an order."""
    if (counts := totals.sums.get(DIAGNOSTICS)) is None:
        return
    n_tied, n_unstored = totals.sums.get("ties", (0, 0))
    if n_tied:
        chosen = totals.settings
        rule = f"convention={chosen.convention!r}" if chosen.tool else f"ties={chosen.ties!r}"
        yield f"In {counted(n_tied, 'row')} a relevant label ties with another; {rule} settled it."
        if chosen.tool and chosen.tool.unordered:
            yield (
                f"{chosen.tool.title} leaves ties to its sort in {chosen.tool.unordered}, so its "
                "own figure may differ."
            )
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
    if n_clipped := totals.sums.get("clipped", [0])[0]:
        yield (
            f"In {counted(n_clipped, 'cell')} the truth had a probability below 2**-52. "
            "It was raised to that in log_loss, where each such cell costs 36.04."
        )
    if totals.settings.logits:
        if scored and counts[SCORED] and not counts[OUTSIDE]:
            yield "All scores are within [0, 1] and look like probabilities, yet logits=True."
    elif default_threshold and counts[OUTSIDE]:
        yield LOOK_LIKE_LOGITS


def on_predicted_only(totals: Totals) -> Iterator[str]:
    """Say where a macro mean covers labels that another model's would skip."""
    counts = {metric: int(found.sum()) for metric, found in totals.predicted_only().items()}
    if counts:
        labels = "Up to " * (len(set(counts.values())) > 1) + counted(max(counts.values()), "label")
        yield Message(
            f"{labels} that the truth lacks counted in {listed(list(counts))}, only for being "
            f"predicted. Set {option('macro_labels', 'relevant')} to average over the same labels "
            "for every model."
        )
