"""Weka's ARFF, dense and sparse, with labels as Mulan or MEKA mark them."""

from __future__ import annotations

import os
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfast.io._errors import BadFile, option, show, show_some, warn
from mlfast.io._matrix import FileMatrix, narrow, rows_of
from mlfast.io._numbers import as_number
from mlfast.io._request import Request, check_distinct, read_vocabulary
from mlfast.io._source import Source, split_name

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_tokens = re.compile(rf"""{_QUOTED}|%.*|[{{}},]|[^\s{{}},%'"][^\s{{}},%]*+|['"]""").findall
_needs_tokens = re.compile(r"""['"%{}\s]""").search
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_SPLIT_SUFFIX = re.compile(r"(?i)[-_.](train|test|tra|tst|val|valid|dev)[-_.]?[0-9]*$")


@dataclass
class _Attribute:
    name: str
    line: int
    kind: str
    choices: list[str]


def read(source: Source, request: Request) -> FileMatrix:
    """Read the label attributes. The result is sparse if any row is."""
    lines = _content(source)
    relation, attributes = _header(lines)
    places = _label_places(source, relation, attributes, request)
    labels = [attributes[place] for place in places]
    check_distinct(label.name for label in labels)
    meanings = [_meanings(label) for label in labels]
    # A sparse row leaves out a nominal attribute's first value, which need not be 0.
    defaults = {
        column: label.choices[0]
        for column, label in enumerate(labels)
        if label.choices and meanings[column][label.choices[0]] != 0
    }
    column_of = {place: column for column, place in enumerate(places)}

    values, indices, indptr, unknown = array("d"), array("i"), array("q", [0]), array("q")
    is_sparse = is_weighted = False
    for number, line in lines:
        if not is_weighted and _has_weight(line, number):
            is_weighted = True
            warn(
                f"{source.path} gives its rows weights, first on line {number}, and they are not "
                "read. To use them, pass them as sample_weight."
            )
        if line.startswith("{"):
            is_sparse = True
            stored = _sparse_row(line, len(attributes), number)
            row = defaults | {column_of[at]: cell for at, cell in stored.items() if at in column_of}
        else:
            cells = _dense_row(line, len(attributes), number)
            row = {column: cells[place] for column, place in enumerate(places)}
        for column, cell in row.items():
            value = meanings[column].get(cell)
            if cell == "?":
                unknown.append(len(values))
                value = np.nan
            elif value is None:
                value = _value(cell, labels[column], meanings[column], number)
            if value or request.scores:
                values.append(value)
                indices.append(column)
        indptr.append(len(values))

    def matrix(data: Any) -> Any:
        cells = rows_of(data, np.array(indices), np.array(indptr), len(labels))
        if not request.scores:
            cells.eliminate_zeros()
        return cells.sorted_indices() if is_sparse else cells.toarray()

    names = [label.name for label in labels]
    data = np.array(values)
    if request.scores:
        return FileMatrix(matrix(data), label_names=names)
    mask = np.zeros(len(data), dtype=bool)
    mask[np.array(unknown)] = True
    data[mask] = 0
    return FileMatrix(
        matrix(narrow(data)), label_names=names, unknown=matrix(mask) if unknown else None
    )


