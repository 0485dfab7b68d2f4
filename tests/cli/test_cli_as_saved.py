"""Files as other tools write them give the value of the arrays, at once or on following advice."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import metrics, refusal, run

NAMES = ["sci fi", "art house", "war", "noir"]
WORDS = ["cat", "dog", "eel", "fox"]
N_ROWS = 60

rng = np.random.default_rng(0)
Y = (rng.random((N_ROWS, 4)) < 0.35).astype(int)
S = (0.3 * Y + 0.7 * rng.random(Y.shape)).round(5)
P = (S >= 0.5).astype(int)
IDS = [f"doc{7 * row + 3}" for row in range(N_ROWS)]
ORDER = rng.permutation(N_ROWS)
EXPECTED = {"f1_micro": 2 * (Y & P).sum() / (Y.sum() + P.sum()), "hamming_loss": (Y != P).mean()}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(marks, names=WORDS):
    return [[names[label] for label in np.flatnonzero(row)] for row in marks]


def save(path, order=slice(None), **columns):
    pd.DataFrame(columns).iloc[order].to_csv(path, index=False)


def save_matrix(path, values, names=WORDS, order=slice(None), **keys):
    save(path, order, **keys or {"id": IDS}, **dict(zip(names, values.T, strict=True)))


def save_lists(spell_truth, spell_pred, names=WORDS):
    save("t.csv", id=IDS, tags=list(map(spell_truth, listed(Y, names))))
    save("p.csv", ORDER, id=IDS, tags=list(map(spell_pred, listed(P, names))))


def save_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def pipeline(names=WORDS):
    rows = ([{"label": n, "score": s} for n, s in zip(names, r, strict=True)] for r in S.tolist())
    return [sorted(row, key=lambda pair: -pair["score"]) for row in rows]


def check(files, advice=""):
    """Expect the right value without a warning: at once, or with the flags that are advised."""
    line = f"evaluate {files} --metrics f1_micro,hamming_loss --format json"
    if advice:
        said = run(line).said
        assert all(word in said for word in shlex.split(advice) if word.startswith("--")), said
    status, out, err = run(f"{line} {advice}")
    assert status == 0, err
    assert "warning" not in err or "has row keys" in err
    assert json.loads(out)["metrics"] == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: name.replace(" ", "."),
        lambda name: ".pred_" + name.replace(" ", "_"),
        lambda name: "prob" + name.title().replace(" ", ""),
    ],
)
def test_columns_renamed_as_identifiers(spell):
    save_matrix("t.csv", Y, NAMES)
    save_matrix("s.csv", S[:, ::-1], map(spell, NAMES[::-1]))
    check("t.csv s.csv")


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ([f"text {row}, " * 50 for row in range(N_ROWS)], ""),
        (range(1, N_ROWS + 1), "--truth-id-column ours --scores-id-column theirs"),
    ],
)
def test_a_key_under_two_names(keys, advice):
    save_matrix("t.csv", Y, ours=keys)
    save_matrix("s.csv", S, order=ORDER, theirs=keys)
    check("t.csv s.csv", advice)


@pytest.mark.parametrize(("order", "warns"), [(ORDER, True), (slice(None), False)])
def test_a_key_within_a_path(order, warns):
    save_matrix("t.csv", Y, day=["day 1"] * N_ROWS, scan=IDS)
    save_matrix("s.csv", S, order=order, run=["run 1"] * N_ROWS, at=[f"a/{id}.png" for id in IDS])
    assert ("shares no value" in run("evaluate t.csv s.csv").said) is warns


def postgres(names):
    return "{" + ",".join(f'"{name}"' if " " in name else name for name in names[::-1]) + "}"


@pytest.mark.parametrize(
    "spell",
    [
        frozenset,
        postgres,
        "\n".join,
        lambda names: f"c({json.dumps(names)[1:-1]})" if names else "character(0)",
        lambda names: f"```json\n{json.dumps(names)}\n```",
        lambda names: "".join(f"<{name}>" for name in names),
        lambda names: tuple(f"__label__{name}" for name in names),
        lambda names: json.dumps({"tags": names, "confidence": 0.9}),
    ],
)
def test_spellings_of_a_list(spell):
    save_lists("|".join, spell, NAMES)
    check("t.csv --pred p.csv")


@pytest.mark.parametrize("mark", ["::", "~", "\u3001", " / ", " - "])
def test_any_punctuation_may_join_labels(mark):
    save_lists(mark.join, mark.join)
    check("t.csv --pred p.csv", f"--label-separator '{mark}'")
    if mark != "::":
        save_matrix("s.csv", S)
        check("t.csv s.csv")


def test_na_for_no_label():
    save_lists(*[lambda names: ";".join(names) or "NA"] * 2)
    check("t.csv --pred p.csv", "--drop-labels NA")


def test_lists_that_share_no_label():
    save_lists("|".join, lambda names: "|".join(f"{name}s" for name in names))
    assert "shares no label with p.csv" in run("evaluate t.csv --pred p.csv").said


def test_marks_without_spaces():
    save("t.csv", id=IDS, labels=["".join(map(str, row)) for row in Y])
    assert "If each digit is one" in run("describe t.csv").said


@pytest.mark.parametrize("other", ["labels", "predictions"])
def test_truth_that_carries_predictions(other):
    save("t.csv", id=IDS, gold=listed(Y), **{other: listed(P)})
    save("p.csv", id=IDS, guess=listed(P))
    check("t.csv --pred p.csv", "--column gold")


@pytest.mark.parametrize(("mark", "flags"), [("|", ""), (",", "--column 1.. --pred-column 1..")])
@pytest.mark.parametrize("total", ["", "83"])
def test_totals_below_lists(mark, flags, total):
    for path, marks in (("t.csv", Y), ("p.csv", P)):
        lines = [f"{id},{mark.join(row)}" for id, row in zip(IDS, listed(marks), strict=True)]
        Path(path).write_text("\n".join(["id,tags", *lines, f"Total,{total}"]))
    check(f"t.csv --pred p.csv {flags}")


@pytest.mark.parametrize("files", ["t.csv s.csv", "t.csv --pred p.csv", "t.csv s.npy"])
def test_a_column_of_totals(files):
    np.save("s.npy", S)
    for path, values in (("t.csv", Y), ("s.csv", S), ("p.csv", P)):
        save_matrix(path, np.c_[values, values.sum(axis=1).round(2)], [*WORDS, "Total"])
    check(files)


def test_a_label_that_is_called_total():
    save_matrix("t.csv", Y, [*WORDS[:3], "total"])
    save_matrix("s.csv", S, [*WORDS[:3], "total"])
    check("t.csv s.csv")


@pytest.mark.parametrize("name", ["row", "Row No", "No.", "level_0"])
def test_a_counter_of_two_rows(name):
    Path("t.csv").write_text(f"{name},a,b\n0,1,0\n1,0,1\n")
    Path("p.csv").write_text(f"{name},a,b\n0,1,1\n1,0,1\n")
    assert metrics("evaluate t.csv --pred p.csv")["hamming_loss"] == 0.25


def test_columns_of_pos_and_neg():
    Path("t.csv").write_text("id,a,b,hiv\nx,1,0,pos\ny,0,1,neg\nz,1,1,pos\n")
    assert "column 'hiv' holds 'neg', 'pos', and was left out" in run("describe t.csv").said
    assert run("describe t.csv --labels a,b").said == ""
    Path("t.csv").write_text("id,hiv,flu\nx,pos,neg\ny,neg,neg\nz,pos,pos\n")
    assert "write its cells as 1 and 0" in refusal("describe t.csv")


def test_a_cafa_submission():
    Path("t.tsv").write_text("P1\tGO:1\nP1\tGO:2\nP2\tGO:1\n")
    scores = "P1\tGO:1\t0.9\nP1\tGO:2\t0.4\nP2\tGO:1\t0.7\n"
    Path("s.txt").write_text(f"AUTHOR team\nMODEL 1\nKEYWORDS homolog.\n{scores}END\n")
    line = "evaluate t.tsv s.txt --input-format long"
    assert "Remove its AUTHOR, MODEL, KEYWORDS, ACCURACY and END lines" in refusal(line)
    Path("s.txt").write_text(scores)
    assert metrics(line, "--scores-format", "long")["hamming_loss"] == 0.25


def test_a_second_header_among_lists():
    Path("t.csv").write_text("id,tags\na,cat|dog\nid,tags\nb,dog\n")
    assert "line 3: this line repeats the header" in run("describe t.csv").said


def test_exploded_frames():
    for path, marks in (("t.csv", Y), ("p.csv", P)):
        frame = pd.DataFrame({"pmid": range(100, 100 + N_ROWS), "label": listed(marks)})
        frame.explode("label").to_csv(path, index=False)
    check("t.csv --pred p.csv", "--input-format long --pred-format long")


def test_a_long_table_with_the_score_before_the_label():
    save_matrix("t.csv", Y)
    save("s.csv", doc=np.repeat(IDS, 4), score=S.ravel(), label=WORDS * N_ROWS)
    check("t.csv s.csv --scores-format long")


def test_pipeline_output():
    save_matrix("t.csv", Y)
    pd.DataFrame(pipeline()).to_csv("s.csv", index=False)
    check("t.csv s.csv")
    save_lines("s.jsonl", [[row] for row in pipeline()])
    check("t.csv s.jsonl")
    save_lines("t.jsonl", [{"labels": row} for row in listed(Y, range(4))])
    save_lines("s.jsonl", pipeline([f"LABEL_{label}" for label in range(4)]))
    check("t.jsonl s.jsonl")


def test_scores_by_rank_are_no_labels_columns():
    save_matrix("t.csv", Y)
    rows = [
        {f"{name}_{rank}": pair[name] for rank, pair in enumerate(row) for name in pair}
        for row in pipeline()
    ]
    pd.DataFrame(rows).to_csv("s.csv", index=False)
    assert "seem to score the labels in 'label_0'" in run("evaluate t.csv s.csv").said


def test_a_matrix_beside_its_keys_and_names():
    save_matrix("t.csv", Y)
    ids, scores = [IDS[row] for row in ORDER], S[ORDER, ::-1].tolist()
    document = {"model": "m", "ids": ids, "classes": WORDS[::-1], "probabilities": scores}
    Path("s.json").write_text(json.dumps(document))
    check("t.csv s.json")


def test_an_answer_beside_other_objects():
    save_lists("|".join, "|".join)
    rows = zip(IDS, listed(P), strict=True)
    save_lines("p.jsonl", [{"id": id, "reply": row, "usage": {"tokens": 9}} for id, row in rows])
    check("t.csv --pred p.jsonl")


def test_another_code_page_with_some_plain_names():
    names = ["café", "thé", "eau", "vin"]
    pd.DataFrame(Y, columns=names).to_csv("t.csv", index=False, encoding="mac_roman")
    pd.DataFrame(S, columns=names).to_csv("s.csv", index=False)
    check("t.csv s.csv", "--truth-encoding mac_roman")


@pytest.mark.parametrize(
    ("names", "mark"), [(["C++", "C#", ".NET", "C"], " "), (["हिन्दी", "खेल", "कला", "राजनीति"], "#")]
)
def test_names_that_hold_other_marks(names, mark):
    save_lists(mark.join, mark.join, names)
    save_matrix("s.csv", S, names)
    check("t.csv s.csv")


def test_long_tables_with_further_columns():
    frame = pd.DataFrame(
        {
            "item": np.repeat(IDS, 4),
            "source": "web",
            "what": WORDS * N_ROWS,
            "rank": [1, 2, 3, 4] * N_ROWS,
            "y_pred": P.ravel(),
            "y": Y.ravel(),
            "p": S.ravel(),
        }
    )
    frame.to_csv("all.csv", index=False)
    save_matrix("t.csv", Y)
    check("t.csv all.csv --scores-format long")
    check("t.csv --pred all.csv --pred-format long")
    save_matrix("s.csv", S)
    check("all.csv s.csv --input-format long")


def test_keys_beside_the_matrix_of_an_archive():
    np.savez("t.npz", y=Y, ids=np.array(IDS, "S"))
    np.savez("s.npz", probs=S[ORDER], files=np.array(IDS)[ORDER])
    check("t.npz s.npz")
    np.savez("t.npz", y=Y, ours=np.arange(N_ROWS))
    np.savez("s.npz", probs=S[ORDER], theirs=ORDER)
    check("t.npz s.npz", "--truth-id-column ours --scores-id-column theirs")


def test_dates_as_keys():
    days = pd.date_range("2020-01-01", periods=N_ROWS, name="day")
    pd.DataFrame(Y, days, WORDS).to_parquet("t.parquet")
    pd.DataFrame(S, days, WORDS).iloc[ORDER].to_csv("s.csv")
    check("t.parquet s.csv")


def test_relevance_judgements_and_a_run():
    cells = [(row, label) for row in range(N_ROWS) for label in range(4)]
    Path("t.txt").write_text("".join(f"{IDS[i]} 0 {WORDS[j]} {Y[i, j]}\n" for i, j in cells))
    run_lines = (f"{IDS[i]} Q0 {WORDS[j]} {j + 1} {S[i, j]} ours\n" for i, j in cells)
    Path("s.txt").write_text("".join(run_lines))
    check("t.txt s.txt --input-format long --scores-format long --column 2 --scores-column 2")
