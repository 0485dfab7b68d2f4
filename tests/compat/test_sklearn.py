"""The drop-in against scikit-learn itself: values, types, warnings and errors."""

import inspect
import subprocess
import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics as theirs
from sklearn.exceptions import UndefinedMetricWarning

import mlfast
from awkward import AVERAGES, close, plain
from mlfast.compat import sklearn as ours

NAMES = [name for name in ours.__all__ if name != "scorer"]
RANKINGS = ["coverage_error", "label_ranking_loss", "label_ranking_average_precision_score"]
AREAS = ["roc_auc_score", "average_precision_score"]
RATES = ["precision_score", "recall_score", "f1_score", "jaccard_score"]
PRFS = "precision_recall_fscore_support"


def cases():
    """Yield small problems with ties, and with rows and labels that are empty or full."""
    rng = np.random.default_rng(0)
    densities = [(0.5, 0.5), (0.15, 0.15), (0.9, 0.5), (0, 0.2), (0.3, 0), (0, 0), (1, 1)]
    for true, predicted in densities:
        y_true, y_pred = ((rng.random((7, 4)) < p).astype(int) for p in (true, predicted))
        y_score = rng.random((7, 4)).round(1)
        weights = rng.integers(1, 5, 7) if true == 0.15 else rng.random(7) + 0.1
        yield from ((y_true, y_pred, y_score, given) for given in (None, weights))
    # The only label with support is never predicted; and no row or label is undefined.
    yield np.array([[1, 0, 0, 0]] * 2), np.array([[0, 1, 0, 0]] * 2), rng.random((2, 4)), None
    yield np.eye(4, dtype=int), 1 - np.eye(4, dtype=int)[::-1], rng.random((4, 4)), None


def outcome(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*args, **kwargs)
    return result if isinstance(result, tuple) else (result,), {w.category for w in caught}


def agree(name, *args, **kwargs):
    actual, our_warnings = outcome(getattr(ours, name), *args, **kwargs)
    expected, their_warnings = outcome(getattr(theirs, name), *args, **kwargs)
    assert our_warnings == their_warnings, (args, kwargs)
    for value, wanted in zip(actual, expected, strict=True):
        if wanted is None:
            assert value is None
            continue
        close(value, wanted)
        if isinstance(wanted, np.ndarray):
            assert value.dtype == wanted.dtype, (args, kwargs)
        else:
            assert type(value) is float


def call(module, name, y_true, y_pred, y_score, **options):
    """Call a function with the least that it needs for multi-label input."""
    function = getattr(module, name)
    parameters = inspect.signature(function).parameters
    needed = {"average": "macro", "beta": 2}
    options = {key: value for key, value in needed.items() if key in parameters} | options
    return function(y_true, y_score if "y_score" in parameters else y_pred, **options)


@pytest.fixture
def inputs():
    y_true, y_score = plain(40, 5)
    return y_true, (y_score > 0.5).astype(np.int8), y_score


@pytest.mark.parametrize("name", NAMES)
def test_signatures_are_scikit_learns(name):
    actual, expected = (
        [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]
        for function in (getattr(ours, name), getattr(theirs, name))
    )
    # While scikit-learn is changing a default, a placeholder stands where the old one did.
    for own, (parameter, kind, default) in zip(actual, expected, strict=True):
        changing = default in ("warn", "deprecated") and parameter != "zero_division"
        assert own == (parameter, kind, own[2] if changing else default)
    assert "$" not in getattr(ours, name).__doc__


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("zero_division", ["warn", 1, np.nan])
def test_rates(average, zero_division):
    for y_true, y_pred, _, weights in cases():
        options = {"average": average, "zero_division": zero_division, "sample_weight": weights}
        agree(PRFS, y_true, y_pred, beta=0.5, **options)
        names = RATES[:3] if zero_division is np.nan else RATES  # Jaccard takes no NaN
        for name in names:
            agree(name, y_true, y_pred, **options)


@pytest.mark.parametrize("average", AVERAGES)
def test_options_of_rates(average):
    for y_true, y_pred, _, weights in list(cases())[2:8:3]:
        options = {"average": average, "sample_weight": weights}
        for beta in (0, 3, np.inf):
            agree("fbeta_score", y_true, y_pred, beta=beta, **options)
        for labels in ([2], [3, 0, 3]):
            agree(PRFS, scipy.sparse.coo_array(y_true), y_pred, labels=labels, **options)
        agree(PRFS, y_true, y_pred, warn_for=[], **options)
        agree("jaccard_score", y_true, y_pred, pos_label=0, zero_division=0, **options)


