"""The recipes of docs/other-tools.md, against the tools themselves."""

import csv
from functools import partial

import numpy as np
import pytest
import scipy.special
from sklearn import metrics as sk

import mlfast
import mlfast.io
from awkward import AVERAGES, close, plain
from mlfast.compat import classic

KS = range(1, 5)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the peers', about 0 / 0


@pytest.fixture
def y_true():
    """Truth with empty rows and an unused label, so that each rule for 0 / 0 shows."""
    y_true = plain(60, 7)[0].astype(np.int64)
    y_true[:4], y_true[:, -1] = 0, 0
    return y_true


@pytest.fixture
def y_score():
    """Untied scores, with rows and labels in which nothing is above 0.5."""
    y_score = plain(60, 7)[1]
    y_score[2:6] /= 2
    y_score[:, -2:] /= 2
    return y_score


def test_scikit_learn(y_true, y_score):
    y_score = y_score.round(1)
    y_pred = y_score > 0.5
    close(mlfast.coverage(y_true, y_score, undefined=-1) + 1, sk.coverage_error(y_true, y_score))
    close(mlfast.ranking_loss(y_true, y_score, undefined=0), sk.label_ranking_loss(y_true, y_score))
    close(
        mlfast.average_precision(y_true, y_score, undefined=1),
        sk.label_ranking_average_precision_score(y_true, y_score),
    )
    close(
        mlfast.ndcg_at_k(y_true, y_score, k=3, ties="expected", undefined=0),
        sk.ndcg_score(y_true, y_score, k=3),
    )
    close(mlfast.subset_accuracy(y_true, y_pred), sk.accuracy_score(y_true, y_pred))
    close(mlfast.hamming_loss(y_true, y_pred), sk.hamming_loss(y_true, y_pred))
    for average in AVERAGES:
        for ours, theirs, other in [
            (mlfast.precision, sk.precision_score, y_pred),
            (mlfast.recall, sk.recall_score, y_pred),
            (mlfast.f_score, sk.f1_score, y_pred),
            (mlfast.jaccard, sk.jaccard_score, y_pred),
            (mlfast.pr_auc, sk.average_precision_score, y_score),
        ]:
            expected = theirs(y_true, other, average=average)
            close(ours(y_true, other, average=average, undefined=0), expected)
    for average in ("micro", "weighted", None):
        expected = sk.roc_auc_score(y_true, y_score, average=average)
        close(mlfast.roc_auc(y_true, y_score, average=average), expected)
    assert np.isnan(sk.roc_auc_score(y_true, y_score, average="macro"))
    close(
        mlfast.roc_auc(y_true, y_score, average="macro"),
        sk.roc_auc_score(y_true[:, :-1], y_score[:, :-1], average="macro"),
    )


@pytest.fixture
def torchmetrics():
    """Call one of its multi-label functions with our order of arguments."""
    torch = pytest.importorskip("torch")
    functions = pytest.importorskip("torchmetrics.functional.classification")

    def call(name, y_true, y_score, **options):
        function = getattr(functions, f"multilabel_{name}")
        tensors = torch.tensor(y_score), torch.tensor(y_true)
        return function(*tensors, num_labels=y_true.shape[1], **options).numpy()

    return call


close32 = partial(close, rtol=1e-5)  # torchmetrics works in float32


def test_torchmetrics_rankings(torchmetrics, y_true, y_score):
    tied = y_score.round(1)
    for name, ours in [
        ("coverage_error", mlfast.coverage(y_true, tied, undefined=-1) + 1),
        ("ranking_average_precision", mlfast.average_precision(y_true, tied, undefined=1)),
    ]:
        close32(ours, torchmetrics(name, y_true, tied))
    loss = partial(mlfast.ranking_loss, y_true, undefined=0)
    close32(loss(y_score), torchmetrics("ranking_loss", y_true, y_score))
    best, worst = loss(tied, ties="best"), loss(tied, ties="worst")
    theirs = torchmetrics("ranking_loss", y_true, tied)
    assert best < theirs < worst
    assert abs(theirs - torchmetrics("ranking_loss", y_true[:, ::-1] + 0, tied[:, ::-1] + 0)) > 1e-3


@pytest.mark.parametrize("ignore", [None, -1])
def test_torchmetrics_sets_and_areas(torchmetrics, y_true, y_score, ignore):
    y_score = y_score.round(1)
    assert (y_score == 0.5).any()
    if ignore:
        y_true[5::4, 1] = ignore
    report = mlfast.evaluate(y_true, y_score, undefined=0, ignore=ignore)
    theirs = partial(torchmetrics, y_true=y_true, y_score=y_score, ignore_index=ignore)
    names = {"f1": "f1_score", "jaccard": "jaccard_index", "roc_auc": "auroc"}
    names |= {"pr_auc": "average_precision"}
    for name in ("precision", "recall", "specificity", *names):
        close32(report[f"{name}_macro"], theirs(names.get(name, name)))
        for average in ("micro", "weighted"):
            close32(report[f"{name}_{average}"], theirs(names.get(name, name), average=average))
    close32(report["subset_accuracy"], theirs("exact_match"))
    close32(report["hamming_loss"], theirs("hamming_distance", average="micro"))
    close32(1 - report["hamming_loss"], theirs("accuracy", average="micro"))


