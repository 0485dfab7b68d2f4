"""Checks an installed mlfast that has only its required dependencies beside it."""

import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import mlfast
import mlfast.io

package = Path(mlfast.__file__).parent
assert package.is_relative_to(sys.prefix), package
installed = {distribution.name for distribution in metadata.distributions()}
assert installed == {"mlfast-metrics", "chardet", "numpy", "scipy", "tqdm"}, installed
assert mlfast.__version__ == metadata.version("mlfast-metrics")

kernels = {path.name.partition(".")[0] for path in package.glob("_kernels/*.so")} - {"_runtime"}
assert kernels == {path.stem for path in package.glob("_kernels/*.pyi")} != set()


def command(*arguments):
    program = Path(sys.executable).with_name("mlfast")
    return subprocess.run([program, *arguments], capture_output=True, text=True)


y_true = np.asarray(mlfast.io.read_labels("truth.csv").values) == 1
y_score = np.asarray(mlfast.io.read_scores("scores.csv").values)
deepest = [
    (scores >= scores[relevant].min()).sum()
    for relevant, scores in zip(y_true, y_score, strict=True)
    if relevant.any()
]
report = mlfast.evaluate(y_true, y_score)
assert abs(report["coverage"] - (np.mean(deepest) - 1)) < 1e-12

run = command("evaluate", "truth.csv", "scores.csv", "--format", "json")
assert json.loads(run.stdout)["metrics"] == dict(report), run

run = command("evaluate", "truth.csv", "scores.csv", "--html", "report.html")
assert "uPlot" in Path("report.html").read_text(encoding="utf-8"), run

Path("scores.parquet").write_bytes(b"PAR1")
run = command("evaluate", "truth.csv", "scores.parquet")
assert run.returncode == 2, run
assert run.stderr.count("\n") == 1 and "pip install pyarrow" in run.stderr, run

print(f"mlfast {mlfast.__version__} works with NumPy {np.__version__}")
