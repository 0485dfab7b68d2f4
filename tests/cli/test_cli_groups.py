"""`mlfast evaluate` with groups of rows and of labels."""

import csv
import tracemalloc

import numpy as np
import pytest

import mlfast
from command import document, output, refusal, run, write

NAMES = ["cat", "dog", "eel"]
TRUTH = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1], [1, 0, 1]])
SCORES = np.array([[9, 6, 1], [1, 8, 4], [7, 9, 1], [1, 2, 9], [3, 7, 8]]) / 10
SITES = ["site 1", "site 2", "site 1", "site 2", "site 2"]
LINE = "evaluate t.csv s.csv --metrics f1_micro,f1_macro"


def table(head, *columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [head, *zip(*columns, strict=True)])


@pytest.fixture(autouse=True)
def _beside_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(
        t_csv=table(["id", "site", *NAMES], "abcde", SITES, *TRUTH.T),
        s_csv=table(["id", *NAMES], "edcba", *SCORES[::-1].T),
    )


def library(**options):
    keys = ["f1_micro", "f1_macro"]
    return mlfast.evaluate(TRUTH, SCORES, metrics=keys, label_names=NAMES, **options)


def by_name(entries):
    return {entry["name"]: entry["metrics"] for entry in entries}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g_txt", "\n".join(SITES)),
        ("g_txt", "\n".join(["clinic", *SITES])),
        ("g_csv", table(["key", "clinic"], "edcba", SITES[::-1])),
        ("g_csv", table(["site 9", "z"], SITES[::-1], "edcba")),
        ("g_csv", table(["", "group", "n", "id"], range(5), SITES[::-1], "12121", "edcba")),
        ("g_json", str(SITES).replace("'", '"')),
        ("g_json", str(dict(zip("edcba", SITES[::-1], strict=True))).replace("'", '"')),
        ("g_npy", None),
    ],
)
def test_groups(name, text):
    write(**{name: text}) if text else np.save("g.npy", SITES)
    expected = {site: dict(own) for site, own in library(groups=SITES).groups.items()}
    assert by_name(document(f"{LINE} --groups {name.replace('_', '.')}")["groups"]) == expected
    assert by_name(document(f"{LINE} --group-column site")["groups"]) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g_json", '{"pets": ["dog", "cat"], "fish": ["eel"]}'),
        ("g_json", '{"pets": [1, 0], "fish": [2]}'),
        ("g_csv", "label,kind\ndog,pets\neel,fish\ncat,pets\n"),
        ("g_tsv", "pets\tdog\nfish\teel\npets\tcat\n"),
        ("g_csv", "1,pets\n2,fish\n0,pets\n"),
    ],
)
def test_label_groups(name, text):
    write(**{name: text})
    expected = library(label_groups={"pets": [0, 1], "fish": [2]}).label_groups
    found = document(f"{LINE} --label-groups {name.replace('_', '.')}")["label_groups"]
    assert by_name(found) == {group: dict(own) for group, own in expected.items()}


def test_groups_show_in_every_format():
    line = f"{LINE} --group-column site --label-groups frequency --format"
    for form in ("table", "markdown", "latex"):
        assert all(word in output(line, form) for word in ("site 2", "head"))
    report = library(groups=SITES, label_groups="frequency")
    expected = {("(all)", "(all)"): report["f1_micro"]}
    expected |= {(name, "(all)"): own["f1_micro"] for name, own in report.groups.items()}
    expected |= {("(all)", name): own["f1_micro"] for name, own in report.label_groups.items()}
    rows = csv.DictReader(output(line, "csv").splitlines())
    assert {(row["group"], row["label_group"]): float(row["f1_micro"]) for row in rows} == expected
    assert output(line, "csv", "--per-label").startswith("label,")


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("--groups g.csv", "x\ny\n\nx\ny\n", "g.csv, line 3: the group is empty"),
        ("--groups g.csv", "id,g\nb,x\na,\nc,x\nd,y\ne,y\n", "g.csv, line 3: the group is empty"),
        ("--groups g.csv", "group\nx\ny\nx\ny\n", "4 groups for 5 rows"),
        ("--groups g.csv", "x\ny\nx\ny\nx\ny\n", "6 groups for 5 rows"),
        ("--groups g.csv", "id,g\nb,x\nz,x\nc,x\nd,y\ne,y\n", "ids are not those of the truth"),
        ("--groups g.csv -o g.csv", "x\n", "would overwrite an input"),
        ("--groups g.csv --group-column site", "x\n", "not allowed with"),
        ("--group-column city", "", "no column 'city'. Give --group-column a number"),
        ("--label-groups g.csv", "cat,x\nfox,y\n", "line 2: 'fox' is not one of the labels"),
        ("--label-groups g.csv", "cat,x\nDog,y\n", "If 'Dog' is 'dog', spell it so"),
        ("--label-groups g.csv", "cat,x\ndog,\n", "line 2: the group is empty"),
    ],
)
def test_mistakes(flags, text, message):
    write(g_csv=text)
    assert message in refusal(f"{LINE} {flags}")


def test_a_group_that_is_spelled_in_two_ways():
    write(g_csv="north\nsouth\nNorth\nsouth\nnorth\n")
    assert "'north' and 'North' count as two groups" in run(f"{LINE} --groups g.csv").said


def test_an_empty_cell_in_the_group_column():
    write(t_csv=table(["id", "site", *NAMES], "abcde", ["x", "y", "", "x", "y"], *TRUTH.T))
    assert "t.csv, line 4: the group is empty" in refusal(f"{LINE} --group-column site")


@pytest.mark.parametrize("command", ["evaluate t.csv s.csv --ci", "compare t.csv a=s.csv b=s.csv"])
def test_macro_labels_and_the_method_of_intervals(command):
    found = document(f"{command} --metrics f1_macro --macro-labels relevant --ci-method jackknife")
    settings = found.get("reports", {"a": found})["a"]["settings"]
    assert (settings["macro_labels"], settings["ci_method"]) == ("relevant", "jackknife")


def test_ten_million_labels_need_no_table():
    write(t_txt="2 10000000\n7:1\n9999999:1\n", s_txt="2 10000000\n7:0.4\n3:0.2\n")
    tracemalloc.start()
    try:
        result = run("evaluate t.txt s.txt --metrics f1_micro")
        assert tracemalloc.get_traced_memory()[1] < 400e6
    finally:
        tracemalloc.stop()
    assert (result.status, "no score is above" in result.err) == (0, True)