def test_torchmetrics_squashes_a_batch_with_any_score_outside_0_and_1(
    torchmetrics, y_true, y_score
):
    logits = scipy.special.logit(y_score)
    f1 = partial(mlfast.evaluate, y_true, metrics=["f1_macro"], undefined=0)
    close32(f1(logits, threshold=0)["f1_macro"], torchmetrics("f1_score", y_true, logits))
    y_score[0, 0] = 1.01
    close32(f1(y_score, threshold=0)["f1_macro"], torchmetrics("f1_score", y_true, y_score))

    y_true, large = np.array([[1, 0], [0, 1]]), np.array([[30, 20], [20, 30]], np.float32)
    assert torchmetrics("auroc", y_true, large) == 0.5
    assert mlfast.roc_auc(y_true, large, average="macro") == 1


def test_napkinxc(y_true, y_score):
    napkin = pytest.importorskip("napkinxc.metrics")
    y_pred = y_score > 0.5
    true, predicted = ([np.flatnonzero(row).tolist() for row in y] for y in (y_true, y_pred))
    ranked = np.argsort(-y_score)[:, :5].tolist()
    gains = mlfast.inverse_propensity(y_true)
    close(gains, napkin.Jain_et_al_inverse_propensity(y_true))
    truth, top = mlfast.LabelSets(true, 7), mlfast.TopK(ranked, n_labels=7)
    report = mlfast.evaluate(truth, top, k=KS, inverse_propensity=gains, undefined=0)

    def at_k(name):
        return [report[f"{name}@{k}"] for k in KS]

    for name in ("precision", "recall", "ndcg"):
        close(at_k(name), getattr(napkin, f"{name}_at_k")(true, ranked, k=4))
        close(at_k(f"ps_{name}"), getattr(napkin, f"ps{name}_at_k")(true, ranked, gains, k=4))
    close(at_k("hit_rate"), napkin.abandonment_at_k(true, ranked, k=4))
    hit = mlfast.evaluate(truth, top, metrics=[f"labels_hit@{k}" for k in KS])
    close(list(hit.values()), napkin.coverage_at_k(true, ranked, k=4))
    close(7 * mlfast.hamming_loss(y_true, y_pred), napkin.hamming_loss(true, predicted))
    for average, undefined in [("micro", 0), ("samples", 0), ("macro", "skip")]:
        ours = mlfast.f_score(y_true, y_pred, average=average, undefined=undefined)
        close(ours, napkin.f1_measure(true, predicted, average=average))


def recorded(folder):
    with open(folder / "evaluation_test.csv", encoding="utf-8") as stream:
        figures = next(csv.DictReader(stream))
    return {name[:-4]: float(value) for name, value in figures.items() if "Time" not in name}


def check_testbed_sets(y_true, y_pred, theirs):
    report = mlfast.evaluate(y_true, y_pred=y_pred, undefined=1)
    for title, average in [("Example-wise", "samples"), ("Macro", "macro"), ("Micro", "micro")]:
        for name in ("Precision", "Recall", "F1", "Jaccard"):
            close(100 * report[f"{name.lower()}_{average}"], theirs[f"{title} {name}"])
    close(100 * report["hamming_loss"], theirs["Hamming Loss"])
    close(100 * report["subset_accuracy"], theirs["Subset Accuracy"])


def test_mlrl_testbed_sets(data):
    folder = data / "testbed-emotions"
    y_true, y_pred = (
        mlfast.io.read_labels(folder / f"{name}_test.arff")
        for name in ("ground_truth", "predictions")
    )
    check_testbed_sets(y_true, y_pred, recorded(folder))


def test_mlrl_testbed_where_undefined(y_true, y_score):
    """Its recorded run has no 0 / 0, so this calls its measures."""
    testbed = pytest.importorskip(
        "mlrl.testbed_sklearn.experiments.output.evaluation.measures_classification"
    )
    y_pred = y_score > 0.5
    theirs = {
        measure.name: 100 * measure.evaluate(y_true, y_pred)
        for measure in testbed.MULTI_LABEL_EVALUATION_MEASURES
        if "Time" not in measure.name
    }
    check_testbed_sets(y_true, y_pred, theirs)


def test_mlrl_testbed_rankings(data):
    folder = data / "boomer-scores"
    pair = [np.loadtxt(folder / f"{name}.csv", delimiter=",") for name in ("truth", "scores")]
    theirs = recorded(folder)
    close(mlfast.coverage(*pair, undefined=-1) + 1, theirs["Coverage Error"])
    close(mlfast.ranking_loss(*pair, undefined=0), theirs["Ranking Loss"])
    close(mlfast.average_precision(*pair, undefined=1), theirs["Label Ranking Average Precision"])
    close(100 * mlfast.ndcg_at_k(*pair, k=3, ties="expected", undefined=0), theirs["NDCG@3"])


def test_classic(y_true, y_score):
    y_true, y_score = 2 * y_true - 1, y_score.round(1)
    y_pred = np.where(y_score > 0.5, 1, -1)
    for theirs, ours in [
        (classic.compute_average_precision, mlfast.average_precision(y_true, y_score, ties="last")),
        (classic.compute_coverage, mlfast.coverage(y_true, y_score, ties="last", undefined=-1)),
        (classic.compute_one_error, mlfast.one_error(y_true, y_score, ties="first")),
        (classic.compute_ranking_loss, mlfast.ranking_loss(y_true, y_score)),
    ]:
        close(ours, theirs(y_score, y_true))
    close(mlfast.hamming_loss(y_true, y_pred), classic.compute_hamming_loss(y_pred, y_true))
