"""The rules that say why a label is weak."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfast._diagnosis.errors import Errors
from mlfast._kernels import Array, Flags, Floats, Ints

FEWEST_ROWS = 10
WEAK_F1, GOOD_F1 = 0.5, 0.8
WEAK_AUC, GOOD_AUC = 0.6, 0.9
WORTHWHILE_GAIN = 0.1
_FEWEST_CONFUSED = 5
_ROUNDING = 1e-9  # so that 0.6 - 0.5 counts as a gain of 0.1


class Verdict(NamedTuple):
    """What is said of a label, the rule for it, and the reason in that label's own figures."""

    name: str
    colour: str
    rule: str
    reason: str = ""  # a template for the label's columns


# Each can be seen on a light and on a dark background.
GREY, AMBER, RED, PURPLE, TEAL, BLUE = (
    "#8b949e", "#d99100", "#dc4f45", "#a371f7", "#14a38b", "#3b87d0"
)  # fmt: skip
RARE = Verdict(
    "too rare",
    GREY,
    f"Relevant in fewer than {FEWEST_ROWS} rows.",
    "It is relevant in only {rows:,.0f} of the rows, which is too few to judge.",
)
CONFUSED = Verdict(
    "confused",
    PURPLE,
    f"F1 stays below {GOOD_F1}, and rows with one other label explain a third of the errors.",
    "{partner_share:.0%} of its false positives are rows with “{partner}”{partner_when}.",
)
THRESHOLDED = Verdict(
    "badly thresholded",
    AMBER,
    f"Another threshold would raise F1 by {WORTHWHILE_GAIN} or more.",
    "Its best threshold would raise F1 from {f1:.3f} to {best_f1:.3f}{still_weak}.",
)
OUTNUMBERED = Verdict(
    "outnumbered",
    TEAL,
    f"F1 is below {WEAK_F1} although ROC AUC is {GOOD_AUC} or more.",
    "It is ranked well (ROC AUC {roc_auc:.3f}), but irrelevant rows are so many that no threshold "
    "gives an F1 above {best_f1:.3f}.",
)
RANKED = Verdict(
    "badly ranked",
    RED,
    f"ROC AUC is below {WEAK_AUC}, or F1 is below {WEAK_F1} and no threshold adds much.",
    "Its scores separate the rows poorly: ROC AUC is {roc_auc:.3f}, and the best F1 {best_f1:.3f}.",
)
WEAK = Verdict(
    "weak", RED, f"F1 is below {WEAK_F1}.", "Its F1 is {f1:.3f}. It takes scores to tell why."
)
FAIR = Verdict(
    "fair",
    "#7fb2e0",
    f"F1 is below {GOOD_F1}.",
    "Its F1 is {f1:.3f}, and no single cause of its errors stands out.",
)
FINE = Verdict(
    "fine", BLUE, f"F1 is {GOOD_F1} or more.", "Its F1 is {f1:.3f}, with {rows:,.0f} relevant rows."
)
ENOUGH = Verdict("common enough", BLUE, f"Relevant in {FEWEST_ROWS} rows or more.")


class Partners(NamedTuple):
    """What each label is mostly confused with, or -1, and in what share of false positives."""

    labels: Ints
    shares: Floats
    at_best: bool  # whether that is at the best thresholds, and not under the predictions in use


def find_partners(errors: Errors, most_pairs: int, at_best: bool) -> Partners:
    """Find the pairs (a, b) in which a explains, beyond chance, a third of b's errors."""
    counts, (weight, n_rows) = errors.counts, errors.totals.sums["rows"]
    pairs = errors.pairs.confusions(counts, most_pairs)
    pairs = pairs.take(pairs.share > pairs.chance)
    # Of the false positives that chance would put outside a's rows, how many are inside them.
    explained = pairs.excess() / (1 - pairs.chance)
    needed = np.maximum((counts.fp + counts.fn) / 3, _FEWEST_CONFUSED * weight / n_rows)
    pairs = pairs.take(explained >= needed[pairs.predicted]).in_order()
    labels, first = np.unique(pairs.predicted, return_index=True)
    partners = Partners(np.full(len(needed), -1), np.zeros(len(needed)), at_best)
    partners.labels[labels], partners.shares[labels] = pairs.relevant[first], pairs.share[first]
    return partners


def _below(values: Array, limit: Array | float) -> Flags:
    return np.asarray(values + _ROUNDING < limit)


def may_be_confused(columns: dict[str, Array]) -> Flags:
    """Flag the labels whose verdict depends on whether they have a partner."""
    flags = (columns["rows"] >= FEWEST_ROWS) & _below(columns["f1"], GOOD_F1)
    if "best_f1" in columns:
        flags &= _below(columns["best_f1"], GOOD_F1) & ~_below(columns["roc_auc"], WEAK_AUC)
    return np.asarray(flags)


def judge(columns: dict[str, Array], partners: Partners | None) -> tuple[list[Verdict], Ints]:
    """Return the verdicts that the columns allow, and the first of them that fits each label."""
    fits = {RARE: columns["rows"] < FEWEST_ROWS}
    if "f1" not in columns:
        return [RARE, ENOUGH], np.where(fits[RARE], 0, 1)
    if partners is not None:
        fits[CONFUSED] = may_be_confused(columns) & (partners.labels >= 0)
    weak = _below(columns["f1"], WEAK_F1)
    if "best_f1" in columns:
        near_chance = _below(columns["roc_auc"], WEAK_AUC)
        gains = ~_below(columns["best_f1"], columns["f1"] + WORTHWHILE_GAIN)
        fits[THRESHOLDED] = gains & ~near_chance
        fits[OUTNUMBERED] = weak & (columns["roc_auc"] + _ROUNDING >= GOOD_AUC)
        fits[RANKED] = weak | near_chance
    else:
        fits[WEAK] = weak
    fits |= {FAIR: _below(columns["f1"], GOOD_F1), FINE: np.ones_like(weak)}
    return list(fits), np.argmax(list(fits.values()), axis=0)
