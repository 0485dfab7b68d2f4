"""Weka's ARFF, dense and sparse, with labels as Mulan or MEKA mark them."""

from __future__ import annotations

import math
import os
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from mlfast._messages import option
from mlfast.io._errors import BadFile, check_shape, show, show_some
from mlfast.io._formats.numbers import as_number
from mlfast.io._formats.structures import QUOTED
from mlfast.io._matrix import FileMatrix, as_csr, narrow
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile, split_name
from mlfast.io._vocabulary import check_distinct, read_vocabulary

# To Weka only ASCII is white space: a no-break space is part of a word.
_tokens = re.compile(rf"""(?a){QUOTED}|%.*|[{{}},]|[^\s{{}},%'"][^\s{{}},%]*+|['"]""").findall
_needs_tokens = re.compile(r"""(?a)['"%{}\s]""").search
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_SPLIT_SUFFIX = re.compile(r"(?i)[-_.](train|test|tra|tst|val|valid|dev)[-_.]?[0-9]*$")


@dataclass
class _Attribute:
    name: str
    line: int
    kind: str
    choices: list[str]


def read(source: OpenFile, file: File) -> FileMatrix:
    """Read the label attributes and the rows' weights. Truth is sparse if any row is.

    Scores are always dense, since one that a sparse row leaves out is 0, not absent.
    """
    lines = _content(source)
    relation, attributes = _header(lines)
    places = _label_places(source, relation, attributes, file)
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
    weights = array("d")
    is_sparse = False
    for number, line in lines:
        cells, weight = _row(line, number)
        weights.append(weight)
        if line.startswith("{"):
            is_sparse = True
            stored = _sparse_row(cells, len(attributes), number)
            row = defaults | {column_of[at]: cell for at, cell in stored.items() if at in column_of}
        else:
            _check_width(cells, len(attributes), number)
            row = {column: cells[place] for column, place in enumerate(places)}
        for column, cell in row.items():
            value = meanings[column].get(cell)
            if cell == "?":
                unknown.append(len(values))
                value = np.nan
            elif value is None:
                value = _value(cell, labels[column], meanings[column], number)
            if value:
                values.append(value)
                indices.append(column)
        indptr.append(len(values))

    def matrix(data: Any) -> Any:
        rows = as_csr(data, np.array(indices), np.array(indptr), len(labels))
        rows.eliminate_zeros()
        if is_sparse and not file.scores:
            return rows.sorted_indices()
        check_shape(*rows.shape, dense=True)
        return rows.toarray()

    data, mask = np.array(values), None
    if unknown and not file.scores:
        mask = np.zeros(len(data), dtype=bool)
        mask[np.array(unknown)] = True
        data[mask] = 0
    return FileMatrix(
        matrix(data if file.scores else narrow(data)),
        label_names=[label.name for label in labels],
        unknown=None if mask is None else matrix(mask),
        weights=None if weights.count(1) == len(weights) else np.array(weights),
    )


def _content(source: OpenFile) -> Iterator[tuple[int, str]]:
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
        return token.strip()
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
        if len(tokens) < 3 or tokens[0].lower() != keyword:  # parted by no-break spaces
            tokens = _split(" ".join(line.split()), number)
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
        # The attribute's own weight may follow, in braces too. It means nothing to a metric.
        listed = takewhile("}".__ne__, tokens[3:]) if kind == "{" else ()
        choices = [_unquote(token) for token in listed if token != ","]
        if not depth:
            attributes.append(_Attribute(_unquote(tokens[1]), number, kind, choices))
        depth += kind == "relational"
    raise BadFile("it has no @data line. Check that the file is whole.")


def xml_beside(path: str) -> str | None:
    """Return the file that Mulan would keep the labels of the data at `path` in, if it exists."""
    stem, _ = split_name(path)
    places = (f"{name}.xml" for name in (stem, _SPLIT_SUFFIX.sub("", stem)))
    return next(filter(os.path.isfile, places), None)


def _label_places(
    source: OpenFile, relation: str, attributes: list[_Attribute], file: File
) -> list[int]:
    names = [attribute.name for attribute in attributes]
    if file.vocabulary and file.label_names:
        return file.vocabulary.find(names)
    marked = re.search(r"(?<![^\s:'\"])-[Cc]\s+(-?[0-9]{1,18})(?![0-9])", relation)
    if path := xml_beside(source.path):
        return read_vocabulary(path).find(names, path)
    if marked:
        count = int(marked[1])
    elif file.vocabulary:
        count = -file.vocabulary.count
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


def _row(line: str, number: int) -> tuple[list[str], float]:
    """Return a row's tokens without the commas, and its weight."""
    if not _needs_tokens(line):
        return line.removesuffix(",").split(","), 1.0
    tokens = [token for token in _split(line, number) if token != ","]
    if len(tokens) <= 3 or tokens[-3] != "{" or tokens[-1] != "}":
        return tokens, 1.0
    weight = as_number(tokens[-2])
    if weight is None or not 0 <= weight < math.inf:
        raise BadFile(f"{show(tokens[-2])} is not a weight. Give a number of 0 or more.", number)
    return tokens[:-3], weight


def _check_width(cells: list[str], width: int, number: int) -> None:
    if len(cells) != width:
        raise BadFile(
            f"this row has {len(cells)} values for {width} attributes. Write ? for a missing "
            "value, and quote text.",
            number,
        )


def _sparse_row(tokens: list[str], width: int, number: int) -> dict[int, str]:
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
