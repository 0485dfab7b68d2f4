"""Every layout gives the same result beside the others, whatever its names, keys and order."""

import numpy as np
import pytest
from layouts import KEYS, NAMES, SCORES, SETS, TRUTH, VALUES, save_layout

import mlfast
from mlfast.io import File, read_files

KEYS_OF_SETS = ["f1_micro", "f1_macro", "subset_accuracy"]
PARTNERS = 5


def check_pair(folder, truth_layout, role, layout, rng):
    if "xlsx" in truth_layout + layout:
        pytest.importorskip("openpyxl"), pytest.importorskip("python_calamine")
    names, key = NAMES[rng.choice(list(NAMES))], str(rng.choice(list(KEYS)))
    values = SCORES if role == "scores" else SCORES > 0.5
    truth, of_truth = save_layout(folder, "truth", truth_layout, TRUTH, names, key, rng)
    path, options = save_layout(folder, role, layout, values, names, key, rng)
    # Nothing else tells codes that are whole numbers from ids.
    labels = names if names == NAMES["numbers"] else None
    truth, other = read_files(File(truth, **of_truth), File(path, role, **options), labels=labels)

    argument = "y_score" if role == "scores" else "y_pred"
    keys = KEYS_OF_SETS + ["ranking_loss"] * (role == "scores")
    expected = mlfast.evaluate(TRUTH, **{argument: values}, metrics=keys)
    found = mlfast.evaluate(truth, **{argument: other}, metrics=keys)
    assert dict(found) == pytest.approx(dict(expected)), (truth.summary, other.summary)
    assert sorted(truth.label_names) == sorted(names)


@pytest.mark.parametrize("layout", SETS)
def test_truth_and_predictions(tmp_path, layout):
    rng = np.random.default_rng(list(layout.encode()))
    for partner in rng.choice(list(SETS), PARTNERS):
        check_pair(tmp_path, layout, "pred", partner, rng)
        check_pair(tmp_path, partner, "pred", layout, rng)


@pytest.mark.parametrize("layout", VALUES)
def test_scores(tmp_path, layout):
    rng = np.random.default_rng(list(layout.encode()))
    for partner in rng.choice(list(SETS), PARTNERS):
        check_pair(tmp_path, partner, "scores", layout, rng)
