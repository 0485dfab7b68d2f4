"""What is drawn equals what scikit-learn, or the definition, gives."""

import io
import subprocess
import sys
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse

import awkward
import mlfast
import reference
from awkward import close
from mlfast import plot
from mlfast.plot import _curves

matplotlib = pytest.importorskip("matplotlib")
Figure = pytest.importorskip("matplotlib.figure").Figure
sk = pytest.importorskip("sklearn.metrics")

WITH_SCORES = [plot.pr_curve, plot.roc_curve, plot.threshold_curve]
TRUTH_ONLY = [plot.label_frequencies, plot.cooccurrence]


def axes():
    return Figure().add_subplot()


def drawn(ax):
    """Return every number on the axes."""
    parts = [line.get_xydata() for line in ax.lines]
    parts += [image.get_array().filled(np.nan) for image in ax.images]
    parts += [bars.datavalues for bars in ax.containers]
    return np.concatenate(parts, axis=None)


def texts(ax):
    """Return the text as it is rendered. A formula would come out in pieces."""
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(out, format="svg")
    return [node.text for node in ElementTree.fromstring(out.getvalue()).findall(".//{*}text")]


def turns(x, y):
    """Drop the points of a line that repeat, or lie inside a level or upright stretch."""
    points = np.column_stack((x, y)).round(11)
    points = points[np.append(True, np.diff(points, axis=0).any(axis=1))]
    inner = (points[:-2] == points[2:]).any(axis=1)
    return points[np.concatenate(([True], ~inner, [True]))]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("label", [None, 0, 3])
def test_curves_are_scikit_learns(label, weighted, small_blocks):
    y_true, y_score = awkward.plain(120, 4)
    y_score = y_score.round(2)
    weights = awkward.weights(120) if weighted else np.ones(120)
    options = {"labels": label, "sample_weight": weights if weighted else None}
    cells = (weights > 0, slice(None) if label is None else [label])
    truth, scores = y_true[cells[0]][:, cells[1]], y_score[cells[0]][:, cells[1]]
    flat = truth.ravel(), scores.ravel()
    spread = np.repeat(weights[cells[0]], truth.shape[1])

    (line,) = plot.roc_curve(y_true, y_score, ax=axes(), **options).lines
    fpr, tpr, _ = sk.roc_curve(*flat, sample_weight=spread, drop_intermediate=False)
    close(turns(*line.get_data()), turns(fpr, tpr), 1e-9)
    assert line.get_label().startswith(f"{sk.roc_auc_score(*flat, sample_weight=spread):.3f}")

    (line,) = plot.pr_curve(y_true, y_score, ax=axes(), **options).lines
    precision, recall, _ = sk.precision_recall_curve(*flat, sample_weight=spread)
    rises = np.flatnonzero(np.diff(recall))[::-1]
    close(line.get_xydata()[1:], np.column_stack((recall[rises], precision[rises])))
    assert line.get_drawstyle() == "steps-pre"


@pytest.mark.parametrize("unstored", [False, True])
def test_the_area_under_each_line_is_the_metric(unstored, small_blocks):
    y_true, y_score = awkward.problem(60, 5, unknown=True, unstored=unstored)
    weights = awkward.weights(60)
    options = {"labels": range(5), "ignore": reference.UNKNOWN, "sample_weight": weights}
    roc = plot.roc_curve(y_true, awkward.given(y_score), ax=axes(), **options)
    pr = plot.pr_curve(y_true, awkward.given(y_score), ax=axes(), **options)
    for label in range(5):
        column = y_true[:, label], y_score[:, label], weights
        x, y = roc.lines[label].get_data()
        close(np.trapezoid(y, x), reference.area("roc_auc", *column))
        x, y = pr.lines[label].get_data()
        close(np.diff(x) @ y[1:], reference.area("pr_auc", *column))


