"""Evaluation in a hierarchy, against data that is closed by the definitions."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import mlfast
from awkward import EVERY_KEY, UNKNOWN, close, given, probabilities, same_report, weights
from mlfast import Hierarchy, LabelSets, TopK

N_ROWS, N_COLUMNS = 40, 12
PETS = {"cat": "mammal", "dog": "mammal", "mammal": "animal", "eel": "animal"}


def random_dag(n_labels, seed):
    """Return parents by number. Some labels have several, and some none."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(n_labels).tolist()
    return {
        label: rng.choice(order[:at], min(at, rng.choice(4, p=[0.1, 0.5, 0.3, 0.1]))).tolist()
        for at, label in enumerate(order)
    }


def evaluated(parents, n_columns):
    labels = set(range(n_columns))
    while more := {parent for label in labels for parent in parents[label]} - labels:
        labels |= more
    return sorted(labels)


def closed(parents, y_true, y_score, propagate="max"):
    """Return truth and scores over the labels of `evaluated`. NaN is no score."""
    n_columns = y_true.shape[1]
    labels = evaluated(parents, n_columns)
    children = {label: [c for c in labels if label in parents[c]] for label in labels}

    def marks(row, label):
        own = {y_true[row, label]} if label < n_columns else set()
        return own.union(*(marks(row, child) for child in children[label]))

    def truth(row, label):
        if label < n_columns and y_true[row, label] == UNKNOWN:
            return UNKNOWN
        found = marks(row, label)
        return 1 if 1 in found else UNKNOWN if UNKNOWN in found else 0

    def score(row, label):
        own = y_score[row, label] if label < n_columns and y_true[row, label] != UNKNOWN else np.nan
        below = np.fmax.reduce([np.nan, *(score(row, child) for child in children[label])])
        if propagate == "max":
            return np.fmax(own, below)
        return below if (own == 0 or np.isnan(own)) and not np.isnan(below) else own

    return (
        np.array([[rule(row, label) for label in labels] for row in range(len(y_true))])
        for rule in (truth, score)
    )


def case(seed, unstored):
    y_true, y_score = probabilities(N_ROWS, N_COLUMNS, unstored=unstored)
    rng = np.random.default_rng(seed)
    y_true[rng.random(y_true.shape) < 0.6] = 0
    y_score[rng.random(y_true.shape) < 0.2] = 0
    return random_dag(18, seed), y_true, y_score


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("propagate", ["max", "fill"])
@pytest.mark.parametrize("drop_roots", [False, True])
def test_every_key_is_that_of_the_closed_data(seed, unstored, propagate, drop_roots, small_blocks):
    parents, y_true, y_score = case(seed, unstored)
    labels = evaluated(parents, N_COLUMNS)
    kept = [at for at, label in enumerate(labels) if parents[label] or not drop_roots]
    truth, scores = (part[:, kept] for part in closed(parents, y_true, y_score, propagate))
    by_label = {
        "inverse_propensity": 1 + weights(len(labels), 1),
        "label_weights": weights(len(labels), 2),
        "threshold": weights(len(labels), 3),
    }
    options = {"metrics": EVERY_KEY, "ignore": UNKNOWN, "sample_weight": weights(N_ROWS)}
    options["ties"] = ["grouped", "first", "expected"][seed]
    report = mlfast.evaluate(
        scipy.sparse.csr_array(y_true) if seed else y_true,
        given(y_score),
        hierarchy=parents,
        propagate=propagate,
        drop_roots=drop_roots,
        label_groups={"some": [str(labels[at]) for at in kept[1::2]] if seed == 2 else kept[1::2]},
        **by_label,
        **options,
    )
    expected = mlfast.evaluate(
        truth,
        given(scores) if unstored else np.nan_to_num(scores),
        label_groups={"some": range(1, len(kept), 2)},
        **{name: values[kept] for name, values in by_label.items()},
        **options,
    )
    same_report(report, expected)
    same_report(report.label_groups["some"], expected.label_groups["some"])
    assert list(map(int, report.per_label["label"])) == [labels[at] for at in kept]


@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
def test_hard_predictions(hold):
    parents, y_true, y_score = case(0, False)
    y_pred = (y_score > 0.8) & (y_true != UNKNOWN)
    truth, pred = closed(parents, y_true, y_pred.astype(float))
    report = mlfast.evaluate(y_true, y_pred=hold(y_pred), hierarchy=parents, ignore=UNKNOWN)
    same_report(report, mlfast.evaluate(truth, y_pred=pred == 1, ignore=UNKNOWN))


