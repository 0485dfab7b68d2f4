"""The terms and edges of an ontology in the OBO flat file format, 1.2 or 1.4.

Only the lines that shape the graph are parsed. The libraries parse every line, which on a file the
size of the Gene Ontology takes fastobo or obonet several times as long as the rest of a command.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain

from mlfast._hierarchy.graph import Hierarchy
from mlfast._messages import option, warn
from mlfast.io._errors import BadFile, show, show_some
from mlfast.io._text.source import OpenFile

_TAGS = "id|is_a|namespace|alt_id|relationship|is_obsolete|default-namespace"
# A value is words, which end where a comment (!) or the trailing modifiers ({) begin.
_WORD = r"[^\s\\!{]*+(?:\\.[^\s\\!{]*+)*+"
_clauses = re.compile(rf"\n[ \t]*+(\[\w+\]|(?:{_TAGS}):)[ \t]*+({_WORD})[ \t]*+({_WORD})(.*)")
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_PART_OF = ("part_of", "BFO:0000050")
_is_conditional = re.compile(r"\s*\{[^}]*gci_relation").match  # it holds in some taxon, for example


@dataclass(slots=True)
class _Term:
    namespace: str = ""
    is_obsolete: bool = False
    ids: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    alt_ids: tuple[str, ...] = ()


def is_obo(source: OpenFile) -> bool:
    """Tell an OBO file by its name or its first lines."""
    return source.suffix == ".obo" or bool(
        re.search(rb"(?m)^(\[Term\]|format-version:)", source.head)
    )


def read_obo(source: OpenFile, namespace: str | None) -> Hierarchy:
    """Return the hierarchy of one namespace, or of the only one."""
    terms = _read_terms(b"".join([b"\n", *source.blocks()]).decode())
    live = {name: term for name, term in terms.items() if not term.is_obsolete}
    sizes = Counter(term.namespace for term in live.values())
    if not sizes:
        raise BadFile("it has no [Term] that is not obsolete. Check that it is an OBO file.")
    if namespace not in sizes and (namespace is not None or len(sizes) > 1):
        cause = "several namespaces" if namespace is None else f"no namespace {show(namespace)}"
        raise BadFile(f"it has {cause}. Choose with {option('namespace')} from {show_some(sizes)}.")
    own = {name for name, term in live.items() if namespace in (None, term.namespace)}

    claims = {(alias, name) for name, term in live.items() for alias in term.alt_ids}
    uses = Counter(alias for alias, _ in claims)  # one that two terms claim means neither
    meant = {alias: name for alias, name in claims if uses[alias] == 1 and alias not in live}
    parents = {name: term.parents for name, term in live.items() if name in own}
    strays = set(chain.from_iterable(parents.values())) - own
    for name, listed in parents.items():
        if not strays.isdisjoint(listed):
            parents[name] = tuple(own.intersection(map(meant.get, listed, listed)))
    if undefined := strays - terms.keys() - meant.keys():
        warn(
            f"{source.path} does not define the parents {show_some(sorted(undefined))}, so the "
            "edges to them were left out. Check that the file is whole; imports are not followed."
        )
    return Hierarchy(
        parents,
        aliases={alias: name for alias, name in meant.items() if name in own},
        obsolete=terms.keys() - live.keys() - meant.keys(),
        outside=(live.keys() - own) | {alias for alias, name in meant.items() if name not in own},
    )


def _read_terms(text: str) -> dict[str, _Term]:
    """Stanzas with the same id describe one term, and a stanza's tags may come in any order."""
    if "\\\n" in text:  # a line goes on after a backslash that is not itself escaped
        text = re.sub(r"\\(\\|\n)", lambda found: "" if found[1] == "\n" else found[0], text)
    stanzas: list[_Term] = []
    term, default = _Term(), ""
    for tag, value, target, rest in _clauses.findall(text):
        if tag == "relationship:" and value in _PART_OF:
            tag, value = "is_a:", target
        if "\\" in value:
            value = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value)
        if tag == "is_a:":
            if "gci_relation" not in rest or not _is_conditional(rest):
                term.parents += (value,)
        elif tag == "id:":
            term.ids += (value,)
        elif tag == "namespace:":
            term.namespace = value
        elif tag[0] == "[":
            term = _Term()  # which other kinds of stanza fill to no effect
            if tag == "[Term]":
                stanzas.append(term)
        elif tag == "alt_id:":
            term.alt_ids += (value,)
        elif tag == "is_obsolete:":
            term.is_obsolete = value == "true"
        elif tag == "default-namespace:":
            default = value
    terms: dict[str, _Term] = {}
    for number, term in enumerate(stanzas, 1):
        if len(term.ids) != 1 or not term.ids[0]:
            found = f"the ids {show_some(term.ids)}" if any(term.ids) else "no id"
            raise BadFile(f"[Term] number {number:,} has {found}. Give each exactly one.")
        first = terms.setdefault(term.ids[0], term)
        first.namespace = term.namespace or first.namespace or default
        if first is not term:
            first.is_obsolete |= term.is_obsolete
            first.parents += term.parents
            first.alt_ids += term.alt_ids
    return terms
