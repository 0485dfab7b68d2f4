"""The page's table of labels, and the rule that says why a label is weak."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import numpy as np

from mlfast._engine.statistics import COUNT, WEIGHT
from mlfast._kernels import Array, Ints
from mlfast._reporting.report import Report
from mlfast.plot._data import Data

FEWEST_ROWS = 10
WEAK_F1 = 0.5
WEAK_AUC = 0.6
WORTHWHILE_GAIN = 0.1
_ROUNDING = 1e-9  # so that 0.6 - 0.5 counts as a gain of 0.1


class Verdict(NamedTuple):
    """What is said of a label, when, and in which colour."""

    name: str
    rule: str
    colour: str


_GREY, _AMBER, _RED, _BLUE = "#8b949e", "#e69f00", "#c8372d", "#2a76b8"
RARE = Verdict(
    "too rare", f"Relevant in fewer than {FEWEST_ROWS} rows, which is too few to judge.", _GREY
)
THRESHOLDED = Verdict(
    "badly thresholded",
    f"Another threshold would raise F1 by {WORTHWHILE_GAIN} or more, to at least {WEAK_F1}, "
    f"and ROC AUC is not below {WEAK_AUC}.",
    _AMBER,
)
RANKED = Verdict(
    "badly ranked",
    f"F1 is below {WEAK_F1} or ROC AUC below {WEAK_AUC}: it takes better scores to mend it.",
    _RED,
)
WEAK = Verdict("weak", f"F1 is below {WEAK_F1}. It takes scores to tell why.", _RED)
FINE = Verdict("fine", "None of the above.", _BLUE)
ENOUGH = Verdict("common enough", f"Relevant in {FEWEST_ROWS} rows or more.", _BLUE)


class Labels(NamedTuple):
    """The columns of the table, and each label's place among the verdicts."""

    columns: dict[str, Array]
    verdicts: list[Verdict]
    judged: Ints


def examine(report: Report, data: Data, threshold: Any) -> Labels:
    """Return the report's per-label table, with what it lacks for a verdict worked out."""
    own = report.per_label
    weight, count = data.truth.sums["support"][WEIGHT], data.truth.sums["support"][COUNT]
    if "support" in own and not np.allclose(own["support"], weight, rtol=1e-6, atol=0):
        refuse("the labels' support differs")
    columns = {"label": own.get("label", np.array(data.names, dtype=object)), "support": weight}
    if (weight != count).any():
        columns["rows"] = count
    if data.has_scores and "f1" not in own:
        own = data.per_label_at(threshold) | own
    columns |= {name: column for name, column in own.items() if name not in columns}
    if data.has_scores:
        roc_auc, pr_auc, _ = data.validation.curves(pooled=False).areas()
        if "pr_auc" in own and not report.bounds:
            used = weight > 0
            if not np.allclose(own["pr_auc"][used], pr_auc[used], rtol=0, atol=1e-6):
                refuse("the labels' PR AUC differs")
        best, lowest = data.best_f1()
        columns |= {"roc_auc": roc_auc, "pr_auc": pr_auc, "best_f1": best, "best_from": lowest}
    tests = _tests(columns, count)
    return Labels(columns, list(tests), np.argmax(list(tests.values()), axis=0))


def _tests(columns: dict[str, Array], n_rows: Array) -> dict[Verdict, Array]:
    """Return which labels pass each verdict's test. The first that a label passes is its own."""
    rare, rest = n_rows < FEWEST_ROWS, np.ones(len(n_rows), bool)
    if "f1" not in columns:
        return {RARE: rare, ENOUGH: rest}
    weak = columns["f1"] + _ROUNDING < WEAK_F1
    if "best_f1" not in columns:
        return {RARE: rare, WEAK: weak, FINE: rest}
    near_chance = columns["roc_auc"] + _ROUNDING < WEAK_AUC
    mendable = columns["best_f1"] + _ROUNDING >= np.maximum(
        columns["f1"] + WORTHWHILE_GAIN, WEAK_F1
    )
    return {
        RARE: rare,
        THRESHOLDED: mendable & ~near_chance,
        RANKED: weak | near_chance,
        FINE: rest,
    }


def check_sizes(report: Report, data: Data) -> None:
    """Refuse data of another size than the report's."""
    weights = data.dataset.weights
    n_rows = sum(data.blocks.sizes)
    sizes = {
        "n_labels": data.n_labels,
        "n_samples": n_rows,
        "total_weight": n_rows if weights is None else weights.sum(),
    }
    for name, size in sizes.items():
        if not np.isclose(stated := report.settings.get(name, size), size, rtol=1e-9, atol=0):
            refuse(f"its {name} is {stated:.12g}, and theirs is {size:.12g}")


def refuse(cause: str) -> NoReturn:
    """Refuse to show one evaluation's figures beside another's pictures."""
    raise ValueError(
        f"The report was not made from these inputs: {cause}. "
        "Pass the same y_true, y_score, ignore and sample_weight that made it."
    )