@pytest.mark.parametrize("unstored", [False, True])
def test_violations(unstored, small_blocks):
    parents, y_true, y_score = case(1, unstored)
    w, lowest = weights(N_ROWS), np.nan_to_num(y_score, nan=-1)
    pairs = [
        (lowest[row, child] > lowest[row, parent], w[row])
        for row in range(N_ROWS)
        for child in range(N_COLUMNS)
        for parent in set(parents[child])
        if parent < N_COLUMNS and UNKNOWN not in y_true[row, [child, parent]]
    ]
    options = {"hierarchy": parents, "ignore": UNKNOWN, "sample_weight": w}
    report = mlfast.evaluate(y_true, given(y_score), metrics=["hierarchy_violations"], **options)
    violated, by_pair = np.transpose(pairs)
    close(report["hierarchy_violations"], np.average(violated, weights=by_pair))


@pytest.mark.parametrize("unstored", [False, True])
def test_batches_dask_groups_and_threads(unstored, small_blocks):
    parents, y_true, y_score = case(2, unstored)
    keys, groups = [*EVERY_KEY, "hierarchy_violations"], np.arange(N_ROWS) % 2
    gains = 1 + mlfast.information_accretion(y_true, parents, ignore=UNKNOWN)
    options = {"hierarchy": parents, "propagate": "fill", "drop_roots": True, "metrics": keys}
    options |= {"ignore": UNKNOWN, "inverse_propensity": gains, "label_weights": gains}
    whole = mlfast.evaluate(y_true, given(y_score), groups=groups, workers=1, **options)
    threaded = mlfast.evaluate(y_true, given(y_score), groups=groups, workers=3, **options)
    assert whole.to_dict() == threaded.to_dict()
    same_report(whole.groups[1], mlfast.evaluate(y_true[1::2], given(y_score[1::2]), **options))

    parts = [mlfast.Evaluator(**options) for _ in "ab"]
    for part, rows in zip(parts, np.split(np.arange(N_ROWS), [13]), strict=True):
        part.update(y_true[rows], given(y_score[rows]), groups=groups[rows])
    restored = mlfast.Evaluator.from_state_dict(json.loads(json.dumps(parts[0].state_dict())))
    report = restored.merge(pickle.loads(pickle.dumps(parts[1]))).compute()
    same_report(report, whole)
    same_report(report.groups[1], whole.groups[1])
    with pytest.raises(ValueError, match="differ in hierarchy"):
        restored.merge(mlfast.Evaluator(**options | {"hierarchy": random_dag(18, 9)}))

    da = pytest.importorskip("dask.array")
    report = mlfast.evaluate(da.from_array(y_true, 25), given(y_score), groups=groups, **options)
    same_report(report, whole)
    same_report(report.groups[1], whole.groups[1])


def test_intervals_and_comparisons():
    parents, y_true, y_score = case(0, False)
    y_true = np.maximum(y_true, 0)
    truth, scores = closed(parents, y_true, y_score)
    options = {"metrics": ["f1_micro", "roc_auc_macro"], "n_resamples": 50}
    result = mlfast.compare(y_true, {"a": y_score, "b": y_score**2}, hierarchy=parents, **options)
    expected = mlfast.compare(truth, {"a": scores, "b": scores**2}, **options)
    for key, difference in expected.differences["a", "b"].items():
        close(result.differences["a", "b"][key], difference)

    options |= {"metrics": ["hierarchy_violations"], "hierarchy": parents, "ci": 0.9}
    grouped = mlfast.evaluate(y_true, y_score, groups=np.arange(N_ROWS) % 2, **options)
    alone = mlfast.evaluate(y_true[1::2], y_score[1::2], **options)
    close(*(report.intervals["hierarchy_violations"] for report in (grouped.groups[1], alone)))


@pytest.mark.parametrize("unknown", [False, True])
def test_information_accretion(unknown, small_blocks):
    parents, y_true, y_score = case(1, False)
    y_true, w = y_true if unknown else np.maximum(y_true, 0), weights(N_ROWS)
    labels, (truth, _) = evaluated(parents, N_COLUMNS), closed(parents, y_true, y_score)
    expected = []
    for at, label in enumerate(labels):
        above = (truth[:, [labels.index(parent) for parent in parents[label]]] == 1).all(axis=1)
        share = (w @ (above & (truth[:, at] == 1)) + 1) / (w @ (above & (truth[:, at] >= 0)) + 1)
        expected.append(-np.log2(share))
    close(mlfast.information_accretion(y_true, parents, ignore=UNKNOWN, sample_weight=w), expected)


