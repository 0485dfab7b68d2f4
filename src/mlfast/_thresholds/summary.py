"""Sentences that say what a fit did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlfast._thresholds.fitted import SINGLE, Fitted

_SHOWN = 5


def named(fitted: Fitted, labels: Sequence[int]) -> list[str | int]:
    names = fitted.label_names
    return [label if names is None else names[label] for label in labels]


def headline(fitted: Fitted) -> str:
    goal = fitted.goal
    beta = f" (beta={goal.beta:g})" * (goal.beta != 1)
    return (
        f"Rule {goal.method!r} for {_count(fitted.n_labels)}: "
        f"{goal.metric}{beta} is {fitted.value:.4f} on the data of the fit."
    )


def notes(fitted: Fitted) -> Iterator[str]:
    goal = fitted.goal
    yield _cuts(fitted)
    if goal.floor:
        name, floor = goal.floor
        sought = "recall" if name == "precision" else "precision"
        pooled = "micro " * (goal.method == "global")
        yield f"The aim was the best {pooled}{sought} at a {pooled}{name} of at least {floor:g}."
        if fitted.unreachable and pooled:
            yield "No cut reaches that floor."
        elif fitted.unreachable:
            labels = fitted.unreachable
            yield f"{_count(len(labels))} cannot reach it: {_some(fitted, labels)}."
    if fitted.fallback and fitted.cuts is not None:
        yield (
            f"{_count(len(fitted.fallback))} below min_support={goal.min_support} took the global "
            f"cut, {fitted.cuts[fitted.fallback[0]]:.4g}: {_some(fitted, fitted.fallback)}."
        )
    if goal.min_labels:
        yield f"Each row is filled up to {_count(goal.min_labels)} with its highest scores."
    if goal.max_labels is not None:
        yield f"Each row keeps at most {_count(goal.max_labels)}, by score."
    if fitted.maps is not None:
        yield "Each label has a map from score to confidence."


def _cuts(fitted: Fitted) -> str:
    if fitted.k is not None:
        tuned = " (k was tuned)" * (fitted.goal.k is None)
        return f"Each row gets its top {fitted.k}{tuned}, less any label tied with the next."
    if fitted.linear is not None:
        return "Each row is cut at a linear function of its scores."
    if fitted.cuts is None:
        return "Each row is cut at its widest gap."
    if fitted.goal.method in SINGLE or fitted.cuts.min() == fitted.cuts.max():
        return f"The cut is {fitted.cuts[0]:.4g}."
    return f"The cuts run from {fitted.cuts.min():.4g} to {fitted.cuts.max():.4g}."


def _count(n_labels: int) -> str:
    return f"{n_labels:,} label{'s' * (n_labels != 1)}"


def _some(fitted: Fitted, labels: Sequence[int]) -> str:
    more = f" and {len(labels) - _SHOWN:,} more" * (len(labels) > _SHOWN)
    return ", ".join(map(repr, named(fitted, labels[:_SHOWN]))) + more
