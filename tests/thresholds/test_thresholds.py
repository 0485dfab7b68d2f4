"""Every optimum against exhaustive search, and every row rule against its definition."""

import itertools
import math

import numpy as np
import pytest
import scipy.sparse

import awkward
import mlfast
import reference
from awkward import close
from mlfast._thresholds.search import macro_f
from reference import UNKNOWN

METRICS = ["f1_macro", "f1_micro", "f1_samples", "hamming_loss"]
SEEDS = range(40)


class Case:
    """A small tied problem. By seed it has infinities, weights, unknown or unstored cells."""

    def __init__(self, seed, shape=(9, 3), finite=False):
        rng = np.random.default_rng(seed)
        self.truth = (rng.random(shape) < rng.choice([0.05, 0.3, 0.6], shape[1])).astype(np.int8)
        scores = (rng.integers(0, 4, shape) + self.truth * rng.integers(0, 2, shape)) / 4 - 0.5
        if seed % 5 == 1 and not finite:
            scores[rng.random(shape) < 0.25] = -np.inf
            scores[rng.random(shape) < 0.15] = np.inf
        if seed % 4 == 2 and not finite:
            scores[rng.random(shape) < 0.3] = np.nan
        if seed % 7 in (3, 4):
            self.truth[rng.random(shape) < 0.2] = UNKNOWN
        self.truth[0, :2] = 1, 0
        self.scores = scores.astype([np.float32, np.float64][seed // 4 % 2])
        self.weights = np.ones(shape[0])
        self.options = {"ignore": UNKNOWN}
        if seed % 3 == 0:
            self.weights[1:] = rng.integers(0, 12, shape[0] - 1) / 4
            self.options["sample_weight"] = self.weights
        self.known = self.truth != UNKNOWN

    def fit(self, **options):
        options = {"min_support": 0, **self.options, **options}
        return mlfast.calibrate(self.truth, awkward.given(self.scores), **options)

    def cuts(self, label=slice(None)):
        """One cut for each prediction that a cut can give, the highest first."""
        scores = self.scores[:, label]
        return sorted({-math.inf, math.inf, *scores[scores == scores].tolist()}, reverse=True)

    def counts(self, predicted, label=slice(None)):
        """Return the weights of tp, fp and fn."""
        relevant, predicted = self.truth == 1, predicted & self.known
        cells = (relevant & predicted, ~relevant & predicted, relevant & ~predicted)
        return [float((part * self.weights[:, None])[:, label].sum()) for part in cells]

    def metric_value(self, predicted, metric, beta=1, undefined="skip"):
        """The metric from its definition, negated if it is a loss."""
        if metric == "hamming_loss":
            return -sum(self.counts(predicted)[1:]) / (self.known.sum(axis=1) @ self.weights)
        axis = {"f1_macro": 0, "f1_samples": 1, "f1_micro": None}[metric]
        relevant, predicted = self.truth == 1, predicted & self.known
        scale = 1 if axis == 1 else self.weights[:, None]
        hits = np.atleast_1d((1 + beta**2) * (scale * (relevant & predicted)).sum(axis))
        sizes = np.atleast_1d((scale * (beta**2 * relevant + predicted)).sum(axis))
        values = [hit / size if size else math.nan for hit, size in zip(hits, sizes, strict=True)]
        return reference.mean(values, self.weights if axis == 1 else None, undefined)

    def predicted(self, rule):
        """Apply a rule as `evaluate` does, with the unknown cells out of the rows."""
        hidden = np.where(self.known, self.scores, np.nan)
        if np.isnan(self.scores).any():
            return rule.predict(awkward.sparse(hidden)).toarray()
        return rule.predict(np.ma.masked_invalid(np.where(self.known, 0, np.nan)) + self.scores)

    def top(self, k):
        scores = np.where(self.known, self.scores, np.nan)
        ranks = (scores[:, None, :] >= scores[:, :, None]).sum(axis=2)
        return (ranks <= k) & (scores > -np.inf)


def objective(seed, metric):
    if metric == "hamming_loss":
        return {"metric": metric}
    undefined = ["skip", "skip", 0, 1][seed // 3 % 4]
    return {"metric": metric, "beta": [1, 1, 0.5, 2, 3][seed // 2 % 5], "undefined": undefined}


@pytest.mark.parametrize("metric", ["f1_macro", "f1_micro", "hamming_loss"])
def test_per_label_equals_exhaustive_search(metric, small_blocks):
    for seed in SEEDS:
        case, options = Case(seed), objective(seed, metric)
        rule = case.fit(**options)
        every = itertools.product(*map(case.cuts, range(3)))
        best = max(case.metric_value(case.scores > cuts, **options) for cuts in every)
        close(case.metric_value(case.predicted(rule), **options), best)
        close(rule.value, abs(best))


@pytest.mark.parametrize("shape", [(9, 3), (30, 8)])
@pytest.mark.parametrize("metric", METRICS)
def test_global_is_the_highest_of_the_best_cuts(metric, shape, small_blocks):
    for seed in SEEDS:
        case, options = Case(seed, shape), objective(seed, metric)
        values = {cut: case.metric_value(case.scores > cut, **options) for cut in case.cuts()}
        cut = next(cut for cut in values if values[cut] > max(values.values()) - 1e-12)
        rule = case.fit(method="global", **options)
        counted = case.known & (case.weights > 0)[:, None]
        assert (case.predicted(rule) == (case.scores > cut))[counted].all(), seed
        close(rule.value, abs(values[cut]))


@pytest.mark.parametrize("metric", METRICS)
def test_global_on_untied_scores_with_rare_labels(metric, small_blocks):
    for seed in range(8):
        case, options = Case(seed, (25, 12)), objective(seed, metric)
        case.scores += np.random.default_rng(seed).normal(0, 0.2, case.scores.shape)
        best = max(case.metric_value(case.scores > cut, **options) for cut in case.cuts())
        close(case.fit(method="global", **options).value, abs(best))


@pytest.mark.parametrize(
    ("scale", "shift", "rows_per_bin"),
    [(1, 0, 1), (1, 0, 16), (1e-9, 1, 1), (1e-44, 0, 4), (1e39, 0, 1), (1e39, 9e38, 4)],
)
def test_global_macro_f_without_signal(scale, shift, rows_per_bin, small_blocks, monkeypatch):
    """Here the curves rule out little, and histograms do. They see scores as float32."""
    monkeypatch.setattr(macro_f, "ROWS_PER_BIN", rows_per_bin)
    for seed in range(20):
        case, options = Case(seed, (50, 20)), objective(seed, "f1_macro")
        rng = np.random.default_rng(seed)
        case.truth[rng.random((50, 20)) < 0.9 * case.known] = 0
        case.truth[0, 0], case.known[0, 0] = 1, True
        noise = rng.integers(-100, 100, (50, 20)) / 100 * np.float64(scale) + shift
        case.scores = np.where(np.isfinite(case.scores), noise, case.scores)
        values = {cut: case.metric_value(case.scores > cut, **options) for cut in case.cuts()}
        best = max(values.values())
        cut = next(cut for cut in values if values[cut] > best - 1e-12)
        predicted = case.predicted(case.fit(method="global", **options))
        assert (predicted == (case.scores > cut))[case.known & (case.weights > 0)[:, None]].all()


def test_histograms_may_rule_out_every_cut():
    y_true, y_score = np.zeros((80, 3)), np.random.default_rng(0).random((80, 3))
    y_true[::4, 0], y_score[:, 1:] = 1, 2 * y_score[:, 1:]
    rule = mlfast.calibrate(y_true, y_score, method="global", undefined=1)
    assert (rule.cuts[0], rule.value) == (np.inf, 2 / 3)


@pytest.mark.parametrize("metric", METRICS)
def test_tuned_k_is_the_smallest_of_the_best(metric, small_blocks):
    for seed in SEEDS:
        case, options = Case(seed, (40, 6)), objective(seed, metric)
        values = np.array([case.metric_value(case.top(k), **options) for k in range(1, 7)])
        rule = case.fit(method="top_k", **options)
        assert rule.k == 1 + np.argmax(values > values.max() - 1e-12), seed
        assert (case.predicted(rule) == case.top(rule.k)).all()
        close(rule.value, abs(values.max()))


@pytest.mark.parametrize("method", ["cardinality", "proportion"])
def test_as_many_are_predicted_as_are_relevant(method, small_blocks):
    for seed in SEEDS:
        case = Case(seed, (30, 5))
        case.scores += np.random.default_rng(seed).integers(0, 1 + seed % 9, (30, 5)) / 32
        predicted = case.predicted(case.fit(method=method))
        for label in range(5) if method == "proportion" else [slice(None)]:
            every = [case.counts(case.scores > cut, label) for cut in case.cuts(label)]
            nearest = min(every, key=lambda counts: abs(counts[1] - counts[2]))
            assert case.counts(predicted, label) == nearest, seed


def rates(tp, fp, fn):
    return {
        "precision": tp / (tp + fp) if tp + fp else math.nan,
        "recall": tp / (tp + fn) if tp + fn else math.nan,
    }


@pytest.mark.parametrize("method", ["per_label", "global"])
@pytest.mark.parametrize(
    ("bounded_rate", "maximized"), [("precision", "recall"), ("recall", "precision")]
)
def test_constraints(method, bounded_rate, maximized, small_blocks):
    outcomes = set()
    for seed in SEEDS:
        case, minimum = Case(seed, (14, 4)), [0.3, 0.5, 0.75, 1][seed // 3 % 4]
        rule = case.fit(method=method, **{f"min_{bounded_rate}": minimum})
        for column in range(4):
            label = column if method == "per_label" else slice(None)
            every = [rates(*case.counts(case.scores > cut, label)) for cut in case.cuts(label)]
            allowed = [
                (one[maximized], one[bounded_rate]) for one in every if one[bounded_rate] >= minimum
            ]
            got = rates(*case.counts(case.predicted(rule), label))
            assert (column in rule.unreachable_labels) == (not allowed)
            outcomes.add(not allowed)
            if allowed:
                assert (got[maximized], got[bounded_rate]) == max(allowed)
            elif bounded_rate == "precision":
                assert rule.cuts[column] == np.inf
            else:
                close(got["recall"], every[-1]["recall"])
    assert outcomes == {False, True}


@pytest.mark.parametrize("method", ["per_label", "proportion"])
@pytest.mark.parametrize("metric", ["f1_macro", "f1_micro", "hamming_loss"])
def test_rare_labels_take_the_global_cut(method, metric):
    y_true, y_score = awkward.plain(400, 5)
    y_true[:, 1], y_true[:, 3], y_true[:, 4] = 0, np.arange(400) < 2, np.arange(400) < 3
    options = {"metric": metric, "min_support": 3, "label_names": list("abcde")}
    rule = mlfast.calibrate(y_true, y_score, method=method, **options)
    single = mlfast.calibrate(y_true, y_score, method="global", **options)
    assert rule.fallback_labels == ["b", "d"]
    assert single.fallback_labels == []
    own = mlfast.calibrate(y_true, y_score, method=method, **options | {"min_support": 0})
    assert (rule.cuts[[1, 3]] == single.cuts[0]).all()
    assert metric == "f1_micro" or (rule.cuts[::2] == own.cuts[::2]).all()
    assert "2 labels below min_support=3 took the global cut" in str(rule)


def test_micro_f_is_best_given_the_labels_that_fell_back():
    for seed in SEEDS:
        case = Case(seed, (12, 3))
        rule = case.fit(metric="f1_micro", min_support=4)
        choices = [[rule.cuts[j]] if j in rule.fallback_labels else case.cuts(j) for j in range(3)]
        every = itertools.product(*choices)
        close(rule.value, max(case.metric_value(case.scores > cuts, "f1_micro") for cuts in every))


def test_a_label_that_falls_back_is_listed_if_it_misses_the_constraint():
    y_true = [[1, 0, 1], [1, 0, 0], [1, 1, 0], [0, 0, 0]]
    y_score = [[0.9, 0.8, 0.9], [0.8, 0.1, 0.1], [0.7, 0.2, 0.1], [0.3, 0.3, 0.3]]
    rule = mlfast.calibrate(y_true, y_score, min_precision=0.8, min_support=2)
    assert (rule.fallback_labels, rule.unreachable_labels) == ([1, 2], [1])
    assert "1 label cannot reach it: 1." in rule.notes


def test_a_label_without_positives_is_not_predicted_everywhere():
    y_true, y_score = awkward.plain(400, 4)
    y_true[:, 2], y_score[:, 2] = 0, y_score[:, 2] / 4
    for min_support in (0, 1):
        rule = mlfast.calibrate(y_true, y_score, min_support=min_support)
        assert not rule.predict(y_score)[:, 2].any()


@pytest.mark.parametrize("weight", [1e-9, 1, 3])
def test_support_is_the_weight_or_the_number_if_that_is_more(weight):
    y_true, y_score = awkward.plain(50, 2)
    y_true[:, 0] = np.arange(50) < 2
    rule = mlfast.calibrate(y_true, y_score, min_support=6, sample_weight=np.full(50, weight))
    assert rule.fallback_labels == [0] * (weight < 3)


def bounded(row, passed, least, most):
    """Add whole tie groups from the top, then drop whole tie groups from the bottom."""
    passed = passed.copy()
    while passed.sum() < least and (left := row[~passed & (row > -np.inf)]).size:
        passed |= row == left.max()
    while most is not None and passed.sum() > most:
        passed &= row != row[passed].min()
    return passed


@pytest.mark.parametrize("method", ["per_label", "global", "top_k", "linear", "max_gap"])
@pytest.mark.parametrize(("least", "most"), [(1, None), (0, 2), (1, 1), (2, 4), (6, 10**30)])
def test_row_bounds(method, least, most):
    for seed in range(14):
        case = Case(seed, (20, 6), finite=method in ("linear", "max_gap"))
        free = case.predicted(case.fit(method=method))
        rule = case.fit(method=method, min_labels=least, max_labels=most)
        rows = np.where(case.known, case.scores, np.nan)
        expected = np.array([bounded(*pair, least, most) for pair in zip(rows, free, strict=True)])
        assert (case.predicted(rule) == expected).all()
        close(rule.value, case.metric_value(expected, "f1_macro"))


def test_max_gap_takes_the_highest_of_the_widest_gaps():
    for seed in SEEDS:
        case = Case(seed, (12, 1 + seed % 5 + 1), finite=True)
        predicted = case.predicted(case.fit(method="max_gap"))
        for row, known, got in zip(case.scores, case.known, predicted, strict=True):
            pairs = list(itertools.pairwise(sorted(set(row[known]), reverse=True)))
            cut = max(pairs, key=lambda pair: pair[0] - pair[1])[1] if pairs else np.inf
            assert (got == (known & (row > cut))).all()


def least_squares(case):
    counted = case.known & (case.weights > 0)[:, None]
    scores = case.scores.astype(float)
    beyond = np.ptp(scores[counted]) / (2 * scores.shape[1])
    means = np.average(scores, axis=0, weights=case.known * case.weights[:, None])
    equations, targets = [], []
    for row, truth, known, weight in zip(scores, case.truth, case.known, case.weights, strict=True):
        if known.any():
            distinct = sorted(set(row[known]), reverse=True)
            middles = [(a + b) / 2 for a, b in itertools.pairwise(distinct)]
            cuts = [distinct[0] + beyond, *middles, distinct[-1] - beyond]
            cut = min(cuts, key=lambda cut: ((row > cut) != truth)[known].sum())
            equations.append(np.append(np.where(known, row, means), 1) * weight**0.5)
            targets.append(cut * weight**0.5)
    return np.linalg.lstsq(equations, targets)[0]


def test_linear_is_the_least_squares_fit_to_the_best_cut_of_each_row(small_blocks):
    for seed in SEEDS:
        case = Case(seed, (40, 4), finite=True)
        case.truth[3], case.truth[4] = 0 * case.known[3], 1 * case.known[4]
        case.known = case.truth != UNKNOWN
        rule = case.fit(method="linear")
        close([*rule.weights, rule.intercept], least_squares(case), rtol=1e-8)
        cuts = case.scores @ rule.weights + rule.intercept
        np.testing.assert_allclose(
            rule.margin(case.scores), case.scores - cuts[:, None], atol=1e-12
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_is_stable_when_the_scores_are_dependent(dtype):
    y_true, y_score = awkward.plain(300, 6)
    y_score[:, 1], y_score[:, 2] = y_score[:, 0], 0
    y_score = (y_score / y_score.sum(axis=1, keepdims=True)).astype(dtype)
    rule = mlfast.calibrate(y_true, y_score, method="linear")
    assert np.abs(rule.weights).max() < 2
    close(rule.weights[0], rule.weights[1], rtol=1e-9)
    few_rows = mlfast.calibrate(y_true[:3], y_score[:3], method="linear")
    assert np.abs(few_rows.weights).max() < 5


@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-300, 0), (1, 1e6)])
def test_linear_does_not_depend_on_the_units(scale, shift):
    y_true, y_score = awkward.plain(200, 5)
    rule = mlfast.calibrate(y_true, y_score, method="linear")
    moved = mlfast.calibrate(y_true, y_score * scale + shift, method="linear")
    close(moved.weights, rule.weights, rtol=1e-6)
    assert (moved.predict(y_score * scale + shift) == rule.predict(y_score)).all()


HUGE = np.finfo(float).max
PAIRS = [
    (0.2, 0.6, 0.4),
    (1.0, np.nextafter(1, 2), 1.0),
    (np.nextafter(1, 0), 1.0, np.nextafter(1, 0)),
    (np.float32(1), np.nextafter(np.float32(1), 2), 1 + 2.0**-24),
    (-0.0, 5e-324, 0.0),
    (-5e-324, 0.0, -5e-324),
    (-HUGE, HUGE, 0.0),
    (HUGE / 2, HUGE, 0.75 * HUGE),
    (3.0, np.inf, 3.0),
    (-np.inf, 3.0, np.nextafter(3, 0)),
    (-np.inf, -HUGE, -np.inf),
    (-np.inf, np.inf, HUGE),
    (np.float32(-np.inf), np.float32(3), np.nextafter(3, 0)),
]


@pytest.mark.parametrize(("lower", "upper", "cut"), PAIRS)
@pytest.mark.parametrize("method", ["per_label", "global", "cardinality", "proportion", "top_k"])
def test_a_cut_parts_any_two_scores(method, lower, upper, cut):
    y_true, y_score = np.eye(2, dtype=bool), np.array([[upper, lower], [lower, upper]])
    rule = mlfast.calibrate(y_true, y_score, method=method, min_support=0)
    assert method == "top_k" or rule.cuts.tolist() == [cut, cut]
    assert (rule.predict(y_score) == y_true).all()
    assert ((rule.margin(y_score) > 0) == y_true).all()
    assert not np.isnan(rule.margin(y_score)).any()
    assert rule.value == 1


@pytest.mark.parametrize("method", ["per_label", "global", "cardinality", "proportion"])
def test_cuts_are_midway_between_the_scores_beside_them(method, simd):
    for n_labels in (1, 7, 33):
        y_true, y_score = awkward.plain(80, n_labels)
        for given in (y_score, awkward.sparse(y_score)):
            rule = mlfast.calibrate(y_true, given, method=method)
            axis = 0 if method in ("per_label", "proportion") else None
            lower = np.where(y_score > rule.cuts, -np.inf, y_score).max(axis)
            upper = np.where(y_score > rule.cuts, y_score, np.inf).min(axis)
            assert (rule.cuts == (lower + upper) / 2).all()


def test_confidence_equals_scikit_learns_isotonic_regression(small_blocks):
    from sklearn.isotonic import IsotonicRegression

    probe = np.linspace(-1, 1.5, 81)
    for seed in SEEDS:
        case = Case(seed, (60, 3), finite=seed % 5 == 1)
        case.scores += np.random.default_rng(seed).integers(0, 8, (60, 3)) / 32
        ours = case.fit(confidence=True).confidence(np.tile(probe[:, None], 3))
        for label, scores in enumerate(case.scores.T.astype(float)):
            rows = case.known[:, label] & (scores == scores)
            peer = IsotonicRegression(out_of_bounds="clip")
            peer.fit(scores[rows], case.truth[rows, label], sample_weight=case.weights[rows])
            close(ours[:, label], peer.predict(probe))


def test_confidence_with_infinite_scores_and_a_label_without_any():
    y_score = np.array([[-np.inf, -np.inf, 0, 0, np.inf], [np.nan] * 5]).T
    y_true = np.array([[0, 0, 0, 1, 1], [1, 0, 0, 0, 0]]).T
    rule = mlfast.calibrate(y_true, awkward.sparse(y_score), confidence=True)
    probe = np.tile([[-np.inf], [-1e308], [0], [1e308], [np.inf]], 2)
    assert rule.confidence(probe).T.tolist() == [[0, 0.5, 0.5, 0.5, 1], [0] * 5]


def test_confidence_lowers_the_held_out_brier_score():
    rng = np.random.default_rng(0)
    probability = rng.beta(0.5, 2, (4000, 6))
    y_true, y_score = (
        rng.random(probability.shape) < probability,
        probability ** np.array([0.2, 0.4, 3] * 2),
    )
    rule = mlfast.calibrate(y_true[:2000], y_score[:2000], confidence=True)

    def brier(guess):
        return ((guess - y_true[2000:]) ** 2).mean(axis=0)

    assert (brier(rule.confidence(y_score[2000:])) < 0.9 * brier(y_score[2000:])).all()
    assert (brier(rule.confidence(y_score[2000:])) < 1.05 * brier(probability[2000:])).all()


@pytest.mark.parametrize(
    "options",
    [
        {"confidence": True, "min_labels": 1, "max_labels": 2},
        {"method": "global", "metric": "f1_samples"},
        {"method": "proportion", "metric": "f1_micro"},
        {"method": "top_k"},
    ],
)
def test_sparse_scores_are_never_densified(options):
    n_rows, n_labels = 30_000, 300_000  # 9e9 cells
    rng = np.random.default_rng(0)
    indices = rng.integers(0, 500, (n_rows, 1)) * 600 + [599, 5, 300]
    y_true = mlfast.LabelSets(indices[:, :1].tolist(), labels=n_labels)
    top = mlfast.TopK(indices, rng.random((n_rows, 3)) + np.array([1, 0, 0]), n_labels=n_labels)
    rule = mlfast.calibrate(y_true, top, **options)
    predicted = rule.predict(top)
    assert isinstance(predicted, scipy.sparse.csr_array)
    assert predicted.indices.tolist() == indices[:, 0].tolist()
    assert rule.value == 1


def test_thousands_of_equal_scores_are_all_counted(simd):
    y_true, y_score = awkward.plain(6000, 3)
    y_score = y_score.round(1).astype(np.float32)
    rule = mlfast.calibrate(y_true, y_score, confidence=True)
    doubled = mlfast.calibrate(y_true, y_score, confidence=True, sample_weight=np.full(6000, 2))
    assert rule == doubled


def test_linear_refuses_a_cut_that_overflows():
    with pytest.raises(ValueError, match="too large for a linear cut to be fitted"):
        mlfast.calibrate([[0, 0]], [[HUGE, HUGE]], method="linear")
    rule = mlfast.calibrate([[1], [0]], [[1.0], [2.0]], method="linear")
    assert rule.weights[0] > 1
    with pytest.raises(ValueError, match="too large for a linear cut to be computed"):
        rule.predict([[HUGE]])
