"""What the inputs of an evaluation are like, and what that allows."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from mlfast._engine.family import Family
from mlfast._inputs.align import some
from mlfast._inputs.dataset import Dataset


class InputLayout(NamedTuple):
    """What the inputs are like. All the parts of one data set agree on it.

    Its labels are the input's. A plan has those that are evaluated, which a hierarchy changes.
    """

    n_labels: int
    label_names: tuple[str, ...] | None
    has_scores: bool
    has_pred: bool
    ranked_only: bool
    aliases: tuple[tuple[str, ...], ...] = ()  # other names, which were matched by position

    @classmethod
    def of(cls, dataset: Dataset) -> InputLayout:
        scores, (n_columns, column_names) = dataset.scores, dataset.columns
        return cls(
            n_columns,
            column_names,
            scores is not None,
            dataset.pred is not None,
            scores is not None and scores.ranked_only,
            tuple(names for names in dataset.alignment.namings() if names != column_names),
        )

    def joined(self, other: InputLayout, who: str) -> InputLayout:
        """Return the layout of both parts together, or refuse `other`, which `who` names."""
        if other == self:
            return self
        clashes = [
            (theirs, ours)
            for theirs, ours in product(other.aliases, self.aliases)
            if theirs != ours and not set(theirs).isdisjoint(ours)
        ]
        if other.label_names != self.label_names:
            clashes.insert(0, (other.label_names or (), self.label_names or ()))
        if other.n_labels != self.n_labels:
            fault = f"{other.n_labels} labels, not {self.n_labels}"
        elif clashes:
            now, before = (some(names) or "none" for names in clashes[0])
            fault = f"other label names, or another order of them ({now}; before: {before})"
        elif other._replace(aliases=self.aliases) != self:
            fault = "another choice of y_score, y_pred or TopK without scores"
        else:
            return self._replace(aliases=tuple(dict.fromkeys(self.aliases + other.aliases)))
        raise ValueError(f"{who} has {fault}. Every batch must be like the first.")

    def lacks(self, family: type[Family]) -> str | None:
        """Name what these inputs would need for a family of metrics, if anything."""
        if family.needs == "predictions" and self.has_pred:
            return None
        if not self.has_scores:
            return "y_score"
        return "a TopK with scores" if self.ranked_only and family.needs != "ranking" else None
