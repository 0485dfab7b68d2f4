"""`summarize`, its tests and its diagram."""

import json
import pickle
import runpy
import statistics
from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mlfast
from mlfast import Report, Study, plot, summarize

ROOT = Path(__file__).parents[2]

# Demšar 2006, Table 6: the AUC of four variants of C4.5 on 14 data sets, in thousandths. On the
# 13th the last two both print as 975, and the paper's ranks put the third ahead.
DEMSAR = {
    "C4.5": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
    "m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
    "cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
    "m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
}


def study_of(values, key="f1_macro", models="abcdefghijkl", **options):
    """Make a study from an array of data sets by models, and perhaps by runs."""
    return summarize(
        {
            f"set {i}": {
                models[j]: [{key: value} for value in np.atleast_1d(cell)]
                for j, cell in enumerate(row)
            }
            for i, row in enumerate(values)
        },
        **options,
    )


def demsar():
    return study_of(np.array(list(DEMSAR.values())).T / 1000, "roc_auc_macro", list(DEMSAR))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pytest.importorskip("matplotlib.pyplot").close("all")


def test_demsars_figures():
    test = demsar().test("roc_auc_macro")
    assert list(test.ranks.values()) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    found = test.statistic, test.f_statistic, test.critical_difference
    assert found == pytest.approx((9.28, 3.69, 1.25), abs=5e-3)
    assert test.p_value == pytest.approx(stats.f.sf(3.69, 3, 39), abs=2e-4)
    assert demsar().test("roc_auc_macro", 0.1).critical_difference == pytest.approx(1.12, abs=5e-3)


@pytest.mark.parametrize(("key", "sign"), [("f1_macro", -1), ("hamming_loss", 1)])
@pytest.mark.parametrize("seed", range(3))
def test_against_scipy_and_the_definitions(key, sign, seed):
    values = np.random.default_rng(seed).random((9, 4, 3)) + np.arange(4)[:, None] / 5
    study = study_of(values, key)
    means = values.mean(axis=2)
    assert study.mean(key) == pytest.approx(means)
    assert study.std(key)[2, 1] == pytest.approx(statistics.stdev(values[2, 1]))
    test = study.test(key)
    ranks = 1 + (sign * means[:, :, None] > sign * means[:, None, :]).sum(axis=2)
    assert list(test.ranks.values()) == pytest.approx(ranks.mean(axis=0))
    assert test.statistic == pytest.approx(stats.friedmanchisquare(*means.T).statistic)
    raw = [stats.wilcoxon(a, b).pvalue for a, b in combinations(means.T, 2)]
    for (a, b), p in zip(combinations("abcd", 2), raw, strict=True):
        steps = [(6 - place) * q for place, q in enumerate(sorted(raw)) if q <= p]
        assert test.pairs[a, b] == test.pairs[b, a] == pytest.approx(min(1, max(steps)))
    assert len(test.pairs) == 6


@pytest.mark.parametrize(
    "differences",
    [[2, 2, -1, 3, 0, 2], [1, -1, 0], [-4, -4, -4, 1, 0, 0], [0, 2, 2, *range(-3, 9)]],
)
def test_tied_differences_get_scipys_p_value(differences):
    pytest.importorskip("scipy", minversion="1.15")  # exact with ties from here on
    study = study_of([[0.5 + i / 7 + d / 100, 0.5 + i / 7] for i, d in enumerate(differences)])
    expected = stats.wilcoxon(differences).pvalue
    assert study.test("f1_macro").pairs["a", "b"] == pytest.approx(expected)


def test_rounding_error_breaks_no_tie():
    study = study_of([[[0.1, 0.7], [0.4, 0.4]], [[0.2, 0.1], [0.15, 0.15]]])
    assert np.ptp(study.mean("f1_macro"), axis=1).all()
    test = study.test("f1_macro")
    assert (test.ranks, test.p_value, dict(test.pairs)) == (
        {"a": 1.5, "b": 1.5},
        1,
        {("a", "b"): 1},
    )
    assert study.to_markdown().count("**0.400") == 2


def test_agreement_of_few_data_sets_is_no_certainty():
    agreeing = [len(set(orders)) == 1 for orders in product(permutations("abc"), repeat=2)]
    study = study_of([[3, 2, 1], [6, 5, 4]])
    assert study.test("f1_macro").p_value == pytest.approx(np.mean(agreeing))
    assert json.loads(study.to_json())["tests"]["f1_macro"]["f_statistic"] == "inf"


RUN = {"f1_macro": 0.5}


