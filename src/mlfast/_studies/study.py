"""The results of several models on several data sets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mlfast import _files
from mlfast._definitions.settings import is_number
from mlfast._extras import require
from mlfast._inputs.align import some
from mlfast._kernels import Floats
from mlfast._reporting.gate import differing_settings, directions
from mlfast._reporting.groups import summary_keys
from mlfast._reporting.report import or_null
from mlfast._reporting.style import Style
from mlfast._reporting.tables import Table, with_notes
from mlfast._studies import runs, tables
from mlfast._studies.files import read_runs
from mlfast._studies.ranks import RankTest, rank_test

FORMAT_VERSION = 1

# These settings rightly vary.
_OF_A_RUN = (
    "n_samples",
    "n_labels",
    "total_weight",
    "threshold",
    "total_label_weight",
    "hierarchy_checksum",
)


def summarize(
    results: Mapping[str, Mapping[str, Any]],
    *,
    metrics: str | Iterable[str] | None = None,
    better: Mapping[str, str] | None = None,
) -> Study:
    """Gather the runs of several models on several data sets, for a table and for tests.

    A model that lacks a run which another has on the same data set gets no mean there, and neither
    does one with a NaN. The notes name each such run.

    Parameters
    ----------
    results : mapping of data set to mapping of model to runs
        The runs, such as folds or seeds, are a list of reports, a mapping of names to reports, or
        one report. Any mapping of keys to numbers serves as a report, and None as a failed run.
    metrics : str or sequence of str, optional
        The keys of the study. By default all, of which the tables show a few if there are many.
    better : mapping of str to {"higher", "lower"}, optional
        The direction of keys of your own. Without it they count as "higher", with a note.

    Returns
    -------
    Study

    Examples
    --------
    >>> import mlfast
    >>> forest, knn = [{"f1_macro": 0.6}, {"f1_macro": 0.7}], [{"f1_macro": 0.5}, {"f1_macro": 0.6}]
    >>> study = mlfast.summarize({"scene": {"forest": forest, "knn": knn}})
    >>> study.mean("f1_macro")
    array([[0.65, 0.55]])
    """
    return Study(results, metrics=metrics, better=better)


class Study:
    """What `summarize` returns. It prints as the table of means, and those of the tests.

    Attributes
    ----------
    data_sets, models, metrics : list of str
        The names, in the order in which they first appear.
    notes : list of str
        The runs that are missing, and what else makes the results hard to compare.
    """

    __module__ = "mlfast"  # which pickles name

    def __init__(
        self,
        results: Mapping[str, Mapping[str, Any]],
        *,
        metrics: str | Iterable[str] | None = None,
        better: Mapping[str, str] | None = None,
    ) -> None:
        self._runs = runs.collect(results)
        reports = [run for *_, own in self._cells() for run in own.values() if run]
        if not reports:
            raise ValueError("There is no report to summarize. Give each model a list of them.")
        self.data_sets = list(self._runs)
        self.models = list(self._runs[self.data_sets[0]])
        self.metrics = list(dict.fromkeys(key for report in reports for key in report))
        self._shown = summary_keys(self.metrics)
        if metrics is not None:
            chosen = dict.fromkeys([metrics] if isinstance(metrics, str) else metrics)
            if not chosen:
                raise ValueError("metrics is empty. Name some keys, or pass None for all.")
            self.metrics = self._shown = list(map(self._known, chosen))
        self._higher = directions(self.metrics, better)
        for key in better or ():
            if not any(key in report for report in reports):
                raise ValueError(f"better names {key!r}, which is in no report.")
        self.notes = [*runs.gaps(self._runs, self.metrics), *self._cautions(reports)]

    @classmethod
    def from_files(
        cls,
        paths: _files.PathLike | Iterable[_files.PathLike],
        *,
        pattern: str | None = None,
        metrics: str | Iterable[str] | None = None,
        better: Mapping[str, str] | None = None,
    ) -> Study:
        """Summarize the reports that `Report.to_json` saved, given as files or folders.

        `pattern` says how the paths end, by default ``"{data_set}/{model}/{run}.json"``.
        It may leave out ``{data_set}`` or ``{run}``. The other options are those of `summarize`.
        """
        return cls(read_runs(paths, pattern), metrics=metrics, better=better)

    def _cells(self) -> Iterator[tuple[str, str, runs.Runs]]:
        for data_set, by_model in self._runs.items():
            for model, own in by_model.items():
                yield data_set, model, own

    def _cautions(self, reports: Sequence[Mapping[str, float]]) -> Iterator[str]:
        if unknown := [key for key, higher in self._higher.items() if higher is None]:
            yield f"Higher is taken to be better for {some(unknown)}. If not, say so in better=."
        if names := [name for name in differing_settings(reports) if name not in _OF_A_RUN]:
            yield f"The reports differ in {some(names)}, so their values may not be comparable."

    def _known(self, key: str) -> str:
        if key not in self.metrics:
            raise ValueError(f"The study has no metric {key!r}. It has {some(self.metrics)}.")
        return key

    def _values(self, key: str) -> list[list[float]]:
        return [runs.values(own, self._known(key)) for *_, own in self._cells()]

    def mean(self, key: str) -> Floats:
        """Return the means over runs, of shape (n_data_sets, n_models); NaN if one is missing."""
        means = [math.fsum(own) / len(own) for own in self._values(key)]
        return np.array(means).reshape(-1, len(self.models))

    def std(self, key: str) -> Floats:
        """Return the standard deviations (with n - 1) as `mean` does; NaN for a single run."""
        found = [np.std(own, ddof=1) if len(own) > 1 else np.nan for own in self._values(key)]
        return np.array(found, np.float64).reshape(-1, len(self.models))

    def _better(self, key: str) -> str:
        return "lower" if self._higher[key] is False else "higher"

    def _losses(self, key: str) -> Floats:
        return self.mean(key) * (1 if self._better(key) == "lower" else -1)

    def test(self, key: str, alpha: float = 0.05) -> RankTest:
        """Test whether the models differ, by ranking their means on each data set.

        It needs two models and two data sets or more, and refuses a study with a missing run.

        Returns
        -------
        ranks : dict of str to float
            Each model's mean rank. The best on a data set has 1, and tied models share their ranks.
        statistic : float
            Friedman's chi-squared, without a correction for ties.
        f_statistic, p_value : float
            Iman and Davenport's F, and its p-value. Where all data sets give one order F is
            infinite, and the p-value is the exact chance of that.
        critical_difference : float
            Nemenyi's: mean ranks that are further apart differ at the level `alpha`.
        pairs : mapping of (str, str) to float
            Holm-corrected p-values of Wilcoxon's two-sided signed-rank test, which leaves out the
            data sets on which a pair is tied. A pair can be looked up in either order.
        """
        _check_alpha(alpha)
        if min(len(self.data_sets), len(self.models)) < 2:
            raise ValueError(
                "The test needs two models and two data sets or more. Folds overlap, so they "
                "cannot stand in for data sets; on a single one, use compare."
            )
        if gaps := list(runs.gaps(self._runs, [self._known(key)])):
            more = f" And {len(gaps) - 3} more are in the notes." * (len(gaps) > 3)
            raise ValueError(
                f"The models cannot be ranked by {key}: {' '.join(gaps[:3])}{more} "
                "Add what is missing, or leave out that model or data set."
            )
        return rank_test(self._losses(key), self.models, alpha)

    def _tests(self, keys: Iterable[str], alpha: float) -> dict[str, RankTest]:
        """Return the tests that can be made."""
        _check_alpha(alpha)
        if min(len(self.data_sets), len(self.models)) < 2:
            return {}
        return {key: self.test(key, alpha) for key in keys if not np.isnan(self.mean(key)).any()}

    def _render(self, form: str, style: Style, alpha: float) -> str:
        style, tests = style.usually(tables.DIGITS), self._tests(self._shown, alpha)
        shown = [tables.means(self, self._shown, tests, style)]
        notes = ["Cells are the mean and standard deviation over runs. Each row's best is marked."]
        if tests:
            shown += [tables.friedman(tests, style), tables.pairs(tests, style)]
            notes.append(f"The critical difference of mean ranks is Nemenyi's, at {alpha:g}.")
        if any(np.isnan(self.mean(key)).any() for key in self._shown):
            notes.append("Where a run is missing there is no mean, and no ranks for that metric.")
        if len(self._shown) < len(self.metrics):
            counts = f"{len(self._shown)} of {len(self.metrics)}"
            notes.append(f"The tables show {counts} metrics. Name others to see them.")
        return with_notes(shown, [*notes, *self.notes], form)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_markdown(
        self,
        *,
        digits: int | None = None,
        percent: bool = False,
        readable_names: bool = True,
        alpha: float = 0.05,
    ) -> str:
        """Return the tables and notes as Markdown, with the best of each row in bold.

        The options are those of `Report.to_markdown` and `test`. By default there are 3 decimals,
        and 1 for percentages.
        """
        return self._render("markdown", Style(digits, percent, readable_names), alpha)

    def to_latex(
        self,
        *,
        digits: int | None = None,
        percent: bool = False,
        readable_names: bool = True,
        alpha: float = 0.05,
    ) -> str:
        """Return what `to_markdown` does as ``tabular`` environments; notes become comments."""
        return self._render("latex", Style(digits, percent, readable_names), alpha)

    def to_text(
        self,
        *,
        digits: int | None = None,
        percent: bool = False,
        readable_names: bool = True,
        alpha: float = 0.05,
    ) -> str:
        """Return what `print` shows, with the options of `to_markdown`."""
        return self._render("text", Style(digits, percent, readable_names), alpha)

    def to_html(self) -> str:
        """Return the tables and notes as an HTML fragment."""
        return self._render("html", Style(readable_names=True), 0.05)

    def _table(self) -> Table:
        """Return every mean, flat."""
        rows = [
            (data_set, model, key, sum(v == v for v in runs.values(own, key)), mean, std)
            for key in self.metrics
            for (data_set, model, own), mean, std in zip(
                self._cells(),
                self.mean(key).ravel().tolist(),
                self.std(key).ravel().tolist(),
                strict=True,
            )
        ]
        return Table(("data_set", "model", "metric", "n_runs", "mean", "std"), rows)

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each data set, model and metric."""
        header, rows, _ = self._table()
        return require("pandas", "pandas", "Study.to_frame").DataFrame(rows, columns=header)

    def to_dict(self, *, alpha: float = 0.05) -> dict[str, Any]:
        """Return the means and the tests as JSON data, with None for NaN."""
        header, rows, _ = self._table()
        return {
            "format_version": FORMAT_VERSION,
            "results": [dict(zip(header, map(or_null, row), strict=True)) for row in rows],
            "alpha": alpha,
            "tests": {
                key: test._asdict()
                | {
                    "f_statistic": _files.spell_number(test.f_statistic),
                    "pairs": [{"a": a, "b": b, "p_value": p} for (a, b), p in test.pairs.items()],
                }
                for key, test in self._tests(self.metrics, alpha).items()
            },
            "notes": list(self.notes),
        }

    def to_json(self, path: _files.PathLike | None = None, *, alpha: float = 0.05) -> str:
        """Return `to_dict` as strict JSON, and write it atomically to `path` if one is given."""
        return _files.dump_json(self.to_dict(alpha=alpha), path)


def _check_alpha(alpha: Any) -> None:
    if not (is_number(alpha) and 0 < alpha < 1):
        raise ValueError(f"alpha must be between 0 and 1, such as 0.05; got {alpha!r}.")