def test_counts():
    for y_true, y_pred, _, weights in cases():
        agree("hamming_loss", y_true, y_pred, sample_weight=weights)
        for flag in (False, True):
            agree("accuracy_score", y_true, y_pred, normalize=flag, sample_weight=weights)
            agree("zero_one_loss", y_true, y_pred, normalize=flag, sample_weight=weights)
            for labels in (None, [3, 1]):
                options = {"samplewise": flag, "labels": labels, "sample_weight": weights}
                agree("multilabel_confusion_matrix", y_true, y_pred, **options)


def test_rankings():
    for name, (y_true, _, y_score, weights) in product(RANKINGS, cases()):
        agree(name, y_true, y_score, sample_weight=weights)
    agree(RANKINGS[2], [[1], [0]], [[0.5], [0.7]])


@pytest.mark.parametrize("average", AVERAGES)
def test_areas(average):
    for y_true, _, y_score, weights in cases():
        options = {"average": average, "sample_weight": weights}
        agree("average_precision_score", y_true, y_score, **options)
        agree("roc_auc_score", y_true, y_score, **options)
        agree("roc_auc_score", y_true, y_score, max_fpr=0.4, **options)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("max_fpr", [1e-3, 0.25, 0.9, 1])
def test_partial_areas_across_blocks(small_blocks, average, max_fpr):
    y_true, y_score = plain(24, 6, density=0.5)
    y_true[:, 0] = 1 - y_true[:, 1]
    y_score[::2] = y_score[::2].round(1)
    options = {"average": average, "max_fpr": max_fpr, "sample_weight": np.arange(24) % 4}
    agree("roc_auc_score", y_true, y_score.astype(np.float32), **options)


def test_row_counts_across_blocks(small_blocks, inputs):
    y_true, y_pred, _ = inputs
    agree("multilabel_confusion_matrix", scipy.sparse.csc_array(y_true), y_pred, samplewise=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_frames_are_matched_by_position(name, inputs):
    y_true = pd.DataFrame(inputs[0], columns=list("abcde"), dtype="Int64")
    others = [pd.DataFrame(matrix, columns=list("edcba")) for matrix in inputs[1:]]
    np.testing.assert_equal(call(ours, name, y_true, *others), call(ours, name, *inputs))


def test_polars_frames_and_columns_of_lists(inputs):
    polars, (y_true, _, y_score) = pytest.importorskip("polars"), inputs
    expected = theirs.roc_auc_score(y_true, y_score)
    close(ours.roc_auc_score(polars.DataFrame(y_true), polars.Series(y_score.tolist())), expected)


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(RANKINGS)))
def test_only_one_column_goes_to_scikit_learn(name, inputs, monkeypatch):
    monkeypatch.setattr(theirs, name, lambda *args, **kwargs: "theirs")
    for column in (0, slice(1)):
        assert call(ours, name, *(matrix[:, column] for matrix in inputs)) == "theirs"
    assert not isinstance(call(ours, name, *(matrix[:, :2] for matrix in inputs)), str)


Y, S = [[1, 0], [0, 1]], [[0.5, 0.2], [0.1, 0.7]]


@pytest.mark.parametrize(
    ("name", "y_true", "other", "options"),
    [
        ("f1_score", Y, Y, {"average": "binary"}),
        ("f1_score", Y, Y, {"average": "mean"}),
        ("f1_score", Y, Y, {"zero_division": 0.5}),
        ("f1_score", Y, Y, {"zero_division": "skip"}),
        ("f1_score", Y, Y, {"labels": [2]}),
        ("f1_score", Y, Y, {"labels": [-1]}),
        ("f1_score", Y, Y, {"labels": 1}),
        ("f1_score", Y, Y, {"pos_label": [1]}),
        ("f1_score", Y, S, {}),
        ("f1_score", Y, [[1, 0, 0], [0, 1, 0]], {"labels": [0]}),
        ("f1_score", [[1, 2], [0, 1]], Y, {"labels": [0]}),
        ("f1_score", Y, [1, 0], {}),
        ("f1_score", [1, 0], Y, {}),
        ("f1_score", None, Y, {}),
        ("f1_score", [["a", "b"], ["b", "a"]], Y, {}),
        ("f1_score", [[1], [0, 1]], Y, {}),
        ("f1_score", [Y], [Y], {}),
        ("f1_score", np.zeros((0, 2)), np.zeros((0, 2)), {}),
        ("f1_score", mlfast.LabelSets([[0], [1]], 2), Y, {}),
        ("jaccard_score", Y, Y, {"zero_division": np.nan}),
        ("fbeta_score", Y, Y, {"beta": -1}),
        (PRFS, Y, Y, {"warn_for": "recall"}),
        ("accuracy_score", Y, Y, {"normalize": "no"}),
        ("hamming_loss", Y, Y, {"sample_weight": [1]}),
        ("hamming_loss", Y, Y, {"sample_weight": [1, np.nan]}),
        ("multilabel_confusion_matrix", Y, Y, {"samplewise": "yes"}),
        ("coverage_error", [[1], [0]], [[0.5], [0.1]], {}),
        ("coverage_error", Y, scipy.sparse.csr_array(S), {}),
        ("label_ranking_loss", Y, [[0.5, -np.inf], [0, 1]], {}),
        ("label_ranking_loss", S, Y, {}),
        ("roc_auc_score", Y, [[0.5, np.nan], [0, 1]], {}),
        ("roc_auc_score", Y, S, {"max_fpr": 0}),
        ("roc_auc_score", Y, S, {"multi_class": "all"}),
        ("average_precision_score", Y, S, {"pos_label": 0}),
        ("average_precision_score", Y, S, {"average": "binary"}),
    ],
)
def test_errors_have_scikit_learns_class(name, y_true, other, options):
    with pytest.raises(ValueError) as expected:
        call(theirs, name, y_true, other, other, **options)
    with pytest.raises(expected.type):
        call(ours, name, y_true, other, other, **options)


