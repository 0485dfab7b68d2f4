"""JSON Lines: an object or a list on each line."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from itertools import accumulate
from typing import Any

from mlfast.io._errors import MAX_NESTING, BadFile, option, show
from mlfast.io._matrix import FileMatrix
from mlfast.io._records import describe_column, read_records
from mlfast.io._request import Request
from mlfast.io._source import Source

_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


def read(source: Source, request: Request) -> FileMatrix:
    """Read a matrix with a member per label, or a member that lists labels."""
    members: dict[str, dict[int, Any]] = defaultdict(dict)
    lines: list[int] = []
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    for number, line in source.lines():
        if not line.strip() or (not lines and line.startswith("#")):
            continue
        record = _parse(decoder, line, number)
        if not isinstance(record, dict):
            record = {"scores" if request.scores else "labels": record}
        for name, value in record.items():
            members[name][number] = value
        lines.append(number)
    if not members:
        raise BadFile("it holds no rows.")

    names = list(members)
    columns = [describe_column(name, list(members[name].values())) for name in names]

    def load(place: int) -> list[Any]:
        cells = members[names[place]]
        if len(cells) < len(lines):
            raise BadFile(
                f"{show(names[place])} is missing here, though other lines have it. Give every "
                f"line the same members, or choose with {option('column')} or {option('labels')}.",
                next(number for number in lines if number not in cells),
            )
        return list(cells.values())

    return read_records(columns, load, lines, request)


def _parse(decoder: json.JSONDecoder, line: str, number: int) -> Any:
    if line.count("[") + line.count("{") > MAX_NESTING:
        brackets = re.finditer(r"[\[\]{}]", _STRINGS.sub("", line))
        depths = accumulate(1 if bracket[0] in "[{" else -1 for bracket in brackets)
        if any(depth > MAX_NESTING for depth in depths):
            raise BadFile(f"it nests past the limit of {MAX_NESTING}.", number)
    try:
        record = decoder.decode(line.strip())
    except ValueError as error:
        cause = getattr(error, "msg", str(error))
        raise BadFile(
            f"this is not valid JSON ({cause}). Write one whole object on each line.", number
        ) from None
    items = record[:1] if isinstance(record, list) else []
    if any(isinstance(x, list) or (isinstance(x, dict) and "score" not in x) for x in items):
        raise BadFile("this line holds many rows. Write one on each line.", number)
    return record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("an object repeats a member")
    return record
