"""Reading files: numeric CSV beside pandas, sparse text beside scikit-learn, and growth."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from harness import Line, peak_mb, race, workload
from mlfast.io import read_labels, read_scores

# Spelling numbers is slower than reading them, so files repeat one stretch of rows.
STRETCH = 5_000


def write(path, head, stretch, n_rows):
    with open(path, "w", encoding="utf-8") as file:
        file.write(head)
        file.writelines([stretch] * (n_rows // STRETCH))
    return path


def growth(job, small, large):
    yield Line(f"{job}, 10 x the file", *_beside(race(large, small, rounds=3)), at_most=12)
    peaks = peak_mb(large), peak_mb(small)
    yield Line(f"{job}, 10 x the file, memory", *_beside(peaks), at_most=12, unit="MB")


def _beside(pair):
    return pair[0], "a tenth", pair[1]


def csv_lines(folder):
    y_true, y_score = workload(STRETCH, 100, 5)
    head = ",".join(f"label{number}" for number in range(100)) + "\n"
    for what, cells, read in (
        ("0/1 truth", y_true, read_labels),
        ("-1/+1 truth", 2 * y_true - 1, read_labels),
        ("scores of 4 digits", y_score.round(4), read_scores),
        ("float32 scores", y_score, read_scores),
        ("float64 scores", np.random.default_rng(0).random(y_score.shape), read_scores),
    ):
        stretch = pd.DataFrame(cells).to_csv(header=False, index=False, lineterminator="\n")
        path = write(folder / "matrix.csv", head, stretch, 200_000)
        np.testing.assert_array_equal(read(path).values[-STRETCH:].astype(cells.dtype), cells)
        ours, theirs = race(partial(read, path), partial(pd.read_csv, path), rounds=3)
        yield Line(f"CSV, {what}, 200,000 x 100", ours, "pandas.read_csv", theirs, at_most=1.3)
    yield from gap_lines(folder, head, y_true, y_score.round(4))
    small = write(folder / "small.csv", head, stretch, 20_000)
    yield from growth("CSV", partial(read_scores, small), partial(read_scores, path))


def gap_lines(folder, head, y_true, y_score):
    is_empty = np.random.default_rng(0).random(y_true.shape) < 0.001
    for what, cells, read in (("truth", y_true, read_labels), ("scores", y_score, read_scores)):
        paths = []
        for name, texts in (("gaps", np.where(is_empty, "", cells.astype(str))), ("full", cells)):
            stretch = pd.DataFrame(texts).to_csv(header=False, index=False, lineterminator="\n")
            paths.append(write(folder / f"{name}.csv", head, stretch, 200_000))
        found = read(paths[0]).values[-STRETCH:].astype(np.float32)
        np.testing.assert_array_equal(found, np.where(is_empty, np.nan, cells).astype(np.float32))
        gaps, full = race(*(partial(read, path) for path in paths), rounds=3)
        yield Line(f"CSV, {what} with 0.1% empty cells", gaps, "a full one", full, at_most=2)


def sparse_lines(folder):
    rng = np.random.default_rng(0)

    def ids(count):
        return np.sort(rng.choice(100_000, count, replace=False)).tolist()

    def pairs(count, form):
        return " ".join(f"{key}:{rng.random():{form}}" for key in ids(count))

    rows = (f"{','.join(map(str, ids(5)))} {pairs(50, '.6f')}\n" for _ in range(STRETCH))
    stretch = "".join(rows)
    path = write(folder / "data.txt", "", stretch, 100_000)
    peer = partial(load_svmlight_file, path, multilabel=True, zero_based=True)
    np.testing.assert_array_equal(read_labels(path).values.indices, np.ravel(peer()[1]))
    ours, theirs = race(partial(read_labels, path), peer, rounds=3)
    yield Line("LIBSVM, 100,000 rows, 50 features", ours, "load_svmlight_file", theirs, at_least=5)
    small = write(folder / "small.txt", "", stretch, 10_000)
    yield from growth("LIBSVM", partial(read_labels, small), partial(read_labels, path))

    for digits in (6, 17):
        stretch = "".join(f"{pairs(50, f'.{digits}g')}\n" for _ in range(STRETCH))
        path = write(folder / "scores.txt", "100000 100000\n", stretch, 100_000)
        # scikit-learn reads no header, and wants a target in front of each row.
        twin = "".join(f"0 {row}" for row in stretch.splitlines(keepends=True))
        twin = write(folder / "twin.txt", "", twin, 100_000)
        peer = partial(load_svmlight_file, twin, n_features=100_000, zero_based=True)
        assert not (read_scores(path).values != sparse.csr_array(peer()[0])).nnz
        ours, theirs = race(partial(read_scores, path), peer, rounds=3)
        job = f"sparse scores of {digits} digits, 100,000 rows of 50"
        yield Line(job, ours, "load_svmlight_file", theirs, at_least=5)


def lines():
    with tempfile.TemporaryDirectory() as folder:
        yield from csv_lines(Path(folder))
        yield from sparse_lines(Path(folder))
