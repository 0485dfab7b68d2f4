"""The pictures of the page, as SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mlfast.plot import _curves, _labels
from mlfast.plot._axes import UNIT, Axes, matplotlib
from mlfast.plot._data import Data
from mlfast.plot._verdicts import Labels

_STYLE = {
    "figure.figsize": (4.2, 3.1),
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8b949e",
    "axes.prop_cycle": "cycler(color=['#2a76b8', '#c8372d', '#009e73', '#e69f00'])",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eaeef2",
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "legend.edgecolor": "none",
    "svg.fonttype": "none",  # the browser has fonts for scripts that Matplotlib's lacks
    "svg.hashsalt": "mlfast",  # the same input gives the same file
}
_MOST_BARS = 16
_MOST_PAIRED = 12


class Picture(NamedTuple):
    """A caption and its SVG."""

    caption: str
    svg: bytes


def pictures(data: Data, labels: Labels, threshold: float | None) -> list[Picture]:
    """Draw all that the inputs allow, whatever the user's Matplotlib settings are."""
    with matplotlib("style").context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawn = [*_of_scores(data, threshold), *_of_labels(data, labels)]
        return [Picture(caption, _svg(ax)) for caption, ax in drawn]


def _new_axes() -> Axes:
    return matplotlib("figure").Figure(layout="constrained").add_subplot()


def _svg(ax: Axes) -> bytes:
    out = io.BytesIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    ax.figure.savefig(out, format="svg", dpi=200, metadata=unsigned)
    return out.getvalue()


def _of_scores(data: Data, threshold: float | None) -> Iterator[tuple[str, Axes]]:
    if not data.has_scores:
        return
    curves = data.validation.curves(pooled=True)
    roc_auc, pr_auc, _ = curves.areas()[:, 0]
    for caption, key, area in (
        ("Precision and recall", "pr_auc", pr_auc),
        ("ROC", "roc_auc", roc_auc),
    ):
        if not np.isnan(area):
            yield caption, _curves.draw_curves(key, data, curves, {0: "all labels"}, _new_axes())
    cuts = _curves.even_thresholds(data)
    ax = _curves.draw_sweep(data, _curves.SWEPT, cuts, _new_axes())
    ax.set_ylim(UNIT)
    if threshold is not None and cuts[0] <= threshold <= cuts[-1]:
        ax.axvline(threshold, color="#57606a", linestyle=":", linewidth=1)
    yield "One threshold for all labels", ax


def _of_labels(data: Data, labels: Labels) -> Iterator[tuple[str, Axes]]:
    names: Any = labels.columns["label"]
    support, n_used = data.support, int(np.count_nonzero(data.support))
    if "f1" in labels.columns and n_used:
        ax = _new_axes()
        for place, verdict in enumerate(labels.verdicts):
            own = labels.judged == place
            _labels.draw_f1(support[own], labels.columns["f1"][own], ax, n_used, c=verdict.colour)
        _labels.frame_f1(support, ax)
        yield "F1 against support, coloured by verdict", ax
    yield "Label frequencies", _labels.draw_frequencies(data, names, _MOST_BARS, _new_axes())
    if n_used > 1:
        columns = data.by_support[: min(n_used, _MOST_PAIRED)].tolist()
        which = f" of the {len(columns)} commonest labels" if len(columns) < data.n_labels else ""
        ax = _labels.draw_cooccurrence(data, names, columns, True, _new_axes())
        yield f"Co-occurrence{which}", ax
