"""A report as one mapping, with keys that experiment trackers accept."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING

from mlfast._reporting.groups import GROUP_KINDS, spell_group

if TYPE_CHECKING:
    from mlfast._reporting.report import Report

_LONGEST_NAME = 60  # MLflow takes keys of up to 250 characters


def flatten(report: Report, prefix: str) -> dict[str, float]:
    # MLflow keeps a key as a path, so it refuses a leading or doubled slash and parts like "..".
    if not isinstance(prefix, str) or not re.fullmatch(r"(\w[\w. -]*/?)*+", prefix):
        raise ValueError(
            f"prefix must be words, such as 'val_' or 'val/', that trackers accept; got {prefix!r}."
        )
    flat: dict[str, float] = {}
    for key, value in _items(report, prefix):
        if key in flat:
            raise ValueError(f"Two of the report's keys would both be {key!r}. Rename one.")
        flat[key] = float(value)
    return flat


def _items(report: Report, prefix: str) -> Iterator[tuple[str, float]]:
    ranges = report._ranges()
    for key, value in report.items():
        name = prefix + _plain(key.replace("@", "_at_"))
        yield name, value
        yield from ((f"{name}_{end}", own[key]) for end, own in ranges.items() if key in own)
    for kind in GROUP_KINDS:
        reports = getattr(report, kind)
        for name, own in zip(_names(reports), reports.values(), strict=True):
            yield from _items(own, f"{prefix}{kind}/{name}/")


def _plain(text: str) -> str:
    """Keep the characters by which Weights & Biases can sort and filter."""
    return re.sub(r"[^A-Za-z0-9_]", "_", text)


def _names(values: Iterable[Hashable]) -> Iterator[str]:
    """Name groups. A name that had to change gets a digest, the same in every epoch and run."""
    spelled = list(map(spell_group, values))
    alike = Counter(str(value).lower() for value in spelled)  # some stores ignore case
    for value in spelled:
        name = _plain(str(value))[:_LONGEST_NAME]
        if not name or name != str(value) or alike[name.lower()] > 1:
            import hashlib

            name += "_" + hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
        yield name
