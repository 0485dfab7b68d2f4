"""Fmax and Smin in a hierarchy the size of the Gene Ontology's biological processes.

cafaeval-protea installs under cafaeval's own name. To time it too, install it with
`pip install --no-deps --target DIR cafaeval-protea`, and set CAFAEVAL_PROTEA to DIR.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import mlfast
from harness import Line, agree, optional, peak_mb, race, timed

N_TERMS, N_SCORES, N_TRUE = 27_000, 250, 8
NAMES = [f"GO:{term:07}" for term in range(N_TERMS)]
KEYS = ["fmax", "smin"]

CAFAEVAL = """
from cafaeval.evaluation import cafa_eval
table, _ = cafa_eval("go.obo", "predictions", "truth.tsv", ia={ia!r}, n_cpu=1)
print([float(table.f{suffix}.max()), float(table.s{suffix}.min())])
"""
COMMAND = (
    "evaluate truth.tsv predictions/scores.tsv --input-format long --scores-format long "
    "--hierarchy go.obo --metrics fmax,smin --threshold-step 0.01 --workers 1 --format json"
)


def ontology():
    """Return each term's parents: 1.6 on average, and neighbours, so that ancestors overlap."""
    rng = np.random.default_rng(0)
    nearby = np.arange(N_TERMS)[:, None] * rng.uniform(0.2, 0.5, (N_TERMS, 3))
    sizes = np.append(0, rng.choice([1, 2, 3], N_TERMS - 1, p=[0.55, 0.3, 0.15]))
    return [sorted(set(own[:n])) for own, n in zip(nearby.astype(int).tolist(), sizes, strict=True)]


def annotations(n_rows):
    """Return truth, and scores of three decimals that find half of it. None is on the grid."""
    rng = np.random.default_rng(1)
    width = N_SCORES + N_TRUE // 2
    steps = rng.integers(1, N_TERMS // width, (n_rows, width), dtype=np.int32)
    first = rng.integers(N_TERMS, size=(n_rows, 1), dtype=np.int32)
    terms = rng.permuted((first + steps.cumsum(axis=1, dtype=np.int32)) % N_TERMS, axis=1)
    scores = rng.random((n_rows, N_SCORES)) ** 8
    scores[:, -N_TRUE // 2 :] **= 1 / 16
    scores = (10 * np.floor(98 * scores) + rng.integers(11, 20, scores.shape)) / 1000

    def matrix(columns, values):
        starts = np.arange(n_rows + 1) * columns.shape[1]
        return csr_array((values.ravel(), columns.ravel(), starts), shape=(n_rows, N_TERMS))

    truth = matrix(terms[:, -N_TRUE:], np.ones((n_rows, N_TRUE), np.int8))
    return truth, matrix(terms[:, :N_SCORES], scores)


def write_files(folder, parents, n_rows):
    with open(folder / "go.obo", "w") as obo:
        obo.write("format-version: 1.2\n")
        for name, own in zip(NAMES, parents, strict=True):
            obo.write(f"\n[Term]\nid: {name}\nname: a process\nnamespace: biological_process\n")
            obo.write(f'def: "{"Words that define the process. " * 7}" [GOC:go]\n')
            obo.write('synonym: "another name for the process" EXACT []\n' * 3)
            obo.writelines(f"is_a: {NAMES[parent]} ! a process\n" for parent in own)
    truth, scores = (matrix.tocoo() for matrix in annotations(n_rows))
    bits = mlfast.information_accretion(annotations(5000)[0], dict(enumerate(parents)))
    with open(folder / "ia.tsv", "w") as table:
        table.writelines(f"{name}\t{own}\n" for name, own in zip(NAMES, bits, strict=True))
    (folder / "predictions").mkdir()
    with open(folder / "truth.tsv", "w") as table:
        table.writelines(f"P{r}\t{NAMES[c]}\n" for r, c in zip(*truth.coords, strict=True))
    with open(folder / "predictions" / "scores.tsv", "w") as table:
        entries = zip(*scores.coords, scores.data, strict=True)
        table.writelines(f"P{r}\t{NAMES[c]}\t{score}\n" for r, c, score in entries)


def python(folder, *arguments, **environment):
    """Run a new process, so that each side pays for its imports, and return its JSON."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return json.loads(subprocess.run([sys.executable, *arguments], **options).stdout)


def from_files(parents):
    peers = {"cafaeval": ({}, 15)} if optional("cafaeval") else {}
    if fork := os.environ.get("CAFAEVAL_PROTEA"):
        peers["cafaeval-protea"] = ({"PYTHONPATH": fork}, 1)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), parents, 500)
        for ia, suffix, title in (
            (None, "", "500 x 27,000, 250 scores a row: Fmax and Smin, files to result"),
            ("ia.tsv", "_w", "the same, weighted by information accretion"),
        ):
            flags = ["--label-weights", ia] if ia else []
            job = partial(python, folder, "-m", "mlfast", *COMMAND.split(), *flags)
            values = job()["metrics"]
            (ours,) = race(job, rounds=3)
            program = CAFAEVAL.format(ia=ia, suffix=suffix)
            for name, (environment, target) in peers.items():
                theirs, seconds = timed(partial(python, folder, "-c", program, **environment))
                agree([values[key] for key in KEYS], theirs)
                yield Line(title, ours, name, seconds, at_least=target)


def in_memory(parents):
    hierarchy = mlfast.Hierarchy(dict(enumerate(parents)))
    y_true, y_score = annotations(100_000)
    job = partial(mlfast.evaluate, metrics=KEYS, hierarchy=hierarchy, workers=1)
    tenth = partial(job, y_true[:10_000], y_score[:10_000])
    part, seconds = timed(tenth)
    whole, ours = timed(partial(job, y_true, y_score))
    agree(list(whole.values()), list(part.values()), rtol=0.02)  # samples of one population
    yield Line("100,000 such rows, every threshold", ours, "10 x a tenth", 10 * seconds, 1.25)
    extra = peak_mb(partial(job, y_true, y_score))
    yield Line("the same, extra memory", extra, "the limit", 2000, at_most=1, unit="MB")


def lines():
    parents = ontology()
    yield from from_files(parents)
    yield from in_memory(parents)
