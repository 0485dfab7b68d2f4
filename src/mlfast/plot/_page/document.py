"""One HTML file that needs no other, and the pieces that both kinds of page are made of."""

from __future__ import annotations

import base64
import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from mlfast._kernels import Array
from mlfast._messages import counted
from mlfast._reporting.tables import Table, escape_html
from mlfast.plot._page.verdicts import Verdict

MOST_LISTED = 100_000
_STYLES = ("vendor/uPlot.min.css", "page.css")
_SCRIPTS = ("vendor/uPlot.iife.min.js", "common.js", "charts.js", "table.js", "label.js", "page.js")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_HEADLINE = ("f1_micro", "f1_macro", "pr_auc_macro", "roc_auc_macro", "average_precision")
_ROWS_WITHOUT_SCRIPT = 100


class Section(NamedTuple):
    """A part of the page. Its heading is in the navigation too."""

    anchor: str
    heading: str
    html: str


class LabelColumn(NamedTuple):
    """A column of the table of labels. `kind` tells the script how to write its values."""

    heading: str
    meaning: str
    kind: str = "number"


SUPPORT = LabelColumn("support", "Relevant rows, or their weight.")


def _read(names: Iterable[str]) -> str:
    folder = resources.files(__package__)
    return "\n".join(folder.joinpath(name).read_text(encoding="utf-8") for name in names)


def document(
    title: str, subtitle: str, sections: Sequence[Section], data: Mapping[str, Any]
) -> str:
    """Return the page. Its scripts draw the charts and the table of labels from `data`."""
    licence = _read(["vendor/uPlot.LICENSE"])
    script = f'"use strict";\n/*\n{licence}*/\n{_read(_SCRIPTS)}'
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    sections = [section for section in sections if section.html]
    links = "".join(f'<a href="#{anchor}">{heading}</a>' for anchor, heading, _ in sections[1:])
    body = "\n".join(
        f'<section id="{anchor}"><h2>{heading}</h2>\n{html}\n</section>'
        for anchor, heading, html in sections
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}; script-src 'sha256-{digest}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape_html(title)}</title>
<style>{_read(_STYLES)}</style>
</head>
<body>
<header><h1>{escape_html(title)}</h1>{paragraph(subtitle)}<nav>{links}</nav></header>
{body}
<script id="data" type="application/json">{as_json(data)}</script>
<script>{script}</script>
</body>
</html>
"""


def as_json(data: Any) -> str:
    """Return short JSON in which no name can end the script element."""
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.replace("<", r"\u003c")


def json_numbers(values: Array, digits: int = 6) -> list[Any]:
    """Return short JSON values: whole numbers in full, None for NaN, and infinities as text."""
    return [_json_number(value, digits) for value in values.astype(np.float64).tolist()]


def _json_number(value: float, digits: int) -> Any:
    if not math.isfinite(value):
        return None if value != value else str(value)
    if value.is_integer() and abs(value) < 2**53:
        return int(value)
    rounded = float(f"{value:.{digits}g}")
    # A probability near 1 is not 1.
    return _json_number(value, digits + 3) if rounded == 1 else rounded


def brief(value: Any, sign: str = "") -> str:
    """Format a figure for a glance."""
    if isinstance(value, str):
        return value
    if value != value:
        return "\N{EN DASH}"
    if isinstance(value, int) or (abs(value) >= 2 and (value % 1 == 0 or abs(value) >= 1000)):
        return f"{value:{sign},.0f}"
    return f"{value:{sign}.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:{sign}.2g}"


def paragraph(text: str) -> str:
    """Return text as a paragraph, or nothing if there is none."""
    return f"<p>{escape_html(text)}</p>" if text else ""


def wide(table: str) -> str:
    """Let a table scroll sideways under its first column."""
    return f'<div class="wide">{table}</div>'


def brief_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a table whose numbers are short."""
    return wide(Table(header, [[brief(cell) for cell in row] for row in rows]).html())


def figure(caption: str, html: str) -> str:
    """Return something under its caption."""
    return f"<figure><figcaption>{escape_html(caption)}</figcaption>{html}</figure>"


def notes_list(notes: Sequence[str]) -> str:
    """Return the notes, folded away if they are many."""
    items = "".join(f"<li>{escape_html(note)}</li>" for note in notes)
    opening = f'<details id="notes"{" open" * (len(notes) <= 2)}>'
    summary = f"<summary>{counted(len(notes), 'note')}</summary>"
    return f"{opening}{summary}<ul>{items}</ul></details>" if notes else ""


def headline_keys(keys: Sequence[str]) -> list[str]:
    """Return the few keys that a page opens with."""
    chosen = list(dict.fromkeys([*(key for key in _HEADLINE if key in keys), *keys]))
    return chosen[: len(_HEADLINE)]


def describe_settings(settings: Mapping[str, Any]) -> str:
    """Return the size of the data and the options in force, on one line."""
    n_rows = settings.get("n_samples", 0)
    parts = [counted(n_rows, "row"), counted(settings.get("n_labels", 0), "label")]
    if (weight := settings.get("total_weight", n_rows)) != n_rows:
        parts.append(f"total weight {weight:,.6g}")
    if (threshold := settings.get("threshold")) is not None:
        parts.append(describe_threshold(threshold))
    for name in ("logits", "convention", "ties", "undefined", "ignore", "ci", "n_resamples"):
        if (value := settings.get(name)) is not None:
            parts.append(f"{name}={value}")
    return " · ".join(parts)


def describe_threshold(spelled: Any) -> str:
    """Name a threshold that is spelled as in a report."""
    if isinstance(spelled, list | dict):
        return "a threshold per label" if isinstance(spelled, list) else "a fitted rule"
    return f"threshold {spelled}"


def label_table(
    names: Sequence[str],
    verdicts: Sequence[Verdict],
    judged: Array,
    columns: Mapping[str, LabelColumn],
    values: Mapping[str, Array],
) -> tuple[str, dict[str, Any]]:
    """Return the element that the script fills with a table of labels, and the data for it.

    `values` may hold a column's interval as `<column>_low` and `<column>_high`, and may be shorter
    than `names`.
    """
    shown: list[dict[str, Any]] = [
        column._asdict()
        | {"key": key}
        | {
            end.strip("_") or "values": _distinct_numbers(values[key + end], column.kind)
            for end in ("", "_low", "_high")
            if key + end in values
        }
        for key, column in columns.items()
        if key in values
    ]
    first = names[:_ROWS_WITHOUT_SCRIPT]
    lines = zip(first, judged, *(column["values"] for column in shown), strict=False)
    rows = [
        [name, verdicts[place].name, *("" if cell is None else str(cell) for cell in cells)]
        for name, place, *cells in lines
    ]
    fallback = Table(["label", "verdict", *(column["heading"] for column in shown)], rows)
    html = (
        f'<div class="label-table"></div><noscript><p>Without scripts there are no charts, and at '
        f"most {_ROWS_WITHOUT_SCRIPT} labels are shown.</p>{wide(fallback.html())}</noscript>"
    )
    described = [
        {"name": name, "colour": colour, "rule": rule} for name, colour, rule, _ in verdicts
    ]
    return html, {"verdicts": described, "judged": judged.tolist(), "columns": shown}


def _distinct_numbers(column: Array, kind: str) -> list[Any]:
    """Spell each value once, as many labels share few."""
    distinct, places = np.unique(column.astype(np.float64), return_inverse=True)
    cells = json_numbers(distinct, 17 if kind == "threshold" else 6)
    return list(np.array(cells, dtype=object)[places])
