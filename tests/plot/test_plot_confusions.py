"""The plot of confusions."""

import pytest

import awkward
import mlfast
from awkward import close
from mlfast import plot

Figure = pytest.importorskip("matplotlib.figure").Figure


def test_bars_are_the_first_pairs_and_marks_their_chance():
    found = mlfast.diagnose(*awkward.plain(200, 6), label_names=list("abcde$"))
    table = found.confusions
    ax = plot.confusions(found, top=4, ax=Figure().add_subplot())
    close(ax.containers[0].datavalues, table["count"][:4])
    close(ax.lines[0].get_xdata(), (table["count"] / table["lift"])[:4])
    first = f"{table['relevant'][0]} → {table['predicted'][0]}"
    assert ax.get_yticklabels()[0].get_text() == first.replace("$", r"\$")
    ax = plot.confusions(found, top=1000, ax=Figure().add_subplot())
    assert len(ax.patches) == (table["lift"] > 1).sum() < len(table["lift"])


def test_without_confusions_and_without_a_diagnosis():
    ax = plot.confusions(mlfast.diagnose([[1, 0]], [[1, 0]]), ax=Figure().add_subplot())
    assert not ax.patches
    with pytest.raises(TypeError, match="Call diagnose"):
        plot.confusions([[1, 0]])
