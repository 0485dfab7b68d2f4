"""The keys that benchmarks name, against the reference and against the tools that have them."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

import mlfast
import reference
from awkward import TIES, close, given, plain, problem, weights
from reference import UNKNOWN

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # about 0 / 0


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
def test_lwlrap_matches_the_reference(path, small_blocks, ties, unstored):
    y_true, y_score = problem(24, 6 if ties == "expected" else 40, unknown=True, unstored=unstored)
    y_true[:, 2], w = 0, weights(24)
    sums, support = w @ reference.cell_precisions(y_true, y_score, ties), w @ (y_true == 1)
    by_label = sums / np.where(support > 0, support, np.nan)
    pair, options = (y_true, given(y_score)), {"ties": ties, "ignore": UNKNOWN, "sample_weight": w}
    close(mlfast.lwlrap(*pair, **options), sums.sum() / support.sum())
    close(mlfast.lwlrap(*pair, per_label=True, **options), by_label)
    report = mlfast.evaluate(*pair, metrics="lwlrap", label_groups={"a": [0, 1, 2]}, **options)
    close(report.per_label["lwlrap"], by_label)
    close(report.label_groups["a"]["lwlrap"], sums[:3].sum() / support[:3].sum())


def test_lwlrap_is_lrap_weighted_by_the_relevant_labels():
    y_true, y_score = plain(80, 12)
    y_true[0], y_true[1], y_score = 0, 1, y_score.round(1)
    lrap = sk.label_ranking_average_precision_score(y_true, y_score, sample_weight=y_true.sum(1))
    close(mlfast.lwlrap(y_true, y_score), lrap)


@pytest.mark.parametrize("undefined", ["skip", 1])
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
def test_rates_of_the_top_k_match_the_reference(ties, unstored, undefined):
    y_true, y_score = problem(12, 6, unknown=True, unstored=unstored)
    y_true[:, 0], y_score[:, 1], w = 0, -np.inf, weights(12)
    options = {"ties": ties, "ignore": UNKNOWN, "sample_weight": w, "undefined": undefined}
    for k in (1, 3):
        chances = reference.top_k_chances(y_true, y_score, k, ties)
        tp, taken, support = w @ (chances * (y_true == 1)), w @ chances, w @ (y_true == 1)
        sizes = {"precision": taken, "recall": support, "f1": (taken + support) / 2}
        for name, size in sizes.items():
            keys = [f"{name}_micro@{k}", f"{name}_macro@{k}"]
            report = mlfast.evaluate(y_true, given(y_score), metrics=keys, **options)
            values = tp / np.where(size > 0, size, np.nan)
            if undefined == "skip":
                values[(size == 0) & (support > 0)] = 0
            close(report[keys[0]], tp.sum() / size.sum())
            close(report[keys[1]], reference.mean(values, undefined=undefined))


@pytest.mark.parametrize("undefined", ["skip", 0])
def test_set_keys_match_the_reference(small_blocks, undefined):
    y_true, y_score = problem(40, 9, unknown=True)
    y_pred, w = y_score > 0.3, weights(40)
    y_true[:, 0], y_pred[:, :2] = 0, False

    def expected(name, average, beta=1):
        formula = partial(reference.of_sets, name, undefined=undefined, beta=beta)
        return reference.averaged(formula, y_true, y_pred, average, w, undefined)

    wanted = {
        f"f{beta}_{average}": expected("f1", average, beta)
        for beta in (0.5, 1, 2)
        for average in ("micro", "macro", "weighted", "samples")
    }
    options = {"ignore": UNKNOWN, "sample_weight": w, "undefined": undefined}
    for average in ("macro", "samples"):
        p, r = expected("precision", average), expected("recall", average)
        wanted |= {f"f1_{average}_of_means": 2 * p * r / (p + r), f"f0_{average}": p}
        wanted[f"recall_{average}"] = r
    for name in ("mcc", "balanced_accuracy"):
        wanted |= {f"{name}_{average}": expected(name, average) for average in ("micro", "macro")}
        close(getattr(mlfast, name)(y_true, y_pred, average=None, **options), expected(name, None))
    report = mlfast.evaluate(y_true, y_pred=y_pred, metrics=wanted, **options)
    close(list(report.values()), list(wanted.values()))


@pytest.mark.parametrize("weight", [1e-200, 1, 1e200])
def test_mcc_reaches_both_ends_under_any_weights(weight):
    y_true = plain(20, 3)[0]
    mcc = partial(mlfast.mcc, y_true, average="micro", sample_weight=np.full(20, float(weight)))
    assert (mcc(y_true), mcc(1 - y_true)) == (1, -1)


def test_a_negative_mcc_has_a_negative_interval():
    y_true, y_score = plain(300, 4)
    low, high = mlfast.evaluate(y_true, 1 - y_score, metrics="mcc_macro", ci=0.9).intervals[
        "mcc_macro"
    ]
    assert -1 < low < high < 0


def test_mcc_has_no_mean_over_rows():
    with pytest.raises(ValueError, match="'micro', 'macro' or None"):
        mlfast.mcc([[1, 0]], [[1, 0]], average="samples")


def test_scikit_learn_agrees():
    y_true, y_score = plain(90, 6)
    y_pred = y_score > 0.5
    for name, theirs in [
        ("mcc", sk.matthews_corrcoef),
        ("balanced_accuracy", sk.balanced_accuracy_score),
    ]:
        ours = partial(getattr(mlfast, name), y_true, y_pred)
        close(ours(average="micro"), theirs(y_true.ravel(), y_pred.ravel()))
        close(ours(average="macro"), np.mean(list(map(theirs, y_true.T, y_pred.T))))
    top = y_score >= np.sort(y_score)[:, [-2]]
    for average in ("micro", "macro"):
        keys = [f"{name}_{average}@2" for name in ("precision", "recall", "f1")]
        theirs = sk.precision_recall_fscore_support(y_true, top, average=average)[:3]
        close(list(mlfast.evaluate(y_true, y_score, metrics=keys).values()), theirs)


def test_torchmetrics_agrees():
    torch = pytest.importorskip("torch")
    theirs = pytest.importorskip("torchmetrics.functional")
    y_true, y_score = plain(40, 8)
    truth, scores = torch.tensor(y_true).long(), torch.tensor(y_score)
    mcc = theirs.classification.multilabel_matthews_corrcoef(scores, truth, 8)
    close(mlfast.mcc(y_true, y_score > 0.5, average="micro"), mcc.item(), 1e-5)
    # It divides by the hits, so that a row's sum of precisions is its value times those.
    means = [
        theirs.retrieval.retrieval_average_precision(*row, top_k=3)
        for row in zip(scores, truth, strict=True)
    ]
    hits = 3 * mlfast.precision_at_k(y_true, y_score, k=3, per_sample=True)
    ours = mlfast.map_at_k(y_true, y_score, k=3, per_sample=True, undefined=0)
    close(ours * np.minimum(y_true.sum(axis=1), 3), np.array(means) * hits, 1e-5)


@pytest.mark.parametrize(
    ("typed", "key"),
    {
        "P@5": "precision@5",
        "P@k": "precision@5",
        "R@10": "recall@10",
        "RP@5": "r_precision@5",
        "PSP@3": "ps_precision@3",
        "PSnDCG@3": "ps_ndcg@3",
        "nDCG@3": "ndcg@3",
        "ndcg_at_10": "ndcg@10",
        "MAP@12": "map@12",
        "mAP": "pr_auc_macro",
        "LRAP": "average_precision",
        "LWLRAP": "lwlrap",
        "AUROC": "roc_auc_macro",
        "micro AUC": "roc_auc_micro",
        "micro_ap": "pr_auc_micro",
        "f1": "f1_micro",
        "AUC-ROC": "roc_auc_macro",
        "AUPRC": "pr_auc_macro",
        "CF1": "f1_macro_of_means",
        "OF1": "f1_micro",
        "Macro-F1": "f1_macro",
        "macro_f1_score": "f1_macro",
        "macro P@5": "precision_macro@5",
        "Micro F1@8": "f1_micro@8",
        "F2": "f2_micro",
        "F0.5": "f0.5_macro",
        "MCC": "mcc_micro",
        "One-Error": "one_error",
        "HammingLoss": "hamming_loss",
        "dprime": "d_prime",
        "exact match": "subset_accuracy",
        "f1_marco": "f1_macro",
    }.items(),
)
def test_an_unknown_key_points_to_the_right_one(typed, key):
    with pytest.raises(ValueError, match=rf"nearest keys are {key}(,|\.$)"):
        mlfast.evaluate([[1, 0]], [[0.6, 0.2]], metrics=[typed])
