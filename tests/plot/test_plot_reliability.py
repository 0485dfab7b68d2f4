"""The reliability diagram."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.calibration import calibration_curve

import mlfast
from awkward import close, given, plain, probabilities, weights
from mlfast import plot
from reference import UNKNOWN


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().add_subplot()


@pytest.mark.parametrize("logits", [False, True])
def test_the_points_are_scikit_learns(logits, ax):
    y_true, y_score = plain(300, 4)
    plot.reliability(y_true, logit(y_score) if logits else y_score, logits=logits, ax=ax)
    frequencies, means = calibration_curve(
        y_true.ravel(), y_score.ravel(), n_bins=15, strategy="uniform"
    )
    close(ax.lines[0].get_xydata(), np.column_stack((means, frequencies)))
    assert (
        ax.lines[0].get_label() == f"{mlfast.ece(y_true, y_score, average='micro'):.3f}  all labels"
    )


@pytest.mark.parametrize("labels", [None, [2], [4, 0, 3]])
@pytest.mark.parametrize("unstored", [False, True])
def test_weights_and_unknown_and_unstored_cells(unstored, labels, ax, small_blocks):
    (y_true, y_score), w = probabilities(70, 5, unstored=unstored), weights(70)
    plot.reliability(y_true, given(y_score), labels=labels, ignore=UNKNOWN, sample_weight=w, ax=ax)
    p, cell_weights = np.nan_to_num(y_score), w[:, None] * (y_true != UNKNOWN)
    for line, label in zip(ax.lines, labels or [None], strict=False):
        chosen = cell_weights * (True if label is None else np.arange(5) == label)
        in_bins = [chosen * (np.minimum(np.floor(15 * p), 14) == number) for number in range(15)]
        points = [[np.average(x, weights=own) for x in (p, y_true)] for own in in_bins if own.any()]
        close(line.get_xydata(), points)


def test_scores_that_are_no_probabilities_are_refused(ax):
    with pytest.raises(ValueError, match=r"2\.0 at row 0, column 1.*logits=True"):
        plot.reliability([[1, 0]], [[0.5, 2.0]], ax=ax)


def test_a_label_without_known_cells_is_left_out(ax):
    with pytest.warns(UserWarning, match="no curve for 1"):
        plot.reliability([[1, UNKNOWN]], [[0.5, 0.5]], labels=[0, 1], ignore=UNKNOWN, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0.500  0"]
