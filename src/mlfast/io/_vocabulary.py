"""The labels that `labels=` declares, in any of its forms."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from xml.parsers import expat

from mlfast._inputs.containers import as_count, as_names
from mlfast._messages import option
from mlfast.io._errors import MAX_LABELS, MAX_NESTING, BadFile, naming, repeated, show, show_some
from mlfast.io._text.source import OpenFile, open_file


@dataclass(frozen=True)
class Vocabulary:
    """The labels that `labels=` gave: their number, and perhaps their names.

    Mulan's XML says which labels there are but not their order, so it is not `ordered`.
    """

    count: int
    names: tuple[str, ...] | None = None
    ordered: bool = True

    def find(self, columns: Sequence[str], origin: str = option("labels")) -> list[int]:
        """Return the places of the named labels among a file's columns."""
        assert self.names is not None
        wanted = set(self.names)
        check_distinct(name for name in columns if name in wanted)
        place = {name: number for number, name in enumerate(columns)}
        if missing := [name for name in self.names if name not in place]:
            raise BadFile(
                f"it has no column {show_some(missing)}, which {origin} names. "
                f"Its columns are {show_some(columns)}."
            )
        places = [place[name] for name in self.names]
        return places if self.ordered else sorted(places)


def check_distinct(names: Iterable[str]) -> None:
    """Refuse labels that share a name."""
    if shared := repeated(names):
        raise BadFile(f"more than one label is named {show_some(shared)}. Name each once.")


def as_vocabulary(labels: Any) -> Vocabulary | None:
    """Make sense of `labels=`, in any form that a program or a command line gives it."""
    if labels is None or isinstance(labels, Vocabulary):
        return labels
    if isinstance(labels, str) and re.fullmatch("[0-9]{1,18}", labels):
        labels = int(labels)
    elif isinstance(labels, str) and not os.path.exists(labels):
        if span := re.fullmatch(r"([0-9]{1,8})\.\.([0-9]{1,8})", labels):
            labels = range(int(span[1]), int(span[2]) + 1)
        elif "," in labels or not re.search(r"[/\\]|\.(txt|xml|csv|tsv|gz|bz2|xz)$", labels):
            labels = [name.strip() for name in labels.split(",") if name.strip()]
    if isinstance(labels, str | os.PathLike):
        return read_vocabulary(os.fspath(labels))
    with naming(option("labels")):
        if isinstance(labels, Iterable):
            return _named(as_names(labels, "labels"))
        count = as_count(labels, "labels")
        if count > MAX_LABELS:
            raise BadFile(f"{count:,} is past the limit of {MAX_LABELS:,} labels.")
        return Vocabulary(count)


def read_vocabulary(path: str) -> Vocabulary:
    """Read Mulan's XML, or a file with one name per line."""
    with naming(path), open_file(path) as source:
        if is_xml(source):
            return _named([name for name, _ in xml_labels(source)], ordered=False)
        names = [line.strip() for _, line in source.lines()]
        while names and not names[-1]:
            names.pop()
        if "" in names:
            raise BadFile(
                "this line is empty, and skipping it would shift the ids of the labels below. "
                "Name the label or remove the line.",
                names.index("") + 1,
            )
        return _named(names)


def _named(names: Sequence[str], ordered: bool = True) -> Vocabulary:
    if not names:
        raise BadFile("it names no label. Give at least one.")
    check_distinct(names)
    return Vocabulary(len(names), tuple(names), ordered)


def is_xml(source: OpenFile) -> bool:
    """Tell Mulan's XML by its name or its start."""
    return source.suffix == ".xml" or bool(re.match(rb"\s*<(\?xml|!|labels\b)", source.head))


def xml_labels(source: OpenFile) -> list[tuple[str, str | None]]:
    """Return each label, and the one that it is nested in. Labels may nest to any depth."""
    parser = expat.ParserCreate("utf-8")
    labels = []
    enclosing: list[str | None] = [None]
    depth = 0  # of other elements

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if tag.rpartition(":")[2] == "label":
            if "name" not in attributes:
                raise BadFile("this <label> has no name. Give it one.", parser.CurrentLineNumber)
            labels.append((attributes["name"], enclosing[-1]))
            enclosing.append(attributes["name"])
        elif (depth := depth + 1) > MAX_NESTING:
            raise BadFile(f"it nests past the limit of {MAX_NESTING}.", parser.CurrentLineNumber)

    def end(tag: str) -> None:
        nonlocal depth
        if tag.rpartition(":")[2] == "label":
            enclosing.pop()
        else:
            depth -= 1

    def doctype(name: str, system: str | None, public: str | None, has_subset: bool) -> None:
        if system or has_subset:
            raise BadFile(
                "a DOCTYPE can declare entities, which are never expanded. Remove it.",
                parser.CurrentLineNumber,
            )

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(b"".join(source.blocks()).lstrip(), True)
    except expat.ExpatError as error:
        cause = show(expat.ErrorString(error.code), 80)
        raise BadFile(f"this is not well-formed XML ({cause}). Correct it.", error.lineno) from None
    return labels
