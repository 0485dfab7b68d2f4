"""Reading a hierarchy of labels, and a weight for each label."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from mlfast._files import PathLike
from mlfast._hierarchy.graph import Hierarchy
from mlfast._messages import option
from mlfast.io._context import respellings
from mlfast.io._errors import BadFile, naming, show
from mlfast.io._formats.csv_records import Record, Splitter
from mlfast.io._formats.numbers import as_number, is_missing_word, is_numeric
from mlfast.io._formats.obo import is_obo, read_obo
from mlfast.io._text.source import OpenFile, open_file
from mlfast.io._vocabulary import is_xml, xml_labels

_ID = r"(?:[ _.-]?(?:id|code|name|label|term))?"
_is_parent_title = re.compile(rf"(?i)(?:parents?|broader|superclass|is_a){_ID}").fullmatch
_is_child_title = re.compile(rf"(?i)(?:child|narrower|subclass|id|code|label|term){_ID}").fullmatch


def read_hierarchy(
    path: PathLike, namespace: str | None = None, *, encoding: str | None = None
) -> Hierarchy:
    r"""Read an OBO ontology, a table of children and parents, or Mulan's nested XML.

    Parameters
    ----------
    path : str or path
        Of OBO, the ``is_a`` and ``part_of`` edges within a namespace are read, with ``alt_id`` and
        obsolete terms. A table has a line per edge: the child and then its parent, which is empty
        for a root. A header that has a column ``parent`` allows any order and further columns.
    namespace : str, optional
        Which part of an ontology to take. It is needed if there are several.
    encoding : str, optional
        Of the file, where it cannot be told.

    Returns
    -------
    Hierarchy

    Examples
    --------
    >>> from pathlib import Path
    >>> from mlfast.io import read_hierarchy
    >>> _ = Path("pets.csv").write_text("child,parent\ncat,mammal\nmammal,animal\n")
    >>> dict(read_hierarchy("pets.csv"))
    {'animal': (), 'cat': ('mammal',), 'mammal': ('animal',)}
    """
    name = os.fsdecode(path)
    with naming(name, "hierarchy"), open_file(name, encoding=encoding) as source:
        try:
            if is_obo(source):
                return read_obo(source, namespace)
            if namespace is not None:
                raise BadFile(f"only OBO files have namespaces. Leave out {option('namespace')}.")
            parents: dict[str, list[str]] = {}
            for child, parent in xml_labels(source) if is_xml(source) else _edges(source):
                parents.setdefault(child, []).extend([parent] if parent else [])
            return Hierarchy(parents)
        except ValueError as error:  # such as a cycle
            raise BadFile(str(error)) from None


def _records(source: OpenFile) -> list[Record]:
    """Return the rows of a small table, whose delimiter is the one that most lines hold."""
    lines = [line for line in source.head.split(b"\n")[:200] if not line.startswith(b"# ")]
    uses = {mark: sum(mark.encode() in line for line in lines) for mark in "\t;,|"}
    uses["\t"] *= 2  # since names often hold the others
    delimiter = max(uses, key=uses.__getitem__)
    splitter = Splitter(blocks := source.blocks(), delimiter if uses[delimiter] else " ")
    records = [record for block in blocks for record in splitter.records(block)]
    records = [(line, cells) for line, cells in records if any(cells) and not _is_comment(cells)]
    if not records:
        raise BadFile("it holds no rows.")
    return records


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0] == "#" or cells[0].startswith("# ")


def _edges(source: OpenFile) -> list[tuple[str, str | None]]:
    records = _records(source)
    # Lines of one cell are roots, unless a header follows them.
    top = next((at for at, (_, cells) in enumerate(records) if sum(map(bool, cells)) > 1), 0)
    titles, child, parent, width = records[top][1], 0, 1, 2
    if named := [at for at, title in enumerate(titles) if _is_parent_title(title)]:
        others = [at for at, title in enumerate(titles) if title and at not in named]
        children = [at for at in others if _is_child_title(titles[at])] or others
        if len(named) > 1 or len(children) != 1:
            raise BadFile(
                "its header does not tell which columns to read. Name one 'child' and one "
                "'parent', and give no other such a name.",
                records[top][0],
            )
        records, child, parent, width = records[top + 1 :], children[0], named[0], len(titles)
    for line, cells in records:
        cells += [""] * (width - len(cells))
        if any(cells[width:]) or not cells[child]:
            raise BadFile(
                "this is not a child and its parent. Write one edge on each line, and head any "
                "wider table with 'child' and 'parent'.",
                line,
            )
    labels = {cells[child] for _, cells in records}
    edges = [(cells[child], _parent(cells[parent], labels, line)) for line, cells in records]
    _refuse_misspelled({above for _, above in edges if above} - labels, labels)
    if not any(above for _, above in edges):
        raise BadFile("no line has a parent. Write a child and its parent on each line.")
    return edges


def _parent(cell: str, children: Collection[str], line: int) -> str | None:
    """Read a cell that could, as it stands, invent a root."""
    if cell in children:
        return cell
    if re.fullmatch(r"[0-9]+\.0", cell) and all(map(str.isdecimal, children)):
        return cell[:-2]  # as pandas writes whole numbers in a column that has gaps
    parts = re.split(r"\s*[|;,]\s*", cell)
    if len(parts) > 1 and all(part in children for part in parts):
        raise BadFile(f"{show(cell)} lists several parents. Write a line for each.", line)
    return None if is_missing_word(cell) else cell


def _refuse_misspelled(roots: Collection[str], children: Collection[str]) -> None:
    for twin, root in respellings([*sorted(children), *sorted(roots)]):
        if root in roots:
            raise BadFile(
                f"the parent {root!a} is nearly the label {twin!a}. Spell them alike or, if it is "
                "another root, give it a line of its own."
            )


def read_label_weights(
    path: PathLike, encoding: str | None = None
) -> dict[str, float] | list[float]:
    """Read lines of a label and its weight, or of a weight alone, perhaps below a header."""
    name = os.fsdecode(path)
    with naming(name), open_file(name, encoding=encoding) as source:
        records = [(line, list(filter(None, cells))) for line, cells in _records(source)]
        while len(records) > 1 and not is_numeric(records[0][1][-1]):
            del records[0]  # a title or a header
        width, weights = min(len(records[0][1]), 2), {}
        for line, cells in records:
            if len(cells) != width or (weight := as_number(cells[-1])) is None:
                raise BadFile("write a label and then its weight, with a decimal point.", line)
            if (label := cells[0] if width == 2 else str(line)) in weights:
                raise BadFile(f"{show(label)} has a second weight here. Keep one.", line)
            weights[label] = weight
    return weights if width == 2 else list(weights.values())
