"""Coverage, ranking loss, average precision and one-error."""

import math

import numpy as np
import pytest
import scipy.sparse
from sklearn import metrics as sk

import mlfast
import reference
from awkward import LENGTHS, RANKING, TIES, close, given, plain, problem, weights
from mlfast._metrics import ranking
from mlfast.compat import classic
from reference import UNKNOWN


def check_rows(y_true, y_score, ties, **options):
    for name in RANKING:
        expected = reference.rows(name, y_true, y_score, ties)
        if not np.isnan(expected).all():
            ours = getattr(mlfast, name)(
                y_true, given(y_score), ties=ties, per_sample=True, **options
            )
            close(ours, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ties", ["grouped", "worst", "best", "first", "last"])
def test_every_length_matches_the_reference(simd, path, ties, dtype):
    for n_labels in LENGTHS:
        check_rows(*problem(10, n_labels, dtype=dtype), ties)


@pytest.mark.parametrize("unstored", [False, True])
@pytest.mark.parametrize("ties", TIES)
def test_unknown_and_unstored_cells_match_the_reference(simd, path, ties, unstored):
    for n_labels in (2, 5, 9) if ties == "expected" else (2, 9, 45):
        y_true, y_score = problem(30, n_labels, unknown=True, unstored=unstored)
        check_rows(y_true, y_score, ties, ignore=UNKNOWN)


@pytest.mark.parametrize("ties", ["first", "last"])
def test_rows_of_both_paths_share_a_block(simd, ties):
    check_rows(*problem(12, 400), ties)


@pytest.mark.parametrize("above", [0, 5, 1000, 1022, 1023, 1024, 5000])
@pytest.mark.parametrize("size", [2, 7, 8, 50, 100_000])
def test_expected_precision_in_a_large_tie_group(above, size):
    y_true = np.zeros((1, above + size), np.int8)
    y_true[0, -1] = 1
    y_score = np.r_[np.ones(above), np.zeros(size)][None]
    exact = math.fsum(1 / (above + slot) for slot in range(1, size + 1)) / size
    close(mlfast.average_precision(y_true, y_score, ties="expected"), exact, rtol=1e-14)


@pytest.mark.parametrize("n_labels", [3, 14, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_scikit_learn_figures(simd, path, n_labels, weighted):
    y_true, y_score = problem(40, n_labels)
    y_score = np.clip(y_score, -9, 9).astype(np.float64)  # it may compute in the scores' dtype
    w = {"sample_weight": weights(40) if weighted else None}
    close(
        mlfast.coverage(y_true, y_score, undefined=-1, **w) + 1,
        sk.coverage_error(y_true, y_score, **w),
    )
    close(
        mlfast.ranking_loss(y_true, y_score, undefined=0, **w),
        sk.label_ranking_loss(y_true, y_score, **w),
    )
    close(
        mlfast.average_precision(y_true, y_score, undefined=1, **w),
        sk.label_ranking_average_precision_score(y_true, y_score, **w),
    )


@pytest.mark.parametrize("ties", TIES)
def test_a_perfect_ranking_is_exactly_perfect(ties):
    y_true, _ = plain(50, 120)
    report = mlfast.evaluate(y_true, y_true, metrics=[*RANKING[1:], "ndcg@7"], ties=ties)
    assert list(report.values()) == [0, 1, 0, 1]


def test_a_billion_labels_cost_nothing():
    n = 3_000_000_000
    y_true = mlfast.LabelSets([[n - 1, 5]], labels=n)
    y_score = scipy.sparse.csr_array(([0.5, 0.9], [n - 1, 7], [0, 2]), shape=(1, n))
    assert mlfast.coverage(y_true, y_score) == n - 1
    assert mlfast.coverage(y_true, y_score, ties="first") == 7
    assert mlfast.coverage(y_true, y_score, ties="last") == n - 6
    assert mlfast.precision_at_k(y_true, y_score, k=2) == 0.5
    assert mlfast.average_precision(y_true, y_score, ties="expected") == pytest.approx(0.25)


def test_classic_functions_break_ties_as_a_stable_sort():
    y_true, y_score = problem(60, 9)
    signed = 2 * y_true - 1

    def expected(name, step, ties="first", undefined="skip"):
        values = reference.rows(name, y_true[:, ::step], y_score[:, ::step], ties)
        return reference.mean(values, undefined=undefined)

    close(classic.compute_average_precision(y_score, signed), expected("average_precision", -1))
    close(classic.compute_coverage(y_score, signed), expected("coverage", -1, undefined=-1))
    close(classic.compute_one_error(y_score, signed), expected("one_error", 1))
    close(classic.compute_ranking_loss(y_score, signed), expected("ranking_loss", 1, "worst"))
    predicted = np.where(y_score > 0, 1, -1)
    close(classic.compute_hamming_loss(predicted, signed), np.mean(predicted != signed))


def test_classic_errors_name_the_users_column():
    with pytest.raises(ValueError, match="row 0, column 2"):
        classic.compute_coverage([[0.1, 0.2, np.nan]], [[1, -1, -1]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_labels", range(1, 17))
def test_short_rows_by_pattern_equal_those_by_rank(simd, monkeypatch, n_labels, dtype):
    y_true, y_score = problem(4100 + n_labels, n_labels, dtype=dtype)
    y_true[3:] |= np.random.default_rng(0).random(y_true[3:].shape) < 0.2
    options = {"metrics": RANKING, "ties": TIES[n_labels % 6], "undefined": 0}
    looked_up, look_up = [], ranking.look_up
    monkeypatch.setattr(ranking, "look_up", lambda *args: looked_up.append(1) or look_up(*args))
    by_pattern = mlfast.evaluate(y_true, y_score, **options).to_json()
    monkeypatch.setattr(ranking, "PATTERN_ROWS", 10**9)
    assert mlfast.evaluate(y_true, y_score, **options).to_json() == by_pattern
    assert looked_up == [1]
    monkeypatch.undo()
    for row in (0, 2000, -1):
        damaged = y_score.copy()
        damaged[row, -1] = np.nan
        with pytest.raises(ValueError, match=f"NaN at row {row % len(y_true)},"):
            mlfast.coverage(y_true, damaged)


@pytest.mark.parametrize("n_labels", [8191, 20_000])
def test_long_constant_rows_do_not_overflow_a_counter(simd, n_labels):
    y_true = np.eye(2, n_labels, dtype=bool)
    assert mlfast.coverage(y_true, np.ones(y_true.shape, np.float32)) == n_labels - 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_labels", [7, 33, 100, 127, 128, 1000, 5000])
def test_scores_that_share_a_16_bit_key_keep_their_order(simd, n_labels, dtype):
    rng = np.random.default_rng(n_labels)
    y_score = rng.normal(size=(min(400, 20_000 // n_labels + 6), n_labels)).astype(dtype)
    y_score[::3, 1] = np.nextafter(y_score[::3, 0], np.inf)
    y_score[3::5] *= 1e6  # far outside the range that the first scores suggest
    y_score[4::9, 2:4] = -np.inf, np.inf
    y_true = (rng.random(y_score.shape) < 5 / n_labels).astype(np.int8)
    y_true[:, 0] = 1
    y_true[1::4, 5] = UNKNOWN
    for name in ("ranking_loss", "average_precision"):
        ours = getattr(mlfast, name)(y_true, y_score, ties="best", ignore=UNKNOWN, per_sample=True)
        close(ours, reference.rows(name, y_true, y_score, "best"))
