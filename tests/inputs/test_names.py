"""Names and ids on some of the inputs, or in other orders."""

import numpy as np
import pytest

import mlfast
from mlfast.io import LabelMatrix

TRUTH = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1]])
SCORES = 0.2 + 0.6 * TRUTH
NAMES, IDS = ["a", "b", "c"], ["w", "x", "y", "z"]
F1 = {"metrics": ["f1_micro"]}


def named(values, order=(0, 1, 2), names=NAMES):
    return LabelMatrix(values[:, list(order)], label_names=[names[column] for column in order])


def with_ids(values, order=(0, 1, 2, 3)):
    return LabelMatrix(values[list(order)], row_ids=[IDS[row] for row in order])


@pytest.mark.parametrize(
    ("y_true", "form", "order"),
    [
        (TRUTH, named, (2, 0, 1)),
        (named(TRUTH, names="012"), named, (2, 0, 1)),
        (TRUTH, with_ids, (3, 0, 1, 2)),
    ],
)
def test_inputs_are_matched_with_each_other_where_the_truth_cannot_say(y_true, form, order):
    report = mlfast.evaluate(y_true, form(SCORES), y_pred=form(TRUTH, order), **F1)
    assert report["f1_micro"] == 1
    assert any("of y_pred were put in the order of y_score's" in note for note in report.notes)

    models = {"bare": SCORES, "first": form(SCORES), "second": form(SCORES, order)}
    result = mlfast.compare(y_true, models, **F1)
    assert [report["f1_micro"] for report in result.reports.values()] == [1, 1, 1]
    assert any(note.startswith("second: The") for note in result.notes)


def test_models_whose_names_partly_overlap_are_refused():
    with pytest.raises(ValueError, match=r"Model 'two'.*only an earlier y_score has 'c'"):
        mlfast.compare(TRUTH, {"one": named(SCORES), "two": named(SCORES, names="abd")})


@pytest.mark.parametrize("used", ["012", "abc", "123"])
def test_scores_may_use_the_names_of_the_truth_or_those_given(used):
    given = list("abc" if used == "012" else used)
    y_true, y_score = named(TRUTH, names="012"), named(SCORES, (2, 0, 1), used)
    report = mlfast.evaluate(y_true, y_score, label_names=given, **F1)
    assert (report["f1_micro"], report.notes) == (1, [])
    assert report.per_label["label"].tolist() == given


def test_a_series_in_another_order_than_the_labels_is_refused():
    pandas = pytest.importorskip("pandas")
    y_true, y_score = named(TRUTH), named(SCORES, (2, 0, 1))
    cuts = pandas.Series({"c": 0.9, "b": 0.5, "a": 0.5})
    for call in (
        lambda: mlfast.evaluate(y_true, y_score, threshold=cuts),
        lambda: mlfast.Evaluator(threshold=cuts).update(y_true, y_score),
        lambda: mlfast.compare(y_true, {"one": y_score, "two": y_score}, threshold=cuts),
        lambda: mlfast.recall_at_k(y_true, y_score, k=1, inverse_propensity=cuts),
    ):
        with pytest.raises(ValueError, match="is indexed by 'c', 'b', 'a', but the labels are 'a'"):
            call()
    for fitting in (cuts.reindex(NAMES), pandas.Series([0.5, 0.5, 0.9])):
        report = mlfast.evaluate(y_true, y_score, threshold=fitting, **F1)
        assert report.per_label["recall"].tolist() == [1, 1, 0]


@pytest.mark.parametrize("kind", ["table", "record_batch", "dask"])
def test_other_tables_keep_their_names(kind):
    def table(values):
        columns = {name: values[:, NAMES.index(name)] for name in "cab"}
        if kind == "dask":
            return pytest.importorskip("dask.dataframe").from_dict(columns, npartitions=2)
        return getattr(pytest.importorskip("pyarrow"), kind)(columns)

    report = mlfast.evaluate(named(TRUTH), table(SCORES), y_pred=table(TRUTH == 1))
    assert (report["ranking_loss"], report["f1_micro"]) == (0, 1)


def test_bare_predictions_beside_reordered_scores_are_noted():
    def notes(order):
        return mlfast.evaluate(named(TRUTH), named(SCORES, order), y_pred=TRUTH, **F1).notes

    assert notes((0, 1, 2)) == []
    assert "y_pred has no names" in notes((2, 0, 1))[0]


@pytest.mark.parametrize(
    ("batch", "label_names"),
    [
        (lambda order: (named(TRUTH), named(SCORES, order, "xyz")), None),
        (lambda order: (TRUTH, named(SCORES, order, "xyz")), NAMES),
        (lambda order: (named(TRUTH, order, "xyz"), SCORES), NAMES),
    ],
)
def test_names_matched_by_position_keep_their_order_between_batches(batch, label_names):
    first, other = (mlfast.Evaluator(label_names=label_names, **F1) for _ in range(2))
    for fed in ((named(TRUTH), SCORES), batch((0, 1, 2)), (named(TRUTH), SCORES)):
        first.update(*fed)
    first = mlfast.Evaluator.from_state_dict(first.state_dict())
    other.update(*batch((2, 0, 1)))
    for add in (lambda: first.update(*batch((2, 0, 1))), lambda: first.merge(other)):
        with pytest.raises(ValueError, match="'z', 'x', 'y'; before: 'x', 'y', 'z'"):
            add()
    assert first.compute()["f1_micro"] == 1