def test_other_names():
    hierarchy = Hierarchy(
        PETS, aliases={"kitty": "cat", "hound": "dog"}, obsolete=["dodo"], outside=["oak"]
    )
    names = ["oak", "kitty", "cat", "hound", "dodo"]
    y_true = LabelSets([["kitty", "oak"], ["hound", "dodo"]], names)
    y_score = [[0.9, 0.8, 0.3, 0.1, 0.9], [0.9, 0.0, 0.7, 0.6, 0.9]]
    report = mlfast.evaluate(y_true, y_score, hierarchy=hierarchy, propagate="fill")
    plain = LabelSets([["cat"], ["dog"]], ["cat", "dog"])
    expected = mlfast.evaluate(plain, [[0.8, 0.1], [0.7, 0.6]], hierarchy=PETS)
    close(list(report.values()), list(expected.values()))
    assert list(report.per_label["label"]) == ["cat", "animal", "dog", "mammal"]
    assert report.notes[1:4] == [
        "Read as the labels that they stand for: 'kitty', 'hound'.",
        "Left out as obsolete: 'dodo'.",
        "Left out as belonging to another namespace: 'oak'.",
    ]
    assert pickle.loads(pickle.dumps(hierarchy)) == hierarchy != Hierarchy(PETS)
    bits = mlfast.information_accretion(y_true, hierarchy)
    close(bits, np.log2(1.5) * np.array([0, 1, 1, 1, 0, 0, 1, 0]))


def test_depth_10_000_in_blocks_of_bounded_size():
    chain = Hierarchy({label: label + 1 for label in range(10_000)})
    y_true = LabelSets([[5000]] * 300, 5001)
    y_score = TopK([[0]] * 300, [[0.9]] * 300, n_labels=5001)
    report = mlfast.evaluate(y_true, y_score, hierarchy=chain, metrics=["precision_micro", "smin"])
    close(list(report.values()), [5001 / 10_001, 5000])


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", [None]])
def test_a_blank_parent_is_no_label(blank):
    assert Hierarchy({"cat": "pet", "pet": blank, "car": blank}).roots == ("car", "pet")


def test_numbered_parents_that_a_blank_turned_into_floats():
    table = pd.DataFrame({"child": [0, 1, 2], "parent": [None, 0, 3]})
    hierarchy = Hierarchy(dict(zip(table.child, table.parent, strict=True)))
    assert hierarchy == Hierarchy({1: 0, 2: 3})
    assert dict(Hierarchy({1.1: 1.0})) == {"1.0": (), "1.1": ("1.0",)}


def test_label_names_hold_the_training_columns_to_their_order():
    y_train = pd.DataFrame([[1, 0]], columns=["dog", "cat"])
    with pytest.raises(ValueError, match="another order"):
        mlfast.information_accretion(y_train, PETS, label_names=["cat", "dog"])


def test_each_name_has_one_meaning():
    with pytest.raises(ValueError, match="aliases stand for 'yak'"):
        Hierarchy(PETS, aliases={"ox": "yak"})
    with pytest.raises(ValueError, match="'cat' as a label, and also"):
        Hierarchy(PETS, obsolete=["cat"])


def test_a_cycle_is_shown():
    with pytest.raises(ValueError, match=r"'(a' -> 'b' -> 'c' -> 'a|b' -> 'c' -> 'a' -> 'b)'"):
        Hierarchy({"a": "b", "b": "c", "c": ["a", "root"]})
    with pytest.raises(ValueError, match="'a' -> 'a'"):
        Hierarchy({"a": "a"})
    with pytest.raises(ValueError, match=r"\(9,990 more\)"):
        Hierarchy({label: (label + 1) % 10_000 for label in range(10_000)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_names": ["cat", "yak"]}, "lacks the labels 'yak'"),
        ({"label_names": ["cat", "cat"]}, "share a name"),
        ({"label_names": None}, "Give label_names"),
        ({"propagate": "min"}, "must be 'max' or 'fill'"),
        ({"hierarchy": None, "propagate": "fill"}, "propagate needs hierarchy="),
        ({"hierarchy": None, "metrics": ["hierarchy_violations"]}, "needs hierarchy="),
        ({"hierarchy": "go.obo"}, "read_hierarchy"),
        ({"hierarchy": {}}, "has no label"),
        ({"hierarchy": {"cat": None, "dog": []}, "drop_roots": True}, "leaves no label"),
        ({"threshold": [0.5, 0.5]}, "each ancestor without a column: 'animal', 'mammal'"),
        ({"label_groups": {"top": ["animal"]}, "drop_roots": True}, "leaves no label"),
    ],
)
def test_refusals(options, message):
    options = {"hierarchy": PETS, "label_names": ["cat", "dog"]} | options
    with pytest.raises((TypeError, ValueError), match=message):
        mlfast.evaluate([[1, 0]], [[0.5, 0.2]], **options)
