"""The plot of a diagnosis."""

from __future__ import annotations

from mlfast._definitions.docstrings import documented
from mlfast._diagnosis.result import Diagnosis
from mlfast._inputs.containers import as_count
from mlfast.plot._axes import Axes, check_result, given_or_new, literal


@documented
def confusions(diagnosis: Diagnosis, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Draw a bar for each of the pairs of labels that are confused most often beyond chance.

    The bar "a → b" is the number of rows in which a is relevant and b is wrongly predicted. Its
    mark is the number that chance would give. Pairs at or below chance are left out.

    Parameters
    ----------
    diagnosis : Diagnosis
        From `diagnose`.
    top : int, default 15
        How many pairs to show at most.
    $ax

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import mlfast
    >>> from mlfast import plot
    >>> y_true, y_pred = [[1, 0], [1, 0], [0, 0]], [[0, 1], [1, 1], [0, 0]]
    >>> ax = plot.confusions(mlfast.diagnose(y_true, y_pred=y_pred, label_names=["wolf", "dog"]))
    >>> [text.get_text() for text in ax.get_yticklabels()], ax.containers[0].datavalues
    (['wolf → dog'], array([2]))
    """
    check_result(diagnosis, Diagnosis, "confusions", "diagnose")
    shown = (diagnosis.confusions["lift"] > 1).nonzero()[0][: as_count(top, "top")]
    relevant, predicted, count, _, lift = (part[shown] for part in diagnosis.confusions.values())
    places = range(len(shown))
    ax = given_or_new(ax, height=1 + 0.22 * len(shown))
    ax.barh(places, count)
    ax.plot(count / lift, places, "k|", markersize=10, label="by chance")
    ax.set_yticks(
        places, [f"{literal(a)} → {literal(b)}" for a, b in zip(relevant, predicted, strict=True)]
    )
    ax.set(xlabel="rows", ylabel="relevant → wrongly predicted", xlim=(0, None))
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.yaxis.grid(False)
    ax.legend(loc="lower right")
    return ax
