"""The options that say how an evaluation is carried out, and leave its values as they are."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

from mlfast._definitions.settings import check_seed, is_number
from mlfast._engine.folds import Folds
from mlfast._inputs.containers import as_count

CiMethod: TypeAlias = Literal["bootstrap", "jackknife"]

MOST_RESAMPLES = 1_000_000


class IntervalOptions(NamedTuple):
    """The checked options of `ci=`."""

    ci: float
    n_resamples: int
    seed: int
    method: str

    @classmethod
    def of(cls, ci: Any, n_resamples: Any, seed: Any, method: Any) -> IntervalOptions:
        if not (is_number(ci) and 0 < ci < 1):
            raise ValueError(f"ci must be a level between 0 and 1, such as 0.95; got {ci!r}.")
        if (n_resamples := as_count(n_resamples, "n_resamples")) > MOST_RESAMPLES:
            raise ValueError(
                f"n_resamples is {n_resamples:,}, and the limit is {MOST_RESAMPLES:,}. "
                "A few thousand settle an interval."
            )
        return cls(float(ci), n_resamples, check_seed(seed), check_method(method))

    @property
    def resamples(self) -> bool:
        return self.method == "bootstrap"

    def settings(self) -> dict[str, Any]:
        own = {"n_resamples": self.n_resamples} if self.resamples else {"ci_method": self.method}
        return {"ci": self.ci, **own, "seed": self.seed}


def check_method(method: Any) -> str:
    if not isinstance(method, str) or method not in ("bootstrap", "jackknife"):
        raise ValueError(f"ci_method must be 'bootstrap' or 'jackknife'; got {method!r}.")
    return method


class Run(NamedTuple):
    """Intervals, threads and the progress bar."""

    intervals: IntervalOptions | None
    workers: int | None
    progress: bool

    @property
    def folds(self) -> Folds | None:
        return self.intervals and Folds(self.intervals.seed)

    @property
    def resamples(self) -> bool:
        return self.intervals is not None and self.intervals.resamples