def test_a_warning_points_at_the_caller():
    with pytest.warns(UndefinedMetricWarning, match="recall is undefined for 1 label,") as caught:
        ours.recall_score([[1, 0]], [[1, 0]], average="macro")
    assert [warning.filename for warning in caught] == [__file__]


def test_multi_label_input_needs_no_scikit_learn():
    script = """
import sys
import pytest
sys.modules["sklearn"] = None
from mlfast.compat.sklearn import f1_score, scorer

scorer("coverage")
with pytest.warns(UserWarning, match="undefined for 1 label"):
    assert f1_score([[1, 0]], [[1, 0]], average="macro") == 0.5
with pytest.raises(TypeError, match="average must be"):
    f1_score([[1, 0]], [[1, 0]], average="mean")
with pytest.raises(ImportError, match="pip install scikit-learn"):
    f1_score([1, 0], [1, 0])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


# The differences that docs/other-tools.md lists.


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_minus_one_is_irrelevant(name, inputs):
    y_true, y_pred, y_score = inputs
    signed = call(ours, name, 2 * y_true - 1, 2 * y_pred - 1, y_score)
    np.testing.assert_equal(signed, call(ours, name, *inputs))


def test_scikit_learn_gives_chance_a_perfect_score_on_minus_one():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.choice([-1, 1], (2, 200, 8))
    chance = (y_true, y_pred, rng.random((200, 8)))
    for name in [*RATES, RANKINGS[2]]:
        assert call(theirs, name, *chance) == 1
        assert call(ours, name, *chance) < 0.75
    assert call(theirs, "label_ranking_loss", *chance) == 0


@pytest.mark.parametrize(
    ("y_true", "options", "message"),
    [([[2, 0], [0, 2]], {}, "holds 2 at row 0"), (Y, {"sample_weight": [3, -1]}, "not negative")],
)
def test_what_only_scikit_learn_accepts(y_true, options, message):
    assert call(theirs, "f1_score", y_true, y_true, None, **options) == 1
    with pytest.raises(ValueError, match=message):
        call(ours, "f1_score", y_true, y_true, None, **options)


@pytest.mark.parametrize("name", NAMES)
def test_weights_of_zero_throughout_are_refused(name):
    with pytest.raises(ValueError, match="0 throughout"):
        call(ours, name, Y, Y, S, sample_weight=[0, 0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_scikit_learn_has_no_one_answer_to_weights_of_zero():
    assert np.isnan(theirs.label_ranking_average_precision_score(Y, S, sample_weight=[0, 0]))
    with pytest.raises(ZeroDivisionError):
        theirs.coverage_error(Y, S, sample_weight=[0, 0])


def test_a_row_of_weight_zero_is_absent():
    y, options = [[1, 0], [0, 0]], {"average": "samples", "sample_weight": [1, 0]}
    assert outcome(ours.f1_score, y, y, **options) == ((1,), set())
    assert outcome(theirs.f1_score, y, y, **options) == ((1,), {UndefinedMetricWarning})


@pytest.mark.parametrize("name", ["coverage_error", *AREAS])
def test_only_we_accept_sparse_truth_everywhere(name):
    y_true = scipy.sparse.csr_array(Y)
    assert call(ours, name, y_true, None, S) == call(theirs, name, Y, None, S)
    with pytest.raises(TypeError):
        call(theirs, name, y_true, None, S)


def test_tensors_give_numpy_results():
    torch = pytest.importorskip("torch")
    areas = ours.roc_auc_score(torch.tensor(Y), torch.tensor(S, requires_grad=True), average=None)
    assert type(areas) is np.ndarray
    assert areas.tolist() == [1, 1]
