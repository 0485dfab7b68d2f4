"""Exact curves as second passes of the engine."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from mlfast._curves import exact
from mlfast._curves.histogram import Histograms
from mlfast._curves.index import build_index
from mlfast._curves.influence import InfluencePass
from mlfast._curves.positives import Positives, keep_positives, sort_together
from mlfast._engine.passes import PassResampler, SecondPass, Sketch
from mlfast._engine.resampling import Draws, Entries, Population, RowLists
from mlfast._engine.totals import Totals
from mlfast._inputs.block import Block, Blocks
from mlfast._inputs.subsets import LabelSubset
from mlfast._kernels import Array, Floats, Ints, resample
from mlfast._kernels.curves import ThresholdIndex, areas

CurveAverage: TypeAlias = Literal["macro", "micro"]  # a curve per label, or one of all cells

AREAS = ("roc_auc", "pr_auc")  # the components of `AreaPass`'s sums; a third is the support


class Thresholds(NamedTuple):
    """The distinct scores of the positives on each curve."""

    by_curve: ThresholdIndex
    positives: Array  # their weight at each threshold
    subset: LabelSubset | None  # the labels that the curves cover, if not all

    def blocks(self, blocks: Blocks) -> Blocks:
        return blocks if self.subset is None else self.subset.blocks(blocks)


class CurvePass(SecondPass):
    """Yields the `Curves` of an average, under `name`. The first pass needs `observe_unstored`."""

    retain = staticmethod(keep_positives)
    kind = "curves"

    def __init__(self, average: CurveAverage) -> None:
        self.name = self.name_of(average)
        self.pooled = average == "micro"
        self.work = None if self.pooled else "a curve per label"
        self.labels: Ints | None = None  # those that are pooled, if not all

    @classmethod
    def name_of(cls, average: str | None) -> str:
        return f"{cls.kind}_{'pooled' if average == 'micro' else 'by_label'}"

    def for_label_group(self, suffix: str, labels: Ints) -> Self | None:
        if not self.pooled:
            return None
        own = copy.copy(self)
        own.name, own.labels = self.name + suffix, labels
        return own

    def subset(self, n_labels: int) -> LabelSubset | None:
        return None if self.labels is None else LabelSubset(self.labels, n_labels)

    def arrange(self, retained: list[Positives], workers: int | None) -> list[Positives]:
        return sort_together(retained, workers) if self.pooled else retained

    def prepare(
        self, retained: Sequence[Positives], totals: Totals, workers: int | None
    ) -> Thresholds:
        subset = self.subset(totals.n_labels) if self.pooled else totals.labels.active
        parts = retained if subset is None else [_within(part, subset) for part in retained]
        built = build_index(parts, totals.labels.width, self.pooled, workers)
        return Thresholds(*built, subset)

    def map(self, prepared: Thresholds, blocks: Blocks, workers: int | None) -> Array:
        index, positives, own = prepared.by_curve, prepared.positives, prepared.blocks(blocks)
        return exact.count_negatives(index, positives, own, self.pooled, workers)

    def finish(self, prepared: Thresholds, mapped: Array, totals: Totals) -> dict[str, Any]:
        return {self.name: self.summarize(self.curves(prepared, mapped, totals))}

    def curves(self, prepared: Thresholds, mapped: Array, totals: Totals) -> exact.Curves:
        return exact.Curves.of(prepared.by_curve, prepared.positives, mapped, self.unstored(totals))

    def summarize(self, curves: exact.Curves) -> Any:
        return curves

    def unstored(self, totals: Totals) -> Floats:
        """Return the weight of the positives and of the negatives without a score, by curve."""
        return self.by_curve(exact.unstored_by_label(totals), totals)

    def by_curve(self, by_label: Floats, totals: Totals) -> Floats:
        labels = totals.labels if self.labels is None else totals.labels.only(self.labels)
        return labels.total(by_label)[..., None] if self.pooled else by_label


def _within(positives: Positives, subset: LabelSubset) -> Positives:
    labels = subset.renumber(positives.labels)
    kept = labels >= 0
    weights = None if positives.weights is None else positives.weights[kept]
    return Positives(labels[kept], positives.scores[kept], weights, positives.ascending)


class AreaPass(CurvePass):
    """Yields each curve's ROC AUC, PR AUC and support, with shape (3, n_curves)."""

    kind = "areas"

    def __init__(self, average: CurveAverage) -> None:
        super().__init__(average)
        # A resample repeats or loses a rare label's positives, and so shifts its areas.
        self.resamples_poorly = not self.pooled

    def follow_up(self) -> SecondPass:
        return InfluencePass(self)

    def finish(self, prepared: Thresholds, mapped: Array, totals: Totals) -> dict[str, Any]:
        entries: dict[str, Any] = {self.name: self.areas(prepared, mapped, totals)}
        if totals.folds and self.follow_up():
            entries[f"{self.name} curves"] = self.curves(prepared, mapped, totals), prepared.subset
        return entries

    def areas(self, prepared: Thresholds, mapped: Array, totals: Totals) -> Floats:
        return areas(prepared.by_curve.starts, prepared.positives, mapped, self.unstored(totals))

    def resampler(self, prepared: Any, blocks: Blocks, population: Population) -> PassResampler:
        index, blocks, weights = prepared.by_curve, prepared.blocks(blocks), population.weights
        n_lists = 3 * len(index.thresholds)
        # A power of two changes no ratio, and keeps products of weights in range.
        exponent = 0 if weights is None else int(np.frexp(weights.max())[1])

        def entries() -> Iterable[Entries]:
            for number, first in enumerate(population.first_rows):
                block = blocks.read(number)
                bins, rows = exact.locate(index, block, self.pooled), first + exact.rows_of(block)
                targets = n_lists - 1 - (bins + (bins >> 1) + exact.flag_relevant(block))
                if bins.min(initial=0) < 0:  # unknown cells
                    targets, rows = targets[bins >= 0], rows[bins >= 0]
                yield targets, rows, None if weights is None else np.ldexp(weights[rows], -exponent)

        lists = RowLists.of(n_lists, entries)

        def resampled(draws: Draws, totals: Totals) -> dict[str, Any]:
            unstored = np.ldexp(self.unstored(totals), -exponent)
            unstored = np.broadcast_to(unstored, (draws.n, *unstored.shape[-2:]))
            return {self.name: resample.areas(draws.counts, index.starts, *lists, unstored)}

        return resampled

    def sketch(self, n_labels: int) -> Sketch:
        return _AreaSketch(self, n_labels)


class _AreaSketch:
    def __init__(self, areas: AreaPass, n_labels: int) -> None:
        self.areas = areas
        self.subset = areas.subset(n_labels)
        self.histograms = Histograms(n_labels, areas.pooled)

    def add(self, block: Block) -> None:
        self.histograms.add(block if self.subset is None else self.subset.block(block))

    def merge(self, other: Self) -> None:
        self.histograms.merge(other.histograms)

    def estimate(self, totals: Totals) -> Sequence[dict[str, Floats]]:
        return [{self.areas.name: a} for a in self.histograms.areas(self.areas.unstored(totals))]

    def get_state(self) -> dict[str, Any]:
        own = self.histograms
        return {"pooled": own.pooled, "bins": own.bins, "shapes": own.shapes}

    def set_state(self, state: dict[str, Any]) -> None:
        self.histograms.restore(state["bins"], state["shapes"])
