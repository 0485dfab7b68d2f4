"""Each kernel on one block, for every instruction set: `make microbench`."""

import numpy as np
import pytest

from harness import workload
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import bits, dispatch, layout, ranks
from mlfast._kernels.ranking import ranking_rows
from mlfast._metrics import curves


@pytest.fixture(params=dispatch.available(), autouse=True)
def simd(request):
    dispatch.use(request.param)


def block_of(n_labels, relevant):
    return Dataset(*workload(2**20 // n_labels, n_labels, relevant)).blocks().read(0)


def ranker(block, most=-1):
    truth, width = block.truth.as_lists(), block.n_labels
    cells = (truth.starts, truth.columns, None)
    return lambda: ranks.rank(block.scores.values, None, width, width, *cells, most=most)[0]


def test_match(benchmark):
    y_true, _ = workload(10_000, 100, 5)
    assert benchmark(bits.match, y_true.view(np.uint8), 1, 1, 0)[2] == y_true.sum()


def test_exceed(benchmark):
    _, y_score = workload(10_000, 100, 5)
    words, _ = benchmark(bits.exceed, y_score, np.full(100 + bits.SLACK, 0.5, np.float32))
    assert bits.count_rows(words).sum() == (y_score > 0.5).sum()


def test_widen_half(benchmark):
    halves = workload(10_000, 100, 5)[1].astype(np.float16).ravel()
    assert (benchmark(layout.widen_half, halves.view(np.uint16)) == halves).all()


def test_ranking_rows(benchmark):
    values = benchmark(ranking_rows, ranker(block_of(100, 5))(), 0)[0]
    assert np.nanmean(values[1]) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("path", ["count", "sort"])
@pytest.mark.parametrize("relevant", [16, 32, 64, 128, 256])
@pytest.mark.parametrize("n_labels", [300, 1000, 30_000])
def test_rank(benchmark, n_labels, relevant, path):
    """Where these two cross is where `COUNT_LIMIT` belongs."""
    block = block_of(n_labels, relevant)
    ranked = benchmark(ranker(block, 10**9 if path == "count" else 0))
    np.testing.assert_array_equal(ranking_rows(ranked, 0)[0], ranking_rows(ranker(block)(), 0)[0])


def test_locate(benchmark):
    block = block_of(100, 5)
    ladders, _ = curves.build_ladders([curves.keep_positives(block)], 100, True, 1)
    slots = benchmark(ladders.locate, block.scores.values, None)
    assert (slots >> 1 == ladders.levels[:-1].searchsorted(block.scores.values)).all()
