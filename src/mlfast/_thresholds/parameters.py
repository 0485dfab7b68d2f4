"""The fitted parameters of a rule, and the sentences that describe them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlfast._hierarchy.closure import Closure
from mlfast._kernels import Floats
from mlfast._thresholds.confidence.isotonic import IsotonicMaps
from mlfast._thresholds.confidence.sigmoid import SigmoidMaps
from mlfast._thresholds.cuts import LinearCut
from mlfast._thresholds.options import ThresholdOptions

_SHOWN = 5  # labels named in a note


class RuleParameters(NamedTuple):
    options: ThresholdOptions
    n_labels: int
    label_names: tuple[str, ...] | None
    score_names: tuple[str, ...] | None  # where the scores called their columns otherwise
    value: float = math.nan
    cuts: Floats | None = None
    k: int | None = None
    linear: LinearCut | None = None
    fallback: tuple[int, ...] = ()
    unreachable: tuple[int, ...] = ()
    confidence: IsotonicMaps | SigmoidMaps | None = None
    closure: Closure | None = None  # from the columns of the scores to the rule's labels

    @property
    def has_sigmoids(self) -> bool:
        return isinstance(self.confidence, SigmoidMaps)

    def names(self, labels: Sequence[int]) -> list[str | int]:
        return [label if self.label_names is None else self.label_names[label] for label in labels]

    def headline(self) -> str:
        options = self.options
        beta = f" (beta={options.beta:g})" * (options.beta != 1)
        return (
            f"Rule {options.method!r} for {_count(self.n_labels)}: "
            f"{options.metric}{beta} is {self.value:.4f} on the data of the fit."
        )

    def notes(self) -> Iterator[str]:
        options = self.options
        yield from self.closure.notes if self.closure else ()
        yield self._note_on_cuts()
        if options.constraint:
            rate, minimum, maximized = options.constraint
            micro = "micro " * (options.method == "global")
            yield (
                f"The aim was the best {micro}{maximized} "
                f"at a {micro}{rate} of at least {minimum:g}."
            )
            if self.unreachable and micro:
                yield "No cut reaches it."
            elif labels := self.unreachable:
                yield f"{_count(len(labels))} cannot reach it: {self._some(labels)}."
        if (labels := self.fallback) and self.cuts is not None:
            yield (
                f"{_count(len(labels))} below min_support={options.min_support} took the global "
                f"cut, {self.cuts[labels[0]]:.4g}: {self._some(labels)}."
            )
        if options.min_labels:
            yield f"Each row is filled up to {_count(options.min_labels)} with its highest scores."
        if options.max_labels is not None:
            yield f"Each row keeps at most {_count(options.max_labels)}, by score."
        if self.confidence is not None:
            kind = "sigmoid" if self.has_sigmoids else "map"
            yield f"Each label has a {kind} from score to confidence."

    def _note_on_cuts(self) -> str:
        if self.k is not None:
            tuned = " (k was tuned)" * (self.options.k is None)
            return f"Each row gets its top {self.k}{tuned}, less any label tied with the next."
        if self.linear is not None:
            return "Each row is cut at a linear function of its scores."
        if self.cuts is None:
            return "Each row is cut at its widest gap."
        if self.cuts.min() == self.cuts.max():
            return f"The cut is {self.cuts[0]:.4g}."
        return f"The cuts run from {self.cuts.min():.4g} to {self.cuts.max():.4g}."

    def _some(self, labels: Sequence[int]) -> str:
        more = f" and {len(labels) - _SHOWN:,} more" * (len(labels) > _SHOWN)
        return ", ".join(map(repr, self.names(labels[:_SHOWN]))) + more


def _count(n_labels: int) -> str:
    return f"{n_labels:,} label{'s' * (n_labels != 1)}"
