import gzip

import pytest
from io_tools import cells, save

import mlfast
from mlfast.io import read_labels, read_scores

HEADER = r"""% a comment
@RELATION 'pets: -C 1'
@attribute 'it\'s a cat' {0,1}
@attribute note string
@attribute "dog, big"	{ 1, 0 } % the other way round
@attribute when date "yyyy-MM-dd"
@data
"""
XML = """<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
  <label name="dog, big"><label name="it&apos;s a cat"/></label>
</labels>"""
DENSE = "1,'a, b % c',0,?\n% gap\n0 , plain, '1', 2020-01-01\n?,'\\'',0,?\n"
SPARSE = "{0 1, 1 'a, b }', 2 0}\n{}\n{0 ?,2 0}\n"


@pytest.mark.parametrize("rows", [DENSE, SPARSE])
@pytest.mark.parametrize("name", ["pets.arff", "pets-test.arff.gz", "other"])
def test_the_xml_wins(tmp_path, rows, name):
    xml = save(tmp_path, "pets.xml", XML)
    path = save(tmp_path, name, gzip.compress((HEADER + rows).encode()))
    truth = read_labels(path, labels=xml if name == "other" else None)
    assert truth.label_names == ("it's a cat", "dog, big")
    assert cells(truth) == [[1, 0], [0, 1], [0, 0]]
    assert [index.tolist() for index in truth.unknown.nonzero()] == [[2], [0]]
    assert hasattr(truth.values, "indptr") == (rows is SPARSE)


@pytest.mark.parametrize(
    ("relation", "labels", "names"),
    [("'x: -C 2'", None, "ab"), ('"x: -C -2 -S 1"', None, "bc"), ("x", 1, "c"), ("x", "c,a", "ca")],
)
def test_which_attributes_are_labels(tmp_path, relation, labels, names):
    attributes = "".join(f"@attribute {name} numeric\n" for name in "abc")
    path = save(tmp_path, "t.arff", f"@relation {relation}\n{attributes}@data\n0.1,0.2,0.3\n")
    scores = read_scores(path, labels=labels)
    assert scores.label_names == tuple(names)
    assert cells(scores) == [[{"a": 0.1, "b": 0.2, "c": 0.3}[name] for name in names]]


def test_a_score_that_a_sparse_row_leaves_out_is_zero(tmp_path):
    header = "@relation '-C 2'\n@attribute a real\n@attribute b real\n@data\n"
    scores = read_scores(save(tmp_path, "s.arff", header + "{0 -2}\n{0 0, 1 -1}\n"))
    assert scores.values.tolist() == [[-2, 0], [0, -1]]
    assert mlfast.ranking_loss([[0, 1], [1, 0]], scores) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER.replace("-C 1", "") + DENSE, "nothing says which"),
        (HEADER.replace("-C 1", "-C 9") + DENSE, "9 of its 4 attributes"),
        (HEADER.replace("{0,1}", "{0,1,2}") + DENSE, "line 3: .* Multi-target"),
        (HEADER + "2,a,0,?\n", "line 8: '2' in label"),
        (HEADER + "1,a,0\n", "line 8: this row has 3 values for 4"),
        (HEADER + "1,'a,0,?\n", "line 8: a quote"),
        (HEADER + "{0 1, 4 1}\n", "line 8: index 4"),
        (HEADER + "{0 1, 0 0}\n", "line 8: .* twice"),
        (HEADER + "{0 1, 2 1\n", "line 8: .* not of the form"),
        (HEADER, "no rows"),
        (HEADER.replace("@data", ""), "no @data"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(save(tmp_path, "t.arff", text))


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<!DOCTYPE l [<!ENTITY a "note">]><l><label name="&a;"/></l>', "never expanded"),
        ("<l>" * 1000, "nests past"),
        ('<l><label name="bird"/></l>', "no column 'bird', which .*t.xml names"),
        ('<l><label name="note"></l>', "t.xml, line 1: this is not well-formed"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_xml(tmp_path, xml, message):
    save(tmp_path, "t.xml", xml)
    with pytest.raises(ValueError, match=message):
        read_labels(save(tmp_path, "t.arff", HEADER + DENSE))


@pytest.mark.parametrize("row", ["1,'{2}',0,?", "{0 1, 1 '{2}', 2 0}"])
def test_instance_weights(tmp_path, row):
    save(tmp_path, "pets.xml", XML)
    path = save(tmp_path, "pets.arff", f"{HEADER}{row}\n{row}, {{2}} % heavy\n{row} {{.5}}\n")
    truth = read_labels(path)
    assert (cells(truth), truth.weights.tolist()) == ([[1, 0]] * 3, [1, 2, 0.5])
    assert read_labels(save(tmp_path, "pets.arff", f"{HEADER}{row}, {{1}}\n")).weights is None
    for weight in ("-1", "heavy", "?", "inf"):
        with pytest.raises(ValueError, match=r"line 8: .* is not a weight"):
            read_labels(save(tmp_path, "pets.arff", f"{HEADER}{row}, {{{weight}}}\n"))


def test_attribute_weights_are_passed_over(tmp_path):
    attributes = "@attribute a {0,1} {0.5}\n@attribute b numeric {2}\n@attribute c {1,0}{3.0}\n"
    path = save(tmp_path, "t.arff", f"@relation '-C 3'\n{attributes}@data\n1,0,0\n{{1 1}}\n")
    assert cells(read_labels(path)) == [[1, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize("space", ["\xa0", "\u2009", "\u3000"])
def test_only_ascii_space_parts_words(tmp_path, space):
    text = (
        "@relation '-C -2'\n@attribute city {New_York,Rome}\n@attribute sci_fi {0,1}\n"
        "@attribute_drama_numeric\n@data\nNew_York,1,0\n{0 New_York, 2 1}\nNew_York, 1, 1\n"
    )
    truth = read_labels(save(tmp_path, "t.arff", text.replace("_", space)))
    assert truth.label_names == (f"sci{space}fi", "drama")
    assert cells(truth) == [[1, 0], [0, 1], [1, 1]]
