import os
import signal
from functools import partial
from pathlib import Path

import pytest

from mlfast._curves import dense, sweep
from mlfast._inputs import dataset
from mlfast._kernels import dispatch, ranks

os.environ["MPLBACKEND"] = "agg"  # the examples that draw must open no window
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it


@pytest.fixture
def data():
    """The folder of real data sets, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
    return folder


@pytest.fixture(params=dispatch.available())
def simd(request):
    """Run the test on each instruction set that this machine has."""
    before = dispatch.active()
    dispatch.use(request.param)
    yield request.param
    dispatch.use(before)


@pytest.fixture(params=["count", "sort"])
def path(request, monkeypatch):
    """Run the test with every row ranked by counting, and with every row ranked by sorting."""
    most = 10**9 if request.param == "count" else 0
    monkeypatch.setattr(ranks, "rank", partial(ranks.rank, most=most))


@pytest.fixture
def small_blocks(monkeypatch):
    """Make small inputs span many blocks, batches and tasks."""
    monkeypatch.setattr(dataset, "BLOCK_ROWS", 7)
    monkeypatch.setattr(dense, "BATCH_CELLS", 200)
    monkeypatch.setattr(dense, "TASK_CELLS", 40)
    monkeypatch.setattr(dense, "GROUP_THRESHOLDS", 3)
    monkeypatch.setattr(dense, "UNFILLED_ROOM", 10_000)
    monkeypatch.setattr(sweep, "CHUNK_ITEMS", 10)
