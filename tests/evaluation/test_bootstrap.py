"""Intervals and paired comparison."""

import json
from pathlib import Path

import numpy as np
import pytest

import mlfast
from awkward import close, given, plain, problem, weights
from mlfast._evaluation.compare import holm

Y, S = plain(150, 5)
KEYS = ["ranking_loss", "f1_macro", "roc_auc_micro"]


def drawn(n_rows, seed, n_resamples):
    return [
        np.random.default_rng([seed, i]).integers(n_rows, size=n_rows) for i in range(n_resamples)
    ]


@pytest.mark.parametrize("undefined", ["skip", 0])
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_equal_literal_resampling(small_blocks, weighted, unstored, undefined):
    y_true, y_score = problem(250, 5, unknown=True, unstored=unstored)
    w = 3 * weights(250) if weighted else np.ones(250)
    options = {"ignore": -100, "inverse_propensity": [1, 2, 3, 4, 5], "k": [1, 3], "threshold": 0}
    options |= {"undefined": undefined, "ties": "expected"}
    report = mlfast.evaluate(
        y_true,
        given(y_score),
        sample_weight=w if weighted else None,
        ci=0.8,
        n_resamples=70,
        seed=3,
        **options,
    )
    present = np.flatnonzero(w)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mlfast._inputs.dataset.BLOCK_ROWS", 1000)
        literal = [
            mlfast.evaluate(y_true[rows], given(y_score[rows]), sample_weight=w[rows], **options)
            for rows in (present[draw] for draw in drawn(len(present), 3, 70))
        ]
    assert list(report.intervals) == list(report)
    assert np.isnan(
        report.intervals.pop("labels_hit@1") + report.intervals.pop("labels_hit@3")
    ).all()
    for key, interval in report.intervals.items():
        if key.endswith(("auc_macro", "auc_weighted")):  # those come from the jackknife
            continue
        expected = np.quantile([resample[key] for resample in literal], (0.1, 0.9))
        np.testing.assert_allclose(interval, expected, rtol=1e-11, err_msg=key)


def test_one_seed_gives_one_result_for_any_workers(small_blocks):
    def intervals(**options):
        return mlfast.evaluate(Y, S, ci=0.95, n_resamples=200, **options).intervals

    assert intervals(workers=1) == intervals(workers=3) != intervals(seed=1)


def test_differences_equal_literal_paired_resampling():
    other = S + np.random.default_rng(1).normal(0, 0.08, S.shape)
    cuts = {"a": 0.5, "b": 0.4}
    result = mlfast.compare(Y, {"a": S, "b": other}, threshold=cuts, metrics=KEYS, n_resamples=99)

    def gaps(rows):
        a = mlfast.evaluate(Y[rows], S[rows], metrics=KEYS)
        b = mlfast.evaluate(Y[rows], other[rows], metrics=KEYS, threshold=0.4)
        return [a[key] - b[key] for key in KEYS]

    literal = np.array([gaps(rows) for rows in drawn(150, 0, 99)]).T
    for key, value, values in zip(KEYS, gaps(slice(None)), literal, strict=True):
        p = 2 * (1 + min((values <= 0).sum(), (values >= 0).sum())) / 100
        low, high = np.quantile(values, (0.025, 0.975))
        close(result.differences["a", "b"][key], (value, low, high, p), rtol=1e-9)
        close(result.differences["b", "a"][key], (-value, -high, -low, p), rtol=1e-9)


def test_p_values_are_corrected_and_never_zero():
    models = {"good": S, "same": S.copy(), "poor": 1 - S}
    differences = mlfast.compare(Y, models, metrics=KEYS, n_resamples=199).differences
    assert list(differences) == [("good", "same"), ("good", "poor"), ("same", "poor")]
    assert differences["good", "same"]["f1_macro"] == (0, 0, 0, 1)
    assert differences["good", "poor"]["f1_macro"].p_value == pytest.approx(0.03)
    with pytest.warns(UserWarning, match="at least 120"):
        mlfast.compare(Y, models, metrics=KEYS, n_resamples=119)
    close(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9])


def test_the_best_is_marked_in_every_export(capsys):
    result = mlfast.compare(Y, {"<a&b>": S, "c_d": 1 - S}, metrics=KEYS, progress=True)
    best = f"{result.reports['<a&b>']['ranking_loss']:.6f}"
    assert f"{best}*" in str(result)
    assert f"**{best}**" in result.to_markdown()
    assert rf"\textbf{{{best}}}" in result.to_latex()
    assert "<a&b>" not in result.to_html() + result.to_latex() + result.to_markdown()
    assert "Resampling" in capsys.readouterr().err


def test_json_keeps_the_members_of_format_1():
    sample = json.loads((Path(__file__).parents[1] / "samples/comparison-1.json").read_text())
    document = json.loads(mlfast.compare(Y, {"a": S, "b": 1 - S}, metrics=KEYS).to_json())
    assert sample.keys() <= document.keys()
    assert sample["differences"][0].keys() <= document["differences"][0].keys()
    assert list(mlfast.Report.from_json(json.dumps(sample["reports"]["a"])).intervals) == [
        "f1_macro"
    ]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({"a": S}, {}, "two models"),
        ([S, S], {}, "dict from name"),
        ({"a": S, "b": S[1:]}, {}, "Model 'b': y_true has shape"),
        ({"a": S, "b": S}, {"threshold": {"a": 0.5}}, "each model one"),
        ({"a": S, "b": S}, {"ci": 95}, "between 0 and 1"),
        ({"a": S, "b": S}, {"n_resamples": 0}, "at least 1"),
        ({"a": S, "b": S}, {"seed": -1}, "seed must be"),
    ],
)
def test_bad_comparisons_are_refused(models, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlfast.compare(Y, models, **options)


def test_a_pair_is_found_in_either_order_however_it_is_looked_up():
    y_true, y_score = np.eye(3), np.eye(3)
    pairs = mlfast.compare(y_true, {"a": y_score, "b": y_score}, metrics=["coverage"]).differences
    assert list(pairs) == [("a", "b")]
    assert ("b", "a") in pairs
    assert repr(pairs.get(("b", "a"))) == repr(pairs["a", "b"])
    assert pairs.get(("a", "c")) is None
