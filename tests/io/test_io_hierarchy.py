"""OBO, tables of edges, nested XML, and weights by label."""

import gzip

import pytest

from mlfast import Hierarchy
from mlfast.io import read_hierarchy
from mlfast.io._hierarchy import read_label_weights

OBO = r"""format-version: 1.4
default-namespace: process
! is_a: X:nothing

[Term]
id: X:1 ! the root
def: "Mentions [Term] and is_a: X:4, \
is_a: X:5 on a line that goes on." []

[Typedef]
id: part_of
is_a: overlaps
namespace: external

[Term]
name: tags come in any order, and this ends in a backslash \\
id: X:2
alt_id: X:20
alt_id: X:both
is_obsolete: false
is_a: X:1 {source="a paper"} ! the root

[Term]
id: X:3
alt_id: X:both
relationship: part_of X:20 ! by its other id
relationship: part_of Y:1
relationship: part_of_something X:4
relationship: regulates X:4
relationship: part_of X:4 {gci_relation="part_of", gci_filler="taxon:1"}
intersection_of: X:4

[Term]
id: X:4
  is_a:X:1!tight

[Term]
id: X:5
is_obsolete: true
is_a: X:1

[Term]
id: X:20
is_obsolete: true

[Term]
id: X:a\!b\Wc
relationship: BFO:0000050 X:4

[Term]
id: X:4
is_a: X:2

[Instance]
id: X:9

[Term]
id: Y:1
alt_id: Y:10
namespace: place"""
PETS = Hierarchy({"cat": ["mammal", "pet"], "mammal": "animal", "sea eel": None})
TABLE = "cat,mammal\ncat,pet\nmammal,animal\nsea eel,\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "form", [OBO, OBO.replace("\n", "\r\n"), OBO.encode("utf-8-sig"), gzip.compress(OBO.encode())]
)
def test_obo(saved, form):
    assert read_hierarchy(saved(form), "process") == Hierarchy(
        {"X:2": "X:1", "X:3": "X:2", "X:4": ["X:1", "X:2"], "X:a!b c": "X:4"},
        aliases={"X:20": "X:2"},
        obsolete=["X:5"],
        outside=["Y:1", "Y:10"],
    )


def test_a_parent_that_is_not_defined(saved):
    with pytest.warns(UserWarning, match="does not define the parents 'X:0'"):
        assert dict(read_hierarchy(saved("[Term]\nid: X:1\nis_a: X:0\n"))) == {"X:1": ()}


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", "\t").replace("eel\t", "eel"),
        TABLE.replace(",", " ; ").replace("\n", "\r\n\r\n").encode("utf-16"),
        "# made by hand, today\nChild,Parent\n" + TABLE.replace(",\n", ",NA\n"),
        "topic,broader\n" + TABLE,
        "sep=;\nOur pets;\n\nparent;child\nmammal;cat\npet;cat\nanimal;mammal\n;sea eel\n",
        ',parent_id,id,note\n0,mammal,cat,"a, b"\n1,pet,cat\n2,animal,mammal,\n3,,"sea eel",\n',
        '<labels><label name="animal"><label name="mammal"><label name="cat"/></label></label>'
        '<label name="pet"><label name="cat"/></label><label name="sea eel"/></labels>',
    ],
)
def test_tables_and_xml(saved, text):
    assert read_hierarchy(saved(text)) == PETS


@pytest.mark.parametrize("text", ["1 0\n2 0\n", "child,parent\n0,\n1,0.0\n2,0.0\n"])
def test_numbers(saved, text):
    assert read_hierarchy(saved(text)) == Hierarchy({1: 0, 2: 0})


def test_depth_10_000(saved):
    chain = Hierarchy({label + 1: label for label in range(10_000)})
    xml = "".join(f'<label name="{label}">' for label in range(10_001)) + "</label>" * 10_001
    obo = "".join(f"[Term]\nid: {label + 1}\nis_a: {label}\n" for label in range(10_000))
    assert read_hierarchy(saved(f"<labels>{xml}</labels>")) == chain
    assert read_hierarchy(saved(obo + "[Term]\nid: 0\n")) == chain


@pytest.mark.parametrize(
    ("text", "namespace", "message"),
    [
        (OBO, None, r"several namespaces. Choose with namespace= .* 'process', 'place'"),
        (OBO, "Place", "no namespace 'Place'"),
        ("format-version: 1.2\n", None, r"no \[Term\]"),
        ("[Term]\nid: a\n[Term]\nname: b\n", None, "number 2 has no id"),
        ("[Term]\nid: a\nTerm]\nid: b\n", None, "has the ids 'a', 'b'"),
        ("[Term]\nid: a\nis_a: a\n", None, "file.txt: The hierarchy has a cycle.*'a' -> 'a'"),
        (TABLE, "pets", "only OBO files have namespaces"),
        ("a,b\nc,d,e\n", None, "line 2: this is not a child and its parent"),
        ("a,\nb,\nc,a|b\n", None, r"line 3: 'a\|b' lists several parents"),
        ("x,y,parent\na,b,c\n", None, "does not tell which columns"),
        ("cat,Mammal\nmammal,animal\n", None, "'Mammal' is nearly the label 'mammal'"),
        ("cat,pet\ndog,Pet\n", None, "'pet' is nearly the label 'Pet'"),
        ("cat\ndog\n", None, "no line has a parent"),
        ("\n", None, "no rows"),
    ],
)
def test_refusals(saved, text, namespace, message):
    with pytest.raises(ValueError, match=message):
        read_hierarchy(saved(text), namespace)


def test_label_weights(saved):
    for text in (
        "GO:1\t0.5\nGO:2\t0\n",
        "Bits,\nterm,bits\nGO:1,0.5,\nGO:2,0,\n",
        "GO:1 0.5\nGO:2  0",
    ):
        assert read_label_weights(saved(text)) == {"GO:1": 0.5, "GO:2": 0}
    assert read_label_weights(saved("0.5\n2\n")) == [0.5, 2]
    for text in ("a\t1\na\t2\n", "a\t1\nb\tmuch\n", "a\t1\n2\n"):
        with pytest.raises(ValueError, match="line 2"):
            read_label_weights(saved(text))
