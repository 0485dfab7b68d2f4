"""`read_files`: keys, labels, their options, and the warnings about what the files hold."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from io_tools import cells

import mlfast
from mlfast._messages import Option
from mlfast.io import File, align, read_files, read_labels, read_scores
from mlfast.io._per_row import read_weights

TRUTH = "id,cat,dog,eel\na,1,0,0\nb,0,1,1\nc,1,1,0\nd,0,0,1\n"
LISTS = "id,labels\na,cat\nb,dog eel\nc,cat dog\nd,eel\n"
SCORES = "id,cat,dog,eel\nd,.1,.2,.9\nb,.1,.8,.4\nc,.7,.9,.1\na,.9,.6,.1\n"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(truth, other, role="scores", of_truth=None, **options):
    Path("t.csv").write_text(truth, encoding="utf-8")
    Path("o.csv").write_text(other, encoding="utf-8")
    return read_files(File("t.csv", **of_truth or {}), File("o.csv", role), **options)


def counts(truth, other):
    """Return the true positives, false positives, false negatives and true negatives."""
    given = {"y_score" if other.role == "scores" else "y_pred": other}
    table = mlfast.evaluate(truth, **given, metrics=["f1_micro"]).per_label
    return [int(table[name].sum()) for name in ("tp", "fp", "fn", "tn")]


def keyed(head, keys, rows):
    return "".join(f"{line}\n" for line in [head, *map(",".join, zip(keys, rows, strict=True))])


@pytest.mark.parametrize(
    ("head", "ours", "theirs"),
    [
        ("id,who", "0,a 1,b 2,c 3,d", "0,d 1,b 2,c 3,a"),
        ("Unnamed: 0,file", "3,a 2,b 0,c 1,d", "0,d 1,b 2,c 3,a"),
        ("pt,visit", "11,2 11,3 12,2 12,3", "12,3 11,3 12,2 11,2"),
        ("pt_id,visit_id", "11,2 11,3 12,2 12,3", "12,3 11,3 12,2 11,2"),
        ("user_id,post", "5,70 5,71 6,72 6,73", "6,73 5,71 6,72 5,70"),
        ("n", "11 12 13 14", "14.0 12.0 13.0 11.0"),
    ],
)
def test_the_key_is_what_the_values_bear_out(head, ours, theirs):
    truth, scores = (
        keyed(f"{head},cat,dog,eel", keys.split(), [row[2:] for row in text.split()[1:]])
        for keys, text in ((ours, TRUTH), (theirs, SCORES))
    )
    assert counts(*read(truth, scores)) == [5, 1, 1, 5]


def test_align_chooses_keys_too_but_keeps_ids_that_were_set():
    Path("t.csv").write_text(",who,a,b\n0,x y,1,0\n1,z w,0,1\n")
    Path("s.csv").write_text(",who,a,b\n0,z w,.1,.9\n1,x y,.9,.1\n")
    truth, scores = read_labels("t.csv"), read_scores("s.csv")
    assert [side.row_ids for side in align(truth, scores)] == [["x y", "z w"], ["z w", "x y"]]
    assert truth.row_ids == ["0", "1"]
    truth.row_ids = None
    assert align(truth, scores)[0].row_ids is None


@pytest.mark.parametrize(
    ("truth", "scores", "warning"),
    [
        (TRUTH, "cat,dog,eel\n" + ".1,.2,.7\n" * 4, "only t.csv has row keys"),
        (",f,a,b\n0,p.png,1,0\n1,q.png,0,1\n", ",f,a,b\n0,q,.1,.9\n1,p,.9,.2\n", "shares no value"),
        ("id,f,a,b\nx,p,1,0\ny,q,0,1\n", "id,f,a,b\nx,q,.1,.9\ny,p,.9,.2\n", "'f' would match"),
        (TRUTH, TRUTH, "equals t.csv in every cell"),
        (TRUTH, LISTS.replace("b,dog eel", "b,eel cat"), "lists labels without scores"),
    ],
)
def test_warnings(truth, scores, warning):
    with pytest.warns(UserWarning, match=warning):
        read(truth, scores)


@pytest.mark.parametrize(
    ("n_rows", "shift", "is_shuffled", "warns"),
    [(400, 2, True, True), (400, 2, False, False), (400, 0.4, False, False), (60, 2, True, False)],
)
def test_scores_at_chance(recwarn, n_rows, shift, is_shuffled, warns):
    rng = np.random.default_rng(0)
    truth = rng.random((n_rows, 6)) < np.linspace(0.05, 0.6, 6)
    # Scores that follow each label's frequency look good when all cells are pooled.
    scores = rng.normal(shift * truth + 5 * truth.mean(axis=0))
    np.save("t.npy", truth), np.save("s.npy", rng.permutation(scores) if is_shuffled else scores)
    read_files("t.npy", "s.npy")
    assert ["chance" in str(warning.message) for warning in recwarn] == [True] * warns


@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [
        (TRUTH, SCORES + "a,.5,.5,.5\n", "o.csv: it repeats the row id 'a'"),
        (
            TRUTH,
            "id,cat,dog,eel\nw,.1,.2,.9\nx,.1,.8,.4\n",
            "'w', 'x'. Choose the key",
        ),
        (TRUTH, "id,a,b,c,d\ncat,.9,.1,.7,.1\ndog,.6,.8,.9,.2\neel,.1,.4,.1,.9\n", "row per label"),
        (
            "a,t\n1,p q\n0,r s\n1,p q\n0,t u\n",
            "a,t\n.1,r s\n.9,p q\n.8,p q\n.2,t u\n",
            "in another order, but repeats 'p q'",
        ),
    ],
)
def test_rows_that_cannot_be_matched(truth, scores, message):
    with pytest.raises(ValueError, match=message):
        read(truth, scores)


def test_each_file_may_share_another_key_with_the_truth():
    Path("t.csv").write_text("id,file,a,b\nx,p.png,1,0\ny,q.png,0,1\n")
    Path("s.csv").write_text("id,a,b\ny,.1,.9\nx,.9,.1\n")
    Path("z.csv").write_text("file,a,b\nq.png,.1,.9\np.png,.9,.1\n")
    truth, *models = read_files("t.csv", "s.csv", "z.csv")
    assert [counts(truth, scores) for scores in models] == [[2, 0, 0, 2]] * 2


def test_messages_carry_their_options():
    with pytest.raises(ValueError, match=r"only t\.csv has 'd'") as caught:
        read(TRUTH, SCORES.replace("d,", "z,").replace("iz,", "id,"))
    message = pickle.loads(pickle.dumps(caught.value)).args[0]
    assert Option("missing_rows", "empty", "scores") in message.parts
    assert "missing_rows='empty'" in message and "\0" not in message


@pytest.mark.parametrize(
    ("other", "role"),
    [
        (SCORES.replace("\nd,", "\nz,"), "scores"),
        ("id,labels\nz,eel\nb,dog\nc,cat dog\na,cat dog\n", "pred"),
        ("id,cat,dog,eel\nz,0,0,1\nb,0,1,0\nc,1,1,0\na,1,1,0\n", "pred"),
    ],
)
def test_missing_rows(other, role):
    truth, filled = read(TRUTH, other, role, missing_rows="empty")
    assert (counts(truth, filled), len(filled.notes)) == ([4, 1, 2, 5], 2)
    truth, fewer = read(TRUTH, other, role, missing_rows="drop")
    assert counts(truth, fewer) == [4, 1, 1, 3]
    assert truth.notes == ["t.csv: left out 1 row without a prediction."]
    for text in ("1\n2\n3\n4\n", "id,w\nd,4\nc,3\nb,2\na,1\n"):
        Path("w.csv").write_text(text)
        assert read_weights("w.csv", truth).tolist() == [1, 2, 3]


def test_a_row_filled_in_has_no_hit():
    truth, scores = read(TRUTH, SCORES.replace("d,.1,.2,.9\n", ""), missing_rows="empty")
    assert mlfast.evaluate(truth, scores, metrics=["precision@1"])["precision@1"] == 0.75


@pytest.mark.parametrize("truth", [TRUTH, LISTS])
@pytest.mark.parametrize(
    ("other", "role"),
    [
        ("id,labels\nd,eel fox\nb,dog\nc,cat dog\na,cat dog\n", "pred"),
        ("id,fox,cat,dog,eel\nd,.7,.1,.2,.9\nb,0,.1,.8,.4\nc,0,.7,.9,.1\na,0,.9,.6,.1\n", "scores"),
    ],
)
def test_unknown_labels(truth, other, role):
    assert counts(*read(truth, other, role, unknown_labels="drop")) == [5, 1, 1, 5]
    assert counts(*read(truth, other, role, unknown_labels="keep")) == [5, 2, 1, 8]
    assert counts(*read(truth, other, role, drop_labels=["fox"])) == [5, 1, 1, 5]
    with pytest.raises(ValueError, match="1 unknown label: 'fox'"):
        read(truth, other, role, unknown_labels="error")


@pytest.mark.parametrize(("rule", "expected"), [("drop", [5, 0, 1, 6]), ("keep", [5, 1, 1, 13])])
def test_unknown_ids(rule, expected):
    pred = "id,labels\na,0\nb,1 2\nc,0 1\nd,4\n"
    assert counts(*read(TRUTH, pred, "pred", unknown_labels=rule)) == expected


def test_dropped_labels_leave_unnamed_matrices_by_position():
    Path("t.csv").write_text(TRUTH)
    np.save("s.npy", scores := np.array([[0.9, 0.6, 0.1]] * 4))
    np.save("t.npy", np.eye(4, 3))
    for truth, name in (("t.csv", "dog"), ("t.npy", "1")):
        _, found = read_files(truth, "s.npy", drop_labels=name, by_position=True)
        assert cells(found) == scores[:, [0, 2]].tolist()
    with pytest.warns(UserWarning, match="If 'Dog' is 'dog'"):
        read_files("t.csv", drop_labels="Dog")


def test_ignore_case_shows_the_truths_spelling():
    truth = "id,tags\na,Café\nb,Café|tea\nc,café\n"
    truth, pred = read(truth, "id,tags\na,CAFE\u0301|café\nb,TEA\nc,\n", "pred", ignore_case=True)
    assert truth.label_names == pred.label_names == ("Café", "tea")
    assert cells(pred) == [[1, 0], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        ("a|b\nc d\nb", "a b\nc d\na"),
        ("a|b\nc d\nb", "a;b\nc d\na"),
        ("a|b\nc, d\nb", "a|b\nc, d\na"),
        ("a b\nc\nb", "a|b\nc\na"),
    ],
)
def test_each_file_may_show_its_own_separator(truth, pred):
    assert counts(*read(f"tags\n{truth}\n", f"tags\n{pred}\n", "pred")) == [3, 1, 1, 4]


def test_truth_and_scores_in_one_file():
    both = "id,cat,dog,prob_dog,prob_cat\na,1,0,.6,.9\nb,0,1,.2,.1\nc,1,1,.9,.9\n"
    assert counts(*read(both, both)) == [3, 1, 1, 1]


def test_unknown_cells_in_lists():
    truth = "id,cats\na,\"{'cat': 1, 'dog': 0}\"\nb,\nc,\"{'cat': None, 'eel': 0}\"\nd,{'eel': 1}\n"
    truth, scores = read(truth, SCORES, of_truth={"blank": "nan"})
    assert truth.unknown.toarray().tolist() == [[0, 0, 1], [1, 1, 1], [1, 1, 0], [1, 1, 0]]
    assert counts(truth, scores) == [2, 1, 0, 1]


def test_ranks():
    np.save("t.npy", np.eye(3))
    np.save("top.npy", [[2, 0], [1, -1], [0, 2]])
    Path("top.csv").write_text("id,top1,top2\nx,2,0\ny,1,-1\nz,0,2\n")
    Path("top.jsonl").write_text("[2, 0, 2]\n[1]\n[0, 2]\n")
    Path("top.svm").write_text("2,0\n1\n0,2\n")
    for path in ("top.npy", "top.csv", "top.jsonl", "top.svm"):
        _, scores = read_files("t.npy", File(path, "scores", ranked=True), by_position=True)
        assert cells(scores) == [[0.75, 0, 1], [0, 1, 0], [1, 0, 0.75]]
        assert "0.5 + 0.5 / rank" in scores.notes[0]


def test_extra_columns_follow_the_truths_rows():
    truth = "id,site,cat,dog,eel\na,1,1,0,0\nd,0,0,0,1\nb,0,0,1,1\n"
    scores = SCORES.replace("d,.1,.2,.9\n", "")
    truth, _ = read(truth, scores, of_truth={"extra_columns": ["site"]}, missing_rows="drop")
    assert (truth.shape, truth.extra_columns) == ((2, 3), {"site": ["1", "0"]})


def test_blank_lines_at_the_end_are_rows_if_the_truth_has_them():
    Path("t.txt").write_text("__label__a x\n__label__b y\n__label__a z\n")
    Path("p.txt").write_text("__label__a\n\n\n")
    assert counts(*read_files("t.txt", File("p.txt", "pred"))) == [1, 0, 2, 3]
