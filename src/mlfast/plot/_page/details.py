"""What the page shows of a chosen label, as JSON data of a bounded size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlfast._diagnosis.confusions import Confusions
from mlfast._diagnosis.diagnose import scores_as_given
from mlfast._diagnosis.errors import Errors
from mlfast._diagnosis.mistakes import Mistakes, places_in_runs
from mlfast._diagnosis.row_ids import RowIds
from mlfast._kernels import Flags, Floats, Ints
from mlfast._reporting.tables import printable
from mlfast.plot._data import PlotData
from mlfast.plot._page.document import as_json, json_numbers
from mlfast.plot._page.labels import TOP, LabelAnalysis
from mlfast.plot._page.thresholds import threshold_stops

MOST_DETAILED = 5000
_MOST_PARTNERS = 5
_MISTAKE_BYTES = 20


class LabelDetails:
    """A record for each of the first of the `listed` labels, which refers to others by place."""

    def __init__(self, analysis: LabelAnalysis, data: PlotData, listed: Ints) -> None:
        self.analysis, self.data = analysis, data
        self.labels = listed[:MOST_DETAILED]
        self.places = np.full(data.n_labels, -1)
        self.places[listed] = range(len(listed))
        self.records: list[dict[str, Any]] = [
            {"reason": analysis.reason(label)} for label in self.labels.tolist()
        ]
        self.row_ids: list[str] = []
        self.top = TOP

    def add_stops(self) -> Floats:
        """Add the threshold controls, and return each label's best threshold."""
        threshold, current = self.analysis.threshold, None
        if self.analysis.errors and isinstance(threshold, float | str | list):
            current = self.data.by_label(threshold)[self.labels]
        curves = self.data.validation.curves(pooled=False)
        irrelevant = np.add.reduceat(curves.negatives, 2 * curves.threshold_index.starts[:-1])
        totals = np.array((self.data.support, irrelevant + curves.unstored[1]))[:, self.labels]
        best = np.full(self.data.n_labels, np.nan)
        stops = threshold_stops(self.data, self.labels, current)
        for label, record, own, total in zip(
            self.labels, self.records, stops, totals.T, strict=True
        ):
            record["stops"] = own._asdict() | {
                "thresholds": json_numbers(own.thresholds, digits=17),
                "tp": json_numbers(own.tp),
                "fp": json_numbers(own.fp),
                "totals": json_numbers(total),
            }
            best[label] = np.nan if own.best is None else own.thresholds[own.best]
        return best

    def add_confusions(self, pairs: Confusions) -> None:
        """Add each label's first pairs on either side, as [other, count, share, lift]."""
        sides = self.places[pairs.predicted], self.places[pairs.relevant]
        for key, (own, other) in ("predictedFor", sides), ("takenFor", sides[::-1]):
            shown = np.flatnonzero(self._is_detailed(own) & (other >= 0))
            shown = shown[own[shown].argsort(kind="stable")]
            shown = shown[places_in_runs(own[shown]) < _MOST_PARTNERS]
            rates = (json_numbers(rate[shown], digits=3) for rate in (pairs.share, pairs.lift()))
            counts = json_numbers(pairs.weight[shown])
            self._add(key, own[shown], other[shown].tolist(), counts, *rates)

    def add_mistakes(self, errors: Errors, ids: RowIds, room: int) -> None:
        """Add as many mistakes, as [row, score], as keep the records and ids to `room` bytes."""
        room -= len(as_json(self.records).encode())
        for self.top in range(TOP, 0, -1):
            wrong, missed = self._first_mistakes(errors)
            rows = np.unique(cells := np.append(wrong.rows, missed.rows))
            self.row_ids = [printable(str(row)) for row in ids.of(rows).tolist()]
            if len(as_json(self.row_ids).encode()) + _MISTAKE_BYTES * len(cells) <= room:
                break
        for key, own in ("falsePositives", wrong), ("misses", missed):
            scores = scores_as_given(own.scores, self.data.dataset)
            places = rows.searchsorted(own.rows).tolist()
            self._add(key, self.places[own.labels], places, json_numbers(scores))

    def _first_mistakes(self, errors: Errors) -> Iterator[Mistakes]:
        for own in errors.false_positives, errors.misses:
            is_first = places_in_runs(own.labels) < self.top
            yield own.take(np.flatnonzero(is_first & self._is_detailed(self.places[own.labels])))

    def _is_detailed(self, places: Ints) -> Flags:
        return (places >= 0) & (places < len(self.labels))

    def _add(self, key: str, places: Ints, *columns: list[Any]) -> None:
        for record in self.records:
            record[key] = []
        for place, *line in zip(places.tolist(), *columns, strict=True):
            self.records[place][key].append(line)
