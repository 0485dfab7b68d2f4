"""Where other tools' figures differ from ours: the one table behind `convention=`."""

from __future__ import annotations

from math import nan
from typing import Literal, NamedTuple, TypeAlias

from mlfast._definitions.table import AVERAGES, Metric

Tool: TypeAlias = Literal["sklearn", "torchmetrics", "napkinxc", "mulan", "meka"]


class KeyRule(NamedTuple):
    """How a tool computes one key."""

    undefined: str | float = 0.0  # as the option, but it may be NaN, which makes the mean NaN
    ties: str | None = None  # of a mean over rows, where it is not the tool's usual rule
    offset: float = 0.0  # added to each row's value, and not to `undefined`
    full_row: float | None = None  # the value of a row in which everything is relevant
    zero_if_wrong: bool = False  # whether a rate of 0 / 0 is 0 where any cell is wrong
    to_last_label: bool = False  # whether each label up to the last that occurs counts, 0 / 0 as 0


class Convention(NamedTuple):
    """How a tool computes the keys that it has."""

    title: str
    rules: dict[str, KeyRule]  # by the name of a row in the table of metrics, with any average
    ties: str = "grouped"
    inclusive: bool = False  # whether a score equal to the threshold is predicted
    unordered: str = ""  # what it computes from tied scores in an order that no rule describes

    def rule_of(self, metric: Metric) -> KeyRule | None:
        return self.rules.get(f"{metric.name}_{metric.average}" if metric.average else metric.name)


def _each(names: str, rule: KeyRule, averages: tuple[str, ...] = ()) -> dict[str, KeyRule]:
    endings = [f"_{average}" for average in averages] or [""]
    return {name + ending: rule for name in names.split() for ending in endings}


_ZERO, _ONE, _NAN, _SKIP = KeyRule(0.0), KeyRule(1.0), KeyRule(nan), KeyRule("skip")
_OVER_LABELS, _UNWEIGHTED = ("micro", "macro", "weighted"), ("micro", "macro", "samples")

CONVENTIONS = {
    "sklearn": Convention(
        "scikit-learn",
        {
            "coverage": KeyRule(0.0, offset=1),
            "average_precision": _ONE,
            "ndcg@": KeyRule(0.0, ties="expected"),
            **_each("ranking_loss hamming_loss subset_accuracy", _ZERO),
            **_each("precision recall f1 fX jaccard pr_auc", _ZERO, AVERAGES),
            **_each("roc_auc", _NAN, AVERAGES),
        },
    ),
    "torchmetrics": Convention(
        "torchmetrics",
        {
            "coverage": KeyRule(0.0, offset=1),
            **_each("average_precision subset_accuracy", _ONE),
            **_each("ranking_loss hamming_loss", _ZERO),
            **_each("precision recall specificity f1 fX jaccard", _ZERO, _OVER_LABELS),
            **_each("roc_auc pr_auc", _ZERO, _OVER_LABELS),
        },
        unordered="ranking_loss",
    ),
    "napkinxc": Convention(
        "napkinXC",
        {
            **_each("precision@ recall@ ndcg@ hit_rate@ f1_micro f1_samples", _ZERO),
            **_each("ps_precision@ ps_recall@ ps_ndcg@", _ZERO),
            "labels_hit@": _SKIP,
            **_each(
                "f1_macro f1_macro@ precision_macro@ recall_macro@",
                KeyRule("skip", to_last_label=True),
            ),
        },
        ties="first",
        unordered="the metrics at k",
    ),
    "mulan": Convention(
        "Mulan",
        {
            **_each("coverage ranking_loss hamming_loss subset_accuracy", _ZERO),
            "average_precision": KeyRule("skip", full_row=1),
            "one_error": KeyRule(1.0, full_row=0),
            **_each("precision recall specificity", KeyRule(1.0, zero_if_wrong=True), _UNWEIGHTED),
            **_each("f1", _ONE, _UNWEIGHTED),
            "jaccard_samples": _ONE,
            **_each("roc_auc_micro roc_auc_macro", _NAN),
            "pr_auc_macro": _SKIP,
        },
        ties="last",
        inclusive=True,
        unordered="pr_auc_macro",
    ),
    "meka": Convention(
        "MEKA",
        {
            "ranking_loss": KeyRule(0.0, ties="last"),
            "one_error": KeyRule(1.0, ties="first", full_row=0),
            **_each("average_precision jaccard_samples", _ONE),
            **_each("hamming_loss subset_accuracy f1_macro f1_samples", _ZERO),
            "roc_auc_macro": _NAN,
        },
        inclusive=True,
        unordered="ranking_loss",
    ),
}
