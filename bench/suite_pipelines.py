"""Batches, streams, Dask, small calls and the import."""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib import resources
from pathlib import Path

import numpy as np
from sklearn import metrics as sk

import mlfast
from harness import RANKING, Line, agree, optional, peak_mb, race, timed, workload


def update_lines():
    if not (torchmetrics := optional("torchmetrics")):
        return
    import torch
    from torchmetrics import classification as tm

    torch.set_num_threads(1)
    collection = torchmetrics.MetricCollection(
        {
            "coverage": tm.MultilabelCoverageError(100),
            "ranking_loss": tm.MultilabelRankingLoss(100),
            "hamming_loss": tm.MultilabelHammingDistance(100),
            "subset_accuracy": tm.MultilabelExactMatch(100),
            "f1_micro": tm.MultilabelF1Score(100, average="micro"),
            "f1_macro": tm.MultilabelF1Score(100),
            "precision_macro": tm.MultilabelPrecision(100),
            "recall_macro": tm.MultilabelRecall(100),
        }
    )
    evaluator = mlfast.Evaluator(metrics=list(collection), undefined=0, workers=1)
    y_true, y_score = workload(100 * 256, 100, 5)
    y_true[:, 0] = 1  # the two count an empty row's coverage differently
    batches = list(
        zip(*(torch.from_numpy(a).split(256) for a in (y_true.astype(int), y_score)), strict=True)
    )
    ours, theirs = race(
        lambda: [evaluator.update(y, s) for y, s in batches],
        lambda: [collection.update(s, y) for y, s in batches],
    )
    report = evaluator.compute()
    for key, value in collection.compute().items():
        agree(report[key] + (key == "coverage"), float(value), rtol=1e-4)
    title = "`update` of 8 metrics, 256 x 100"
    yield Line(title, ours / 100, "a torchmetrics collection", theirs / 100, at_least=20)


def stream_lines():
    y_true, y_score = workload(100_000, 100, 5)
    keys = [*RANKING, *mlfast.evaluate(y_true[:999], y_pred=y_true[:999])]

    def stream(n_batches):
        evaluator = mlfast.Evaluator(metrics=keys, workers=1)
        for batch in range(n_batches):  # each pairs the truth with other rows of scores
            evaluator.update(y_true[:50_000], y_score[batch : batch + 50_000])
        return evaluator.compute()

    (report, long), (_, short) = timed(partial(stream, 2000)), timed(partial(stream, 20))
    agree([report.settings["n_samples"], round(report["ranking_loss"], 2)], [100_000_000, 0.5])
    title = "ranking and set metrics of 100,000,000 x 100, in batches"
    yield Line(title, long, "100 x a hundredth", 100 * short)
    peaks = peak_mb(partial(stream, 2000)), peak_mb(partial(stream, 20))
    yield Line("the same, extra memory", peaks[0], "a hundredth", peaks[1], at_most=1.1, unit="MB")


def dask_lines():
    y_true, y_score = workload(1_000_000, 100, 5)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "scores.npy", y_score)
        mapped, rare = np.load(path, mmap_mode="r"), workload(1_000_000, 100, 0.5)[0]
        peaks = [peak_mb(partial(mlfast.evaluate, y, mapped)) for y in (rare, y_true)]
        del mapped
    title = "extra memory of the default report, memory-mapped, 0.5 relevant"
    yield Line(title, peaks[0], "5 relevant", peaks[1], unit="MB")
    if not (da := optional("dask.array")):
        return
    chunked = [da.from_array(a, (125_000, -1), name=False) for a in (y_true, y_score)]
    for title, keys in (("ranking metrics", RANKING), ("the default report", None)):
        ours = partial(mlfast.evaluate, *chunked, metrics=keys)
        plain = partial(mlfast.evaluate, y_true, y_score, metrics=keys)
        agree(list(ours().values()), list(plain().values()), rtol=1e-12)
        times = race(ours, plain, rounds=3)
        yield Line(f"Dask's threads, 8 chunks: {title}", times[0], "plain threads", times[1])


def small_lines():
    y_true, y_score = workload(32, 100, 5)
    y_pred = y_score > 0.5
    agree(mlfast.coverage(y_true, y_score, undefined=-1) + 1, sk.coverage_error(y_true, y_score))
    ours, *theirs = race(
        partial(mlfast.coverage, y_true, y_score),
        partial(sk.coverage_error, y_true, y_score),
        partial(sk.label_ranking_loss, y_true, y_score),
        partial(sk.hamming_loss, y_true, y_pred),
        rounds=30,
        calls=20,
    )
    yield Line("coverage of 32 x 100", ours, "scikit-learn's fastest", min(theirs), at_least=10)


def copy_package(source, target):
    target.mkdir()
    for item in source.iterdir():
        if item.is_dir():
            copy_package(item, target / item.name)
        else:
            (target / item.name).write_bytes(item.read_bytes())


def import_lines():
    """Time a copy laid out as a wheel installs it: an editable install keeps no bytecode."""
    clock = "import site, time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
    jobs = ("import numpy", "from mlfast import f_score", "from mlfast import evaluate")
    with tempfile.TemporaryDirectory() as folder:
        copy_package(resources.files("mlfast"), Path(folder) / "mlfast")
        compileall.compile_dir(folder, quiet=1)
        path = os.pathsep.join((folder, str(Path(np.__file__).parents[1])))
        python = partial(subprocess.check_output, env=os.environ | {"PYTHONPATH": path})
        commands = [[sys.executable, "-S", "-c", clock.format(job)] for job in jobs]
        runs = [[float(python(command)) for command in commands] for _ in range(15)]
    floor, bare, with_evaluate = np.min(runs, axis=0)
    yield Line("importing one metric", bare, "`import numpy`", floor, at_most=1.3)
    yield Line("importing `evaluate`", with_evaluate, "`import numpy`", floor)


def lines():
    yield from update_lines()
    yield from stream_lines()
    yield from dask_lines()
    yield from small_lines()
    yield from import_lines()
