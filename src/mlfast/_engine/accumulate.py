"""The road that every metric takes: blocks -> facts -> tally -> values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from mlfast import _parallel
from mlfast._definitions.settings import Settings
from mlfast._definitions.table import PER_LABEL, Metric
from mlfast._engine.decide import Decide
from mlfast._engine.family import Family, View
from mlfast._engine.statistics import (
    TRUE_MINUS,
    TRUE_ZEROS,
    UNKNOWN,
    BlockStatistic,
    Diagnostics,
    Reduced,
    RowCount,
    RowValues,
    Tally,
    check_label_encoding,
)
from mlfast._engine.totals import Totals, refuse_undefined, warn
from mlfast._inputs.block import Block
from mlfast._inputs.dataset import Blocks, Dataset
from mlfast._kernels import Floats

Watch = Callable[[Block, dict[str, BlockStatistic]], object]


class Plan:
    """The families that a call needs, and its settings."""

    def __init__(self, families: Sequence[Family], settings: Settings) -> None:
        self.families = families
        self.settings = settings

    @property
    def poolings(self) -> list[bool]:
        """The curves that need a further pass each: per label (False), pooled (True), or both."""
        return [pooled for family in self.families for pooled in family.poolings]

    def blocks(self, dataset: Dataset) -> Blocks:
        for family in self.families:
            family.check(dataset)
        return dataset.blocks(sum(family.outputs for family in self.families))

    def tally(
        self,
        dataset: Dataset,
        blocks: Blocks,
        workers: int | None,
        decide: Decide | None = None,
        watch: Watch | None = None,
    ) -> Tally:
        """Make the first pass. `watch` sees, and may add to, each block's facts, on any thread."""
        tally = Tally()

        def work(index: int) -> tuple[int, Reduced]:
            block = blocks.read(index)
            facts = self._observe(View(block, self.settings.ties == "first", decide))
            if self.settings.undefined == "raise":
                self._refuse_undefined_rows(block, facts, dataset.first_row)
            if watch:
                watch(block, facts)
            reduced = {name: fact.reduce(block.weights) for name, fact in facts.items()}
            return block.rows.start, reduced

        def fold(result: tuple[int, Reduced]) -> None:
            start, reduced = result
            tally.add(reduced)
            if start:
                where = f"one of them before row {dataset.first_row + start}, the other from there"
                check_label_encoding(tally.sums["seen"], where)

        _parallel.run(len(blocks.sizes), work, fold, workers)
        return tally

    def _observe(self, view: View) -> dict[str, BlockStatistic]:
        block = view.block
        facts: dict[str, BlockStatistic] = {"rows": RowCount(block.n_rows)}
        for family in self.families:
            facts.update(family.observe(view))
        scored = block.has_read_scores
        not_binary = scored and not block.scores.only_zero_and_one()
        unknown = block.unknown.total if block.unknown else 0
        facts["seen"] = Diagnostics(
            (*block.spelling, unknown, scored, not_binary, block.outside_unit)
        )
        return facts

    def _refuse_undefined_rows(
        self, block: Block, facts: dict[str, BlockStatistic], first_row: int
    ) -> None:
        for metric, values in self.row_values(facts).items():
            if (missing := np.isnan(values)).any():
                row = first_row + block.rows.number(int(missing.argmax()))
                refuse_undefined(metric, f"row {row}")

    def row_values(self, facts: dict[str, BlockStatistic]) -> dict[Metric, Floats]:
        """Return a block's values of each metric that has one per row."""
        return {
            metric: fact.values[line]
            for family in self.families
            if isinstance(fact := facts.get(family.name), RowValues)
            for metric, line in family.lines.items()
        }

    def complete(self, tally: Tally, blocks: Blocks, workers: int | None) -> dict[str, Floats]:
        """Return the tally's sums together with those that need more passes."""
        sums = dict(tally.sums)
        for family in self.families if sums else ():
            sums.update(family.complete(tally, blocks, workers))
        return sums

    def values(self, totals: Totals) -> dict[Metric, Any]:
        """Return each metric's value, NaN if no row has any weight."""
        return {
            metric: family.value(metric, totals)
            if totals.sums
            else np.full(totals.n_labels if metric.average == PER_LABEL else (), np.nan)
            for family in self.families
            for metric in family.metrics
        }


def cautions(totals: Totals, values: dict[Metric, Any]) -> list[str]:
    """Warn of results that are probably not what the user meant, and return the warnings."""
    messages = []
    seen = totals.sums.get("seen")
    if seen is not None and seen[UNKNOWN] and not (seen[TRUE_ZEROS] or seen[TRUE_MINUS]):
        messages.append(
            "Every cell of y_true that is not ignored is relevant. If it holds -1/+1 labels, "
            "leave out ignore=: -1 is then read as irrelevant."
        )
    lost = [
        metric
        for metric, value in values.items()
        if (value != value if isinstance(value, float) else np.isnan(value).all())
    ]
    if lost:
        reasons = "; or ".join(dict.fromkeys(m.definition.undefined_when for m in lost))
        cause = f"throughout, {reasons}" if totals.sums else "no row has any weight"
        keys = ", ".join(metric.key for metric in lost)
        messages.append(f"Nothing is left to average for {keys}, so the result is NaN: {cause}.")
    for message in messages:
        warn(message)
    return messages


def measure(
    family: Family,
    y_true: Any,
    y_score: Any,
    y_pred: Any,
    sample_weight: Any,
    workers: int | None,
    by_row: dict[Metric, Floats] | None = None,
) -> Totals:
    """Take one family down the road. Given `by_row`, fill it with each row's values too."""
    workers = _parallel.check_workers(workers)
    if y_score is None and y_pred is None and family.name != "indicators":
        raise TypeError(f"{family.metrics[0].key} needs a matrix beside y_true, not None.")
    chosen = family.settings
    dataset = Dataset(y_true, y_score, y_pred, sample_weight=sample_weight, ignore=chosen.ignore)
    totals = Totals({}, chosen.undefined, dataset.n_labels, dataset.label_names)
    if by_row is None and family.is_row_means() and (block := dataset.only_block(family.outputs)):
        # With nothing to merge or to note, a tally would be most of a small call's time.
        family.check(dataset)
        facts = family.observe(View(block, chosen.ties == "first", None))
        totals.sums[family.name] = cast(RowValues, facts[family.name]).reduce(None)
        return totals

    plan = Plan([family], chosen)
    keep_rows: Watch | None = None
    if by_row is not None:
        by_row.update({metric: np.full(dataset.n_rows, np.nan) for metric in family.metrics})

        def keep_rows(block: Block, facts: dict[str, BlockStatistic]) -> None:
            for metric, values in plan.row_values(facts).items():
                by_row[metric][block.rows.numbers] = totals.fill(values)

    blocks = plan.blocks(dataset)
    tally = plan.tally(dataset, blocks, workers, watch=keep_rows)
    totals.sums = plan.complete(tally, blocks, workers)
    return totals


def compute(
    family: Family,
    y_true: Any,
    y_score: Any,
    y_pred: Any,
    sample_weight: Any,
    per_sample: bool,
    workers: int | None,
) -> list[Any]:
    """Return the value of each of a family's metrics: a float, or an array by label or row."""
    by_row: dict[Metric, Floats] | None = {} if per_sample else None
    totals = measure(family, y_true, y_score, y_pred, sample_weight, workers, by_row)
    values = by_row or Plan([family], family.settings).values(totals)
    cautions(totals, values)
    return [
        values[metric] if per_sample or metric.average == PER_LABEL else float(values[metric])
        for metric in family.metrics
    ]