@pytest.mark.parametrize(
    ("runs", "note"),
    [
        ({}, "'b' on 'yeast' has no run."),
        ({"b": []}, "'b' on 'yeast' has no run."),
        ({"b": [RUN]}, "'b' on 'yeast' lacks run '1'."),
        ({"b": [None, RUN]}, "'b' on 'yeast' lacks run '0'."),
        ({"b": {"monday": RUN}}, "'b' on 'yeast' lacks run '2 of 2'."),
        ({"b": [RUN, {}]}, "'b' on 'yeast' has no value of f1_macro in run '1'."),
        ({"b": [{"f1_macro": np.nan}, RUN]}, "'b' on 'yeast' has no value of f1_macro in run '0'."),
    ],
)
def test_a_missing_run_is_named_and_never_averaged_away(runs, note):
    study = summarize({"scene": {"a": RUN, "b": RUN}, "yeast": {"a": [RUN, RUN]} | runs})
    assert study.notes == [note]
    np.testing.assert_equal(study.mean("f1_macro"), [[0.5, 0.5], [0.5, np.nan]])
    np.testing.assert_equal(study.std("f1_macro"), [[np.nan, np.nan], [0, np.nan]])
    assert "& missing" in study.to_latex()
    assert "Mean rank" not in str(study)
    assert note in str(study)
    with pytest.raises(ValueError, match=note):
        study.test("f1_macro")


def test_as_many_runs_are_not_the_same_runs():
    study = summarize({"x": {"a": {1: RUN, 2: RUN}, "b": {1: RUN, 3: RUN}}})
    assert study.notes == ["'a' on 'x' lacks run '3'.", "'b' on 'x' lacks run '2'."]
    assert not summarize({"x": {"a": {1: RUN, 2: RUN}, "b": {3: RUN, 4: RUN}}}).notes


def test_keys_of_ones_own_have_a_stated_direction():
    values = [[1, 2], [3, 4]]
    assumed = study_of(values, "seconds")
    assert assumed.test("seconds").ranks == {"a": 2, "b": 1}
    assert "Higher is taken to be better for 'seconds'" in assumed.notes[0]
    told = study_of(values, "seconds", better={"seconds": "lower"})
    assert (told.test("seconds").ranks, told.notes) == ({"a": 1, "b": 2}, [])


def test_real_reports():
    y_true, y_score = [[1, 0], [0, 1], [1, 1]], [[0.9, 0.2], [0.6, 0.4], [0.7, 0.8]]
    a, b = (mlfast.evaluate(y_true, y_score, ties=ties) for ties in ("best", "worst"))
    study = summarize({"x": {"a": a, "b": (report for report in [b])}})
    assert study.metrics == list(a)
    assert study.notes == ["The reports differ in 'ties', so their values may not be comparable."]
    assert f"5 of {len(a)} metrics" in str(study)
    assert str(pickle.loads(pickle.dumps(study))) == str(study)
    frame = study.to_frame().set_index(["data_set", "model", "metric"])
    assert frame.loc[("x", "b", "coverage"), "mean"] == b["coverage"]


def test_the_table_marks_the_best_and_keeps_names_as_text():
    values = [[[0.1, 0.2], [0.3, 0.5]], [[0.6, 0.6], [0.2, 0.2]], [[0.1, 0.1], [0.2, 0.2]]]
    study = study_of(values, "hamming_loss", ["a_1 & b", "<i>"])
    latex = study.to_latex(percent=True)
    assert r"Data set & a\_1 \& b & \textless{}i\textgreater{} \\" in latex
    assert r"\textit{Hamming loss (\%), lower is better}" in latex
    assert r"set 0 & \textbf{15.0 $\pm$ 7.1} & 40.0 $\pm$ 14.1 \\" in latex
    assert r"Mean rank & \textbf{1.33} & 1.67 \\" in latex
    assert "| set 1 | 0.60 ± 0.00 | **0.20 ± 0.00** |" in study.to_markdown(digits=2)
    assert "hamming_loss, lower" in study.to_text(readable_names=False)
    assert "<i>" not in study._repr_html_()


