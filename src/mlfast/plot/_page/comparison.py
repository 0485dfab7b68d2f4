"""The page of a comparison: which model wins, overall and by label."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfast._kernels import Array
from mlfast._reporting.comparison import Comparison, Difference
from mlfast._reporting.report import higher_is_better
from mlfast._reporting.tables import Table, escape_html, printable
from mlfast.plot._page.document import (
    MOST_LISTED,
    SUPPORT,
    LabelColumn,
    Section,
    brief,
    headline_keys,
    label_table,
    notes_list,
    paragraph,
    wide,
)
from mlfast.plot._page.verdicts import AMBER, BLUE, GREY, Verdict

_HEADINGS = {"f1": "F1", "roc_auc": "ROC AUC", "pr_auc": "PR AUC"}
_COLOURS = BLUE, AMBER, GREY  # the first model wins, the second does, neither


def comparison_page(comparison: Comparison) -> tuple[list[Section], dict[str, Any]]:
    """Return the sections of the page, and the data for its scripts."""
    settings = next(iter(comparison.reports.values())).settings
    keys, level = comparison._keys(), round(1 - settings["ci"], 12)
    outcomes, differences = [], []
    for pair, by_key in comparison.differences.items():
        winners = {key: _winner(key, by_key[key], level) for key in keys}
        outcomes.append(_outcome(pair, list(winners.values())))
        rows = "".join(_difference_row(key, by_key[key], pair, winners[key]) for key in keys)
        header = ("metric", "better", "difference", "interval", "around 0", "p")
        cells = "".join(f"<th>{heading}</th>" for heading in header)
        table = f'<table class="differences"><thead><tr>{cells}</tr></thead>{rows}</table>'
        differences.append(_heading(pair) + wide(table))
    rule = paragraph(
        f"A model is better where the corrected p-value is below {level:g}. Intervals are paired, "
        f"at {100 * settings['ci']:g}%; each is drawn to its own scale."
    )
    headline = [_headline_row(comparison, key) for key in headline_keys(keys)]
    summary = f'<ul id="outcomes">{"".join(outcomes)}</ul>'
    summary += wide(Table(["metric", *comparison.reports], headline).html())
    by_label, data = _label_section(comparison)
    return [
        Section("summary", "Summary", summary + notes_list(comparison.notes)),
        Section("differences", "By metric", rule + "".join(differences)),
        Section("labels", "By label", by_label),
        Section("metrics", "Values", wide(comparison._values().html())),
    ], data


def _winner(key: str, difference: Difference, level: float) -> int:
    """Return 0 for the first model, 1 for the second, and 2 for neither."""
    if not (difference.p_value < level and abs(difference.value) > 0):
        return 2
    return int((difference.value > 0) != higher_is_better(key))


def _name(model: str) -> str:
    return f"<bdi>{escape_html(str(model))}</bdi>"


def _heading(pair: tuple[str, str]) -> str:
    return f"<h3>{_name(pair[0])} minus {_name(pair[1])}</h3>"


def _outcome(pair: tuple[str, str], winners: list[int]) -> str:
    wins = [winners.count(side) for side in range(3)]
    leader = int(wins[1] > wins[0])
    first, second = _name(pair[leader]), _name(pair[1 - leader])
    if not wins[leader]:
        return f"<li>No metric shows a clear difference between {first} and {second}.</li>"
    return (
        f"<li><b>{first}</b> is better than {second} on {wins[leader]} of {len(winners)} metrics, "
        f"and worse on {wins[1 - leader]}.</li>"
    )


def _headline_row(comparison: Comparison, key: str) -> list[str]:
    cells = (
        f"{brief(report[key])} ({' to '.join(map(brief, report.intervals[key]))})"
        for report in comparison.reports.values()
    )
    return [key + " (lower is better)" * (not higher_is_better(key)), *cells]


def _difference_row(key: str, difference: Difference, pair: tuple[str, str], winner: int) -> str:
    value, low, high, p_value = difference
    bar = ""
    if (scale := max(abs(low), abs(high), abs(value))) > 0:
        ends = zip(("value", "low", "high"), (value, low, high), strict=True)
        style = ";".join(f"--{name}:{end / scale:.3f}" for name, end in ends)
        bar = f'<span class="interval" style="{style}"></span>'
    cells = (
        escape_html(key),
        f'<span class="verdict">{(*map(_name, pair), "unclear")[winner]}</span>',
        brief(value, "+"),
        f"{brief(low, '+')} to {brief(high, '+')}",
        bar,
        brief(p_value),
    )
    return f'<tr style="--colour:{_COLOURS[winner]}"><td>{"</td><td>".join(cells)}</td></tr>'


def _label_section(comparison: Comparison) -> tuple[str, dict[str, Any]]:
    pairs = {
        pair: own for pair in comparison.differences if (own := comparison.per_label.get(pair))
    }
    if not pairs:
        return paragraph("Compare f1_macro, roc_auc_macro or pr_auc_macro to see labels here."), {}
    first = next(iter(comparison.reports.values())).per_label
    listed = np.argsort(-first["support"], kind="stable")[: MOST_LISTED // 2 // len(pairs)]
    names = [printable(str(name)) for name in first["label"][listed].tolist()]
    about = "Intervals are not corrected for the number of labels: some leave out 0 by chance."
    if len(listed) < len(first["label"]):
        about += f" Only the {len(listed):,} commonest labels are listed."
    html, tables = paragraph(about), []
    for pair, own in pairs.items():
        values = {key: column[listed] for key, column in own.items()}
        element, table = _pair_table(pair, names, values | {"support": first["support"][listed]})
        html += _heading(pair) + element
        tables.append(table)
    return html, {"names": names, "tables": tables}


def _pair_table(
    pair: tuple[str, str], names: list[str], values: Mapping[str, Array]
) -> tuple[str, dict[str, Any]]:
    a, b = (printable(str(model)) for model in pair)
    columns = {
        key: LabelColumn(
            heading, f"{heading} of {a} minus that of {b}, and its interval.", "difference"
        )
        for key, heading in _HEADINGS.items()
    } | {"support": SUPPORT}
    key = next(key for key in _HEADINGS if key in values)
    rules = (
        f"The interval of {_HEADINGS[key]} {where} 0."
        for where in ("is above", "is below", "holds")
    )
    verdicts = list(map(Verdict, (f"{a} is better", f"{b} is better", "unclear"), _COLOURS, rules))
    judged = np.select([values[f"{key}_low"] > 0, values[f"{key}_high"] < 0], [0, 1], 2)
    return label_table(names, verdicts, judged, columns, values)
