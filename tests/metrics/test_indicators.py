"""Figures that describe the truth."""

import numpy as np
import pytest
import scipy.sparse

import mlfast
import reference
from awkward import close, problem
from mlfast._kernels.label_sets import number_sets


@pytest.mark.parametrize("n_labels", [4, 64, 130])
def test_describe_matches_the_reference(simd, small_blocks, n_labels):
    y_true, _ = problem(90, n_labels)
    y_true[:, 1] = 0
    report, expected = mlfast.describe(y_true), reference.indicators(y_true)
    assert dict(report) == pytest.approx(expected, rel=1e-12)
    assert report.per_label["support"].tolist() == y_true.sum(axis=0).tolist()
    assert any("unused: 1 label" in note for note in report.notes)
    for name in ("cardinality", "density", "diversity", "diversity_density"):
        value = getattr(mlfast, f"label_{name}")(y_true)
        assert value == report[name]
        assert type(value) is (int if name == "diversity" else float)


def test_integer_weights_equal_repeated_rows():
    y_true, w = problem(40, 6)[0], np.arange(40) % 3
    repeated = y_true.repeat(w, axis=0)
    assert dict(mlfast.describe(y_true, sample_weight=w)) == pytest.approx(
        dict(mlfast.describe(repeated))
    )
    assert mlfast.describe(y_true, sample_weight=w).notes == mlfast.describe(repeated).notes
    close(mlfast.inverse_propensity(y_true, sample_weight=w), mlfast.inverse_propensity(repeated))


def test_unknown_cells_leave_the_denominators():
    report = mlfast.describe([[1, -1, 0], [1, 0, 1], [-1, -1, -1]], ignore=-1)
    assert (report["cardinality"], report["density"]) == (1.5, 0.6)
    assert (report["diversity"], report["diversity_density"]) == (2, 1)


def test_colliding_hashes_do_not_merge_sets():
    y_true = scipy.sparse.csr_array(problem(300, 8)[0])
    lists = y_true.indptr.astype(np.int64), y_true.indices.astype(np.int64)
    assert number_sets(*lists, hash_mask=0).max() + 1 == len(np.unique(y_true.toarray(), axis=0))


def test_a_million_labels():
    rows = [[999_999, row % 7] for row in range(10_000)]
    report = mlfast.describe(mlfast.LabelSets(rows, labels=10**6))
    assert (report["diversity"], report["density"]) == (7, 2e-6)


def test_propensities_from_normalised_weights_come_with_a_warning():
    with pytest.warns(UserWarning, match="counts as 1 rows.*do not normalise"):
        mlfast.inverse_propensity(np.eye(4), sample_weight=[0.25] * 4)