def test_a_long_curve_keeps_its_own_points_and_its_extremes(monkeypatch):
    y_true, y_score = awkward.plain(1000, 10)
    whole = plot.pr_curve(y_true, y_score, ax=axes()).lines[0].get_xydata()
    monkeypatch.setattr(_curves, "STRIPS", 16)
    thin = plot.pr_curve(y_true, y_score, ax=axes()).lines[0].get_xydata()
    assert len(thin) <= 64 < len(whole)
    assert set(map(tuple, thin)) < set(map(tuple, whole))
    for strip in range(16):
        a, b = (xy[np.minimum(xy[:, 0] * 16 // 1, 15) == strip] for xy in (thin, whole))
        close([a[0], a[-1], a.min(0), a.max(0)], [b[0], b[-1], b.min(0), b.max(0)])


def test_a_label_without_a_curve_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="no curve for m, 1: nothing is relevant"):
        ax = plot.pr_curve([[1, 0], [0, 0]], np.eye(2), labels=[0, 1], name="m", ax=axes())

    assert [line.get_label() for line in ax.lines] == ["1.000  m, 0"]


def test_threshold_curve_is_scikit_learns():
    y_true, y_score = awkward.plain(80, 5)
    y_score, weights = y_score.round(1).astype(np.float32), awkward.weights(80)
    peers = {
        "f1_macro": (sk.f1_score, "macro"),
        "precision_micro": (sk.precision_score, "micro"),
        "jaccard_samples": (sk.jaccard_score, "samples"),
    }
    cuts = [0.7, 0.1, 0.3, 1.0]
    ax = plot.threshold_curve(
        y_true,
        y_score,
        metrics=peers,
        thresholds=cuts,
        undefined=0,
        sample_weight=weights,
        ax=axes(),
    )
    for line, (peer, average) in zip(ax.lines, peers.values(), strict=True):
        options = {"average": average, "zero_division": 0, "sample_weight": weights}
        close(
            line.get_data(),
            [sorted(cuts), [peer(y_true, y_score > c, **options) for c in sorted(cuts)]],
        )


@pytest.mark.parametrize("undefined", ["skip", 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_sweep_of_sparse_scores_is_evaluate_at_each_threshold(
    weighted, undefined, small_blocks
):
    y_true, y_score = awkward.problem(60, 9, unknown=True, unstored=True)
    y_true[:, 0], y_true[:, 1], y_score[7:20, 2] = 0, 1, 0.3
    y_score[:, 3] = 0.5
    inputs = y_true, awkward.sparse(y_score)
    names = ("precision", "recall", "f1", "jaccard", "specificity")
    options = {
        "metrics": [f"{name}_{mean}" for name in names for mean in ("micro", "macro", "weighted")],
        "undefined": undefined,
        "ignore": reference.UNKNOWN,
        "sample_weight": awkward.weights(60) if weighted else None,
    }
    cuts = [-1e39, -1, 0, 0.25, 0.3, 0.3 + 1e-12, 1, 2]
    ax = plot.threshold_curve(*inputs, thresholds=cuts, ax=axes(), **options)
    reports = [mlfast.evaluate(*inputs, threshold=cut, **options) for cut in cuts]
    assert [line.get_label() for line in ax.lines] == options["metrics"]
    for line in ax.lines:
        close(line.get_ydata(), [report[line.get_label()] for report in reports])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (20, -10), (1e-4, 0)])
def test_default_thresholds_follow_the_scores_and_not_their_outliers(scale, shift):
    y_true, y_score = awkward.plain(400, 5)
    y_true[0], y_score[0, :3] = 1, [np.inf, -np.inf, 1e30]
    line = plot.threshold_curve(y_true, y_score * scale + shift, metrics="recall_micro", ax=axes())
    x, recall = line.lines[0].get_data()
    assert recall[0] > 0.99 and recall[-1] < 0.01 and np.abs(np.diff(recall)).max() < 0.1
    assert scale != 1 or x.tolist() == [step / 50 for step in range(51)]


def test_f1_against_support():
    y_true, y_score = awkward.plain(200, 6, density=np.array([0.5, 0.3, 0, 0.1, 0.2, 0.05]))
    report = mlfast.evaluate(y_true, y_score, metrics="f1_macro", label_names=list("abcdef"))
    ax = plot.f1_against_support(report, annotate=1, ax=axes())
    f1, support = sk.f1_score(y_true, y_score > 0.5, average=None, zero_division=0), y_true.sum(0)
    close(ax.lines[0].get_data(), np.delete([support, f1], 2, axis=1))
    assert [text.get_text() for text in ax.texts] == ["abcdef"[np.argmax(support * (1 - f1))]]
    assert ax.get_xlabel() == "support (without 1 unused label)"


def test_label_frequencies_are_bars_or_a_line():
    y_true, weights = awkward.plain(50, 40)[0], awkward.weights(50)
    y_true[:, 7] = 0
    support = weights @ y_true
    order = np.argsort(-support)
    ax = plot.label_frequencies(y_true, sample_weight=weights, ax=axes())
    close(ax.lines[0].get_data(), [range(1, 40), support[order[:-1]]])
    ax = plot.label_frequencies(y_true, sample_weight=weights, top=5, ax=axes())
    close([bar.get_width() for bar in ax.patches], support[order[:5]])
    assert [text.get_text() for text in ax.get_yticklabels()] == list(map(str, order[:5]))


@pytest.mark.parametrize("normalize", [False, True])
def test_cooccurrence_counts_known_cells(normalize, small_blocks):
    y_true, weights = awkward.problem(60, 7, unknown=True)[0], awkward.weights(60)
    y_true[:, 2] = 0
    labels = [5, 2, 0, 6]
    expected = np.full((4, 4), np.nan)
    for i, j in np.argwhere(~np.eye(4, dtype=bool)):
        first, second = y_true[:, labels[i]], y_true[:, labels[j]]
        base = weights[(first == 1) & (second != reference.UNKNOWN)].sum() if normalize else 1
        expected[i, j] = weights[(first == 1) & (second == 1)].sum() / (base or np.nan)
    options = {"normalize": normalize, "ignore": reference.UNKNOWN, "sample_weight": weights}
    close(drawn(plot.cooccurrence(y_true, labels=labels, ax=axes(), **options)), expected.ravel())


@pytest.mark.parametrize("draw", WITH_SCORES + TRUTH_ONLY)
def test_every_container_gives_the_same_picture(draw):
    pandas = pytest.importorskip("pandas")
    y_true, y_score = awkward.plain(30, 4)
    names = list("abcd")
    forms = [
        (y_true.tolist(), np.asfortranarray(y_score)),
        (2 * y_true - 1, [np.column_stack((1 - column, column)) for column in y_score.T]),
        (scipy.sparse.csc_array(y_true), awkward.sparse(y_score)),
        (
            mlfast.LabelSets(map(np.flatnonzero, y_true), 4),
            mlfast.TopK(np.tile(range(4), (30, 1)), y_score, n_labels=4),
        ),
        (
            pandas.DataFrame(y_true, columns=names),
            pandas.DataFrame(y_score, columns=names)[names[::-1]],
        ),
    ]
    count = 2 if draw in WITH_SCORES else 1
    ax = axes()
    assert draw(*(y_true, y_score)[:count], ax=ax) is ax
    for form in forms:
        close(drawn(draw(*form[:count], ax=axes())), drawn(ax))


def test_scores_that_float64_would_merge_keep_their_order_and_their_scale():
    y_true, y_score = np.array([[0], [1], [0], [1]]), 2**60 + np.array([[0], [1], [0], [1]])
    assert plot.roc_curve(y_true, y_score, ax=axes()).lines[0].get_label().startswith("1.000")
    x = plot.threshold_curve(y_true, y_score, ax=axes()).lines[0].get_xdata()
    assert x[0] < 2**60 < x[-1]


@pytest.mark.parametrize("draw", WITH_SCORES + TRUTH_ONLY)
def test_sparse_input_is_not_densified(draw):
    rng = np.random.default_rng(0)
    n_rows, n_labels = 5000, 100_000  # 500 MB as bytes, 62 MB as bits
    ids = rng.integers(n_labels // 4, size=(n_rows, 1)) * 4 + np.arange(4)
    inputs = (
        mlfast.LabelSets(ids[:, :2], n_labels),
        mlfast.TopK(ids, rng.random(ids.shape), n_labels=n_labels),
    )
    ax = axes()
    tracemalloc.start()
    try:
        draw(*inputs[: 2 if draw in WITH_SCORES else 1], ax=ax)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert drawn(ax).size and peak < 50e6


@pytest.fixture(scope="module")
def comparison():
    y_true, y_score = awkward.plain(300, 5)
    noise = np.random.default_rng(1).normal(size=y_score.shape)
    models = {"_a": y_score, "$b$": y_score + 1e-3 * noise, "c": y_score + noise}
    return mlfast.compare(y_true, models, metrics=["coverage", "one_error", "f1_micro"], ci=0.9)


def test_differences(comparison):
    ax = plot.differences(comparison, ax=axes())
    assert len(ax.collections) == 3
    for place, by_key in enumerate(comparison.differences.values()):
        value, low, high, p_value = np.array([by_key["one_error"], by_key["f1_micro"]]).T
        markers, hollow = ax.lines[1 + 2 * place : 3 + 2 * place]
        close(markers.get_xdata(), value)
        close(markers.get_ydata().round(), [0, 1])
        close(hollow.get_xdata(), value[p_value >= 0.1])
        close(np.array(ax.collections[place].get_segments())[..., 0].T, [low, high])
    assert [len(line.get_xdata()) for line in ax.lines[2::2]] == [2, 0, 0]
    assert {"_a minus $b$", "one_error (lower is better)", "f1_micro"} <= set(texts(ax))

    ax = plot.differences(comparison, metrics="coverage", pairs=[("c", "_a")], ax=axes())
    close(ax.lines[1].get_xdata(), [-comparison.differences["_a", "c"]["coverage"].value])
    for options in {"pairs": ("_a", "c")}, {"pairs": [("c", "c")]}, {"metrics": ["ndcg@3"]}:
        with pytest.raises(ValueError, match="must list"):
            plot.differences(comparison, **options)


@pytest.mark.parametrize("parse_math", [True, False])
def test_names_are_drawn_as_spelled(parse_math):
    names = [r"$\nonsense$", "$1 to $5", "_hidden", r"a\$b", "<b>&"]
    y_true, y_score = awkward.plain(40, 5)
    report = mlfast.evaluate(y_true, y_score, label_names=names)
    with matplotlib.rc_context({"text.parse_math": parse_math}):
        for ax in (
            plot.label_frequencies(y_true, label_names=names, ax=axes()),
            plot.cooccurrence(y_true, label_names=names, ax=axes()),
            plot.f1_against_support(report, annotate=5, ax=axes()),
            plot.pr_curve(y_true, y_score, label_names=names, labels=names, ax=axes()),
        ):
            assert set(names) <= {text.split("  ")[-1] for text in texts(ax)}


Y, S = awkward.plain(10, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.pr_curve(Y, None), TypeError, "needs y_score"),
        (lambda: plot.pr_curve(Y, S * np.nan), ValueError, "NaN at row 0"),
        (lambda: plot.pr_curve(Y, S, labels=[3]), ValueError, "no label 3"),
        (lambda: plot.pr_curve(Y, S, labels=[True]), ValueError, "no label True"),
        (lambda: plot.pr_curve(Y, S, labels="cat"), ValueError, "pass label_names"),
        (lambda: plot.pr_curve(Y, S, labels=[]), ValueError, "labels is empty"),
        (lambda: plot.pr_curve(Y, S, ax=Figure()), TypeError, "one Matplotlib Axes"),
        (lambda: plot.roc_curve(Y, S, sample_weight=[0] * 10), ValueError, "weight 0"),
        (lambda: plot.roc_curve(Y, mlfast.TopK([[0]] * 10, n_labels=3)), ValueError, "an order"),
        (lambda: plot.threshold_curve(Y, S, metrics="coverage"), ValueError, "does not depend"),
        (lambda: plot.threshold_curve(Y, S, metrics=[]), ValueError, "metrics is empty"),
        (lambda: plot.threshold_curve(Y, S, thresholds=[np.nan]), ValueError, "finite"),
        (lambda: plot.f1_against_support(Y), TypeError, "takes a Report"),
        (lambda: plot.f1_against_support(mlfast.describe(Y)), ValueError, "Add f1_macro"),
        (lambda: plot.label_frequencies(Y, top=0), ValueError, "at least 1"),
        (lambda: plot.cooccurrence(np.ones((1, 1001)), top=1001), ValueError, "too many"),
        (lambda: plot.differences(mlfast.describe(Y)), TypeError, "takes a Comparison"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_without_matplotlib_the_error_names_it():
    script = """import sys; sys.modules["matplotlib"] = None
from mlfast import plot
plot.label_frequencies([[1]])"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.endswith("ImportError: Drawing needs matplotlib: pip install matplotlib\n")
