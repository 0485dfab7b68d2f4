"""Options whose meaning depends on another option."""

import numpy as np
import pandas as pd
import pytest

import mlfast
from awkward import close
from mlfast import check, compare, evaluate
from mlfast.compat.sklearn import scorer

RNG = np.random.default_rng(0)
Y = RNG.random((60, 4)) < 0.4
S = 0.3 * Y + 0.7 * RNG.random(Y.shape)
SILENT = S * [1, 1, 1, 0]  # never predicts the last label
NAMES = list("abcd")
TREE = {"label_names": NAMES, "hierarchy": {"a": "x", "b": "x", "c": "y", "d": "y"}}


@pytest.mark.parametrize("key", ["f1_macro_of_means", "f2_macro", "mcc_macro"])
def test_compare_averages_all_models_over_the_same_labels(key):
    y_true = Y if key == "mcc_macro" else Y & [True, True, True, False]
    result = compare(y_true, {"all": S, "silent": SILENT}, metrics=[key], n_resamples=50)
    lost = np.corrcoef(Y[:, 3], S[:, 3] > 0.5)[0, 1] / 4 if key == "mcc_macro" else 0
    close(result.differences["all", "silent"][key].value, lost)
    assert any("only the labels that the truth holds" in note for note in result.notes)


def test_mcc_over_the_relevant_labels_does_not_reward_predicting_nothing():
    three = sum(np.corrcoef(Y[:, label], S[:, label] > 0.5)[0, 1] for label in range(3))
    close(mlfast.mcc(Y, SILENT > 0.5, average="macro"), three / 3)
    close(mlfast.mcc(Y, SILENT > 0.5, average="macro", macro_labels="relevant"), three / 4)


def test_an_infinite_value_has_no_lower_bound_and_no_test():
    result = compare(Y, {"perfect": Y + S, "other": S}, metrics=["d_prime"], n_resamples=50)
    found = result.differences["perfect", "other"]["d_prime"]
    np.testing.assert_equal(tuple(found), (np.inf, np.nan, np.inf, np.nan))
    np.testing.assert_equal(result.reports["perfect"].intervals["d_prime"], (np.nan, np.inf))


@pytest.mark.parametrize(("n_rows", "p_value"), [(1, 1), (3, 0.25)])
def test_a_few_rows_that_agree_prove_nothing(n_rows, p_value):
    models = {"right": [[0.9, 0.1]] * n_rows, "wrong": [[0.1, 0.9]] * n_rows}
    result = compare([[1, 0]] * n_rows, models, metrics=["one_error"], ci_method="jackknife")
    assert result.differences["right", "wrong"]["one_error"].p_value == p_value


def test_a_number_in_a_label_group_may_be_a_name():
    def value(names, member):
        options = {"label_names": names, "label_groups": {"own": [member]}}
        return evaluate(Y, S, metrics=["f1_macro"], **options).label_groups["own"]["f1_macro"]

    expected = mlfast.f_score(Y, S > 0.5, average=None)[2]
    assert value([10, 20, 30, 40], 30) == value([10, 20, 30, 40], 2) == expected
    assert value([1, 2, 3, 4], "3") == value(range(4), 2) == expected
    with pytest.raises(ValueError, match="3 may be column 3, or the label named '3' in column 2"):
        value([1, 2, 3, 4], 3)


def test_groups_that_cannot_be_meant_are_refused():
    with pytest.raises(ValueError, match="is named None"):
        evaluate(Y, S, label_groups={None: [0]})
    with pytest.raises(TypeError, match="one value per row"):
        evaluate(Y, S, groups=set(range(60)))


def test_an_undefined_value_is_refused_with_its_group():
    with pytest.raises(ValueError, match="In group 'de': recall_macro is undefined for label 1"):
        evaluate(
            np.eye(2), np.eye(2), metrics=["recall_macro"], groups=["de", "en"], undefined="raise"
        )


@pytest.mark.parametrize("option", ["threshold", "inverse_propensity"])
def test_a_series_may_name_the_ancestors(option):
    def report(values):
        return evaluate(Y, S, k=1, **TREE, **{option: values})

    series = pd.Series([0.2, 0.3, 0.4, 0.5, 0.6, 0.7], [*NAMES, "x", "y"])
    assert report(series) == report(series.to_numpy())
    for order in ("abcdyx", "bacdxy"):
        with pytest.raises(ValueError, match=f"{option} is indexed by"):
            report(series[list(order)])


@pytest.mark.parametrize(
    "other", [{"label_weights": [9] * 6}, {"hierarchy": TREE["hierarchy"] | {"b": "y"}}]
)
def test_check_refuses_other_label_weights_or_another_hierarchy(other):
    options = {"metrics": ["smin"], "label_weights": [1] * 6, **TREE}
    baseline = mlfast.Report.from_json(evaluate(Y, S, **options).to_json())
    assert check(evaluate(Y, S, **options), baseline)
    with pytest.raises(ValueError, match="cannot be compared"):
        check(evaluate(Y, S, **options | other), baseline)


def test_check_takes_an_exact_evaluator_for_evaluate():
    exact, bounded = (mlfast.Evaluator(auc=auc) for auc in ("exact", "bounded"))
    exact.update(Y, S)
    bounded.update(Y, S)
    assert check(exact.compute(), evaluate(Y, S))
    with pytest.raises(ValueError, match="'auc' is 'bounded' against 'exact'"):
        check(bounded.compute(), evaluate(Y, S))


def test_scorer_refuses_a_key_that_needs_a_hierarchy():
    with pytest.raises(ValueError, match="needs a hierarchy"):
        scorer("hierarchy_violations")
