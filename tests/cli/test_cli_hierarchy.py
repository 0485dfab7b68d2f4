"""The flags of a hierarchy give what the library's options do."""

import pytest

import mlfast
from awkward import close
from command import metrics, output, refusal, run, write

PETS = {"cat": "mammal", "dog": "mammal", "mammal": "animal", "eel": "animal"}
NAMES = ["cat", "dog", "eel", "mammal"]
Y_TRUE = mlfast.LabelSets([["cat"], ["dog"], ["cat"]], NAMES)
Y_SCORE = mlfast.TopK([[0, 2], [0, 3], [1, -1]], [[0.9, 0.2], [0.7, 0.4], [0.6, 0]], n_labels=4)
SCORES = "a\tcat\t0.9\na\teel\t0.2\nb\tcat\t0.7\nb\tmammal\t0.4\nc\tdog\t0.6\n"
LONG = "--input-format long --scores-format long --hierarchy pets.csv"
JOB = f"evaluate truth.tsv scores.tsv {LONG}"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = "".join(f"{child},{parent}\n" for child, parent in PETS.items())
    write(pets_csv=edges, truth_tsv="a\tcat\nb\tdog\nc\tcat\n", scores_tsv=SCORES)


def same(line, **options):
    expected = mlfast.evaluate(Y_TRUE, Y_SCORE, hierarchy=PETS, **options)
    found = metrics(line)
    close([found[key] for key in expected], list(expected.values()))


def test_the_flags():
    same(JOB)
    assert not run(JOB).said
    same(f"{JOB} --propagate fill --drop-roots", propagate="fill", drop_roots=True)
    keys = {"metrics": ["fmax", "smin"]}
    same(f"{JOB} --metrics fmax,smin --threshold-step 0.5", threshold_step=0.5, **keys)
    write(bits_tsv="cat\t2\ndog\t3\neel\t1\nmammal\t0.5\nanimal\t0\n")
    same(
        f"{JOB} --metrics fmax,smin --label-weights bits.tsv",
        label_weights=[2, 3, 1, 0.5, 0],
        **keys,
    )


def test_weights_from_the_training_labels():
    write(train_tsv="d\teel\ne\tcat\nf\teel\ng\tdog\nh\tcat\n")
    train = mlfast.LabelSets([["eel"], ["cat"], ["eel"], ["dog"], ["cat"]], NAMES)
    gains = mlfast.inverse_propensity(train, hierarchy=PETS)
    by_hand = [[0, 0, 1, 0, 1], [1, 0, 0, 1, 1]] * 2 + [[0, 1, 0, 1, 1]]
    close(gains, mlfast.inverse_propensity(by_hand))
    same(
        f"{JOB} --train train.tsv --label-weights accretion --metrics smin,ps_ndcg@2",
        metrics=["smin", "ps_ndcg@2"],
        inverse_propensity=gains,
        label_weights=mlfast.information_accretion(train, PETS),
    )


def test_only_labels_outside_the_hierarchy_are_unknown():
    write(scores_tsv=SCORES + "c\tyak\t0.8\n", columns_csv="id,cat,dog\na,1,0\nb,0,1\nc,1,0\n")
    assert "'yak'" in run(JOB).err.splitlines()[-1]
    same(f"{JOB} --unknown-labels drop")
    flags = "--scores-format long --hierarchy pets.csv --unknown-labels drop"
    same(f"evaluate columns.csv scores.tsv {flags}")


def test_the_highest_of_repeated_scores_is_kept():
    write(scores_tsv="a\tcat\t0.1\n" + SCORES + "c\tdog\t0.3\n")
    same(JOB)
    assert "where a label has several (2 lines)" in output(JOB)


def test_numbers_as_codes():
    for name in ("pets.csv", "truth.tsv", "scores.tsv"):
        with open(name) as file:
            text = file.read()
        for number, label in enumerate([*NAMES, "animal"]):
            text = text.replace(label, str(500 + 100 * number))
        write(**{name.replace(".", "_"): text})
    same(JOB)


def test_compare_calibrate_and_predict():
    assert "fmax" in output(f"compare truth.tsv a=scores.tsv b=scores.tsv {LONG} --metrics fmax")
    output(f"calibrate truth.tsv scores.tsv {LONG} -o rule.json")
    rule = mlfast.calibrate(Y_TRUE, Y_SCORE, hierarchy=PETS)
    same(f"{JOB} --threshold rule.json", threshold=rule)
    predicted = output(
        "predict scores.tsv --input-format long --threshold rule.json --format jsonl"
    )
    assert predicted.count('"animal"') == 3


def test_label_groups_and_the_page(tmp_path):
    write(levels_csv="label,group\nanimal,top\nmammal,top\ncat,leaf\n")
    report = mlfast.Report.from_json(output(f"{JOB} --label-groups levels.csv --format json"))
    assert report.label_groups["top"].settings["n_labels"] == 2
    pytest.importorskip("matplotlib")
    output(f"{JOB} --html page.html")
    assert "animal" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_refusals():
    write(go_obo="[Term]\nid: cat\nnamespace: a\n[Term]\nid: dog\nnamespace: b\n")
    assert "--namespace from 'a', 'b'" in refusal(
        "evaluate truth.tsv scores.tsv --hierarchy go.obo"
    )
    assert "needs --hierarchy" in refusal("evaluate truth.tsv scores.tsv --namespace a")
    assert "needs --hierarchy and --train" in run(f"{JOB} --label-weights accretion").err
    assert "pets.csv" in refusal(f"{JOB} -o pets.csv")
