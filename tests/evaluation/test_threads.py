"""Threads change nothing but the time."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mlfast
from awkward import given, problem, weights
from mlfast import _parallel
from mlfast._kernels import dispatch


def everything(workers, unstored=False):
    y_true, y_score = problem(200, 21, unknown=True, unstored=unstored)
    options = {"ignore": -100, "sample_weight": weights(200), "ties": "expected"}
    return mlfast.evaluate(y_true, given(y_score), workers=workers, **options).to_json()


@pytest.mark.parametrize("unstored", [False, True])
def test_any_workers_and_instruction_set_give_the_same_bits(small_blocks, unstored, simd):
    reports = {everything(workers, unstored) for workers in (1, 2, 3, 16, None)}
    dispatch.use("portable")
    assert reports == {everything(1, unstored)}


def test_calls_from_several_threads_at_once(small_blocks):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(everything, [1, 2] * 4)) == {everything(1)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works(small_blocks):
    expected = everything(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(everything, (2,)).get(timeout=120) == expected


def test_the_first_bad_cell_is_reported_whatever_the_workers(small_blocks):
    y_true, y_score = problem(200, 5)
    y_score[30:, 2] = np.nan
    for workers in (1, 8):
        with pytest.raises(ValueError, match="row 30, column 2"):
            mlfast.coverage(y_true, y_score, workers=workers)


@pytest.mark.parametrize("workers", [1, 4])
def test_ctrl_c_stops_the_work_and_the_threads(workers):
    started = []

    def work(task):
        started.append(task)
        if task == 20:
            signal.raise_signal(signal.SIGINT)
        np.sort(np.arange(10_000))

    with pytest.raises(KeyboardInterrupt):
        _parallel.run(10**6, work, None, workers)
    assert len(started) < 10_000
    assert not any(t.is_alive() for t in threading.enumerate() if t.name == "mlfast")


def test_omp_num_threads_caps_the_default(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(_parallel, "cpu_quota", lambda: None)
    for cap, expected in (("3", 3), ("2,1", 2), ("64", 8), ("", 8), ("0", 8), ("many", 8)):
        monkeypatch.setenv("OMP_NUM_THREADS", cap)
        assert _parallel.default_workers() == expected


V1 = "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n0::/docker/abc\n"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, 8),
        ("0::/\n", {"cpu.max": "max 100000"}, 8),
        ("0::/\n", {"cpu.max": "250000 100000"}, 3),
        ("0::/\n", {"cpu.max": "1000 100000"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b:c\n", {"a/cpu.max": "100000 50000", "a/b:c/cpu.max": "400000 100000"}, 2),
        ("0::/a/b:c\n", {"a/b:c/cpu.max": "400000 100000", "d/cpu.max": "1000 100000"}, 4),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        (V1, {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        (V1, {"cpu/docker/cpu.cfs_quota_us": "5000", "cpu/docker/cpu.cfs_period_us": "1000"}, 5),
    ],
)
def test_a_cpu_quota_caps_the_default(monkeypatch, tmp_path, groups, files, expected):
    texts = {f"sys/fs/cgroup/{name}": f"{text}\n" for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    quota = _parallel.cpu_quota(tmp_path)
    monkeypatch.setattr(_parallel, "cpu_quota", lambda: quota)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert _parallel.default_workers() == expected


def python(code, **env):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


def test_the_instruction_set_can_be_overridden():
    code = "from mlfast._kernels import dispatch; print(dispatch.active())"
    assert python(code, MLFAST_SIMD="portable").stdout == "portable\n"
    assert python(code, MLFAST_SIMD="").stdout == dispatch.available()[0] + "\n"


def test_a_bad_instruction_set_is_refused_in_one_line():
    library = python("import mlfast; mlfast.hamming_loss([[1]], [[1]])", MLFAST_SIMD="mmx")
    assert library.stderr.splitlines()[-1].startswith("ValueError: MLFAST_SIMD is 'mmx'")
    command = python("import mlfast.__main__ as m; exit(m.main(['--version']))", MLFAST_SIMD="mmx")
    (line,) = command.stderr.splitlines()
    assert command.returncode == 2
    assert line.startswith("mlfast: error: MLFAST_SIMD is 'mmx'")


def test_import_loads_numpy_alone():
    code = "import sys; from mlfast import *; print(*sys.modules)"
    loaded = set(python(code).stdout.split())
    assert "numpy" in loaded
    assert not loaded & {"scipy", "tqdm", "pandas", "torch", "matplotlib", "sklearn", "dask"}
