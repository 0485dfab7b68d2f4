"""Log loss, Brier score, ECE and miscalibration."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

import mlfast
from awkward import LENGTHS, close, given, plain, probabilities, same_report, weights
from mlfast._cli import main
from mlfast.compat.sklearn import scorer
from reference import UNKNOWN

KEYS = ["log_loss", "brier", "ece_micro", "ece_macro", "miscalibration_macro"]
MOST = 52 * math.log(2)


def log_loss(y, p, w):
    return np.average(-np.log(np.maximum(np.where(y, p, 1 - p), 2**-52)), weights=w)


def brier(y, p, w):
    return np.average((y - p) ** 2, weights=w)


def ece(y, p, w):
    bins, total = np.minimum(np.floor(15 * p), 14), 0
    for own in (bins == number for number in set(bins)):
        gap = np.average(y[own], weights=w[own]) - np.average(p[own], weights=w[own])
        total += abs(gap) * w[own].sum() / w.sum()
    return total


def miscalibration(y, p, w):
    """The fit at a score is the largest, over the left ends, of the least mean of a range."""
    levels = np.unique(p)
    true, total = (
        np.append(0, [part[p <= level].sum() for level in levels]) for part in (w * y, w)
    )
    fit = [
        max(min((true[i + 1 :] - true[a]) / (total[i + 1 :] - total[a])) for a in range(i + 1))
        for i in range(len(levels))
    ]
    return brier(y, p, w) - brier(y, np.array(fit)[levels.searchsorted(p)], w)


def reference(formula, y_true, y_score, w, pooled=False):
    w = np.broadcast_to((np.ones(len(y_true)) if w is None else w)[:, None], y_true.shape)
    arrays = y_true == 1, np.nan_to_num(y_score.astype(float)), w
    known = (y_true != UNKNOWN) & (w > 0)
    if pooled:
        return formula(*(array[known] for array in arrays))
    return [
        formula(*(array[own, j] for array in arrays)) if own.any() else np.nan
        for j, own in enumerate(known.T)
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("n_rows", [7, 50])
def test_the_definitions(n_rows, unstored, weighted, dtype):
    y_true, y_score = probabilities(n_rows, 9, unstored=unstored)
    y_score, w = y_score.astype(dtype), weights(n_rows) if weighted else None
    y_true[:, 3] = UNKNOWN
    options = {"ignore": UNKNOWN, "sample_weight": w}
    report = mlfast.evaluate(y_true, given(y_score), metrics=KEYS, **options)
    for formula in (log_loss, brier, ece, miscalibration):
        name, by_label = formula.__name__, reference(formula, y_true, y_score, w)
        function = getattr(mlfast, name)
        close(report.per_label[name], by_label)
        close(function(y_true, given(y_score), average=None, **options), by_label)
        macro = function(y_true, given(y_score), average="macro", **options)
        close([macro, report.get(f"{name}_macro", macro)], [np.nanmean(by_label)] * 2)
        if formula is not miscalibration:
            micro = function(y_true, given(y_score), average="micro", **options)
            expected = reference(formula, y_true, y_score, w, pooled=True)
            close([micro, report[name + "_micro" * (formula is ece)]], [expected] * 2)


@pytest.mark.parametrize("n_labels", LENGTHS)
def test_every_width(n_labels):
    y_true, y_score = probabilities(37, n_labels)
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS[:3], ignore=UNKNOWN)
    for formula in (log_loss, brier, ece):
        close(report.per_label[formula.__name__], reference(formula, y_true, y_score, None))


def test_scikit_learn():
    (y_true, y_score), w = plain(400, 6), weights(400)
    y_score = y_score.round(2).clip(0.01, 0.99)
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS, sample_weight=w)
    flat = y_true.ravel(), y_score.ravel()
    close(report["log_loss"], sk.log_loss(*flat, sample_weight=w.repeat(6)))
    close(report["brier"], sk.brier_score_loss(*flat, sample_weight=w.repeat(6)))
    for y, p, ours in zip(y_true.T, y_score.T, report.per_label["miscalibration"], strict=True):
        fit = IsotonicRegression(out_of_bounds="clip").fit(p, y, w).predict(p)
        before, after = (sk.brier_score_loss(y, own, sample_weight=w) for own in (p, fit))
        close(ours, before - after)


def test_torch():
    torch = pytest.importorskip("torch")
    peer = pytest.importorskip("torchmetrics.functional.classification").binary_calibration_error
    y_true, y_score = plain(400, 6)
    y, p = torch.from_numpy(y_true), torch.from_numpy(y_score)
    report = mlfast.evaluate(y_true, logit(y_score), metrics=KEYS, logits=True)
    close(report["ece_micro"], float(peer(p.ravel(), y.ravel())), rtol=1e-6)
    by_label = [float(peer(*column)) for column in zip(p.T.contiguous(), y.T, strict=True)]
    close(report["ece_macro"], np.mean(by_label), rtol=1e-6)
    loss = torch.nn.functional.binary_cross_entropy_with_logits(p.logit(), y.double())
    close(report["log_loss"], float(loss))


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("logits", [False, True])
def test_no_digit_is_lost_however_small_the_loss(logits, n_rows):
    small = 2.0 ** -np.linspace(0.01, 51, 150)
    scores = np.linspace(-36, 36, 301) if logits else np.r_[small, 1 - small]
    for truth in (0, 1):
        with localcontext(prec=60):
            exact = [1 / (1 + (-x).exp()) if logits else x for x in map(Decimal, scores)]
            losses = [float(-(p if truth else 1 - p).ln()) for p in exact]
            squares = [float((truth - p) ** 2) for p in exact]
        y_score = np.tile(scores, (n_rows, 1))
        table = mlfast.evaluate(
            np.full(y_score.shape, truth), y_score, metrics=KEYS[:2], logits=logits
        ).per_label
        np.testing.assert_allclose(table["log_loss"], losses, rtol=1e-14)
        np.testing.assert_allclose(table["brier"], squares, rtol=1e-14)


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize(
    ("scores", "logits"),
    [([0, 1, 1, 0], False), ([-np.inf, np.inf, 800, -800], True), ([-99, 99, np.inf, -1e4], True)],
)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_certain_mistakes_are_clipped_and_counted(dtype, scores, logits, n_rows):
    y_true, y_score = [[1, 0, 1, 0]] * n_rows, np.array([scores] * n_rows, dtype)
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS[:2], logits=logits)
    close(list(report.values()), [MOST / 2, 0.5])
    assert any(note.startswith(f"In {2 * n_rows} cells") for note in report.notes)


def test_predicting_everything_is_not_perfect():
    close(mlfast.log_loss([[1, 0, 0, 0]], [[1, 1, 1, 1]]), 0.75 * MOST)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bin_holds_its_lower_edge_and_the_last_holds_one(dtype):
    for low, high in ((0.2, 0.25), (0.4, 0.45), (0.6, 0.65), (0.8, 0.85), (0.95, 1)):
        value = mlfast.ece([[1, 0]], np.array([[low, high]], dtype), average="micro")
        close(value, abs(0.5 - (low + high) / 2), rtol=1e-6)


@pytest.mark.parametrize("logits", [False, True])
def test_unstored_cells_tie_with_a_stored_probability_of_zero(logits):
    lowest = -np.inf if logits else 0.0
    y_true, y_score = [[0], [1], [1], [0]], np.array([[np.nan], [lowest], [0.5], [0.7]])
    dense = np.where(np.isnan(y_score), lowest, y_score)
    reports = (
        mlfast.evaluate(y_true, scores, metrics=KEYS, logits=logits)
        for scores in (given(y_score), dense)
    )
    same_report(*reports)


def test_millions_of_labels_stay_sparse():
    shape = (20_000, 5_000_000)
    places = np.arange(20_000), np.arange(20_000) % 10
    y_true = scipy.sparse.csr_array((np.arange(20_000) % 20 < 10, places), shape)
    y_score = scipy.sparse.csr_array((np.full(20_000, 0.25), places), shape)
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS)
    expected = [-math.log(0.25 * 0.75) / 2, 0.3125, 0.25, 0.25, 0.0625]
    close(np.array(list(report.values())) * shape[1], expected)


def test_light_rows_count_beside_a_heavy_unknown_one():
    y_true, y_score = [[UNKNOWN, 1], [1, 0], [0, 0]], [[0.5, 1], [0.5, 0], [0.25, 0]]
    options = {"ignore": UNKNOWN, "sample_weight": [1e30, 1, 1], "average": None}
    close(mlfast.brier(y_true, y_score, **options), [0.15625, 0])


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("hold", [np.array, scipy.sparse.csr_array])
def test_a_score_that_is_no_probability_is_refused(hold, key):
    y_score = hold(np.array([[0.5, 0], [0.25, -1.5]]))
    with pytest.raises(ValueError, match=rf"{key} needs .* -1.5 at row 1, column 1.*logits=True"):
        mlfast.evaluate([[1, 0], [0, 1]], y_score, metrics=[key])
    assert mlfast.evaluate([[1, 0], [0, UNKNOWN]], y_score, metrics=[key], ignore=UNKNOWN)[key] > 0


def test_a_hierarchy_is_closed_first():
    options = {"metrics": KEYS, "hierarchy": mlfast.Hierarchy({0: [1]})}
    report = mlfast.evaluate([[1, 0], [0, 0]], [[0.75, 0.5], [0.25, 0.5]], **options)
    closed = [[1, 1], [0, 0]], [[0.75, 0.75], [0.25, 0.5]]
    same_report(report, mlfast.evaluate(*closed, metrics=KEYS))
    with pytest.raises(ValueError, match=r"holds 2\.0\. If these are logits"):
        mlfast.evaluate([[1, 0]], [[2.0, 0.5]], **options)


def test_other_refusals():
    with pytest.raises(ValueError, match="threshold_step needs probabilities"):
        mlfast.evaluate([[1, 0]], [[2, -1]], metrics=["fmax"], logits=True, threshold_step=0.1)
    with pytest.raises(ValueError, match="NaN"):
        mlfast.log_loss([[1, 0]], [[0.5, np.nan]], logits=True)
    with pytest.raises(ValueError, match="only an order"):
        mlfast.brier([[1, 0]], mlfast.TopK([[0]], n_labels=2))
    with pytest.raises(ValueError, match="'micro', 'macro' or None; got 'samples'"):
        mlfast.ece([[1, 0]], [[0.5, 0.5]], average="samples")
    with pytest.raises(TypeError, match="logits must be True or False"):
        mlfast.brier([[1, 0]], [[0.5, 0.5]], logits="no")
    with pytest.raises(ValueError, match=r"miscalibration_macro needs .* auc='exact'"):
        mlfast.Evaluator(auc="bounded", metrics=KEYS).update([[1, 0]], [[0.5, 0.5]])


@pytest.mark.parametrize("threshold", [0.5, 0.3, [0, 0.2, 0.9, 1, np.inf]])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_logits_give_the_report_of_their_sigmoids(dtype, threshold):
    y_true, y_score = plain(3000, 5)
    z = logit(y_score).astype(dtype)
    options = {"metrics": [*mlfast.evaluate(y_true, z), *KEYS], "threshold": threshold}
    report = mlfast.evaluate(y_true, z, logits=True, **options)
    expected = mlfast.evaluate(y_true, expit(z.astype(float)), **options)
    same_report(report, expected)
    assert report.settings == expected.settings | {"logits": True}
    assert report.notes == expected.notes


def test_large_logits_keep_their_order():
    y_true, z = [[1], [0], [1], [0]], np.array([[90], [80], [70], [60]], np.float32)
    report = mlfast.evaluate(y_true, z, metrics=["roc_auc_macro", KEYS[-1]], logits=True)
    close(list(report.values()), [0.75, 0.5 - 0.125])


def test_likely_mistakes_with_logits():
    y_true, y_score = plain(30, 5)
    with pytest.raises(ValueError, match=r"threshold is a probability.*-2"):
        mlfast.evaluate(y_true, logit(y_score), logits=True, threshold=-2)
    assert "look like probabilities" in str(mlfast.evaluate(y_true, y_score, logits=True))
    assert "logits=True" in mlfast.evaluate(y_true, logit(y_score)).notes[-1]


def test_a_rule_cuts_the_scores_that_it_was_fitted_on():
    y_true, y_score = plain(80, 5)
    options = {"threshold": mlfast.calibrate(y_true, z := logit(y_score))}
    assert mlfast.evaluate(y_true, z, logits=True, **options) == mlfast.evaluate(
        y_true, z, **options
    )


def test_an_evaluator_remembers_logits():
    y_true, y_score = plain(80, 5)
    z, options = logit(y_score), {"metrics": [*KEYS, "f1_micro"], "logits": True}
    evaluator = mlfast.Evaluator(**options)
    evaluator.update(y_true[:50], z[:50])
    evaluator = mlfast.Evaluator.from_state_dict(evaluator.state_dict())
    evaluator.update(y_true[50:], scipy.sparse.csr_array(z[50:]))
    same_report(evaluator.compute(), mlfast.evaluate(y_true, z, **options))
    with pytest.raises(ValueError, match="differ in logits"):
        evaluator.merge(mlfast.Evaluator(metrics=options["metrics"]))
    assert "logits" not in mlfast.Evaluator().state_dict()["options"]


def test_compare_prefers_the_calibrated_model():
    y_true, y_score = plain(600, 4)
    z = 1.5 * logit(y_score) + 0.375 + logit(0.3)  # the true log odds
    result = mlfast.compare(y_true, {"a": z, "b": 4 * z}, metrics=KEYS, logits=True, n_resamples=99)
    assert all(difference.high < 0 for difference in result.differences["a", "b"].values())


def test_scorers():
    from sklearn.linear_model import LogisticRegression, RidgeClassifier
    from sklearn.multiclass import OneVsRestClassifier

    y_true, features = plain(80, 3)
    model = OneVsRestClassifier(LogisticRegression()).fit(features, y_true)
    expected = -mlfast.log_loss(y_true, model.predict_proba(features))
    for logits in (False, True):
        close(scorer("log_loss", logits=logits)(model, features, y_true), expected)
    cut = [
        scorer("f1_micro", threshold=0.3, logits=x)(model, features, y_true) for x in (False, True)
    ]
    close(*cut)
    with pytest.raises(TypeError, match="needs predict_proba"):
        scorer("brier")(RidgeClassifier().fit(features, y_true), features, y_true)


@pytest.mark.parametrize("n_groups", [3, 200])
def test_groups_large_and_small(n_groups):
    (y_true, y_score), w = plain(600, 70), weights(600) + 0.1
    groups = np.arange(600) % n_groups
    report = mlfast.evaluate(y_true, y_score, metrics=KEYS[:4], groups=groups, sample_weight=w)
    own = groups == 2
    expected = mlfast.evaluate(y_true[own], y_score[own], metrics=KEYS[:4], sample_weight=w[own])
    same_report(report.groups[2], expected)


@pytest.mark.parametrize("unstored", [False, True])
def test_a_resample_is_the_rows_that_it_drew(unstored, small_blocks):
    (y_true, y_score), w = probabilities(90, 4, unstored=unstored), weights(90) + 0.1
    options = {"metrics": ["log_loss", "brier"], "ignore": UNKNOWN}
    report = mlfast.evaluate(
        y_true, given(y_score), sample_weight=w, ci=0.9, n_resamples=1, **options
    )
    rows = np.random.default_rng([0, 0]).integers(90, size=90)
    expected = mlfast.evaluate(y_true[rows], given(y_score[rows]), sample_weight=w[rows], **options)
    close([low for low, _ in report.intervals.values()], list(expected.values()))


def test_the_flag(tmp_path, capsys):
    y_true, y_score = plain(40, 3)
    files = [str(tmp_path / name) for name in ("truth.npy", "logits.npy", "report.json")]
    np.save(files[0], y_true)
    np.save(files[1], logit(y_score))
    keys = [*KEYS, "f1_micro", "recall_at_precision@0.9"]
    command = ["evaluate", *files[:2], "--metrics", ",".join(keys), "-o", files[2]]
    assert main(command) != 0
    assert "pass --logits." in capsys.readouterr().err
    assert main([*command, "--logits"]) == 0
    same_report(mlfast.Report.from_json(files[2]), mlfast.evaluate(y_true, y_score, metrics=keys))
