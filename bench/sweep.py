"""Draw the cost of counting and of sorting: `python bench/sweep.py docs/sweep.png`.

Where the two cross is where `COUNT_LIMIT` belongs. `MLFAST_SIMD` picks the instruction set.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from harness import race, workload
from mlfast._inputs.dataset import Dataset
from mlfast._kernels import dispatch, ranks
from mlfast._kernels.ranking import ranking_rows

RELEVANT = [2, 4, 8, 16, 32, 64, 96, 128, 192, 256]
PATHS = {"always count": 10**9, "always sort": 0, "mlfast": -1}


def block_of(n_labels, relevant):
    return Dataset(*workload(2**20 // n_labels, n_labels, relevant)).blocks().read(0)


def ranker(block, most=-1):
    truth, width = block.truth.as_lists(), block.n_labels
    cells = (truth.starts, truth.columns, None)
    return lambda: ranks.rank(block.scores.values, None, width, width, *cells, most=most)[0]


def nanoseconds(n_labels, relevant):
    """Return each path's time per score."""
    block = block_of(n_labels, relevant)
    jobs = [ranker(block, most) for most in PATHS.values()]
    first, *others = (ranking_rows(job(), 0)[0] for job in jobs)
    for other in others:
        np.testing.assert_array_equal(first, other)
    return 1e9 * np.array(race(*jobs, rounds=15, calls=5)) / block.scores.values.size


def main():
    parser = argparse.ArgumentParser(description="Time counting and sorting, and draw them.")
    parser.add_argument("picture")
    picture = parser.parse_args().picture
    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for axes, n_labels in zip(panels, (300, 1000, 30_000), strict=True):
        times = np.transpose([nanoseconds(n_labels, relevant) for relevant in RELEVANT])
        for name, line, style in zip(PATHS, times, ("C0--", "C1:", "k.-"), strict=True):
            axes.loglog(RELEVANT, line, style, label=name)
        axes.set(title=f"{n_labels:,} labels", xlabel="relevant labels per row")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
    panels[0].set_ylabel(f"ns per score, {dispatch.active()}")
    panels[0].legend(frameon=False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main()
