"""Real data that other packages ship, against the figures that were published for it.

- Yeast (Elisseeff and Weston, 2001) comes with River. Its indicators are those of Mulan's table of
  data sets and of the Cometa repository.
- The protein annotations and five sets of predictions come with cafaeval, whose README lists what
  it finds for them.
"""

import random
import re
from importlib import metadata

import numpy as np
import pytest

import mlfast
import mlfast.io
from command import metrics

YEAST_LABELS = [f"Class{number}" for number in range(1, 15)]


def packaged(distribution, path):
    """Return the path of a file in an installed package, without importing the package."""
    try:
        return metadata.distribution(distribution).locate_file(f"{distribution}/{path}")
    except metadata.PackageNotFoundError:
        pytest.skip(f"{distribution} is not installed")


def test_yeast_indicators():
    path = packaged("river", "datasets/yeast.csv.gz")
    published = {
        "n_samples": 2417,
        "n_labels": 14,
        "cardinality": 4.2371,
        "density": 0.3026,
        "diversity": 198,
        "mean_ir": 7.1968,
        "scumble": 0.1044,
    }
    for found in (
        mlfast.describe(mlfast.io.read_labels(path, labels=YEAST_LABELS)),
        metrics("describe", path, "--labels", ",".join(YEAST_LABELS)),
    ):
        assert {key: round(found[key], 4) for key in published} == published


def test_yeast_jaccard():
    """River's manual records how well one of its models predicts each gene before learning it."""
    river = pytest.importorskip("river.api")
    one_per_label = river.multioutput.PerOutputClassifier
    (recorded,) = re.findall(r"MicroAverage\(Jaccard\): ([\d.]+)%", one_per_label.__doc__)
    model = river.compose.Pipeline(
        river.feature_selection.VarianceThreshold(0.01),
        river.preprocessing.StandardScaler(),
        one_per_label(river.linear_model.LogisticRegression()),
    )
    genes = list(river.datasets.Yeast())
    random.Random(42).shuffle(genes)

    y_true, y_pred = [], []
    for features, truth in genes:
        predicted = model.predict_one(features)
        y_true.append([truth[label] for label in YEAST_LABELS])
        y_pred.append([predicted.get(label, False) for label in YEAST_LABELS])
        model.learn_one(features, truth)
    assert f"{100 * mlfast.jaccard(y_true, y_pred, average='micro'):.2f}" == recorded


def cafa_example(number, *flags):
    folder = packaged("cafaeval", "data/example")
    return metrics(
        *("evaluate", folder / "ground_truth.tsv", folder / f"predictions/pred_{number}.tsv"),
        *("--input-format", "long", "--scores-format", "long", "--missing-rows", "empty"),
        *("--hierarchy", folder / "IDPO_disorder_function.obo", *flags),
    )


@pytest.mark.parametrize(
    ("number", "threshold", "published"),
    [
        (1, 0.04, [0.454264, 0.570039, 0.505608]),
        (2, 0.84, [0.487603, 0.573930, 0.527256]),
        (3, 0.89, [0.568910, 0.690661, 0.623902]),
        (4, 0.06, [0.777778, 0.762646, 0.770138]),
        (5, 0.38, [0.545706, 0.766537, 0.637540]),
    ],
)
def test_cafa_precision_recall_and_f1(number, threshold, published):
    keys = ["precision_micro", "recall_micro", "f1_micro"]
    # cafaeval's thresholds are those of this inexact grid, and a score that equals one passes.
    below = np.nextafter(np.arange(0.01, 1, 0.01)[round(100 * threshold) - 1], 0)
    found = cafa_example(number, "--threshold", below, "--metrics", ",".join(keys))
    assert [round(found[key], 6) for key in keys] == published


@pytest.mark.parametrize(
    ("number", "published"), [(1, 2.033799), (2, 2.043410), (3, 1.859983), (4, 0.985798)]
)
def test_cafa_smin(number, published):
    """The fifth is left out: cafaeval's inexact grid misses its best cut (docs/hierarchies.md)."""
    found = cafa_example(number, "--metrics", "smin", "--threshold-step", 0.01)
    assert round(found["smin"], 6) == published