def test_json_of_format_1():
    study = study_of([[[0.5, 0.75], [0.25, 0.25]], [[0.5], [0.75]], [[1.0], [0.5]]])
    found, sample = study.to_dict(), json.loads((ROOT / "tests/samples/study-1.json").read_text())
    for name in ("p_value", "critical_difference"):
        expected = sample["tests"]["f1_macro"].pop(name)
        assert found["tests"]["f1_macro"].pop(name) == pytest.approx(expected)
    assert found == sample


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: summarize([RUN]), "summarize takes"),
        (lambda: summarize({"x": [RUN]}), "summarize takes"),
        (lambda: summarize({"x": RUN}), "'f1_macro' on 'x' is 0.5"),
        (lambda: summarize({"x": {"a": [0.5]}}), "Run '0' of 'a' on 'x' must be a Report"),
        (lambda: summarize({"x": {"a": {"f1": "0.5"}}}), "must map keys to numbers"),
        (lambda: summarize({}), "no report"),
        (lambda: study_of([[1]], metrics="f1"), "no metric 'f1'"),
        (lambda: study_of([[1]], metrics=[]), "empty"),
        (lambda: study_of([[1]], better={"f1_macro": "up"}), "'higher' or 'lower'"),
        (lambda: study_of([[1]], better={"secs": "lower"}), "in no report"),
        (lambda: study_of([[1]]).mean("f1"), "no metric 'f1'"),
        (lambda: study_of([[1, 2]]).test("f1_macro"), "two data sets"),
        (lambda: demsar().test("roc_auc_macro", 5), "alpha must be"),
        (lambda: plot.critical_difference({}, "f1_macro"), "Call summarize"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def save(folder, *names):
    for place, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Report({"f1_macro": place / 10}).to_json(folder / name)
    return [folder / name for name in names]


@pytest.mark.parametrize("pattern", [None, "{model}+{data_set}.seed{run}.json"])
def test_files_are_placed_by_their_paths(tmp_path, pattern):
    names = [
        (pattern or "{data_set}/{model}/{run}.json").format(data_set=d, model=m, run=r)
        for d, m, r in product("xy", "ab", "12")
    ]
    files = save(tmp_path, *names[:-1])
    for paths in (tmp_path, files, [str(tmp_path), *files]):
        study = Study.from_files(paths, pattern=pattern)
        assert (study.data_sets, study.models) == (["x", "y"], ["a", "b"])
        np.testing.assert_allclose(study.mean("f1_macro"), [[0.05, 0.25], [0.45, np.nan]])
        assert study.notes == ["'b' on 'y' lacks run '2'."]


@pytest.mark.parametrize(
    ("names", "pattern", "message"),
    [
        ([], None, "holds no .json"),
        (["x/a.json"], None, "is not DATA_SET/MODEL/RUN.json"),
        (["x_a_b.json"], "{data_set}_{model}.json", "could be"),
        (["x.json"], "{data_set}_{model}.json", "does not end as"),
        (["x/a.json", "y/a.json"], "{model}.json", "are the same run"),
        (["x/a.json"], "{dataset}/{model}.json", "pattern must hold"),
    ],
)
def test_paths_are_not_guessed_at(tmp_path, names, pattern, message):
    save(tmp_path, *names)
    with pytest.raises(ValueError, match=message):
        Study.from_files(tmp_path, pattern=pattern)


def joined(study, key, **options):
    """Return the models under each of the diagram's bars."""
    ax, ranks = plot.critical_difference(study, key, **options), study.test(key).ranks
    ends = [bar.get_segments()[0][:, 0] for bar in ax.collections]
    return [{model for model in ranks if low <= ranks[model] <= high} for low, high in ends]


def test_the_diagram_joins_what_is_not_shown_to_differ():
    assert joined(demsar(), "roc_auc_macro") == [set(DEMSAR)]
    assert joined(demsar(), "roc_auc_macro", alpha=0.1) == [{"m+cf", "m", "cf"}, {"cf", "C4.5"}]
    assert joined(study_of([[3, 2, 1]] * 12), "f1_macro") == []
    # Nemenyi's test alone would part the first from the last, but Friedman's finds nothing.
    middle = [2, 3, 4, 5, 6, 7]
    rows = [[9, *middle, 0], [9, *middle[::-1], 0]] * 2 + [[9, *middle, 0], [0, *middle[::-1], 9]]
    study = study_of(rows * 2)
    test = study.test("f1_macro", 0.0001)
    assert test.p_value > 0.0001
    assert test.ranks["h"] - test.ranks["a"] > test.critical_difference
    assert joined(study, "f1_macro", alpha=0.0001) == [set("abcdefgh")]


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "study.py"), run_name="__main__")
    assert "Mean rank" in capsys.readouterr().out
    assert r"\textbf" in (tmp_path / "study.tex").read_text()
    assert (tmp_path / "study.pdf").read_bytes().startswith(b"%PDF")
