"""One cell that holds a row's labels: a Python or JSON structure, or the text of one."""

from __future__ import annotations

import ast
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any, TypeAlias

from mlfast.io._errors import BadFile, show
from mlfast.io._formats.columns import is_list_name, is_score_name
from mlfast.io._formats.numbers import as_value

RowLabels: TypeAlias = "list[Any] | dict[Any, Any]"

QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_is_flat_literal = re.compile(
    rf"""[\[({{]\s*+(?=['"]|(?<={{)[^'"]*,")(?:{QUOTED}|[^'"\[\](){{}}:])*+[\])}}]""", re.DOTALL
).fullmatch
_flat_items = re.compile(rf"{QUOTED}|[^\s,]+").findall
_is_nested = re.compile(
    r"""(?sx)(?: [\w.]*(?:array|tensor|set)\(.  # a call
        | [\[(]\s*[\[({] | \[[\w.]+\(  # a list of structures or calls
        | \{[^:]*:\s | [\[{]\s*['"]  # a mapping, or quotes that are out of order
    ).*[\])}]"""
).fullmatch
_is_label_name = re.compile(r"(?i)name|entity|term|id").fullmatch
_CONSTANTS = {"nan": math.nan, "inf": math.inf, "true": True, "false": False, "null": None}


def is_structure(text: str) -> bool:
    """Tell whether stripped text spells a list of quoted names, or something nested."""
    text = _unwrapped(text)
    is_closed = text[-1:] in ("]", ")", "}")
    return is_closed and bool(text == "[]" or _is_flat_literal(text) or _is_nested(text))


def parse_structure(text: str) -> Any:
    """Read JSON, or what Python, NumPy and PyTorch print. Nothing in it is run."""
    text = _unwrapped(text)
    if _is_flat_literal(text):  # NumPy prints no commas
        items = _flat_items(text[1:-1])
        if "..." in items:
            raise elided(text)
        return list(map(_unquote, items))
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(_Unwrap().visit(ast.parse(text, mode="eval")))
    except (IndexError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        raise BadFile(f"{show(text)} is neither JSON nor a Python literal. Correct it.") from None


def _unwrapped(text: str) -> str:
    """Take a structure out of a language model's code block, or a list out of R's c()."""
    if text.endswith("```"):
        return text.strip("`").removeprefix("json").removeprefix("python").strip()
    return text[1:] if text.startswith('c("') else text


def elided(text: str) -> BadFile:
    """Return the refusal of an array that was printed in short."""
    return BadFile(
        f"{show(text)} was shortened with ... when it was saved, so values are lost. Save it "
        "again with tolist(), or as Parquet or .npy."
    )


class _Unwrap(ast.NodeTransformer):
    """Takes the value out of np.float32(0.5) or tensor([1, 0]), and knows nan and true."""

    def visit_Call(self, node: ast.Call) -> Any:
        return self.visit(node.args[0])

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def _unquote(piece: str) -> str:
    if len(piece) < 2 or piece[0] not in "'\"" or piece[-1] != piece[0]:
        return piece
    if "\\" not in piece:
        return piece[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(piece))
    except (SyntaxError, ValueError):
        return piece[1:-1]


def as_labels(cell: Any) -> RowLabels:
    """Return a structure as a list of labels or values, or as a mapping from label to value."""
    if isinstance(cell, dict):
        return _from_object(cell)
    if not isinstance(cell, list | tuple | set):
        return [] if cell is None or cell != cell else [cell]
    items = cell if isinstance(cell, list) else list(cell)
    if not items or not isinstance(items[0], dict | list | tuple):
        if ... in items:
            raise elided(str(cell))
        return items
    first = items[0]
    with suppress(KeyError, TypeError):
        if isinstance(first, dict) and (label := _label_member(first)) is not None:
            if (score := _score_member(first)) is None:
                return [item[label] for item in items]
            if _is_scalar(first[label]):
                return as_mapping([(item[label], item[score]) for item in items])
    if all(map(is_pair, items)) and not any(isinstance(item, dict) for item in items):
        return as_mapping(items)
    if len(items) == 1:
        return as_labels(first)  # a batch of one
    if len(items) == 2 and all(isinstance(item, list | tuple) for item in items):
        return paired(*items)
    raise BadFile(f"{show(cell)} is not a list of labels or of label-score pairs.")


def paired(labels: Any, scores: Any) -> RowLabels:
    """Join a row's labels with the scores that stand beside them, in the same order."""
    labels, scores = as_labels(labels), as_labels(scores)
    if len(labels) != len(scores):
        raise BadFile(f"{len(labels)} labels stand beside {len(scores)} scores. Give each one.")
    return as_mapping(list(zip(labels, scores, strict=True)))


def is_pair(item: Any) -> bool:
    """Tell whether this is one label with its score, as an object or as a list of two."""
    if isinstance(item, dict):
        label, score = _label_member(item), _score_member(item)
        return None not in (label, score) and _is_scalar(item[label]) and _is_scalar(item[score])
    is_two = isinstance(item, list | tuple) and len(item) == 2
    return is_two and _is_scalar(item[0]) and type(item[1]) in (int, float, bool)


def _is_scalar(item: Any) -> bool:
    return isinstance(item, str | int | float)


def _label_member(item: dict[Any, Any]) -> Any:
    if "label" in item:
        return "label"
    names = [name for name in item if isinstance(name, str) and not is_score_name(name)]
    return next(filter(is_list_name, names), None) or next(filter(_is_label_name, names), None)


def _score_member(item: dict[Any, Any]) -> Any:
    if "score" in item:
        return "score"
    return next((name for name in item if isinstance(name, str) and is_score_name(name)), None)


def as_mapping(pairs: list[Any]) -> dict[Any, Any]:
    """Return a row's pairs of label and value, in which no label may repeat."""
    try:
        mapping = dict(pairs)
    except TypeError:
        raise BadFile(f"{show(pairs)} is not a list of label-score pairs.") from None
    if len(mapping) < len(pairs):
        raise BadFile("a label has two scores. Keep one.")
    return mapping


def maps_labels(cell: dict[Any, Any]) -> bool:
    """Tell whether an object gives a number for each of its members."""
    return all(as_value(value) is not None for value in cell.values())


def _from_object(cell: dict[Any, Any]) -> RowLabels:
    if maps_labels(cell) and cell.keys() != {"label", "score"}:
        return cell
    label, score = _label_member(cell), _score_member(cell)
    # One confidence beside a list of labels is the answer's, and no label's.
    if None not in (label, score) and _is_scalar(cell[label]) == _is_scalar(cell[score]):
        return paired(cell[label], cell[score])
    lists = [name for name, value in cell.items() if isinstance(value, list | dict)]
    if len(lists) > 1:
        lists = [name for name in lists if name == label]
    return as_labels(cell[lists[0]]) if len(lists) == 1 else cell
