"""What an evaluator holds of the batches that it has seen."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable

import numpy as np

from mlfast._definitions.table import parse
from mlfast._engine.accumulate import Accumulation, accumulate, complete
from mlfast._engine.groups import GroupedBlocks, copy_block
from mlfast._engine.passes import Sketch, with_label_groups
from mlfast._engine.progress import with_progress
from mlfast._engine.sums import GroupSums
from mlfast._engine.totals import Totals
from mlfast._evaluation.in_memory import group_reports
from mlfast._evaluation.results import Reporter, by_group
from mlfast._evaluation.run import Run
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.dataset import Dataset
from mlfast._reporting.report import Report

_ROUNDING = 1e-12  # by which bounds are widened, since the exact value is summed in another order


class Batches:
    """The sums, and for second passes a copy of the blocks or, if `bounded`, sketches of them."""

    def __init__(self, reporter: Reporter, bounded: bool, grouped: bool) -> None:
        plan = reporter.plan._replace(compact=not bounded)  # a sketch has every label
        if bounded and plan.passes and isinstance(plan.label_groups, str):
            raise ValueError(
                "With auc='bounded' the label groups must be known before the first batch. "
                "List their labels, or use auc='exact'."
            )
        for metric in plan.metrics if bounded else ():
            if not all(one.has_sketch for one in plan.passes_of(metric)):
                raise ValueError(
                    f"{metric.key} needs the scores themselves, which auc='bounded' does not keep. "
                    "Use auc='exact', or leave the metric out."
                )
        self.reporter = reporter._replace(plan=plan)
        self.bounded = bounded and bool(plan.passes)
        self.first = Accumulation()
        self.first.groups = GroupSums() if grouped else None
        self.blocks: list[Block] = []
        self.sketches: dict[Hashable, list[Sketch]] = {}  # for each group, and None for all rows
        self.notes: dict[str, None] = {}
        if self.bounded:
            self.sketches_of(None)

    def sketches_of(self, rows: Hashable) -> list[Sketch]:
        if rows not in self.sketches:
            plan = self.reporter.plan
            groups = plan.label_groups if isinstance(plan.label_groups, dict) else {}
            passes = with_label_groups(plan.passes, groups)
            self.sketches[rows] = [one.sketch(plan.labels.n_labels) for one in passes]
        return self.sketches[rows]

    def update(self, dataset: Dataset, workers: int | None) -> None:
        """Add a batch. If it is refused, nothing changes."""
        plan = self.reporter.plan
        blocks = plan.blocks(dataset, all_passes=False)
        if dataset.scores and plan.passes:
            dataset.scores.require_floats("A curve across batches")
        keeps = [copy_block] if plan.passes and not self.bounded else []
        batch = accumulate(self.reporter.request.bind(plan, dataset), blocks, workers, retain=keeps)
        self._add(batch, batch.retained.pop(copy_block, ()), dataset.notes)
        for block in map(blocks.read, range(len(blocks.sizes)) if self.bounded else ()):
            self._sketch(None, block)
            if values := blocks.group_values:
                assert block.groups is not None
                grouped = GroupedBlocks([block], len(values), block.n_labels)
                for group in np.unique(block.groups).tolist():
                    self._sketch(values[group], grouped.of(group).read(0))

    def _sketch(self, rows: Hashable, block: Block) -> None:
        for sketch in self.sketches_of(rows):
            sketch.add(block)

    def merge(self, other: Batches) -> None:
        """Add other batches, which stay as they are. On an error, so do these."""
        self._add(other.first, list(other.blocks), list(other.notes))
        for rows, sketches in other.sketches.items():
            for ours, theirs in zip(self.sketches_of(rows), sketches, strict=True):
                ours.merge(theirs)

    def _add(self, first: Accumulation, blocks: Iterable[Block], notes: Iterable[str]) -> None:
        self.first.merge(first, "in different batches")  # the last step that can refuse
        self.notes.update(dict.fromkeys(notes))
        if self.first.groups is None or first.groups is None:
            self.blocks += blocks
            return
        numbers = self.first.groups.number(list(first.groups.numbers))
        for block in map(copy.copy, blocks):
            block.groups = numbers[block.groups]
            self.blocks.append(block)

    def report(self, run: Run) -> Report:
        """Return the report so far, which later batches leave as it is."""
        plan, first = self.reporter.plan, self.first
        totals = plan.totals(first.sums, first.dense)
        if self.bounded:
            report = self._estimate(totals, None)
        else:
            blocks = Blocks.of(self.blocks, plan.labels.n_labels)
            with with_progress(blocks, plan.n_reads, run.progress and bool(blocks.sizes)) as shown:
                complete(plan, totals, shown, run.workers)
            report = self.reporter.report(totals, list(self.notes))
        if (groups := first.groups) is not None and self.bounded:
            values = list(groups.numbers)

            def report_of(group: int) -> Report:
                return self._estimate(plan.totals(groups.of(group), True), values[group])

            report.groups = dict(by_group(groups.numbers, report_of))
        elif groups is not None:
            (frozen := GroupSums()).merge(groups)
            report.groups = group_reports(self.reporter, frozen, first.dense, [*self.blocks], run)
        return report

    def _estimate(self, totals: Totals, rows: Hashable) -> Report:
        """Return a report from the sketches. A mean rises with each part, so bounds carry over."""
        notes = list(self.notes) if rows is None else []
        if not totals.sums:
            return self.reporter.report(totals, notes, warns=rows is None)
        found = [sketch.estimate(totals) for sketch in self.sketches[rows]]
        estimate, least, most = (
            totals.with_sums(totals.sums | {name: s for part in parts for name, s in part.items()})
            for parts in zip(*found, strict=True)
        )
        report = self.reporter.report(estimate, notes, warns=rows is None)
        lows, highs = (self.reporter.report(end, warns=False) for end in (least, most))
        plan = self.reporter.plan
        keys = [
            m.key for m in plan.metrics if any(not p.sketch_is_exact for p in plan.passes_of(m))
        ]
        _add_bounds(report, lows, highs, keys)
        for name, own in report.label_groups.items():
            _add_bounds(own, lows.label_groups[name], highs.label_groups[name], keys)
        return report


def _add_bounds(report: Report, lows: Report, highs: Report, keys: list[str]) -> None:
    for key in filter(report.__contains__, keys):
        least, most = parse(key).definition.limits
        limits = min(least, report[key]), max(most, report[key])  # `undefined` may lie outside
        low, high = np.clip((lows[key] - _ROUNDING, highs[key] + _ROUNDING), *limits).tolist()
        report.bounds[key] = (low, high)
    if keys:
        report.notes.append(
            "AUCs across rows come from histograms; the bounds hold the exact values."
        )