def _content(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in source.lines():
        if (text := line.strip()) and not text.startswith("%"):
            yield number, text


def _split(line: str, number: int) -> list[str]:
    tokens: list[str] = _tokens(line)
    if "'" in tokens or '"' in tokens:
        raise BadFile("a quote is not closed. Close it on the same line.", number)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquote(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) == 1:
            return {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)
        return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))

    if token[:1] not in ("'", '"'):
        return token
    text = _ESCAPE.sub(unescape, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _header(lines: Iterator[tuple[int, str]]) -> tuple[str, list[_Attribute]]:
    relation = ""
    attributes: list[_Attribute] = []
    depth = 0  # inside a relational attribute, which is one cell of a row
    for number, line in lines:
        keyword = line.split(None, 1)[0].lower()
        if keyword == "@relation":
            relation = line
            continue
        tokens = _split(line, number)
        if [token.lower() for token in tokens] == ["@data"]:
            return relation, attributes
        if keyword == "@end" and depth:
            depth -= 1
            continue
        if keyword != "@attribute" or len(tokens) < 3:
            raise BadFile(
                f"{show(line)} is not '@relation name', '@attribute name type' or '@data'.", number
            )
        kind = tokens[2].lower()
        choices = [_unquote(token) for token in tokens[3:] if token not in ("{", "}", ",")]
        if not depth:
            attributes.append(
                _Attribute(_unquote(tokens[1]), number, kind, choices if kind == "{" else [])
            )
        depth += kind == "relational"
    raise BadFile("it has no @data line. Check that the file is whole.")


def xml_beside(path: str) -> str | None:
    """Return the file that Mulan would keep the labels of the data at `path` in, if it exists."""
    stem, _ = split_name(path)
    places = (f"{name}.xml" for name in (stem, _SPLIT_SUFFIX.sub("", stem)))
    return next(filter(os.path.isfile, places), None)


def _label_places(
    source: Source, relation: str, attributes: list[_Attribute], request: Request
) -> list[int]:
    names = [attribute.name for attribute in attributes]
    if request.labels and request.names:
        return request.labels.find(names)
    marked = re.search(r"(?<![^\s:'\"])-[Cc]\s+(-?[0-9]{1,18})(?![0-9])", relation)
    if path := xml_beside(source.path):
        return read_vocabulary(path).find(names, path)
    if marked:
        count = int(marked[1])
    elif request.labels:
        count = -request.labels.count
    else:
        raise BadFile(
            "nothing says which attributes are labels: there is no Mulan XML beside it and no "
            f"'-C n' in its @relation. Give {option('labels')} the XML, the names, or the number "
            "of labels at the end of a row."
        )
    if not 0 < abs(count) <= len(names):
        raise BadFile(
            f"{abs(count)} of its {len(names)} attributes cannot be labels. "
            f"Correct '-C' in its @relation, or give {option('labels')} their names."
        )
    return list(range(count) if count > 0 else range(len(names) + count, len(names)))


def _meanings(label: _Attribute) -> dict[str, float]:
    if label.kind in ("numeric", "real", "integer"):
        return {"0": 0.0, "1": 1.0}
    meanings = {choice: as_number(choice) for choice in label.choices}
    binary = {choice: value for choice, value in meanings.items() if value in (0, 1, -1)}
    if not meanings or len(binary) < len(meanings):
        holds = show_some(label.choices) or f"values of type {show(label.kind)}"
        raise BadFile(
            f"label {show(label.name)} takes {holds}, not 0 and 1. Multi-target data is not "
            f"supported; if this is a feature, name the labels with {option('labels')}.",
            label.line,
        )
    return {choice: float(value or 0) for choice, value in binary.items()}


def _value(cell: str, label: _Attribute, meanings: dict[str, float], number: int) -> float:
    text = _unquote(cell)
    value = as_number(text) if text else None
    if value is None or (label.choices and value not in meanings.values()):
        allowed = f"one of {show_some(label.choices)}" if label.choices else "a number"
        raise BadFile(f"{show(text)} in label {show(label.name)} is not {allowed}.", number)
    return value


def _ends_in_weight(tokens: list[str]) -> bool:
    return len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"


def _has_weight(line: str, number: int) -> bool:
    return line.find("{", 1) > 0 and _ends_in_weight(_split(line, number))


def _without_weight(tokens: list[str]) -> list[str]:
    if _ends_in_weight(tokens):
        return tokens[: -4 if tokens[-4] == "," else -3]
    return tokens


def _dense_row(line: str, width: int, number: int) -> list[str]:
    if _needs_tokens(line):
        cells = [token for token in _without_weight(_split(line, number)) if token != ","]
    else:
        cells = line.removesuffix(",").split(",")
    if len(cells) != width:
        raise BadFile(
            f"this row has {len(cells)} values for {width} attributes. Write ? for a missing "
            "value, and quote text.",
            number,
        )
    return cells


def _sparse_row(line: str, width: int, number: int) -> dict[int, str]:
    tokens = [token for token in _without_weight(_split(line, number)) if token != ","]
    places, cells = tokens[1:-1:2], tokens[2:-1:2]
    if tokens[-1] != "}" or len(places) != len(cells) or not all(map(_is_index, places)):
        raise BadFile("this row is not of the form '{index value, index value, ...}'.", number)
    row = dict(zip(map(int, places), cells, strict=True))
    if len(row) < len(places):
        raise BadFile("this row gives an attribute twice. Keep one value.", number)
    if row and max(row) >= width:
        raise BadFile(
            f"index {max(row)} is past its {width} attributes, which count from 0.", number
        )
    return row


def _is_index(token: str) -> bool:
    return token.isascii() and token.isdigit() and len(token) < 19
