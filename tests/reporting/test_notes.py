"""Notes count the very rows and labels that they describe."""

import numpy as np
import pytest

import mlfast


@pytest.mark.parametrize(
    ("key", "unit"), [("precision_samples", "rows"), ("precision_macro", "labels")]
)
def test_which_cases_precision_leaves_without_a_value(key, unit):
    # Three rows and labels have nothing predicted, and two of those nothing relevant.
    inputs = {"y_true": np.diag([1, 1, 0, 0]), "y_pred": np.diag([1, 0, 0, 0]), "metrics": key}
    skipped = f"2 {unit} where nothing is relevant or predicted were skipped in {key}."
    assert skipped in mlfast.evaluate(**inputs).notes
    counted = f"3 {unit} where nothing is predicted were counted as 1 in {key}."
    assert counted in mlfast.evaluate(**inputs, undefined=1).notes
