"""Batches and merges give the one-shot report."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import mlfast
from awkward import EVERY_KEY, given, plain, probabilities, problem, same_report, sparse, weights
from mlfast import Evaluator

Y, S = problem(90, 8, unknown=True)
W = weights(90)
OPTIONS = {"ignore": -100, "inverse_propensity": np.arange(1, 9), "ties": "expected"}
SAMPLES = Path(__file__).parents[1] / "samples"


def fed(rows=slice(None), **options):
    evaluator = Evaluator(**OPTIONS | options)
    evaluator.update(Y[rows], S[rows], sample_weight=W[rows])
    return evaluator


@pytest.mark.parametrize("auc", ["exact", "bounded"])
@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_any_split_and_order_of_merging(small_blocks, seed, unstored, auc):
    rng = np.random.default_rng(seed)
    y_score = problem(90, 8, unknown=True, unstored=unstored)[1]
    parts = [Evaluator(auc=auc, **OPTIONS) for _ in range(4)]
    for rows in np.split(rng.permutation(90), np.unique(rng.integers(1, 90, 15))):
        scores = given(y_score[rows].astype(rng.choice([np.float32, np.float64])))
        parts[rng.integers(3)].update(Y[rows], scores, sample_weight=W[rows])
    whole = (
        parts[3]
        .merge(parts[2])
        .merge(parts[0].merge(parts[1]))
        .merge(Evaluator(auc=auc, **OPTIONS))
    )
    expected = mlfast.evaluate(Y, given(y_score), sample_weight=W, **OPTIONS)
    same_report(whole.compute(), expected)  # so few scores fit the histograms exactly
    assert whole.compute().notes[: len(expected.notes)] == expected.notes


def test_weighted_and_unweighted_batches_mix():
    evaluator = fed(slice(40))
    evaluator.update(Y[40:], S[40:])
    w = np.r_[W[:40], np.ones(50)]
    same_report(evaluator.compute(), mlfast.evaluate(Y, S, sample_weight=w, **OPTIONS))


@pytest.mark.parametrize("auc", ["exact", "bounded"])
def test_merging_with_itself_doubles_the_rows(auc):
    evaluator = fed(auc=auc)
    expected = mlfast.evaluate(Y, S, sample_weight=2 * W, **OPTIONS)
    same_report(evaluator.merge(evaluator).compute(), expected)


@pytest.mark.parametrize("auc", ["exact", "bounded"])
@pytest.mark.parametrize(
    "revive",
    [
        lambda e: pickle.loads(pickle.dumps(e)),
        lambda e: Evaluator.from_state_dict(
            json.loads(json.dumps(e.state_dict(), allow_nan=False))
        ),
    ],
)
def test_a_checkpoint_goes_on_where_it_stopped(revive, auc):
    options = {
        "auc": auc,
        "threshold": [np.inf, -np.inf, *range(6)],
        "label_names": list("abcdefgh"),
    }
    evaluator = revive(Evaluator(**OPTIONS | options)).merge(revive(fed(slice(40), **options)))
    evaluator.update(Y[40:], sparse(S[40:]), sample_weight=W[40:])
    same_report(revive(evaluator).compute(), fed(**options).compute())


@pytest.mark.parametrize("option", ["threshold", "inverse_propensity"])
def test_a_checkpoint_still_refuses_an_option_that_is_in_another_order(option):
    evaluator = Evaluator(**{option: pd.Series([0.1, 0.9], index=["b", "a"])})
    y_true = pd.DataFrame([[1, 0], [0, 1]], columns=["a", "b"])
    with pytest.raises(ValueError, match=f"{option} is indexed by 'b', 'a'"):
        pickle.loads(pickle.dumps(evaluator)).update(y_true, y_true * 0.5)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_state_of_many_labels_follows_those_that_occur(grouped, weighted):
    y_true, y_score = (
        csr_array((m.data, m.indices * 10_000, m.indptr), shape=(60, 100_000))
        for m in map(sparse, probabilities(60, 9, unstored=True))
    )
    options = {"metrics": EVERY_KEY, "inverse_propensity": np.ones(100_000), "ignore": -100}
    by_row = {"groups": np.arange(60) % 2} if grouped else {}
    by_row |= {"sample_weight": weights(60)} if weighted else {}
    evaluator = Evaluator(**options)
    for rows in slice(0, 10), slice(10, 40), slice(40, 60):
        evaluator.update(y_true[rows], y_score[rows], **{n: v[rows] for n, v in by_row.items()})
        state = json.loads(json.dumps(evaluator.state_dict()))
        assert len(json.dumps(state | {"options": None})) < 400_000  # half of one dense sum
        evaluator = Evaluator.from_state_dict(state)
    report, expected = evaluator.compute(), mlfast.evaluate(y_true, y_score, **options, **by_row)
    same_report(report, expected)
    assert list(report.groups) == list(expected.groups)
    for group, own in expected.groups.items():
        same_report(report.groups[group], own)


@pytest.mark.parametrize("name", ["exact-1", "bounded-1", "entries-2"])
def test_a_state_of_each_format_is_readable(name):
    sample = json.loads(gzip.decompress((SAMPLES / f"evaluator-{name}.json.gz").read_bytes()))
    report = Evaluator.from_state_dict(sample["state"]).compute()
    assert dict(report) == pytest.approx(sample["metrics"], rel=1e-12)


def test_damaged_or_newer_state_is_refused():
    state = fed().state_dict()
    with pytest.raises(ValueError, match="Upgrade"):
        Evaluator.from_state_dict(state | {"format_version": 3})
    for name in state:
        with pytest.raises(ValueError, match=r"damaged|format_version"):
            Evaluator.from_state_dict({key: part for key, part in state.items() if key != name})
    state["blocks"][0]["scores"]["data"] = "A" * len(state["blocks"][0]["scores"]["data"])
    with pytest.raises(ValueError, match="checksum"):
        Evaluator.from_state_dict(state)


@pytest.mark.parametrize("auc", ["exact", "bounded"])
@pytest.mark.parametrize(
    ("y_true", "y_score", "message"),
    [
        (Y, np.r_[S[:-1], np.full((1, 8), np.nan)], "NaN at row 89"),
        (Y[:, :7], S[:, :7], "7 labels, not 8"),
        (np.where(Y == 0, -1, Y), S, "both -1 and 0"),
        (pd.DataFrame(Y), S, "other label names"),
        (Y, np.full(Y.shape, 2**60), "float64 holds exactly"),
    ],
)
def test_a_refused_batch_changes_nothing(small_blocks, y_true, y_score, message, auc):
    evaluator = fed(auc=auc)
    before = evaluator.state_dict()
    with pytest.raises(ValueError, match=message):
        evaluator.update(y_true, y_score)
    assert evaluator.state_dict() == before


@pytest.mark.parametrize(
    "option", [{"ties": "best"}, {"threshold": 0}, {"k": 2}, {"auc": "bounded"}, {"undefined": 0}]
)
def test_unlike_settings_do_not_merge(option):
    with pytest.raises(ValueError, match=f"differ in {next(iter(option))}"):
        fed().merge(fed(**option))


@pytest.mark.parametrize("container", [np.array, sparse])
def test_no_view_of_a_buffer_is_kept(container):
    y_true, y_score = plain(30, 4)
    buffers = y_true.copy(), container(y_score), np.ones(30), np.full(4, 0.5)
    evaluator = Evaluator(threshold=buffers[3])
    evaluator.update(*buffers[:2], sample_weight=buffers[2])
    before = evaluator.state_dict()
    for buffer in buffers:
        for array in [buffer] if isinstance(buffer, np.ndarray) else [buffer.data, buffer.indices]:
            array[...] = 0
    assert evaluator.state_dict() == before


@pytest.mark.parametrize("options", [{"auc": "bounded"}, {"metrics": ["f1_macro", "ndcg@3"]}])
def test_state_has_constant_size(options):
    evaluator, sizes = Evaluator(**options), set()
    for seed in range(4):
        evaluator.update(*plain(3000, 3, seed))
        sizes.add(len(json.dumps(evaluator.state_dict() | {"checksum": 0})))
    assert len(sizes) == 1
    evaluator.reset()
    with pytest.raises(ValueError, match="no batch"):
        evaluator.compute()


@pytest.mark.parametrize(
    "transform",
    [
        lambda s: s,
        lambda s: np.log(s / (1 - s)) * 1e6,
        lambda s: s * 1e-9,
        lambda s: 1e3 + s,
        lambda s: np.where(s < 0.3, -np.inf, s),
        lambda s: np.where(s < 0.3, np.nan, s),
    ],
)
def test_bounds_hold_the_exact_areas_on_any_range(transform):
    y_true, y_score = plain(12_000, 3, density=0.1)
    y_score, w = transform(y_score), weights(12_000)
    exact, reports = mlfast.evaluate(y_true, given(y_score), sample_weight=w), []
    for step in (12_000, -2500):
        evaluator = Evaluator(auc="bounded")
        for start in range(0, 12_000, abs(step))[:: np.sign(step)]:
            part, rows = Evaluator(auc="bounded"), slice(start, start + abs(step))
            part.update(y_true[rows], given(y_score[rows]), sample_weight=w[rows])
            evaluator.merge(part)
        reports.append(evaluator.compute())
    same_report(*reports)
    assert len(reports[0].bounds) == 6
    for key, (low, high) in reports[0].bounds.items():
        assert low <= exact[key] <= high
        assert low <= reports[0][key] <= high < low + 0.01
