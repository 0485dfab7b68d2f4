"""Whether metrics got worse, as a result that a CI job can act on."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfast._definitions.settings import is_number
from mlfast._reporting.report import Report, higher_is_better
from mlfast._reporting.tables import printable

_ROUNDING = 1e-12  # relative; 0.8 - 0.79 is just above 0.01 in binary

# These settings decide no metric's value.
_INCIDENTAL = ("ci", "ci_method", "n_resamples", "seed", "k", "files")


class Outcome(NamedTuple):
    """One metric's part in a check."""

    passed: bool
    change: float  # new minus old
    message: str


class Check:
    """What `check` and `Comparison.check` return. It is true if it passed, and prints why.

    Attributes
    ----------
    passed : bool
        Whether every metric passed.
    failures : dict of str to str
        For each metric that did not, what happened to it.
    changes : dict of str to float
        For each metric, the new value minus the old; NaN if either is undefined or missing.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(self, outcomes: Mapping[str, Outcome]) -> None:
        self._messages = {key: outcome.message for key, outcome in outcomes.items()}
        self.failures = {key: own.message for key, own in outcomes.items() if not own.passed}
        self.changes = {key: outcome.change for key, outcome in outcomes.items()}
        self.passed = not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        keys = sorted(self._messages, key=self.failures.__contains__)  # a log is read from its end
        return "\n".join(
            f"{'FAILED' if key in self.failures else 'passed'}: {printable(self._messages[key])}"
            for key in keys
        )


def check(
    report: Mapping[str, float],
    baseline: Mapping[str, float],
    *,
    tolerance: float | Mapping[str, float] = 0,
    better: Mapping[str, str] | None = None,
) -> Check:
    """Tell whether a report is worse than a baseline by more than a tolerance.

    A metric that is NaN or missing, on either side, fails. Reports are refused if their settings
    differ, or if their sizes or the labels' supports show that their truth does.

    Parameters
    ----------
    report, baseline : Report, or mapping of str to float
        The new values and the old. A plain mapping has no settings to compare.
    tolerance : float, or mapping of str to float
        How much worse a metric may be, in its own units. A mapping names the keys to check, and a
        number applies to every key of the baseline.
    better : mapping of str to {"higher", "lower"}, optional
        The direction of keys of your own. A key without one is refused.

    Returns
    -------
    Check

    Examples
    --------
    >>> import mlfast
    >>> result = mlfast.check({"f1_macro": 0.71}, {"f1_macro": 0.75}, tolerance={"f1_macro": 0.01})
    >>> result
    FAILED: f1_macro fell by 0.04, from 0.75 to 0.71; the tolerance is 0.01.
    >>> bool(result)
    False
    """
    check_report(report, "report")
    check_report(baseline, "baseline")
    limits = tolerance if isinstance(tolerance, Mapping) else dict.fromkeys(baseline, tolerance)
    if not limits:
        raise ValueError("There is no metric to check. Name one in tolerance=.")
    for key, limit in limits.items():
        if not (isinstance(key, str) and is_number(limit) and 0 <= limit < math.inf):
            raise ValueError(
                f"The tolerance of {key!r} must be a finite number of at least 0; got {limit!r}."
            )
    if differences := list(_differences(report, baseline)):
        raise ValueError(
            f"The report and the baseline cannot be compared: {'; '.join(differences)}. "
            "Evaluate both on the same rows with the same options, or renew the baseline."
        )
    higher = directions(limits, better)
    outcomes = {}
    for key, limit in limits.items():
        if lack := without_value(key, {"the report": report, "the baseline": baseline}):
            outcomes[key] = lack
        elif higher[key] is None:
            raise ValueError(
                f"It is not known whether a higher or a lower {key!r} is better. Say so in better=."
            )
        else:
            new, old = report[key], baseline[key]
            loss = old - new if higher[key] else new - old
            passed = bool(loss <= limit + _ROUNDING * min(abs(old), abs(new)))
            message = f"{describe_change(key, new, old)}; the tolerance is {limit:g}."
            outcomes[key] = Outcome(passed, float(new - old), message)
    return Check(outcomes)


def check_report(report: Any, name: str) -> None:
    """Refuse anything but a mapping of keys to numbers."""
    if not isinstance(report, Mapping):
        raise TypeError(
            f"{name} must be a Report or a mapping of keys to numbers, not "
            f"{type(report).__name__}. Report.from_json reads a saved one."
        )
    for key, value in report.items():
        if not (isinstance(key, str) and is_number(value)):
            raise TypeError(f"{name} must map keys to numbers, but {key!r} is {value!r:.40}.")


def directions(keys: Iterable[str], better: Mapping[str, str] | None) -> dict[str, bool | None]:
    """Tell for each key whether higher is better, by the user's word or the table of metrics."""
    better = {} if better is None else better
    if not isinstance(better, Mapping) or any(
        w not in ("higher", "lower") for w in better.values()
    ):
        raise ValueError(f"better must map keys to 'higher' or 'lower'; got {better!r:.80}.")
    return {
        key: better[key] == "higher" if key in better else higher_is_better(key) for key in keys
    }


def without_value(key: str, reports: Mapping[str, Mapping[str, float]]) -> Outcome | None:
    """Return the failure of a key that some report lacks, or has no finite value for."""
    if names := [name for name, report in reports.items() if key not in report]:
        return Outcome(False, math.nan, f"{key} is missing from {' and '.join(names)}.")
    for name, report in reports.items():
        if not math.isfinite(report[key]):
            return Outcome(False, math.nan, f"{key} is {report[key]} in {name}.")
    return None


def describe_change(key: str, new: float, old: float) -> str:
    if new == old:
        return f"{key} stayed at {new:.6g}"
    verb = "rose" if new > old else "fell"
    return f"{key} {verb} by {abs(new - old):.4g}, from {old:.6g} to {new:.6g}"


def differing_settings(reports: Sequence[Mapping[str, float]]) -> dict[str, list[Any]]:
    """Return the values of each setting that could move a metric, and is not the same in all."""
    recorded = [own.settings for own in reports if isinstance(own, Report) and own.settings]
    found = {}
    for name in dict.fromkeys(name for settings in recorded for name in settings):
        values = [settings.get(name) for settings in recorded]
        if name == "threshold":  # None says only that no scores were cut
            values = [value for value in values if value is not None]
        if name == "auc":  # which only an evaluator records
            values = [value or "exact" for value in values]
        if name not in _INCIDENTAL and not all(_same(values[0], value) for value in values):
            found[name] = values
    return found


def _same(a: Any, b: Any) -> bool:
    # Weights that were added up in other batches differ in their last bits.
    return math.isclose(a, b) if isinstance(a, float) and isinstance(b, float) else bool(a == b)


def _differences(report: Mapping[str, float], baseline: Mapping[str, float]) -> Iterator[str]:
    settings = differing_settings([report, baseline])
    for name, values in settings.items():
        new, old = ("the default" if value is None else f"{value!r:.40}" for value in values)
        yield f"{name!r} differs" if new == old else f"{name!r} is {new} against {old}"
    if not settings and isinstance(report, Report) and isinstance(baseline, Report):
        # Sorted, since the order of the labels makes no difference to the truth.
        ours, theirs = (np.sort(own.per_label.get("support", [])) for own in (report, baseline))
        if len(ours) == len(theirs) and not np.allclose(ours, theirs, rtol=1e-9, atol=0):
            yield "their labels have other supports, so the truth differs"
