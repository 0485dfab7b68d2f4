"""`convention=`, against the tools that install and the recorded values of the others."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

import command
import mlfast
from awkward import EVERY_KEY, RANKING, close, plain, sparse, weights
from mlfast._definitions.conventions import CONVENTIONS
from mlfast._definitions.table import parse

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # about 0 / 0

GAINS = np.arange(1.0, 9)


@pytest.fixture
def data():
    """Empty and full rows, unused labels, and rows in which nothing is predicted."""
    y_true, y_score = plain(60, 8)
    y_true[:4], y_true[:, [2, -1]] = 0, 0
    y_score[2:6] /= 2
    y_score[:, [2, -1]] /= 100
    return y_true.astype(np.int64), y_score


def keys_of(name):
    return [key for key in EVERY_KEY if CONVENTIONS[name].rule_of(parse(key))]


def check(name, y_true, y_score, theirs, rtol=1e-12, **options):
    """Compare every key that the convention claims."""
    assert set(theirs) == set(keys_of(name))
    report = mlfast.evaluate(y_true, y_score, metrics=theirs, convention=name, **options)
    for key, value in theirs.items():
        np.testing.assert_allclose(report[key], value, rtol=rtol, err_msg=key)


@pytest.mark.parametrize("name", CONVENTIONS)
def test_each_rule_belongs_to_a_key(name):
    assert {
        key.replace("f2", "fX").replace("@3", "@") for key in keys_of(name) if "@1" not in key
    } == set(CONVENTIONS[name].rules)


@pytest.mark.parametrize("case", ["unused labels", "a full row", "all defined"])
def test_scikit_learn(data, case):
    y_true, y_score = data[0], data[1].round(1)
    y_true[7] |= case == "a full row"
    if case == "all defined":
        y_true[::2, :4], y_true[1::2, :4] = [1, 0, 1, 0], [0, 1, 0, 1]
        y_true[0, -1] = 1
    y_pred = y_score > 0.5
    theirs = {
        "coverage": sk.coverage_error(y_true, y_score),
        "ranking_loss": sk.label_ranking_loss(y_true, y_score),
        "average_precision": sk.label_ranking_average_precision_score(y_true, y_score),
        "hamming_loss": sk.hamming_loss(y_true, y_pred),
        "subset_accuracy": sk.accuracy_score(y_true, y_pred),
        **{f"ndcg@{k}": sk.ndcg_score(y_true, y_score, k=k) for k in (1, 3)},
    }
    for average in ("micro", "macro", "weighted", "samples"):
        for name, function, other in [
            ("precision", sk.precision_score, y_pred),
            ("recall", sk.recall_score, y_pred),
            ("f1", sk.f1_score, y_pred),
            ("f2", partial(sk.fbeta_score, beta=2), y_pred),
            ("jaccard", sk.jaccard_score, y_pred),
            ("roc_auc", sk.roc_auc_score, y_score),
            ("pr_auc", sk.average_precision_score, y_score),
        ]:
            theirs[f"{name}_{average}"] = function(y_true, other, average=average)
    check("sklearn", y_true, y_score, theirs)


@pytest.mark.parametrize("full_row", [False, True])
def test_torchmetrics(data, full_row):
    torch = pytest.importorskip("torch")
    functions = pytest.importorskip("torchmetrics.functional.classification")
    y_true, y_score = data
    y_true[7] |= full_row
    y_score[9, 0] = 0.5

    def call(name, **options):
        function = getattr(functions, f"multilabel_{name}")
        return function(torch.tensor(y_score), torch.tensor(y_true), num_labels=8, **options).item()

    theirs = {
        "coverage": call("coverage_error"),
        "ranking_loss": call("ranking_loss"),
        "average_precision": call("ranking_average_precision"),
        "hamming_loss": call("hamming_distance"),
        "subset_accuracy": call("exact_match"),
    }
    names = {"f1": "f1_score", "jaccard": "jaccard_index", "roc_auc": "auroc"}
    names |= {"pr_auc": "average_precision"}
    for average in ("micro", "macro", "weighted"):
        theirs[f"f2_{average}"] = call("fbeta_score", beta=2.0, average=average)
        for name in ("precision", "recall", "specificity", *names):
            theirs[f"{name}_{average}"] = call(names.get(name, name), average=average)
    check("torchmetrics", y_true, y_score, theirs, 1e-5)

    y_true[10:20] = -1
    ours = mlfast.evaluate(y_true, y_score, convention="torchmetrics", ignore=-1)
    close(ours["subset_accuracy"], call("exact_match", ignore_index=-1), 1e-5)


@pytest.mark.parametrize("hold", [np.asarray, sparse])
def test_napkinxc(data, hold):
    napkin = pytest.importorskip("napkinxc.metrics")
    y_true, y_score = data
    y_true[:, 6] = 0  # the last label that occurs is only predicted
    y_true[10, 0], y_score[10, 0] = 1, 1e-9  # napkinXC fails if its top 5 miss nothing
    true, predicted = ([np.flatnonzero(r).tolist() for r in y] for y in (y_true, y_score > 0.5))
    theirs = {
        f"f1_{average}": napkin.f1_measure(true, predicted, average=average)
        for average in ("micro", "macro", "samples")
    }
    names = {"hit_rate": "abandonment", "labels_hit": "coverage", "f1_macro": "macro_f1_measure"}
    names |= {"precision_macro": "macro_precision", "recall_macro": "macro_recall"}
    at_k = {
        name: getattr(napkin, f"{names.get(name, name)}_at_k")(true, y_score)
        for name in ("precision", "recall", "ndcg", *names)
    }
    for name in ("precision", "recall", "ndcg"):
        at_k[f"ps_{name}"] = getattr(napkin, f"ps{name}_at_k")(true, y_score, GAINS)
    theirs |= {f"{name}@{k}": values[k - 1] for name, values in at_k.items() for k in (1, 3)}
    check("napkinxc", y_true, hold(y_score), theirs, inverse_propensity=GAINS)


def test_napkinxc_counts_the_unused_ids_of_sparse_input():
    y_true, y_pred = (mlfast.LabelSets(rows, labels=5000) for rows in ([[3], [99]], [[3], [7]]))
    report = mlfast.evaluate(y_true, y_pred=y_pred, metrics="f1_macro", convention="napkinxc")
    assert report["f1_macro"] == 1 / 100


TIED, FALLING = [0.5] * 4, [0.9, 0.8, 0.2, 0.1]


@pytest.mark.parametrize(
    ("truth", "scores", "sklearn", "mulan", "meka"),
    [
        ("1000", TIED, (4, 1, 1 / 4), (3, 1, 1 / 4, 1), (1, 1 / 4, 0)),
        ("0001", TIED, (4, 1, 1 / 4), (0, 0, 1, 0), (0, 1 / 4, 1)),
        ("0100", FALLING, (2, 1 / 3, 1 / 2), (1, 1 / 3, 1 / 2, 1), (1 / 3, 1 / 2, 1)),
        ("0100 0000", FALLING, (1, 1 / 6, 3 / 4), (1 / 2, 1 / 6, 1 / 2, 1), (1 / 6, 3 / 4, 1)),
        ("0100 1111", FALLING, (3, 1 / 6, 3 / 4), (2, 1 / 6, 3 / 4, 1 / 2), (1 / 6, 3 / 4, 1 / 2)),
    ],
)
@pytest.mark.parametrize("copies", [1, 4096])  # of which many short rows are looked up
def test_recorded_rankings(truth, scores, sklearn, mulan, meka, copies):
    y_true = np.array([list(map(int, row)) for row in truth.split()] * copies)
    run = partial(mlfast.evaluate, y_true, np.tile(scores, (len(y_true), 1)))
    close(list(run(metrics=RANKING[:3], convention="sklearn").values()), sklearn)
    close(list(run(metrics=RANKING, convention="mulan").values()), mulan)
    close(list(run(metrics=RANKING[1:], convention="meka").values()), meka)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("mulan", [1, 1, 1, np.nan]), ("meka", [1 / 2, 1, 1 / 2, np.nan])],
)
def test_recorded_rules_for_empty_sets(name, expected):
    keys = ["f1_samples", "jaccard_samples", "f1_macro", "roc_auc_macro"]
    report = mlfast.evaluate(
        [[1, 0], [0, 0]], [[0.9, 0.1], [0.2, 0.3]], metrics=keys, convention=name
    )
    close(list(report.values()), expected)
    assert "1 label without a value was counted as nan in roc_auc_macro." in report.notes
    assert not any("Nothing is left" in note for note in report.notes)


def test_mulan_gives_1_for_0_over_0_only_without_errors():
    y_true, y_pred = [[0, 0], [0, 0], [1, 1], [1, 1]], [[0, 0], [1, 0], [0, 0], [1, 1]]
    report = mlfast.evaluate(y_true, y_pred=y_pred, convention="mulan")
    names = ("precision", "recall", "specificity")
    assert [report[f"{name}_samples"] for name in names] == [2 / 4, 2 / 4, 2.5 / 4]


@pytest.mark.parametrize("hold", [np.asarray, sparse])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("cut", [0.0, 0.3, 0.5])
def test_a_score_at_the_threshold(dtype, hold, cut):
    below = np.nextafter(dtype(cut), dtype(-1))
    y_score = hold(np.array([[cut, below]], dtype))
    for name, recall in [("mulan", 0.5), ("meka", 0.5), ("torchmetrics", 0)]:
        for threshold in (cut, [cut, cut]):
            report = mlfast.evaluate([[1, 1]], y_score, threshold=threshold, convention=name)
            assert report["recall_micro"] == recall


@pytest.mark.parametrize("name", CONVENTIONS)
def test_groups_intervals_and_dask(data, small_blocks, name):
    da = pytest.importorskip("dask.array")
    y_true, y_score, w, groups = data[0], data[1].round(1), weights(60), np.arange(60) % 2
    y_true[7] = 1
    run = partial(mlfast.evaluate, convention=name, label_groups={"some": [0, 2, 5]})
    report = run(y_true, y_score, sample_weight=w, groups=groups, ci=0.99, n_resamples=40)
    alone = run(y_true[1::2], y_score[1::2], sample_weight=w[1::2])
    close(list(report.groups[1].values()), list(alone.values()))
    chunks = da.from_array(y_true, (25, 8))
    chunked = run(chunks, y_score, sample_weight=w, ci=0.99, ci_method="jackknife")
    for key, value in report.items():
        close(chunked[key], value)
        if value == value and not key.startswith("labels_hit"):
            for low, high in (report.intervals[key], chunked.intervals[key]):
                assert low - 1e-12 <= value <= high + 1e-12, key


def test_the_report_says_what_it_follows(data):
    keys = ["coverage", "one_error", "precision_macro@2"]
    report = mlfast.evaluate(*data, metrics=keys, convention="sklearn")
    assert (
        report.notes[0] == "The figures follow scikit-learn, except one_error, precision_macro@2."
    )
    assert mlfast.Report.from_json(report.to_json()).settings["convention"] == "sklearn"
    own = mlfast.evaluate(*data, metrics=keys)
    assert "convention" not in own.settings
    assert [report[key] for key in keys[1:]] == [own[key] for key in keys[1:]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"convention": "mulan", "ties": "grouped"}, "overrule ties="),
        ({"convention": "mulan", "undefined": "skip"}, "overrule undefined="),
        ({"convention": "weka"}, "one of 'sklearn'"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        mlfast.evaluate(*data, **options)


def test_the_flag(monkeypatch):
    monkeypatch.chdir(command.EXAMPLES)
    line = "evaluate truth.csv scores.csv --metrics coverage"
    report = command.document(f"{line} --convention sklearn")
    assert report["settings"]["convention"] == "sklearn"
    close(report["metrics"]["coverage"], command.metrics(f"{line} --undefined -1")["coverage"] + 1)
    for flag, value in [("--ties", "grouped"), ("--undefined", "skip")]:
        refusal = command.refusal(f"{line} --convention meka {flag} {value}")
        assert refusal.startswith("--convention meka has its own rule")
        assert f"overrule {flag}." in refusal
