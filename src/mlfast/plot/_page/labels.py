"""What the page knows of each label, worked out from the inputs and checked against the report."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mlfast._diagnosis.confusions import TooManyPairsError
from mlfast._diagnosis.errors import Errors, find_errors
from mlfast._engine.decide import Decide
from mlfast._engine.statistics import COUNT, WEIGHT
from mlfast._evaluation.results import per_label_table
from mlfast._kernels import Array, Ints
from mlfast._reporting.report import Report
from mlfast._reporting.tables import printable
from mlfast._thresholds.cuts import just_below
from mlfast._thresholds.rule import rule_from_document
from mlfast.plot._data import PlotData
from mlfast.plot._page.verdicts import (
    WEAK_F1,
    Partners,
    Verdict,
    find_partners,
    judge,
    may_be_confused,
)

TOP = 10  # mistakes of each kind for a label, and rows
MOST_PAIRS = 2_000_000  # the commonest, among which confusions are looked for


class LabelAnalysis(NamedTuple):
    """The columns of the table of labels, the verdicts, and the errors behind them."""

    columns: dict[str, Array]
    verdicts: list[Verdict]
    judged: Ints  # each label's place among the verdicts
    threshold: Any  # the one in use, spelled as in a report; None for hard predictions
    errors: Errors | None
    partners: Partners | None
    notes: list[str]

    def name(self, label: int) -> str:
        """Return a label's name as it is shown."""
        return printable(str(self.columns["label"][label]))

    def reason(self, label: int) -> str:
        """Return the reason for a label's verdict."""
        figures = {name: column[label] for name, column in self.columns.items()}
        figures["still_weak"] = (
            ", which is still weak" if figures.get("best_f1", 1) < WEAK_F1 else ""
        )
        if self.partners is not None:
            when = ", even at its best threshold" * self.partners.at_best
            partner, share = self.name(self.partners.labels[label]), self.partners.shares[label]
            figures |= {"partner": partner, "partner_share": share, "partner_when": when}
        return self.verdicts[int(self.judged[label])].reason.format(**figures)

    def by_cost(self) -> Ints:
        """Return the labels with the most errors first, or else the commonest."""
        cost = self.columns.get("errors", self.columns["support"])
        return np.lexsort((-self.columns["support"], -cost))


def analyse(report: Report, data: PlotData, threshold: Any) -> LabelAnalysis:
    """`threshold` is spelled as in a report, and is for one that has no F1 of its own."""
    own, has_pred = report.per_label, data.dataset.pred is not None
    if "f1" in own:
        threshold = report.settings.get("threshold")
    threshold = None if has_pred else threshold
    errors = None
    notes: list[str] = []
    if has_pred or (data.has_scores and threshold is not None):
        plan = data.set_plan(["f1_macro"], _unspelled(threshold))
        errors, notes = _find_errors(data, plan.decide, TOP)
        if "f1" not in own:
            totals = errors.totals.with_sums(errors.totals.sums, plan.labels)
            own = per_label_table(plan, totals) | own
    columns = _columns(own, data, exact_areas=not report.bounds)
    if errors and not all(
        _agree(columns[name], getattr(errors.counts, name)) for name in ("tp", "fp")
    ):
        if has_pred:
            _refuse("the labels' counts differ")
        errors = None
    if "f1" in columns and errors is None:
        notes.append("Confusions and mistakes are left out: they need the report's predictions.")
    partners = _partners(data, columns, errors)
    return LabelAnalysis(columns, *judge(columns, partners), threshold, errors, partners, notes)


def _unspelled(threshold: Any) -> Any:
    if isinstance(threshold, dict):
        return rule_from_document(threshold, "The report's threshold")
    return np.array(0.5 if threshold is None else threshold, float)


def _agree(ours: Array, theirs: Array) -> bool:
    return np.allclose(ours, theirs, rtol=1e-6, atol=0)


def _columns(own: dict[str, Array], data: PlotData, exact_areas: bool) -> dict[str, Array]:
    weight, count = data.truth_totals.sums["support"][[WEIGHT, COUNT]]
    if "support" in own and not _agree(own["support"], weight):
        _refuse("the labels' support differs")
    names = own["label"] if own else np.array(data.names, dtype=object)
    columns = own | {"label": names, "support": weight, "rows": count}
    if "f1" in columns:
        columns["errors"] = columns["fp"] + columns["fn"]
    if data.has_scores:
        roc_auc, pr_auc, _ = data.validation.curves(pooled=False).areas()
        used = weight > 0
        if exact_areas and not np.allclose(own.get("pr_auc", pr_auc)[used], pr_auc[used], 0, 1e-6):
            _refuse("the labels' PR AUC differs")
        columns |= {"roc_auc": roc_auc, "pr_auc": pr_auc, "best_f1": data.best_f1}
    return columns


def _find_errors(data: PlotData, decide: Decide | None, top: int) -> tuple[Errors, list[str]]:
    find = partial(find_errors, data.blocks, data.settings, decide, top, data.workers)
    try:
        return find(), []
    except TooManyPairsError:
        return find(count_pairs=False), ["Confusions are left out: too many pairs of labels occur."]


def _partners(data: PlotData, columns: dict[str, Array], errors: Errors | None) -> Partners | None:
    """Look at the best thresholds, where a confusion shows even if the one in use hides it."""
    if at_best := data.has_scores and data.dataset.pred is None:
        lowest = np.where(may_be_confused(columns), data.best_points.thresholds, np.nan)
        cuts = just_below(lowest)
        errors = _find_errors(data, lambda scores: scores.above(cuts), 1)[0]
    return errors and find_partners(errors, MOST_PAIRS, at_best)


def check_sizes(report: Report, data: PlotData) -> None:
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
            _refuse(f"its {name} is {stated:.12g}, and theirs is {size:.12g}")


def _refuse(cause: str) -> NoReturn:
    """Refuse to show one evaluation's figures beside another's charts."""
    raise ValueError(
        f"The report was not made from these inputs: {cause}. "
        "Pass the same y_true, y_score, y_pred, ignore and sample_weight that made it."
    )
