"""Tests on the ranks of models over data sets, as Demšar (2006) recommends them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mlfast._evaluation.compare import holm
from mlfast._kernels import Floats

_DIGITS = 12  # means that agree this far are tied, whatever rounding their sums met
_MOST_ENUMERATED = 13  # data sets, as in SciPy


class RankTest(NamedTuple):
    """What `Study.test` returns."""

    ranks: dict[str, float]
    statistic: float
    f_statistic: float
    p_value: float
    critical_difference: float
    pairs: Mapping[tuple[str, str], float]


class _EitherOrder(Mapping[tuple[str, str], float]):
    """Holds each pair once, and answers for it in either order."""

    def __init__(self, values: dict[tuple[str, str], float]) -> None:
        self._values = values

    def __getitem__(self, pair: tuple[str, str]) -> float:
        return self._values[pair if pair in self._values else pair[::-1]]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


def rounded(values: Floats, beside: Floats) -> Floats:
    """Drop the digits that are rounding error in numbers as large as those `beside`."""
    largest = np.abs(np.nan_to_num(beside)).max(initial=1e-200)
    return values.round(_DIGITS - math.ceil(math.log10(largest)))


def _wilcoxon(differences: Floats) -> float:
    """Return the two-sided p-value that `scipy.stats.wilcoxon` gives, and 1 for no difference."""
    from scipy import stats

    if len(differences) > _MOST_ENUMERATED and differences.any():
        return float(stats.wilcoxon(differences).pvalue)
    # SciPy tries every choice of signs too if there are ties, but takes seconds over it.
    differences = differences[differences != 0]
    ranks, sums = stats.rankdata(np.abs(differences)), np.zeros(1)
    for rank in ranks:
        sums = np.append(sums - rank, sums + rank)
    return float(np.mean(np.abs(sums) >= abs(ranks @ np.sign(differences))))


def rank_test(losses: Floats, models: Sequence[str], alpha: float) -> RankTest:
    """Test values of data sets by models, of which the lowest is the best."""
    from scipy import stats

    n, k = losses.shape
    ranks = stats.rankdata([rounded(row, row) for row in losses], axis=1)
    sums = ranks.sum(axis=0)
    statistic = float(12 * ((sums - n * (k + 1) / 2) ** 2).sum() / (n * k * (k + 1)))
    if rest := n * (k - 1) - statistic:
        f_statistic = (n - 1) * statistic / rest
        p_value = float(stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1)))
    else:
        # All data sets agree. F would give p = 0 even for two of them; this is the exact chance.
        f_statistic, p_value = math.inf, math.exp((1 - n) * math.lgamma(k + 1))
    quantile = stats.studentized_range.ppf(1 - alpha, k, math.inf)

    differences = [rounded(a - b, np.append(a, b)) for a, b in combinations(losses.T, 2)]
    p_values = list(map(_wilcoxon, differences))
    pairs = zip(combinations(models, 2), holm(np.array(p_values)).tolist(), strict=True)
    return RankTest(
        dict(zip(models, (sums / n).tolist(), strict=True)),
        statistic,
        f_statistic,
        p_value,
        float(quantile * math.sqrt(k * (k + 1) / (12 * n))),
        _EitherOrder(dict(pairs)),
    )
