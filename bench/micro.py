"""Each kernel on one block, for every instruction set: `make microbench`."""

import numpy as np
import pytest

from harness import workload
from mlfast._curves.index import build_index
from mlfast._curves.positives import keep_positives
from mlfast._inputs.scores import Scores
from mlfast._kernels import bits, dispatch, layout
from mlfast._kernels.ranking import ranking_rows
from sweep import block_of, ranker


@pytest.fixture(params=dispatch.available(), autouse=True)
def simd(request):
    dispatch.use(request.param)


def test_match(benchmark):
    y_true, _ = workload(10_000, 100, 5)
    assert benchmark(bits.match, y_true.view(np.uint8), 1, 1, 0)[2] == y_true.sum()


def test_above(benchmark):
    _, y_score = workload(10_000, 100, 5)
    above = benchmark(lambda: Scores(y_score.ravel(), 100).above(np.array(0.5)))
    assert above.row_counts().sum() == (y_score > 0.5).sum()


def test_widen_half(benchmark):
    halves = workload(10_000, 100, 5)[1].astype(np.float16).ravel()
    assert (benchmark(layout.widen_half, halves.view(np.uint16)) == halves).all()


def test_ranking_rows(benchmark):
    values = benchmark(ranking_rows, ranker(block_of(100, 5))(), 0)[0]
    assert np.nanmean(values[1]) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("relevant", [5, 500])
def test_rank(benchmark, relevant):
    values = ranking_rows(benchmark(ranker(block_of(1000, relevant))), 0)[0]
    assert np.nanmean(values[1]) == pytest.approx(0.5, abs=0.02)


def test_locate(benchmark):
    block = block_of(100, 5)
    index, _ = build_index([keep_positives(block)], 100, True, 1)
    bins = benchmark(index.locate, block.scores.values, None)
    assert (bins >> 1 == index.thresholds[:-1].searchsorted(block.scores.values)).all()
