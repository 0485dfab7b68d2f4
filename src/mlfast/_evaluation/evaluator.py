"""The same report from data that comes in batches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from mlfast import _files, _parallel
from mlfast._definitions.docstrings import documented
from mlfast._definitions.settings import MacroLabels, Ties, Undefined, settings
from mlfast._engine.statistics import COUNT
from mlfast._evaluation import state as plain
from mlfast._evaluation import stored_options
from mlfast._evaluation.batches import Batches
from mlfast._evaluation.layout import InputLayout
from mlfast._evaluation.request import Request
from mlfast._evaluation.results import Reporter
from mlfast._evaluation.run import Run
from mlfast._hierarchy.closure import Propagate, check_propagation
from mlfast._reporting.groups import read_group, spell_group
from mlfast._reporting.report import Report

FORMAT_VERSION = 2  # adds "entries". A state without them is written as version 1.


@documented
class Evaluator:
    """Collects batches, and gives the report that `evaluate` would for all of them together.

    Any split of the rows and any order of merging agree within a relative 1e-12. The state has
    constant size, except that exact AUCs across rows keep a copy of the scores.

    Parameters
    ----------
    auc : {"exact", "bounded"}, default "exact"
        "bounded" keeps a histogram of 64 KB per label instead of the scores. Its AUCs are close,
        and ``report.bounds`` gives a range that is sure to hold each exact value.
    $request
    $label_groups
    $macro_labels
    $hierarchy
    $optima
    progress : bool, default False
        Show a progress bar while `compute` works on exact AUCs.
    $ties
    $undefined
    $ignore
    $workers

    Examples
    --------
    >>> import mlfast
    >>> evaluator = mlfast.Evaluator(metrics=["one_error", "roc_auc_macro"])
    >>> evaluator.update([[1, 0]], [[0.9, 0.2]])
    >>> evaluator.update([[0, 1]], [[0.6, 0.4]])
    >>> dict(evaluator.compute())
    {'one_error': 0.5, 'roc_auc_macro': 1.0}
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(
        self,
        *,
        auc: Literal["exact", "bounded"] = "exact",
        threshold: Any = 0.5,
        logits: bool = False,
        metrics: Iterable[str] | None = None,
        k: int | Sequence[int] = (1, 3, 5),
        label_names: Iterable[Any] | None = None,
        inverse_propensity: Any = None,
        label_groups: Any = None,
        macro_labels: MacroLabels = "defined",
        hierarchy: Mapping[Any, Any] | None = None,
        propagate: Propagate = "max",
        drop_roots: bool = False,
        label_weights: Any = None,
        threshold_step: float | None = None,
        progress: bool = False,
        ties: Ties = "grouped",
        undefined: Undefined = "skip",
        ignore: float | None = None,
        workers: int | None = None,
    ) -> None:
        if auc not in ("exact", "bounded"):
            raise ValueError(f"auc must be 'exact' or 'bounded'; got {auc!r}.")
        chosen = settings(
            ties,
            undefined,
            ignore,
            inverse_propensity,
            macro_labels=macro_labels,
            logits=logits,
            propagation=check_propagation(hierarchy, propagate, drop_roots),
            label_weights=label_weights,
            threshold_step=threshold_step,
        )
        self._request = Request(chosen, threshold, metrics, k, label_names, label_groups)
        self._auc = auc
        self._run = Run(None, _parallel.check_workers(workers), progress)
        self.reset()

    def reset(self) -> None:
        """Forget every batch, and keep the options."""
        self._batches: Batches | None = None

    def update(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        y_pred: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> None:
        """Add a batch, given as to `evaluate`. If it is refused, the state stays as it was.

        Every batch has the same labels in the same order, and all or none have `groups`. No view
        of the arguments is kept.
        """
        dataset = self._request.dataset(
            y_true, y_score, y_pred, sample_weight=sample_weight, groups=groups
        )
        batches, layout = self._admit(InputLayout.of(dataset), groups is not None, "This batch")
        batches.update(dataset, self._run.workers)
        self._commit(batches, layout)

    def merge(self, other: Evaluator) -> Evaluator:
        """Add the batches of an evaluator with the same options and labels, and return this one."""
        if not isinstance(other, Evaluator):
            raise TypeError(f"merge takes an Evaluator, not {type(other).__name__}.")
        ours, theirs = self._options(), other._options()
        if unlike := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
            raise ValueError(
                f"These evaluators differ in {', '.join(unlike)}, so their sums do not add up. "
                "Create both with the same options."
            )
        if (more := other._batches) is not None:
            grouped = more.first.groups is not None
            batches, layout = self._admit(more.reporter.layout, grouped, "The other evaluator")
            batches.merge(more)
            self._commit(batches, layout)
        return self

    def compute(self) -> Report:
        """Return the report of all batches so far. More may follow."""
        if self._batches is None:
            raise ValueError("This evaluator has seen no batch. Call update first.")
        report = self._batches.report(self._run)
        report.settings["auc"] = self._auc
        return report

    def _admit(self, layout: InputLayout, grouped: bool, who: str) -> tuple[Batches, InputLayout]:
        """Return what further rows are added to, and the layout that it will then have."""
        if (batches := self._batches) is None:
            reporter = Reporter(self._request, layout, self._request.plan(layout))
            return Batches(reporter, self._auc == "bounded", grouped), layout
        if grouped != (batches.first.groups is not None):
            raise ValueError(
                f"{who} has {'' if grouped else 'no '}groups, unlike the batches before it. "
                "Give groups with every batch or with none."
            )
        return batches, batches.reporter.layout.joined(layout, who)

    def _commit(self, batches: Batches, layout: InputLayout) -> None:
        if layout is not batches.reporter.layout:
            batches.reporter = batches.reporter._replace(layout=layout)
        self._batches = batches

    def _options(self) -> dict[str, Any]:
        return {"auc": self._auc, **stored_options.pack_options(self._request)}

    def state_dict(self) -> dict[str, Any]:
        """Return the options and the state as versioned plain data, fit for strict JSON too."""
        return self._state([spell_group(value, exactly=True) for value in self._group_values()])

    def _group_values(self) -> list[Any]:
        groups = self._batches and self._batches.first.groups
        return list(groups.numbers) if groups else []

    def _state(self, group_values: list[Any]) -> dict[str, Any]:
        members = plain.pack_batches(self._batches, group_values)
        state = {"format_version": 2 if "entries" in members else 1, "options": self._options()}
        state |= stored_options.pack_indexes(self._request) | members
        return state | {"checksum": plain.checksum(state)}

    @classmethod
    def from_state_dict(cls, state: Mapping[str, Any]) -> Evaluator:
        """Return an evaluator that goes on where `state_dict` was called."""
        return cls._from_state(state, None)

    @classmethod
    def _from_state(cls, state: Mapping[str, Any], group_values: list[Any] | None) -> Evaluator:
        what = "The evaluator's state"
        _files.check_version(state, what, FORMAT_VERSION)
        with _files.reading(what):
            members = {name: part for name, part in state.items() if name != "checksum"}
            if plain.checksum(members) != state["checksum"]:
                raise ValueError("its checksum does not match")
            self = cls(**stored_options.unpack_options(state["options"]))
            stored_options.unpack_indexes(state, self._request)
            if state["layout"] is not None:
                layout, grouped = plain.unpack_layout(state["layout"]), "groups" in state
                self._request.pin(state["keys"], layout)
                self._batches, _ = self._admit(layout, grouped, what)
                if grouped and group_values is None:
                    group_values = list(map(read_group, state["groups"]["values"]))
                plain.unpack_batches(state, group_values or [], self._batches)
        return self

    def __getstate__(self) -> tuple[Any, ...]:
        values = self._group_values()  # beside the state, since they need not be plain data
        state = self._state(list(range(len(values))))
        return state, self._run.workers, self._run.progress, *([values] if values else [])

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        vars(self).update(vars(self._from_state(state[0], state[3] if state[3:] else None)))
        self._run = Run(None, *state[1:3])

    def __repr__(self) -> str:
        rows = None if self._batches is None else self._batches.first.sums.arrays.get("rows")
        return f"<Evaluator: {0 if rows is None else int(rows[COUNT]):,} rows>"
