"""The runs of a study by data set and model, with those that should be there and are not."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from mlfast._inputs.align import some
from mlfast._reporting.gate import check_report

Runs: TypeAlias = dict[str, Mapping[str, float] | None]  # by name; None for one that is missing

_SHAPE = "summarize takes {data set: {model: [report, ...]}}, with names as text"


def collect(results: Any) -> dict[str, dict[str, Runs]]:
    """Check what `summarize` was given, and give every data set every model."""
    for level in (results, *(results.values() if isinstance(results, Mapping) else ())):
        if not isinstance(level, Mapping) or not all(isinstance(name, str) for name in level):
            raise TypeError(f"{_SHAPE}; got {level!r:.60}.")
    models = dict.fromkeys(model for by_model in results.values() for model in by_model)
    return {
        data_set: _completed(
            {model: _named(by_model.get(model), f"{model!r} on {data_set!r}") for model in models}
        )
        for data_set, by_model in results.items()
    }


def _named(given: Any, where: str) -> Runs:
    runs: Runs
    if given is None:
        runs = {}
    elif isinstance(given, Mapping):
        has_runs = all(run is None or isinstance(run, Mapping) for run in given.values())
        runs = {str(name): run for name, run in given.items()} if has_runs else {"0": given}
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes):
        runs = {str(place): run for place, run in enumerate(given)}
    else:
        raise TypeError(f"{_SHAPE}; {where} is {given!r:.60}.")
    for name, run in runs.items():
        if run is not None:
            check_report(run, f"Run {name!r} of {where}")
    return runs


def _completed(by_model: dict[str, Runs]) -> dict[str, Runs]:
    """Add the runs that a model lacks beside the others on its data set."""
    names = Counter(name for runs in by_model.values() for name in runs)
    if max(names.values(), default=0) > 1:
        return {model: dict.fromkeys(names) | runs for model, runs in by_model.items()}
    # Names that no two models share, such as times of day, tell only how many runs there are.
    most = max(map(len, by_model.values()), default=0) or 1
    return {
        model: runs | {f"{place + 1} of {most}": None for place in range(len(runs), most)}
        for model, runs in by_model.items()
    }


def values(runs: Runs, key: str) -> list[float]:
    """Return each run's value, with NaN where it has no finite one."""
    found = (math.nan if run is None else run.get(key, math.nan) for run in runs.values())
    return [float(value) if math.isfinite(value) else math.nan for value in found]


def gaps(table: Mapping[str, Mapping[str, Runs]], keys: Iterable[str]) -> Iterator[str]:
    """Name the runs that are missing, and those without a value for one of the keys."""
    keys = list(keys)
    for data_set, by_model in table.items():
        for model, runs in by_model.items():
            where = f"{model!r} on {data_set!r}"
            if absent := [name for name, run in runs.items() if run is None]:
                which = "has no run" if len(absent) == len(runs) else f"lacks {_runs(absent)}"
                yield f"{where} {which}."
            lacking: dict[str, list[str]] = {}
            for key in keys:
                pairs = zip(runs, values(runs, key), strict=True)
                if names := [name for name, v in pairs if v != v and name not in absent]:
                    lacking.setdefault(_runs(names), []).append(key)
            for which, own in lacking.items():
                yield f"{where} has no value of {', '.join(own)} in {which}."


def _runs(names: list[str]) -> str:
    return f"run{'s' * (len(names) > 1)} {some(names)}"
