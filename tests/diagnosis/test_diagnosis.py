"""`diagnose` against loops written from the definitions."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import awkward
import mlfast
import reference
from awkward import close
from mlfast._diagnosis import confusions, mistakes
from mlfast._inputs import dataset
from mlfast.io import LabelMatrix
from reference import UNKNOWN, height

SAMPLE = Path(__file__).parents[1] / "samples" / "diagnosis-1.json"


def lines(table):
    return list(zip(*(column.tolist() for column in table.values()), strict=True))


def expected_confusions(y_true, predicted, weights):
    found = {}
    for b in range(y_true.shape[1]):
        irrelevant = y_true[:, b] == 0
        wrong = irrelevant & predicted[:, b]
        for a in range(y_true.shape[1]):
            if count := weights[wrong & (y_true[:, a] == 1)].sum():
                share = count / weights[wrong].sum()
                chance = weights[irrelevant & (y_true[:, a] == 1)].sum() / weights[irrelevant].sum()
                found[a, b] = count, share, share / chance
    return found


def expected_mistakes(y_true, y_score, predicted, weights, top):
    found = []
    for label, scores in enumerate(y_score.T.tolist()):
        for relevant in False, True:
            is_wrong = (y_true[:, label] == relevant) & (predicted[:, label] != relevant)
            rows = np.flatnonzero(is_wrong & (weights > 0)).tolist()
            rows.sort(key=lambda row: height(scores[row]), reverse=not relevant)
            found += [(row, label, scores[row], relevant) for row in rows[:top]]
    return found


def check(found, y_true, y_score, predicted, weights, top, ties="grouped"):
    pairs = expected_confusions(y_true, predicted, weights)
    assert sorted(line[:2] for line in lines(found.confusions)) == sorted(pairs)
    close(
        [line[2:] for line in lines(found.confusions)],
        [pairs[line[:2]] for line in lines(found.confusions)],
        1e-10,
    )
    excess = found.confusions["count"] * (1 - 1 / found.confusions["lift"])
    assert (np.diff(excess) < 1e-9).all()
    np.testing.assert_equal(
        lines(found.mistakes), expected_mistakes(y_true, y_score, predicted, weights, top)
    )
    errors = ((y_true != UNKNOWN) & (predicted != (y_true == 1))).sum(axis=1) * (weights > 0)
    precision = reference.rows("average_precision", y_true, y_score, ties)
    worst = np.lexsort((precision, -errors))[: min(top, np.count_nonzero(errors))]
    for rows in worst, found.rows["row"]:
        assert found.rows["errors"].tolist() == errors[rows].tolist()
        close(found.rows["average_precision"], precision[rows])
    assert len(set(found.rows["row"])) == len(worst)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(dataset, "BLOCK_ROWS", 16)
    monkeypatch.setattr(confusions, "_ROWS_PER_LABEL", 4)
    monkeypatch.setattr(mistakes, "_FEWEST_PENDING", 5)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize(("n_rows", "n_labels", "top"), [(90, 7, 3), (20, 95, 1), (40, 3, 10**30)])
def test_every_table(n_rows, n_labels, top, unstored, weighted, hard, small_blocks):
    dtype, ties = (np.float64, "worst") if weighted else (np.float32, "grouped")
    y_true, y_score = awkward.problem(
        n_rows, n_labels, unknown=True, unstored=unstored, dtype=dtype
    )
    weights = awkward.weights(n_rows) if weighted else None
    predicted = np.random.default_rng(1).random(y_true.shape) < 0.3 if hard else y_score > 0.25
    given = scipy.sparse.csr_array if unstored else np.asarray
    options = {"ignore": UNKNOWN, "sample_weight": weights, "top": top, "ties": ties}
    options |= {"y_pred": given(predicted)} if hard else {"threshold": 0.25}
    found, threaded = (
        mlfast.diagnose(given(y_true), awkward.given(y_score), workers=workers, **options)
        for workers in (1, 3)
    )
    check(found, y_true, y_score, predicted, weights if weighted else np.ones(n_rows), top, ties)
    assert threaded.to_json() == found.to_json()


def test_pairs_in_a_hash_table_that_grows():
    rng = np.random.default_rng(0)
    y_true, y_pred = (rng.random((2, 900, 900)) < 0.012).astype(float)
    found = mlfast.diagnose(y_true, y_pred=y_pred).confusions
    wrong = y_pred * (1 - y_true)
    counts, pairs = y_true.T @ wrong, (found["relevant"], found["predicted"])
    assert len(found["count"]) == np.count_nonzero(counts) > 90_000
    assert (found["count"] == counts[pairs]).all()
    with np.errstate(invalid="ignore"):
        lift = counts / wrong.sum(axis=0) / (y_true.T @ (1 - y_true) / (1 - y_true).sum(axis=0))
    close(found["lift"], lift[pairs])


def test_a_planted_confusion_outranks_a_common_label():
    rows = np.arange(1000)
    y_true = np.column_stack((rows % 10 > 0, rows < 50, rows >= 950))
    y_pred = y_true | np.column_stack((rows < 0, rows < 0, (rows < 40) | (rows % 7 == 0)))
    found = mlfast.diagnose(y_true, y_pred=y_pred, label_names=["outdoor", "wolf", "husky"])
    first, second = lines(found.confusions)
    assert first[:2] == ("wolf", "husky") and first[2] < second[2]
    assert first[4] > 4 and second[4] == pytest.approx(1, abs=0.02)
    assert np.isnan(found.mistakes["score"]).all() and "Without scores" in found.notes[0]


def test_memory_follows_the_pairs_among_670_091_labels():
    ids = np.random.default_rng(0).integers(0, 670_000, (3000, 1)) + np.arange(4)
    y_true = mlfast.LabelSets(ids[:, :2], 670_091)
    y_score = mlfast.TopK(ids, np.tile([0.9, 0.2, 0.8, 0.1], (3000, 1)), n_labels=670_091)
    tracemalloc.start()
    found = mlfast.diagnose(y_true, y_score)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and found.confusions["count"].sum() == 6000
    assert set(found.confusions["predicted"] - found.confusions["relevant"]) == {1, 2}


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(confusions, "MOST_PAIRS", 50)
    with pytest.raises(ValueError, match=r"more than 50 distinct pairs.*Raise the threshold"):
        mlfast.diagnose(np.eye(20), np.ones((20, 20)))


def test_one_row_with_too_many_pairs_is_refused_before_they_are_counted():
    y_true = mlfast.LabelSets([range(200_000)], 200_000)  # whose pairs would take a terabyte
    with pytest.raises(ValueError, match="relevant or unknown labels form more than"):
        mlfast.diagnose(y_true, y_pred=y_true)


def test_row_ids_and_rules():
    y_true, y_score = awkward.plain(30, 3)
    ids = np.array([f"doc {row}" for row in range(30)])
    rule = mlfast.calibrate(y_true, y_score)
    rows = mlfast.diagnose(y_true, y_pred=rule.predict(y_score), y_score=y_score).mistakes["row"]
    truth, shuffled = (
        LabelMatrix(y_true, row_ids=ids),
        LabelMatrix(y_score[::-1], row_ids=ids[::-1]),
    )
    for row_ids, expected in (None, ids[rows]), (False, rows), (range(100, 130), rows + 100):
        found = mlfast.diagnose(truth, shuffled, threshold=rule, row_ids=row_ids)
        assert found.mistakes["row"].tolist() == expected.tolist()
    pandas = pytest.importorskip("pandas")
    series = pandas.Series(ids, index=range(29, -1, -1))  # taken by position
    found = mlfast.diagnose(y_true, y_score, threshold=rule, row_ids=series)
    assert found.mistakes["row"].tolist() == ids[rows].tolist()
    assert found.to_frame("mistakes")["row"].tolist() == ids[rows].tolist()


def test_a_hierarchy_closes_the_inputs_first():
    y_true, y_score = awkward.plain(40, 3)
    options = {"label_names": list("abc"), "hierarchy": {"a": ["z"], "b": ["z"], "c": []}}
    closed = (np.c_[matrix, matrix[:, :2].max(axis=1)] for matrix in (y_true, y_score))
    expected = mlfast.diagnose(*closed, label_names=list("abcz"))
    found = mlfast.diagnose(y_true, y_score, **options)
    for table in "confusions", "mistakes", "rows":
        assert found.to_dict()[table] == expected.to_dict()[table]


def test_with_logits_the_threshold_is_a_probability():
    found = mlfast.diagnose([[1, 0, 0]], [[-0.25, 0.25, -3]], logits=True)
    assert lines(found.mistakes) == [(0, 0, -0.25, True), (0, 1, 0.25, False)] and not found.notes


def test_scores_are_the_users_own():
    huge = np.array([[2**62 + 1, 5], [2**62, 7]])
    found = mlfast.diagnose([[0, 1], [0, 1]], huge, threshold=6).mistakes
    assert lines(found) == [(0, 0, 2.0**62, False), (1, 0, 2.0**62, False), (0, 1, 5.0, True)]
    ranked = mlfast.TopK([[1, 0]], n_labels=2)
    found = mlfast.diagnose([[1, 0]], ranked, y_pred=[[0, 1]])
    assert np.isnan(found.mistakes["score"]).all() and found.rows["average_precision"] == [0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_score": None}, "Pass y_score, y_pred or both"),
        ({"y_score": [[np.nan, 0], [0, 0]]}, "NaN at row 0"),
        ({"y_score": mlfast.TopK([[0], [1]], n_labels=2)}, "only an order"),
        ({"top": 0}, "top"),
        ({"row_ids": ["a"]}, "one id per row"),
        ({"row_ids": "ab"}, "one id per row"),
        ({"sample_weight": [0, 0]}, "nothing to diagnose"),
        ({"undefined": "raise"}, "undefined for row 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mlfast.diagnose([[1, 0], [0, 0]], **{"y_score": [[1, 0], [1, 0]], **options})


def test_a_perfect_model_has_empty_tables():
    found = mlfast.diagnose([[1, 0]], [[0.9, 0.1]])
    assert lines(found.confusions) == lines(found.mistakes) == lines(found.rows) == []
    assert "predicted correctly" in repr(found) and "lift" in found.to_markdown("confusions")


def sample():
    y_true = [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0]]
    y_score = [[0.25, 0.75, 0], [0.75, np.inf, 0], [0, 0.75, 0], [0, 0, 0.625]]
    ids = ["<b>", "007", "=1+1", "d"]
    names = ["wolf", "dog", "a|b"]
    return mlfast.diagnose(y_true, y_score, threshold=0.4, label_names=names, row_ids=ids, top=2)


def test_exports():
    found = sample()
    assert found.to_dict() == json.loads(SAMPLE.read_text())
    assert b"_diagnosis" not in (stored := pickle.dumps(found))
    assert pickle.loads(stored).to_json() == found.to_json()
    text = " ".join(repr(found).split())
    assert "lift wolf dog 2 1.000000 1.500000" in text
    assert "false positive in row label score 007 dog inf <b> dog 0.750000 miss" in text
    assert "hold 1 confusion and 4 mistakes" in text
    assert "&lt;b&gt;" in found.to_html() and "<b>" not in found.to_html()
    assert r"| d | a\|b | 0.625000 | False |" in found.to_markdown("mistakes")
    assert "| 007 | 1 | 50.0 |" in found.to_markdown("rows", digits=1, percent=True)
    assert found.to_latex().count(r"\begin{tabular}") == 4
    with pytest.raises(ValueError, match="table must be one of"):
        found.to_markdown("notes")
