"""What a hierarchy says about scores, and about training labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mlfast import _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import Settings
from mlfast._definitions.table import Metric
from mlfast._engine.accumulate import compute_totals
from mlfast._engine.family import BlockView, Family
from mlfast._engine.plan import Plan
from mlfast._engine.statistics import TOTAL, BlockStatistic, RowValues
from mlfast._engine.totals import Totals, ratio
from mlfast._hierarchy.closure import Closure, check_propagation
from mlfast._hierarchy.dataset import ClosedDataset
from mlfast._inputs.block import Block
from mlfast._inputs.cells import Cells
from mlfast._inputs.dataset import Dataset, check_ignore
from mlfast._kernels import Floats


class Violations(Family):
    """Counted as a block is closed, since no violation is left to see afterwards."""

    name = "violations"
    needs = "ranking"

    def __init__(self, metrics: Sequence[Metric], settings: Settings) -> None:
        super().__init__(metrics, settings)
        if settings.propagation is None:
            raise ValueError(f"{metrics[0].key} needs hierarchy=.")

    def check(self, dataset: Dataset) -> None:
        assert isinstance(dataset, ClosedDataset)
        dataset.counts_violations = True

    def observe(self, view: BlockView) -> dict[str, BlockStatistic]:
        assert view.block.violations is not None
        return {self.name: RowValues(view.block.violations.T.copy())}

    def value(self, metric: Metric, totals: Totals) -> Any:
        violated, edges = totals.sums[self.name][..., TOTAL].T
        return totals.single(metric, ratio(violated, edges))


def _close(y_train: Any, hierarchy: Any, **options: Any) -> ClosedDataset:
    if (propagation := check_propagation(hierarchy)) is None:
        raise TypeError("hierarchy must map each label to its parents, and cannot be None.")
    return ClosedDataset(propagation, y_train, **options)


def measure_closed(
    family: Family, y_train: Any, hierarchy: Any, sample_weight: Any, workers: int | None
) -> tuple[Totals, Closure]:
    """Accumulate a family's statistics of closed truth."""
    dataset = _close(y_train, hierarchy, sample_weight=sample_weight, ignore=family.settings.ignore)
    plan, workers = Plan.of(family, dataset), _parallel.check_workers(workers)
    return compute_totals(plan, plan.blocks(dataset), workers)[0], dataset.closure


@documented
def information_accretion(
    y_train: Any,
    hierarchy: Mapping[Any, Any],
    *,
    label_names: Iterable[Any] | None = None,
    ignore: float | None = None,
    sample_weight: Any = None,
    workers: int | None = None,
) -> Floats:
    """Return the bits that each label adds to its parents, as `label_weights` for Fmax and Smin.

    The truth is closed upwards. The value is then ``-log2((a + 1) / (b + 1))``, where b rows have
    all the label's parents, and a of those have the label too. Rows in which the label or one of
    its parents is unknown do not count for it.

    Parameters
    ----------
    y_train : array-like, sparse matrix or LabelSets, shape (n_samples, n_labels)
        The truth of the training set, with the columns of the data that will be evaluated.
    hierarchy : Hierarchy or mapping
        Each label's parents.
    $label_names
    $ignore
    $sample_weight
    $workers

    Returns
    -------
    ndarray
        A value for each column of `y_train`, in its order, and then for each ancestor without one,
        in sorted order. If `y_train` has names, pass those of the data to be evaluated as
        `label_names`, and another order is refused.

    Examples
    --------
    >>> import mlfast
    >>> y_train = [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
    >>> mlfast.information_accretion(y_train, {1: 0, 2: 0}).round(2)
    array([0.  , 1.  , 0.42])
    """
    workers = _parallel.check_workers(workers)
    more = {"ignore": check_ignore(ignore), "label_names": label_names}
    dataset = _close(y_train, hierarchy, sample_weight=sample_weight, **more)
    counts = np.ones((2, dataset.n_labels))
    dataset.blocks().each(_ParentSets(dataset.closure).count, counts.__iadd__, workers)
    with_label, with_parents = counts
    return dataset.closure.extend(np.log2(np.maximum(with_parents / with_label, 1)))


class _ParentSets:
    """The distinct sets of parents. Siblings share one, so a wide hierarchy costs no more."""

    def __init__(self, closure: Closure) -> None:
        from scipy.sparse import csr_array

        parents = np.split(closure.targets[closure.parents], closure.starts[1:-1])
        numbers: dict[tuple[int, ...], int] = {}
        self.of_label = np.empty(closure.n_labels, np.int64)
        for label, own in zip(closure.targets.tolist(), parents, strict=True):
            self.of_label[label] = numbers.setdefault(tuple(own.tolist()), len(numbers))
        self.sizes = np.array(list(map(len, numbers)))
        members = np.array([label for own in numbers for label in own], np.int64)
        entries = np.ones(len(members), np.int32), members, np.append(0, self.sizes.cumsum())
        self.members = csr_array(entries, shape=(len(numbers), closure.n_labels)).T.tocsr()

    def count(self, block: Block) -> Floats:
        """Return by label the rows that have it and its parents, and those with its parents."""
        from scipy.sparse import csr_array

        truth, weights = block.truth.as_lists(), block.row_weights()
        entries = np.ones(truth.total, np.int32), truth.columns, truth.starts
        complete = csr_array(entries, shape=(block.n_rows, block.n_labels)) @ self.members
        complete.data = complete.data == self.sizes[complete.indices]

        def beside_parents(cells: Cells) -> Floats:
            listed = cells.as_lists()
            rows, sets = listed.rows(), self.of_label[listed.columns]
            found = weights[rows]
            if block.unknown and cells.total:  # closed truth has them, unless they are unknown
                found *= complete[rows, sets] | (self.sizes[sets] == 0)
            return np.bincount(listed.columns, found, block.n_labels).astype(float)

        by_set = np.where(self.sizes == 0, weights.sum(), weights @ complete)
        unknown = beside_parents(block.unknown) if block.unknown else 0
        return np.array((beside_parents(truth), by_set[self.of_label] - unknown))
