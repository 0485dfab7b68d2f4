"""mlfast summarize, mlfast check, compare --fail-if-worse, and the flags that style a table."""

import shutil
from itertools import product
from pathlib import Path

import pytest

from command import EXAMPLES, document, output, refusal, run
from mlfast import Report, Study


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in EXAMPLES.glob("*.csv"):
        shutil.copy(path, tmp_path)
    for place, names in enumerate(product("xyz", "ab", "12")):
        folder = Path("results", *names[:2])
        folder.mkdir(parents=True, exist_ok=True)
        values = {"f1_macro": place * 5 % 12 / 12, "seconds": place}
        Report(values).to_json(folder / f"{names[2]}.json")


def test_summarize_gives_what_the_library_does():
    study = Study.from_files("results", better={"seconds": "lower"})
    line = "summarize results --better seconds=lower"
    assert output(line) == f"{study}\n"
    assert document(f"{line} --alpha 0.1") == study.to_dict(alpha=0.1)
    output(f"{line} --digits 2 --percent --no-readable-names --alpha 0.1 -o table.tex")
    expected = study.to_latex(digits=2, percent=True, readable_names=False, alpha=0.1)
    assert Path("table.tex").read_text(encoding="utf-8") == f"{expected}\n"
    assert "\nx,a,seconds,2,0.5,0.707" in output(f"{line} --format csv")
    output("summarize results --metrics f1_macro --plot ranks.svg")
    assert "Mean rank by Macro F1 over 3 data sets" in Path("ranks.svg").read_text()


@pytest.mark.parametrize("form", ["table", "latex", "csv", "json"])
def test_a_missing_run_is_named_in_every_format(form):
    Path("results/y/b/1.json").unlink()
    status, out, err = run(f"summarize results --metrics f1_macro --format {form}")
    assert status == 0
    assert (out + err if form == "table" else err).count("'b' on 'y' lacks run '1'") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("summarize results/x", "--pattern '{model}/{run}.json'"),
        ("summarize nowhere", "No such file"),
        ("summarize results --plot ranks.pdf", "Name it with --metrics"),
        ("summarize results --plot ranks.tex", ".pdf, .svg or .png"),
        ("summarize results -o results/x/a/1.json", "would overwrite an input"),
        ("summarize results --alpha 2", "--alpha must be"),
        ("summarize results --better seconds", "KEY=higher or KEY=lower"),
        ("evaluate truth.csv scores.csv --digits 99", "--digits must be"),
        ("evaluate truth.csv scores.csv --percent -o out.json", "hold every digit"),
        ("check truth.csv --baseline truth.csv", "not valid JSON"),
        ("check results/x/a/1.json --baseline results/x/a/1.json", "Say so in --better"),
        ("check a --baseline b --tolerance f1_macro", "KEY=AMOUNT or a number"),
        ("check a --baseline b --tolerance f1_macro=1 --tolerance f1_macro=0", "once for each"),
        ("compare truth.csv a=scores.csv b=scores.csv --fail-if-worse f1_marco", "f1_macro"),
        ("compare truth.csv a=scores.csv b=scores.csv --fail-if-worse ''", "no metric to check"),
    ],
)
def test_mistakes_are_refused(line, message):
    assert message in refusal(line)


def test_check_exits_with_3_and_says_what_fell():
    output("evaluate truth.csv truth.csv -o perfect.json")
    output("evaluate truth.csv scores.csv -o real.json")
    line = "check real.json --baseline perfect.json"
    status, out, _ = run(f"{line} --tolerance f1_macro=0.01,hamming_loss=0.2")
    assert status == 3
    assert out.splitlines() == [
        "passed: hamming_loss rose by 0.1075, from 0 to 0.1075; the tolerance is 0.2.",
        "FAILED: f1_macro fell by 0.4128, from 1 to 0.587238; the tolerance is 0.01.",
    ]
    flags = ["", "--tolerance 1", "--tolerance ndcg@7=1", "--tolerance f1_macro=0.5"]
    assert [run(f"{line} {flag}").status for flag in flags] == [3, 0, 3, 0]
    output("evaluate truth.csv scores.csv --ties best -o other.json")
    assert "'ties' is 'best'" in refusal("check other.json --baseline real.json")


def test_compare_fails_if_the_first_is_worse_and_still_writes_its_result():
    flags = "--metrics f1_macro --fail-if-worse f1_macro -o out.json"
    status, _, err = run(f"compare truth.csv scores.csv truth.csv {flags}")
    assert status == 3
    assert "FAILED: f1_macro fell by 0.4128" in err
    assert Path("out.json").exists()
    assert run(f"compare truth.csv truth.csv scores.csv {flags}").status == 0
    assert run(f"compare truth.csv truth.csv scores.csv {flags} --fail-if-worse ndcg@1").status == 3


@pytest.mark.parametrize("line", ["evaluate truth.csv", "compare truth.csv truth.csv"])
def test_tables_take_the_flags_of_style(line):
    flags = "--metrics f1_macro --format latex --digits 1 --percent --readable-names"
    rows = output(f"{line} scores.csv {flags}").splitlines()
    assert any(row.startswith(r"Macro F1 (\%) &") and "& 58.7 &" in row for row in rows)
